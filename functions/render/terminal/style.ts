import type { Severity } from "../../domain/events/severity.ts";
import type { Origin } from "../shell-commands.ts";

export interface TerminalStyle {
  paint: Paint;
  origin: Origin;
  /** Tokens below this are left out of the lists. */
  minSeverity?: Severity | undefined;
}

export type Tone = "strong" | "bad" | "warn";
export type Paint = (tone: Tone, text: string) => string;

export const noColour: Paint = (_, text) => text;
export const colour: Paint = (tone, text) =>
  `\u001b[${{ strong: 1, bad: 31, warn: 33 }[tone]}m${text}\u001b[0m`;
