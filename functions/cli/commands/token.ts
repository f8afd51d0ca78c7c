import type { Command } from "commander";
import { InputError, RequestError } from "../../domain/base/errors.ts";
import type { TokenName } from "../../domain/base/names.ts";
import { qualified } from "../../domain/base/names.ts";
import { explanationText } from "../../render/terminal/explanation.ts";
import { canAsk, confirm } from "../confirm.ts";
import { addCommand, type OutputFlags, parseDay, parseTokenName, REASON_OPTION } from "../options.ts";
import { complain, printResult } from "../terminal.ts";
import { withOperations } from "../wiring/operations.ts";
import { Targets } from "../wiring/targets.ts";
import { change } from "./change-one.ts";
import { addMarkCommands } from "./mark.ts";
import { runRestoreAll } from "./restore-all.ts";

export function addTokenCommands(program: Command): void {
  const command = (name: string, summary: string, ...examples: string[]): Command =>
    addCommand(program, name, { summary, examples });
  const token = ["<namespace/name>", "the token Secret", parseTokenName] as const;

  command(
    "explain",
    "say why a token is in its state, what happens next, and how to stop it",
    "token-reaper explain ci/deployer-token",
  )
    .argument(...token)
    .action(async (name: TokenName, flags: OutputFlags) => {
      const request = { ...name, cluster: flags.cluster };
      await printResult(
        flags,
        await withOperations(flags, ({ explain }) => explain(request), new Targets(flags).about([name])),
        explanationText,
      );
    });

  command(
    "restore",
    "make an invalidated token work again",
    "token-reaper restore ci/deployer-token",
    "token-reaper restore --all --since 2027-01-04 --api $API",
  )
    .argument("[namespace/name]", "the token Secret", parseTokenName)
    .option("--all", "restore every token that token-reaper invalidated for disuse")
    .option("-y, --yes", "do not ask before restoring a revoked token")
    .option("--since <date>", "with --all: only those invalidated on or after this date", parseDay)
    .option(...REASON_OPTION)
    .action(
      async (
        name: TokenName | undefined,
        flags: OutputFlags & { all?: boolean; since?: string; yes?: boolean },
      ) => {
        if (Boolean(name) === Boolean(flags.all))
          throw new InputError("restore takes either NAMESPACE/NAME or --all");
        if (!name) return runRestoreAll(flags);
        if (flags.since) throw new InputError("--since goes with --all");
        if (!flags.yes && canAsk()) await askIfRevoked(name, flags);
        await change("restore", { ...name, cluster: flags.cluster, reason: flags.reason }, flags);
      },
    );

  command(
    "revoke",
    "invalidate a leaked token now, whatever would keep it",
    'token-reaper revoke ci/deployer-token --reason "in a public build log" --api $API',
  )
    .argument(...token)
    .requiredOption(...REASON_OPTION)
    .action((name: TokenName, flags: OutputFlags & { reason: string }) =>
      change("revoke", { ...name, cluster: flags.cluster, reason: flags.reason }, flags),
    );

  addMarkCommands(program);
}

async function askIfRevoked(name: TokenName, flags: OutputFlags): Promise<void> {
  // A token that cannot be explained is left to the restore itself, which says what is wrong or warns afterwards.
  const known = await withOperations(
    flags,
    ({ explain }) => explain({ ...name, cluster: flags.cluster }),
    new Targets(flags).about([name]),
  ).catch(() => null);
  if (known?.token.cause !== "revoked" || known.token.state !== "invalidated") return;
  const why = known.history.findLast(({ type }) => type === "revocation")?.why;
  complain(
    `${qualified(name)} was revoked on ${known.token.invalidateOn ?? "an unknown day"}: ${why}. Whoever it leaked to could use it again.`,
  );
  if (!(await confirm("Restore it all the same?")))
    throw new RequestError("conflict", `${qualified(name)} stays revoked`);
}
