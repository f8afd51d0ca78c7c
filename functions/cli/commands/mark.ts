import { type Command, Option } from "commander";
import { InputError } from "../../domain/base/errors.ts";
import type { TokenName } from "../../domain/base/names.ts";
import { isNarrowed } from "../../domain/fleet/scope.ts";
import {
  KEEP_REASON_ANNOTATION,
  KEEP_UNTIL_ANNOTATION,
  RETIRE_ANNOTATION,
} from "../../domain/kubernetes/token-secret.ts";
import type { MarkVerb } from "../../render/token-changes.ts";
import {
  addCommand,
  parseDay,
  parsePeriod,
  parseTokenName,
  REASON_OPTION,
  withScopeOptions,
} from "../options.ts";
import { requireTable } from "../wiring/local-services.ts";
import { changeMany, type MarkFlags, type RequestFor } from "./change-many.ts";
import { change } from "./change-one.ts";

const OR_ANNOTATE = ". A team that runs no scans of its own annotates the Secret instead, with";

/** `exempt` and `retire`, which change only the state. */
export function addMarkCommands(program: Command): void {
  const command = (name: string, summary: string, ...examples: string[]): Command =>
    withScopeOptions(
      addCommand(program, name, { summary, examples })
        .argument("[namespace/name...]", "the token Secrets", (text, earlier: TokenName[] = []) => [
          ...earlier,
          parseTokenName(text),
        ])
        .option(...REASON_OPTION)
        .option("--all", "every live token that a scan has seen in -n, of --owner, or both"),
    ).option("-y, --yes", "do not ask before changing several tokens");

  command(
    "exempt",
    "keep tokens until a date",
    'token-reaper exempt dr/failover-token --until 2027-06-30 --reason "yearly drill" --api $API',
    'token-reaper exempt --all -n dr --until 2027-06-30 --reason "yearly drill" --api $API',
    "token-reaper exempt dr/failover-token --lift --api $API",
  )
    .option("--until <date>", "the last day that it is exempt", parseDay)
    .addOption(new Option("--lift", "end the exemption").conflicts("until"))
    .action(async (names: TokenName[], flags: MarkFlags & { lift?: boolean }) => {
      checkChoice("exempt", names, flags);
      requireTable(
        "exempt",
        flags,
        `${OR_ANNOTATE} ${KEEP_UNTIL_ANNOTATION}=DATE ${KEEP_REASON_ANNOTATION}=TEXT`,
      );
      const { until, reason } = flags;
      if (flags.lift) return mark("liftExemption", (token) => ({ ...token, reason }), names, flags);
      if (!until) throw new InputError("exempt needs --until DATE, or --lift");
      await mark("exempt", (token) => ({ ...token, reason, until }), names, flags);
    });

  command(
    "retire",
    "retire tokens that are being replaced, once they have gone quiet",
    'token-reaper retire ci/deployer-token --reason "moved to an IAM role" --api $API',
    'token-reaper retire --all --owner delivery --reason "moved to IAM roles" --api $API',
    "token-reaper retire ci/deployer-token --lift --api $API",
  )
    .addOption(
      new Option(
        "--quiet-for <period>",
        "how long it must go unused; at most the policy's unusedFor (default: 7d)",
      ).argParser(parsePeriod),
    )
    .option("--ignore-references", "set aside what refers to it now; a new reference still keeps it")
    .addOption(new Option("--lift", "remove the mark").conflicts(["quietFor", "ignoreReferences"]))
    .action(async (names: TokenName[], flags: MarkFlags & { lift?: boolean }) => {
      checkChoice("retire", names, flags);
      requireTable("retire", flags, `${OR_ANNOTATE} ${RETIRE_ANNOTATION}=REASON`);
      const { reason, quietFor: quietForDays, ignoreReferences } = flags;
      if (flags.lift) return mark("liftRetirement", (token) => ({ ...token, reason }), names, flags);
      if (!reason) throw new InputError("retire needs --reason TEXT, or --lift");
      if (flags.all && ignoreReferences)
        throw new InputError(
          "--ignore-references is for a false match that a person has checked, so name each token",
        );
      await mark("retire", (token) => ({ ...token, reason, quietForDays, ignoreReferences }), names, flags);
    });
}

function checkChoice(command: string, names: TokenName[], flags: MarkFlags): void {
  if (names.length > 0 === Boolean(flags.all))
    throw new InputError(`${command} takes either NAMESPACE/NAME, once or more, or --all`);
  if (flags.all && !isNarrowed(flags)) throw new InputError("--all needs --owner NAME, -n NAMESPACE or both");
  if (!flags.all && isNarrowed(flags)) throw new InputError("--owner and -n go with --all");
}

function mark<Name extends MarkVerb>(
  verb: Name,
  requestFor: RequestFor<Name>,
  names: TokenName[],
  flags: MarkFlags,
): Promise<void> {
  const [only, another] = names;
  return only && !another
    ? change(verb, requestFor({ ...only, cluster: flags.cluster }), flags)
    : changeMany(verb, requestFor, names, flags);
}
