import { figure } from "../../../domain/base/wording.ts";
import { saveCsv } from "./csv-export.ts";
import { makeOpenable } from "./details.ts";
import { all, one } from "./elements.ts";
import { type Matcher, matcherOf } from "./matching.ts";
import type { TableData } from "./page-data.ts";
import { isPrinting, printListeners } from "./print.ts";
import { changeView, chosenIn, everywhere, view, viewListeners } from "./view.ts";

/** The keys of each table's search, sort and filters. */
const keysByTable = new Map<string, string[]>();

/** Clears one table. Another keeps a filter that they shared, as its own. */
function clearTable(id: string): void {
  const changes: Record<string, string> = {};
  for (const key of keysByTable.get(id) ?? []) {
    changes[key] = "";
    for (const [table, keys] of keysByTable)
      if (keys.includes(key)) changes[`${table}.${key}`] = table === id ? "" : (chosenIn(table, key) ?? "");
  }
  changeView(changes);
}

/** All text goes in through text nodes. */
function rowElement({ columns, parts }: TableData, row: number): HTMLTableRowElement {
  const tr = document.createElement("tr");
  for (const { title, cells, rows } of columns.filter(({ isExportOnly }) => !isExportOnly)) {
    const td = tr.insertCell();
    td.dataset.title = title;
    for (const [className, textContent] of cells[rows[row]].slice(1).map((index) => parts[index]))
      td.append(Object.assign(document.createElement("span"), { className, textContent }));
  }
  return tr;
}

/** Sorts, filters and pages one table. */
export function startTable(listing: HTMLElement): [id: string, Matcher] {
  const id = listing.closest("section")?.id ?? "";
  const data: TableData = JSON.parse(one("script", listing).textContent);
  const { columns, filters } = data;
  const pageRows = Number(listing.dataset.pageRows);
  const search = one<HTMLInputElement>("input", listing);
  const selects = all<HTMLSelectElement>("select", listing);
  const headers = all("th", listing);
  const [clear, save] = all(".controls button", listing);
  const [previous, next] = all(".pager button", listing);
  const searchKey = `${id}.search`;
  const sortKey = `${id}.sort`;
  const keys = [searchKey, sortKey, ...filters.map(({ key }) => key)];
  keysByTable.set(id, keys);
  const matching = matcherOf(data, id);
  const opened = new Set<number>();
  let drawnFor = "";
  let shown: number[] = [];
  let start = 0;
  let isTyping = false;

  function showControls(sorted: number, order: string): void {
    const text = view.get(searchKey) ?? "";
    if (search.value !== text) search.value = text;
    filters.forEach(({ key, choices }, filter) => {
      const chosen = chosenIn(id, key) ?? "";
      // A link may name an owner who has no row here. Showing every row in that case would mislead.
      const offered = chosen && !choices.includes(chosen) ? [...choices, chosen] : choices;
      const select = selects[filter];
      if (select.length !== offered.length + 1 || offered !== choices)
        select.replaceChildren(select.options[0], ...offered.map((choice) => new Option(choice, choice)));
      select.value = chosen;
      select.classList.toggle("chosen", chosen !== "");
    });
    for (const [i, header] of headers.entries())
      header.setAttribute("aria-sort", i === sorted ? order : "none");
    clear.setAttribute("aria-disabled", String(keys.every((key) => chosenIn(id, key) === null)));
  }

  function followView(): void {
    isTyping = false;
    const sort = view.get(sortKey) ?? "";
    const sorted = columns.findIndex(({ key }) => sort === key || sort === `-${key}`);
    const order = sort.startsWith("-") ? "descending" : "ascending";
    showControls(sorted, order);
    const wanted = JSON.stringify(keys.map((key) => chosenIn(id, key)));
    if (wanted === drawnFor) return;
    drawnFor = wanted;
    const { rows: left, named } = matching();
    shown = left;
    if (sorted >= 0) {
      const { title, cells, rows } = columns[sorted];
      const sign = order === "ascending" ? 1 : -1;
      const rank = (row: number): number => cells[rows[row]][0] * sign || rows.length + 1;
      shown.sort((a, b) => rank(a) - rank(b));
      named.push(`Sorted by ${title}, ${order}`);
    }
    const share = `${figure(shown.length)} of ${figure(columns[0].rows.length)}`;
    one(".view td", listing).textContent = `${share} · ${named.join(" · ") || "No filter"}`;
    start = 0;
    draw();
  }

  function draw(): void {
    const first = isPrinting ? 0 : start;
    const page = isPrinting ? shown : shown.slice(start, start + pageRows);
    const body = one("tbody", listing);
    body.replaceChildren();
    for (const row of page) {
      const tr = body.appendChild(rowElement(data, row));
      if (data.details.length > 0) makeOpenable(tr, data, row, opened);
    }
    const range = `${figure(first + 1)}–${figure(first + page.length)} of ${figure(shown.length)}`;
    one("[role=status]", listing).textContent = page.length === 0 ? "Nothing matches." : range;
    previous.hidden = next.hidden = shown.length <= pageRows;
    // A button that is really disabled would drop the keyboard's focus.
    previous.setAttribute("aria-disabled", String(start === 0));
    next.setAttribute("aria-disabled", String(start + pageRows >= shown.length));
  }

  function turn(rows: number): void {
    if (start + rows < 0 || start + rows >= shown.length) return;
    start += rows;
    draw();
    if (listing.getBoundingClientRect().top < 0) listing.scrollIntoView();
  }

  all<HTMLButtonElement>("th button", listing).forEach((button, column) => {
    const { key } = columns[column];
    button.disabled = false;
    // The third press brings back the first order, which no single column gives.
    button.onclick = () => {
      const now = view.get(sortKey);
      changeView({ [sortKey]: now === key ? `-${key}` : now === `-${key}` ? "" : key });
    };
  });
  for (const [filter, select] of selects.entries())
    select.onchange = () => changeView(everywhere(filters[filter].key, select.value));
  // Back undoes a whole search, not one letter of it.
  search.oninput = () => {
    changeView({ [searchKey]: search.value }, { amend: isTyping });
    isTyping = true;
  };
  search.onblur = () => {
    isTyping = false;
  };
  clear.onclick = () => clearTable(id);
  save.onclick = () => saveCsv(listing.dataset.file, data, shown);
  previous.onclick = () => turn(-pageRows);
  next.onclick = () => turn(pageRows);
  viewListeners.push(followView);
  printListeners.push(draw);
  one(".controls", listing).hidden = false;
  return [id, matching];
}
