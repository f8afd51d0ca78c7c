import { daysBetween } from "../domain/base/time.ts";
import { count } from "../domain/base/wording.ts";

export const WIDTH = 100;

/** Control characters, and those that reorder or hide the text around them. */
const UNSAFE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
const UNSAFE_IN_LINES = new RegExp(`(?!\\n)${UNSAFE.source}`, "gu");

function spellOut(character: string): string {
  return character
    .split("")
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .join("");
}

/** Makes other people's text safe for a terminal: an escape code is shown, not obeyed. */
export function escapeControls(text: string): string {
  return text.replace(UNSAFE, spellOut);
}

export function json(value: unknown): string {
  return `${JSON.stringify(value, null, 2).replace(UNSAFE_IN_LINES, spellOut)}\n`;
}

/** Safe lines of at most `width` characters. A longer word stays whole, so that a name can be copied. */
export function wrap(text: string, width: number): string[] {
  const lines: string[] = [];
  for (const word of escapeControls(text.replace(/\s+/g, " ").trim()).split(" ")) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + 1 + word.length <= width)
      lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(word);
  }
  return lines;
}

/** A wrapped paragraph. `lead` starts its first line, and the others are indented to match. */
export function paragraph(text: string, lead = ""): string[] {
  return wrap(text, WIDTH - lead.length).map((line, i) => (i === 0 ? lead : " ".repeat(lead.length)) + line);
}

/** 2026-03-01 14:05, in UTC like every time that we show. */
export function minute(instant: string): string {
  return instant.slice(0, 16).replace("T", " ");
}

/** Joins blocks of lines with an empty line between them. */
export function blocks(...parts: string[][]): string {
  return `${parts
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n")}\n`;
}

export function relativeDay(day: string, today: string): string {
  const days = daysBetween(today, day);
  if (days === 0) return "today";
  return days > 0 ? `in ${count(days, "day")}` : `${count(-days, "day")} ago`;
}
