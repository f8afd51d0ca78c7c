import type { RecordTally } from "../files/record-tally.ts";
import { findMarker } from "../files/text-markers.ts";
import { MAX_RECORD_LENGTH, RECORD_TOO_LONG } from "../limits.ts";
import { isBody, marksRecord } from "./field-names.ts";
import { isSubjectResult } from "./subject-result.ts";
import { DIALECTS, type Dialect, readRow } from "./table-rows.ts";

/** A header is looked for in this many characters, below a title of at most this many lines. */
export const HEADER_SEARCH_LENGTH = 64 * 1024;
const MAX_TITLE_LINES = 20;
const COLUMN_NAME = /^(?!.*system:serviceaccount:)(?:[^{}]|\{\})*$/;
const TIME_OR_UID = /^\d{4}-\d\d-|^[0-9a-f]{8}-/;
/** An empty row, or the line under a Markdown header. */
const RULE = /^[-+=:\s]*$/;
const ROW_DATA = /system:|^\d{4}-\d\d/;
const BROKEN_ROW = "a row is cut off, or does not have the header's columns";
const BROKEN_QUOTES = "a quoted cell does not end properly, so the rows after it were not read";

interface Header {
  columns: string[];
  dialect: Dialect;
}

/** Finds the header of a table of events' fields. A table of whole events alone is left to the scanner. */
export function findHeader(text: string): (Header & { start: number }) | null {
  const head = text.slice(0, HEADER_SEARCH_LENGTH);
  let start = 0;
  for (const line of head.split(/(?<=\n|\r(?!\n))/, MAX_TITLE_LINES)) {
    const header = headerOf(line);
    if (header) return { ...header, start };
    // What follows audit data may be a part of it.
    if (findMarker(line, 0)) return null;
    start += line.length;
  }
  return null;
}

function headerOf(line: string): Header | null {
  for (const dialect of DIALECTS) {
    const columns = readRow(line, 0, dialect)?.cells?.map((name) => name.replaceAll("`", "")) ?? [];
    if (isHeader(columns)) return { columns, dialect };
  }
  return null;
}

function isHeader(cells: string[]): boolean {
  const names = cells.filter((name) => name !== "");
  if (names.length < 2 || !names.every((name) => name.length < 512 && COLUMN_NAME.test(name))) return false;
  // The console lists one event as lines of a name and its value, and such a line is no header.
  if (names.some((name) => TIME_OR_UID.test(name))) return false;
  return (
    names.some(marksRecord) ||
    isSubjectResult(names) ||
    (names.some(isBody) && names.some((name) => /^@message$|^_raw$/.test(name)))
  );
}

/** Streams a CSV, tab-separated or Markdown table, from its header on, and gives each row to the tally. */
export class TableReader {
  readonly #tally: RecordTally;
  readonly #dialect: Dialect;
  #columns: string[];
  #skip: number;
  #text = "";
  #line = 1;
  #hasGivenUp = false;

  constructor(tally: RecordTally, { columns, dialect, start }: Header & { start: number }) {
    this.#tally = tally;
    this.#dialect = dialect;
    this.#columns = columns;
    this.#skip = start;
  }

  line(): number {
    return this.#line;
  }

  write(more: string): void {
    if (this.#hasGivenUp) return;
    this.#text += more;
    const text = this.#text;
    if (text.length < this.#skip) return;
    let index = this.#skip;
    this.#countLines(text.slice(0, index));
    this.#skip = 0;
    for (let row = readRow(text, index, this.#dialect); row; row = readRow(text, index, this.#dialect)) {
      // Once the quoting is lost, the lines inside a body could pass for rows.
      if (row.cells === null && this.#columns.some(isBody)) {
        this.#giveUp();
        return;
      }
      if (row.cells === null) this.#tally.skipped(BROKEN_ROW);
      else this.#take(row.cells);
      this.#countLines(text.slice(index, row.end));
      index = row.end;
    }
    this.#text = text.slice(index);
    if (this.#text.length > MAX_RECORD_LENGTH)
      this.#giveUp(`${RECORD_TOO_LONG}, so the rows after it were not read`);
  }

  end(): void {
    this.write("\n");
    if (this.#text !== "") this.#giveUp();
  }

  #take(cells: string[]): void {
    const columns = this.#columns;
    if (cells.every((cell) => RULE.test(cell))) return;
    // Exports that were joined each bring their own header. A client can write a column's name in its own
    // cells, so a header must also begin as the first one did.
    const names = cells.map((cell) => cell.replace(/[`\ufeff]/g, ""));
    if (names.find(Boolean) === columns.find(Boolean) && isHeader(names)) this.#columns = names;
    else if (cells.length >= columns.length && cells.slice(columns.length).every((cell) => cell === "")) {
      this.#tally.row(Object.fromEntries(columns.map((name, index) => [name, cells[index]])));
    } else if (cells.some((cell) => ROW_DATA.test(cell) || findMarker(cell, 0)))
      this.#tally.skipped(BROKEN_ROW);
  }

  #countLines(text: string): void {
    for (let at = text.indexOf("\n"); at !== -1; at = text.indexOf("\n", at + 1)) this.#line++;
  }

  #giveUp(reason = BROKEN_QUOTES): void {
    this.#tally.skipped(reason);
    this.#hasGivenUp = true;
    this.#text = "";
  }
}
