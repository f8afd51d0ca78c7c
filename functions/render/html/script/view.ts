import { all, one } from "./elements.ts";

/**
 * Every search, filter and sort. It is kept in the address, after the #, which no server sees. The controls
 * and the rows are both drawn from it, so they cannot disagree.
 */
export let view = new URLSearchParams();
export const viewListeners: (() => void)[] = [];

function showView(next: URLSearchParams): void {
  view = next;
  for (const listener of viewListeners) listener();
}

function showViewInAddress(): void {
  showView(
    new URLSearchParams([...new URLSearchParams(location.hash.slice(1))].filter(([, value]) => value)),
  );
}

/** An empty value removes its key. Back undoes one call, unless it only amends the call before it. */
export function changeView(changes: Record<string, string>, { from = view, amend = false } = {}): void {
  const next = new URLSearchParams(from);
  for (const [key, value] of Object.entries(changes)) value ? next.set(key, value) : next.delete(key);
  if (String(next) === String(view)) return;
  try {
    history[amend ? "replaceState" : "pushState"](null, "", `${location.href.split("#")[0]}#${next}`);
  } catch {
    // A preview pane may forbid a change of address. The tables still work there.
  }
  showView(next);
}

/** A filter that several tables share has one key for all of them, and `TABLE.KEY` for one alone. */
export function chosenIn(table: string, key: string): string | null {
  return view.get(`${table}.${key}`) ?? view.get(key);
}

/** The changes that give a filter one value in every table that has it. */
export function everywhere(key: string, value: string): Record<string, string> {
  const own = [...view.keys()].filter((one) => one.endsWith(`.${key}`));
  return { ...Object.fromEntries(own.map((one) => [one, ""])), [key]: value };
}

function goTo(section: HTMLElement): void {
  section.tabIndex = -1;
  section.focus({ preventScroll: true });
  section.scrollIntoView();
}

export function startView(): void {
  // The browser would put a link's #section in place of the view, and would not scroll to a view's table.
  for (const link of all<HTMLAnchorElement>("a[href^='#']")) {
    link.onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
      event.preventDefault();
      const { table } = link.dataset;
      const wanted = Object.fromEntries(new URLSearchParams(link.hash.slice(1)));
      if (table) changeView(wanted, { from: new URLSearchParams() });
      goTo(one(table ? `#${table}` : link.hash));
    };
  }
  for (const event of ["popstate", "hashchange", "pageshow"]) addEventListener(event, showViewInAddress);
  showViewInAddress();
  // A link to a view of one table opens at that table. After a reload or Back, the browser restores the position.
  const named = [...view.keys()].find((key) => key.includes("."));
  const [opened] = performance.getEntriesByType("navigation");
  if (named && opened && "type" in opened && opened.type === "navigate")
    document.getElementById(named.split(".")[0])?.scrollIntoView();
}
