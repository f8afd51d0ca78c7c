import { memoize, sum } from "es-toolkit";
import { escapeControls, paragraph, WIDTH } from "../text.ts";

export interface Row {
  cells: (string | null)[];
  /** Sentences to show under the row. */
  notes?: string[];
  /** A command to show under the row, whole, so that it can be copied. */
  command?: string | undefined;
}

const GAP = "  ";
const INDENT = "    ";
const NARROWEST = 8;

/** Lines of at most 100 columns. Nothing is cut: a cell that is too long for its column ends its line. */
export function table(headers: string[], rows: Row[]): string[] {
  const widths = headers.map((header) => header.length);
  for (const texts of rows.map(textsOf))
    for (const [i, width] of widths.entries()) widths[i] = Math.max(width, texts[i]?.length ?? 0);
  for (let over = sum(widths) + GAP.length * (widths.length - 1) - WIDTH; over > 0; over--) {
    const widest = Math.max(...widths);
    if (widest > NARROWEST) widths[widths.indexOf(widest)] = widest - 1;
  }

  const layOut = (cells: string[]): string[] => {
    const lines: string[] = [];
    let line = "";
    let start = 0;
    cells.forEach((cell, i) => {
      if (line.length > Math.max(0, start - GAP.length)) {
        lines.push(line);
        line = "";
      }
      if (start + cell.length <= WIDTH) line = line.padEnd(start) + cell;
      else {
        lines.push(...(line ? [line] : []), ...paragraph(cell, i > 0 ? INDENT : ""));
        line = "";
      }
      start += (widths[i] ?? 0) + GAP.length;
    });
    return line ? [...lines, line] : lines;
  };

  // Many rows have the same advice, and share its lines.
  const wrapNote = memoize((note: string) => paragraph(note, INDENT));
  const linesOf = (row: Row): string[] => [
    ...layOut(textsOf(row)),
    ...(row.notes ?? []).flatMap((note) => wrapNote(note)),
    ...(row.command ? [INDENT + row.command] : []),
  ];
  return [...layOut(headers), ...rows.flatMap(linesOf)];
}

function textsOf({ cells }: Row): string[] {
  return cells.map((cell) => escapeControls(cell ?? "-"));
}
