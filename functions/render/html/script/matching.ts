import type { TableData } from "./page-data.ts";
import { chosenIn, view } from "./view.ts";

/** Gives the rows that the search and the filters leave, and the words for those conditions. */
export type Matcher = (ignoredKey?: string) => { rows: number[]; named: string[] };

export function matcherOf({ parts, columns, filters }: TableData, table: string): Matcher {
  const lowerCase = parts.map(([, text]) => text.toLowerCase());

  function holds(word: string): (row: number) => boolean {
    // "justified" is part of "unjustified", and of sentences that deny it.
    const filter = filters.find(({ isSearched, choices }) => isSearched && choices.includes(word));
    if (filter) return (row) => filter.sets[filter.rows[row]].includes(filter.choices.indexOf(word));
    const cellHolds = columns.map(({ cells }) =>
      cells.map(([, ...indexes]) => indexes.some((index) => lowerCase[index].includes(word))),
    );
    return (row) => columns.some(({ rows }, column) => cellHolds[column][rows[row]]);
  }

  return (ignoredKey) => {
    const text = (view.get(`${table}.search`) ?? "").trim();
    const tests = text.toLowerCase().split(/\s+/).filter(Boolean).map(holds);
    const named = text ? [`Search: ${text}`] : [];
    for (const { key, title, choices, sets, rows } of filters) {
      const chosen = chosenIn(table, key);
      if (key === ignoredKey || chosen === null) continue;
      const choice = choices.indexOf(chosen);
      tests.push((row) => sets[rows[row]].includes(choice));
      named.push(`${title}: ${chosen}`);
    }
    return { rows: [...columns[0].rows.keys()].filter((row) => tests.every((test) => test(row))), named };
  };
}
