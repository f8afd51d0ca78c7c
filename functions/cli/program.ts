import { Command, CommanderError } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { InputError, messageOf } from "../domain/base/errors.ts";
import { holdsToken } from "../domain/base/redact.ts";
import { WIDTH } from "../render/text.ts";
import { addAudit } from "./commands/audit.ts";
import { addCheck } from "./commands/check.ts";
import { addDoctor } from "./commands/doctor.ts";
import { addEvidence } from "./commands/evidence.ts";
import { addHistory } from "./commands/history.ts";
import { addIdentify } from "./commands/identify.ts";
import { addInit } from "./commands/init.ts";
import { addOffboard } from "./commands/offboard.ts";
import { addOnboard } from "./commands/onboard.ts";
import { addPause } from "./commands/pause.ts";
import { addPlan } from "./commands/plan.ts";
import { addRbac } from "./commands/rbac.ts";
import { addReplace } from "./commands/replace.ts";
import { addScan } from "./commands/scan.ts";
import { addStatus } from "./commands/status.ts";
import { addTokenCommands } from "./commands/token.ts";
import { OutputError } from "./standard-output.ts";
import { complain, EXIT, print } from "./terminal.ts";

const EXIT_CODES = `
Exit codes: 0 complete, 1 something could not be read or done, 2 bad usage or policy,
3 findings of check or --fail-on. Start with: token-reaper scan`;

export function addCommands(program: Command): void {
  for (const add of [
    addScan,
    addAudit,
    addTokenCommands,
    addIdentify,
    addCheck,
    addReplace,
    addStatus,
    addPlan,
    addHistory,
    addEvidence,
    addPause,
    addRbac,
    addDoctor,
    addInit,
    addOnboard,
    addOffboard,
  ])
    add(program);
}

export async function run(argv: string[]): Promise<void> {
  let help = "";
  const program = new Command("token-reaper")
    .description(
      "Find stale and unused Kubernetes service-account tokens, and retire the unused ones safely.",
    )
    .version(manifest.version)
    .configureHelp({ helpWidth: Math.min(WIDTH, process.stdout.columns || WIDTH) })
    .configureOutput({
      writeOut: (text) => {
        help += text;
      },
      outputError: (message) => complain(message.replace(/^error: /, "")),
    })
    .addHelpText("after", EXIT_CODES)
    .exitOverride();
  addCommands(program);

  try {
    refuseTokens(argv.slice(2));
    await program.parseAsync(argv).catch(async (error: unknown) => {
      if (!(error instanceof CommanderError)) throw error;
      process.exitCode = error.exitCode === 0 ? 0 : EXIT.usage;
      if (help) await print(help);
    });
  } catch (error) {
    if (!(error instanceof OutputError && error.isClosedPipe))
      complain(
        process.env.TOKEN_REAPER_DEBUG && error instanceof Error ? String(error.stack) : messageOf(error),
      );
    process.exitCode = error instanceof InputError ? EXIT.usage : EXIT.incomplete;
  }
}

/** A token given by mistake must not be quoted back, sent to a server, or stored as a reason or a folder's name. */
function refuseTokens(args: string[]): void {
  const index = args.findIndex(holdsToken);
  if (index === -1) return;
  throw new InputError(
    `argument ${index + 1} looks like a token, so it is not shown and nothing was done. Name a token by its Secret, as NAMESPACE/NAME. Your shell's history may now hold it.`,
  );
}
