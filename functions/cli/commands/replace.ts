import { type Command, InvalidArgumentError, Option } from "commander";
import { InputError } from "../../domain/base/errors.ts";
import { qualified, type TokenName } from "../../domain/base/names.ts";
import { DAY, dayOf } from "../../domain/base/time.ts";
import {
  type Consumer,
  consumerName,
  type Migration,
  WAYS,
  type Way,
} from "../../domain/migration/migration.ts";
import { reasonForSuccessor } from "../../domain/tokens/keep-command.ts";
import { recommendationJson, recommendationText } from "../../render/migration/recommendation.ts";
import { iamFile, projectedFile, secretFile } from "../../render/migration/ways.ts";
import { type Shell, shellFor } from "../../render/shell-commands.ts";
import { addCommand, type OutputFlags, parseDay, parseTokenName, REASON_OPTION } from "../options.ts";
import { failWith, print, styleOf } from "../terminal.ts";
import { readMigration } from "../wiring/migration.ts";

interface ReplaceFlags extends OutputFlags {
  with?: Way;
  workload?: string;
  role?: string;
  until?: string;
}

const DEFAULT_KEEP_DAYS = 180;
const MAX_KEEP_DAYS = 365;

/** The way that each of these flags goes with. */
const WAY_OF_FLAG = [
  ["workload", "projected"],
  ["role", "iam"],
  ["until", "secret"],
  ["reason", "secret"],
] as const;

export function addReplace(program: Command): void {
  const [reasonFlag, , parseReason] = REASON_OPTION;
  addCommand(program, "replace", {
    summary: "recommend a way off a token that is in use, and print what to apply",
    description:
      "Recommend a way off a token that is in use. With --with, print a file for kubectl that has the other steps as comments. It changes nothing.",
    examples: [
      "token-reaper replace ci/deployer-token",
      "token-reaper replace shop/web-token --with projected > patch.yml",
      "token-reaper replace ci/deployer-token --with iam --role arn:aws:iam::111122223333:role/ci",
      'token-reaper replace ci/vendor-token --with secret --reason "the vendor takes only a token"',
    ],
  })
    .argument("<namespace/name>", "the token Secret", parseTokenName)
    .addOption(new Option("--with <way>", "print the file for this way").choices(WAYS))
    .option("--workload <kind/name>", "for projected: which workload, where several mount the token")
    .option("--role <arn>", "for iam: the client's IAM role", parseRole)
    .option(
      "--until <date>",
      `for secret: the last day that it is justified (default: in ${DEFAULT_KEEP_DAYS} days)`,
      parseUntil,
    )
    .option(reasonFlag, "for secret: why the client needs a token that never expires", parseReason)
    .action(runReplace);
}

function parseRole(text: string): string {
  if (!/^arn:aws[-a-z]*:iam::\d{12}:(role|user)\/[\w+=,.@/-]+$/.test(text))
    throw new InvalidArgumentError("Expected an IAM role's ARN, such as arn:aws:iam::111122223333:role/ci.");
  return text;
}

function inDays(days: number): string {
  return dayOf(Date.now() + days * DAY);
}

function parseUntil(text: string): string {
  if (parseDay(text) < inDays(0) || text > inDays(MAX_KEEP_DAYS))
    throw new InvalidArgumentError(`Expected a date from today to ${inDays(MAX_KEEP_DAYS)}.`);
  return text;
}

async function runReplace(name: TokenName, flags: ReplaceFlags): Promise<void> {
  for (const [flag, way] of WAY_OF_FLAG)
    if (flags[flag] !== undefined && flags.with !== way)
      throw new InputError(`--${flag} goes with --with ${way}`);

  const migration = await readMigration(flags, name, flags.with);
  const { paint, origin } = styleOf(flags);
  const shell = shellFor(migration.cluster, origin);
  const file = fileFor(migration, flags, shell);
  await print(
    flags.output === "json"
      ? recommendationJson(migration, shell, file)
      : (file ?? recommendationText(migration, shell, paint)),
  );
  failWith(migration.errors.map((error) => `something else may name this token: ${error}`));
}

function fileFor(migration: Migration, flags: ReplaceFlags, shell: Shell): string | null {
  const { until = inDays(DEFAULT_KEEP_DAYS), role = "ROLE_ARN" } = flags;
  const { reason = reasonForSuccessor(migration.token) } = flags;
  switch (flags.with) {
    case "projected":
      return projectedFile(migration, chooseConsumer(migration, flags.workload), shell);
    case "iam":
      return iamFile(migration, role, shell);
    case "secret":
      return secretFile(migration, { until, reason }, shell);
    case undefined:
      return null;
  }
}

/** A patch file is for one object. */
function chooseConsumer({ token, consumers }: Migration, wanted: string | undefined): Consumer {
  if (consumers.length === 0)
    throw new InputError(`no workload mounts ${qualified(token)}; leave out --with for a recommendation`);
  const [chosen, another] = consumers.filter(
    (one) => wanted === undefined || consumerName(one).toLowerCase() === wanted.toLowerCase(),
  );
  if (!chosen || another)
    throw new InputError(
      `say which workload: --workload takes one of ${consumers.map(consumerName).join(", ")}`,
    );
  if (chosen.obstacle) throw new InputError(`${consumerName(chosen)} ${chosen.obstacle}`);
  return chosen;
}
