import type { Check, Diagnosis } from "../../domain/access/doctor/check.ts";
import { count } from "../../domain/base/wording.ts";
import { blocks, escapeControls, paragraph } from "../text.ts";
import type { Paint, TerminalStyle } from "./style.ts";

const STATUS_WIDTH = 9;
const CHECK_WIDTH = 18;
const INDENT = " ".repeat(STATUS_WIDTH + CHECK_WIDTH);
const TONES = { failed: "bad", warning: "warn", unknown: "warn", ok: null, skipped: null } as const;

export function doctorTable({ target, checks }: Diagnosis, { paint }: TerminalStyle): string {
  const tally = (status: Check["status"]): number => checks.filter((check) => check.status === status).length;
  const summary = [
    tally("failed") > 0 ? `${count(tally("failed"), "check")} failed` : "No check failed",
    tally("warning") > 0 && count(tally("warning"), "warning"),
    tally("unknown") > 0 && `${tally("unknown")} could not be made`,
  ];
  return blocks(
    [paint("strong", escapeControls(target))],
    checks.flatMap((check) => rowLines(withoutRepeatedFix(check, checks), paint)),
    [`${summary.filter(Boolean).join("; ")}.`],
  );
}

/** Many failures share one fix, such as applying the manifests. */
function withoutRepeatedFix(check: Check, all: Check[]): Check {
  const first =
    check.command === null ? check : (all.find(({ command }) => command === check.command) ?? check);
  return first === check ? check : { ...check, fix: `The same as for ${first.check}.`, command: null };
}

function rowLines({ check, subject, status, detail, fix, command }: Check, paint: Paint): string[] {
  const tone = TONES[status];
  const [first = "", ...rest] = paragraph(subject ? `${subject}: ${detail}` : detail, INDENT);
  const word = status.padEnd(STATUS_WIDTH);
  return [
    (tone ? paint(tone, word) : word) + check.padEnd(CHECK_WIDTH) + first.trimStart(),
    ...rest,
    ...(fix ? paragraph(fix, status === "unknown" || status === "skipped" ? INDENT : `${INDENT}fix: `) : []),
    // A command stays whole, so that it can be copied.
    ...(command?.split("\n").map((line) => " ".repeat(STATUS_WIDTH) + escapeControls(line)) ?? []),
  ];
}
