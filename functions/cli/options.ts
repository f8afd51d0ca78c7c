import { homedir } from "node:os";
import { join } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { upperFirst } from "es-toolkit";
import { DEFAULT_ACCESS_ROLE } from "../adapters/eks/accounts.ts";
import { namespaceName, type TokenName, tokenNameSchema } from "../domain/base/names.ts";
import { isDay } from "../domain/base/time.ts";
import { period } from "../domain/policy/file-schema.ts";
import type { NewsType } from "../domain/report/alerts.ts";
import { type ReportFormat, reportFormat } from "../domain/report/routes.ts";

export type Format = "table" | ReportFormat;
export const ALL_FORMATS: Format[] = ["table", ...reportFormat.options];
export type Finding = "unused" | "stale" | "lockout" | "blind" | "revoked" | "unjustified" | NewsType;

/** The flags that say where a command works. */
export interface TargetFlags {
  policy?: string;
  kubeconfig?: string;
  context?: string;
  state?: string;
  table?: string;
  serviceAccounts?: boolean;
  accessRole?: string;
  api?: string;
  cluster?: string;
}

/** The flags of a command that prints a result, with those that several such commands take. */
export interface OutputFlags extends TargetFlags {
  output: Format;
  reason?: string;
  failOn?: Finding[];
}

export function defaultStateFolder(): string {
  const { XDG_STATE_HOME, LOCALAPPDATA } = process.env;
  return join(
    XDG_STATE_HOME || (process.platform === "win32" && LOCALAPPDATA) || join(homedir(), ".local", "state"),
    "token-reaper",
  );
}

const FLAGS: Record<keyof TargetFlags, (others: string[]) => Option> = {
  policy: () => new Option("--policy <file>", "the policy (default: report only, with the default periods)"),
  kubeconfig: () => new Option("--kubeconfig <file>", "default: $KUBECONFIG, else ~/.kube/config"),
  context: () => new Option("--context <name>", "default: the kubeconfig's current context"),
  state: () =>
    new Option("--state <dir>", "the folder that holds the state (default: ~/.local/state/token-reaper)"),
  table: () =>
    new Option(
      "--table <name>",
      "keep the state in this DynamoDB table, which several people and pipelines can share",
    ).conflicts("state"),
  serviceAccounts: () =>
    new Option(
      "--service-accounts",
      "act as the ServiceAccounts that `rbac` installs, not with your own rights",
    ),
  accessRole: () =>
    new Option(
      "--access-role <name>",
      `the role to assume in other AWS accounts (default: ${DEFAULT_ACCESS_ROLE})`,
    ),
  api: (others) =>
    new Option("--api <url>", "go through this deployment, signed with your AWS credentials").conflicts(
      others.filter((flag) => flag !== "api" && flag !== "cluster"),
    ),
  cluster: () =>
    new Option(
      "--cluster <name|arn>",
      "one cluster of a deployment, or one that a scan has seen, by name or id",
    ).conflicts("context"),
};

const TARGET_FLAGS = Object.keys(FLAGS).filter((flag): flag is keyof TargetFlags => flag in FLAGS);

interface CommandSpec {
  summary: string;
  /** For the command's own help, where the summary is not enough. */
  description?: string;
  /** By default all of them. */
  flags?: (keyof TargetFlags)[];
  /** By default a table or JSON. */
  formats?: string[];
  examples: string[];
}

/** Adds a command with the flags that commands share. */
export function addCommand(program: Command, name: string, spec: CommandSpec): Command {
  const {
    summary,
    description = summary,
    flags = TARGET_FLAGS,
    formats = ["table", "json"],
    examples,
  } = spec;
  const command = program.command(name).summary(summary).description(description);
  for (const flag of flags) command.addOption(single(FLAGS[flag](flags)));
  const output = new Option("-o, --output <format>", "how to print the result");
  if (formats.length > 0) command.addOption(output.choices(formats).default("table"));
  return command.addHelpText("after", ["\nExamples:", ...examples].join("\n  "));
}

/** Adds the flags that narrow a command to one team. Together they give a `Scope`. */
export function withScopeOptions(command: Command): Command {
  return command
    .option("-n, --namespace <name>", "only this namespace", once(parseNamespace))
    .option(
      "--owner <name>",
      "only what has this owner, as the policy's ownerFrom finds it",
      once(parseOwner),
    );
}

/** Commander would keep the last of two values, and a gate would then pass without a look at the first. */
function once(parse: (text: string) => string): (text: string, earlier: string | undefined) => string {
  return (text, earlier) => {
    if (earlier !== undefined) throw new InvalidArgumentError("Expected one; run the command once for each.");
    return parse(text);
  };
}

export function single(option: Option): Option {
  return option.required ? option.argParser(once(String)) : option;
}

function parseNamespace(text: string): string {
  if (!namespaceName.safeParse(text).success)
    throw new InvalidArgumentError("Expected the name of one namespace, such as ci.");
  return text;
}

function parseOwner(text: string): string {
  if (!text.trim() || text.startsWith("-"))
    throw new InvalidArgumentError("Expected the name of one owner, such as delivery.");
  return text.trim();
}

export const REASON_OPTION = ["--reason <text>", "why, for the history", parseReason] as const;

export function failOnOption(choices: Finding[]): Option {
  return new Option("--fail-on <findings>", `exit 3 on any of: ${choices.join(",")}`).argParser(
    (text: string, earlier: Finding[] = []) => [
      ...earlier,
      ...text.split(",").map((word) => {
        const finding = choices.find((choice) => choice === word.trim().toLowerCase());
        if (!finding)
          throw new InvalidArgumentError(`Expected any of ${choices.join(", ")}, separated by commas.`);
        return finding;
      }),
    ],
  );
}

export function parseDay(text: string): string {
  if (!isDay(text)) throw new InvalidArgumentError("Expected a date such as 2027-06-30.");
  return text;
}

function parseReason(text: string): string {
  if (!text.trim() || text.length > 500)
    throw new InvalidArgumentError("Expected a few words, 500 characters at most.");
  return text.trim();
}

export function parseTokenName(text: string): TokenName {
  const [namespace, name, ...more] = text.split("/");
  const result = tokenNameSchema.safeParse({ namespace, name });
  if (!result.success || more.length > 0)
    throw new InvalidArgumentError("Expected NAMESPACE/NAME of a token Secret, such as ci/deployer-token.");
  return result.data;
}

/** A period as the policy spells it, in days. */
export function parsePeriod(text: string): number {
  const { data, error } = period(24, 1).safeParse(/^\d+$/.test(text) ? Number(text) : text);
  if (error)
    throw new InvalidArgumentError(`${upperFirst(error.issues[0]?.message ?? "expected a period")}.`);
  return data;
}
