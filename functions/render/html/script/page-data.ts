type Badge = "bad" | "warn" | "good" | "info";

/** A piece of a cell, or of what a row opens to: its CSS class and its text. */
export type Part = [style: "name" | "text" | "note" | "heading" | "command" | Badge, text: string];

/** A table as the page carries it for its script. Dates, owners and reasons repeat, so each is held once. */
export interface TableData {
  columns: ColumnData[];
  filters: FilterData[];
  /** What a row opens to, in pieces. A row is an index into `cells`, which hold indexes into `parts`. */
  details: { rows: number[]; cells: number[][] }[];
  parts: Part[];
}

/** A `key` is the name in the page's address. A row is an index into `cells`. Rank 0 sorts last. */
export interface ColumnData {
  title: string;
  key: string;
  rows: number[];
  cells: [rank: number, ...parts: number[]][];
  isExportOnly: boolean;
}

/** A row is an index into `sets`, and a set is a list of indexes into `choices`. */
export interface FilterData {
  title: string;
  key: string;
  choices: string[];
  rows: number[];
  sets: number[][];
  isSearched: boolean;
}

/** A row's name, such as ci/bot, and its pieces. The commands of most rows differ only in these. */
export function ownWords({ columns, parts }: Pick<TableData, "columns" | "parts">, row: number): string[] {
  const [first] = columns;
  const name = parts[first?.cells[first.rows[row] ?? -1]?.[1] ?? -1]?.[1] ?? "";
  return [name, ...name.split("/", 2)];
}

/** Puts a tab and a number in place of each such word, so that the rows share one text. No escaped text holds a tab. */
export function withoutOwnWords(text: string, own: string[]): string {
  return own.reduce((rest, word, i) => `${rest} `.replaceAll(` ${word} `, ` \t${i} `).slice(0, -1), text);
}

export function withOwnWords(text: string, own: string[]): string {
  return text.replace(/\t(\d)/g, (_, i) => own[i] ?? "");
}
