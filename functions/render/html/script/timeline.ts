import { figure } from "../../../domain/base/wording.ts";
import { all, one } from "./elements.ts";
import type { Matcher } from "./matching.ts";
import { view, viewListeners } from "./view.ts";

function drawBar(link: HTMLElement, [firm, unsure]: number[], longest: number): void {
  const width = (n: number): string => `${n === 0 ? 0 : Math.round(3 + (94 * n) / longest)}%`;
  const label = [firm > 0 && figure(firm), unsure > 0 && `(${firm > 0 ? "+" : ""}${figure(unsure)})`];
  const [solid, faint] = all<SVGElement>("rect", link);
  link.hidden = firm + unsure === 0;
  link.nextElementSibling?.toggleAttribute("hidden", !link.hidden);
  one("span", link).textContent = label.filter(Boolean).join(" ");
  solid.setAttribute("width", width(firm));
  faint.setAttribute("x", width(firm));
  faint.setAttribute("width", width(unsure));
}

/**
 * Counts the timeline's bars again from the rows that the tables' filters leave. It leaves out the Due filter,
 * which a click on a bar sets: the other weeks must stay in sight.
 */
export function startTimeline(matchers: Map<string, Matcher>): void {
  const bars = all<HTMLAnchorElement>("a.bar").map((link) => {
    const table = link.dataset.table ?? "";
    const rows: number[][] = JSON.parse(link.dataset.rows ?? "");
    return { link, table, rows, own: new URLSearchParams(link.hash.slice(1)) };
  });
  if (bars.length === 0) return;
  const tables = [...new Set(bars.map(({ table }) => table))];
  viewListeners.push(() => {
    const matches = tables.flatMap((table) => matchers.get(table)?.(`${table}.due`) ?? []);
    const left = Object.fromEntries(tables.map((table, i) => [table, new Set(matches[i].rows)]));
    const counts = bars.map(({ table, rows }) =>
      rows.map((some) => some.filter((row) => left[table].has(row)).length),
    );
    const longest = Math.max(...counts.map(([firm, unsure]) => firm + unsure));
    bars.forEach(({ link, table, own }, i) => {
      drawBar(link, counts[i], longest);
      link.setAttribute("aria-current", String(view.get(`${table}.due`) === own.get(`${table}.due`)));
      // The bar counts what the other filters leave, so its link keeps them.
      const others = [...view].filter(([key]) => !own.has(key));
      link.setAttribute("href", `#${new URLSearchParams([...own, ...others])}`);
    });
    // A condition that narrows only one table's lanes says which.
    const isShared = (condition: string): boolean => matches.every(({ named }) => named.includes(condition));
    const conditions = matches.flatMap(({ named }, i) =>
      named.map((condition) => (isShared(condition) ? condition : `${condition} (${tables[i]} only)`)),
    );
    const note = one("#timeline .narrowed");
    note.hidden = conditions.length === 0;
    note.textContent = [...new Set(conditions)].join(" · ");
  });
}
