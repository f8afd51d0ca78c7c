import { guardFormulas } from "../../formula-guard.ts";
import type { TableData } from "./page-data.ts";

function csvField(text: string): string {
  const guarded = guardFormulas(text);
  return /[",;]/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
}

/** Saves rows of a table as a CSV file. The small print of a column gets a column of its own, so dates stay dates. */
export function saveCsv(fileName: string | undefined, { parts, columns }: TableData, shown: number[]): void {
  const textOf = (indexes: number[], isNote: boolean): string =>
    indexes.flatMap((i) => ((parts[i][0] === "note") === isNote ? parts[i][1] : [])).join(", ");
  const fields = columns.flatMap(({ title, cells, rows }) => {
    const [texts, notes] = [false, true].map((isNote) => cells.map((cell) => textOf(cell.slice(1), isNote)));
    const noteField = { title: `${title} note`, rows, texts: notes };
    return [{ title, rows, texts }, ...(notes.some(Boolean) ? [noteField] : [])];
  });
  const titles = fields.map(({ title }) => title);
  const records = shown.map((row) => fields.map(({ texts, rows }) => texts[rows[row]]));
  const lines = [titles, ...records].map((record) => `${record.map(csvField).join(",")}\r\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "text/csv;charset=utf-8" }));
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
}
