import { compact, kebabCase } from "es-toolkit";
import { escapeControls } from "../../text.ts";
import {
  type ColumnData,
  type FilterData,
  ownWords,
  type Part,
  type TableData,
  withoutOwnWords,
} from "../script/page-data.ts";

export type { Part };
export type Cell = (Part | false | null)[];

export interface Column<Row> {
  title: string;
  cell: (row: Row) => Cell;
  /** Null sorts last in both directions. */
  sortBy: (row: Row) => string | number | null;
}

export interface Filter<Row> {
  title: string;
  /** Every choice under which the row is shown. */
  choicesOf: (row: Row) => string[];
  /** The choices to offer, in order. By default they are those of the rows, sorted. */
  offered?: string[];
  /** One choice narrows every table that has this filter. */
  isShared?: boolean;
  /** A search for one of its choices finds the rows of that choice, and not every text that holds the word. */
  isSearched?: boolean;
}

export interface Table<Row> {
  /** In the order in which they are first shown. */
  rows: readonly Row[];
  columns: Column<Row>[];
  filters: Filter<Row>[];
  /** Columns that only an export has. */
  exported?: Column<Row>[];
  /** What a row opens to. Each piece is held once for all the rows that share it, so keep apart what varies apart. */
  details?: ((row: Row) => Cell)[];
}

/** Puts node-2 before node-10, and v1.9 before v1.29. */
export const compareNaturally = new Intl.Collator("en", { numeric: true }).compare;

/** Collects the distinct values, and numbers them. */
function pool<T>(): { indexOf(value: T): number; values: T[] } {
  const indexes = new Map<string, number>();
  const values: T[] = [];
  const indexOf = (value: T): number => {
    const json = JSON.stringify(value);
    const index = indexes.get(json) ?? values.push(value) - 1;
    indexes.set(json, index);
    return index;
  };
  return { indexOf, values };
}

function ranks(keys: (string | number | null)[]): number[] {
  const distinct = [...new Set(keys.filter((key) => key !== null))].sort((a, b) =>
    typeof a === "number" && typeof b === "number" ? a - b : compareNaturally(`${a}`, `${b}`),
  );
  const rankOf = new Map<string | number | null, number>(distinct.map((key, i) => [key, i + 1]));
  return keys.map((key) => rankOf.get(key) ?? 0);
}

function filterData<Row>(id: string, filter: Filter<Row>, rows: readonly Row[]): FilterData {
  const { title, choicesOf, offered, isShared, isSearched = false } = filter;
  const choices = offered ?? [...new Set(rows.flatMap(choicesOf))].sort(compareNaturally);
  const indexes = new Map(choices.map((choice, i) => [choice, i]));
  const sets = pool<number[]>();
  return {
    title,
    key: isShared ? kebabCase(title) : `${id}.${kebabCase(title)}`,
    choices: choices.map(escapeControls),
    rows: rows.map((row) => sets.indexOf(choicesOf(row).flatMap((choice) => indexes.get(choice) ?? []))),
    sets: sets.values,
    isSearched,
  };
}

export function tableData<Row>(id: string, table: Table<Row>): TableData {
  const { rows, filters, exported = [], details = [] } = table;
  const parts = pool<Part>();
  const indexesOf = (cell: Cell): number[] =>
    compact(cell).map(([style, text]) => parts.indexOf([style, escapeControls(text)]));
  const columnData = (column: Column<Row>): ColumnData => {
    const { title, cell, sortBy } = column;
    const cells = pool<ColumnData["cells"][number]>();
    const rankOfRow = ranks(rows.map(sortBy));
    return {
      title,
      key: kebabCase(title),
      rows: rows.map((row, i) => cells.indexOf([rankOfRow[i] ?? 0, ...indexesOf(cell(row))])),
      cells: cells.values,
      isExportOnly: exported.includes(column),
    };
  };
  const columns = [...table.columns, ...exported].map(columnData);
  const detailsData = (pieceOf: (row: Row) => Cell): TableData["details"][number] => {
    const cells = pool<number[]>();
    const indexes = rows.map((row, i) => {
      const own = ownWords({ columns, parts: parts.values }, i);
      const shared = compact(pieceOf(row)).map(([style, text]) =>
        parts.indexOf([
          style,
          style === "command" ? withoutOwnWords(escapeControls(text), own) : escapeControls(text),
        ]),
      );
      return cells.indexOf(shared);
    });
    return { rows: indexes, cells: cells.values };
  };
  return {
    columns,
    details: details.map(detailsData),
    filters: filters.map((filter) => filterData(id, filter, rows)),
    parts: parts.values,
  };
}
