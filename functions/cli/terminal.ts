import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { redactTokens } from "../domain/base/redact.ts";
import type { Origin } from "../render/shell-commands.ts";
import type { TerminalStyle } from "../render/terminal/style.ts";
import { colour, noColour } from "../render/terminal/style.ts";
import { escapeControls, json } from "../render/text.ts";
import type { OutputFlags, TargetFlags } from "./options.ts";
import { defaultStateFolder } from "./options.ts";
import { writeOut } from "./standard-output.ts";

export const EXIT = { incomplete: 1, usage: 2, findings: 3 };

const CLEAR_LINE = "\r\u001b[K";
const showsProgress = process.stderr.isTTY && process.env.TERM !== "dumb";

/** One line on standard error that the next replaces. Only a terminal gets it. */
export function progress(text: string): void {
  if (showsProgress)
    process.stderr.write(CLEAR_LINE + escapeControls(text).slice(0, (process.stderr.columns || 80) - 1));
}

/** Resolves only once the text is out, since printing a notice is what delivers it. */
export async function print(text: string): Promise<void> {
  progress("");
  await writeOut(text);
}

/** Every error goes through here, so none can quote a token. */
export function complain(message: string): void {
  progress("");
  process.stderr.write(
    redactTokens(message)
      .trimEnd()
      .split("\n")
      .map((line) => `token-reaper: ${escapeControls(line)}\n`)
      .join(""),
  );
}

/** Says what could not be read or done, if anything, and makes the command exit 1 for it. */
export function failWith(failures: readonly string[]): void {
  for (const failure of failures) complain(failure);
  if (failures.length > 0) process.exitCode = EXIT.incomplete;
}

/** The context through which this run has reached each cluster, by the cluster's id. */
export const CONTEXTS_USED = new Map<string, string>();

/** How a suggested command gets to where this one is working. */
export function originOf(flags: TargetFlags & { output?: string }): Origin {
  // $KUBECONFIG may have been set for this command alone.
  const { KUBECONFIG = "" } = process.env;
  const inherited = CONTEXTS_USED.size > 0 && existsSync(KUBECONFIG) ? KUBECONFIG : undefined;
  // A page is read later, from any folder.
  const [kubeconfig, policy, state] = [flags.kubeconfig ?? inherited, flags.policy, flags.state].map(
    (path) => (path && flags.output === "html" ? resolve(path) : path),
  );
  return { ...flags, kubeconfig, policy, state, defaultState: defaultStateFolder(), contexts: CONTEXTS_USED };
}

export function styleOf(flags: TargetFlags & Pick<TerminalStyle, "minSeverity">): TerminalStyle {
  const isColoured = process.stdout.isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb";
  return { paint: isColoured ? colour : noColour, origin: originOf(flags), minSeverity: flags.minSeverity };
}

/** Prints a result as JSON, or else in the format that the flags ask for. */
export function printResult<T>(
  flags: OutputFlags,
  result: T,
  asTable: (result: T, style: TerminalStyle) => string,
  asCsv?: (result: T) => string,
): Promise<void> {
  if (flags.output === "json") return print(json(result));
  return print(flags.output === "csv" && asCsv ? asCsv(result) : asTable(result, styleOf(flags)));
}
