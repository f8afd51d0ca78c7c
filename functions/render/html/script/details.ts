import { startCopyButton } from "./copy.ts";
import { all } from "./elements.ts";
import { ownWords, type Part, type TableData, withOwnWords } from "./page-data.ts";

function partElement([style, textContent]: Part): HTMLElement {
  if (style !== "command")
    return Object.assign(document.createElement("p"), { className: style, textContent });
  const command = Object.assign(document.createElement("div"), { className: style });
  command.append(
    Object.assign(document.createElement("code"), { textContent }),
    Object.assign(document.createElement("button"), { textContent: "Copy", ariaLive: "polite" }),
  );
  startCopyButton(command);
  return command;
}

function detailsElement(data: TableData, row: number, colSpan: number): HTMLElement {
  const own = ownWords(data, row);
  const parts = data.details.flatMap(({ cells, rows }) => cells[rows[row]].map((index) => data.parts[index]));
  const tr = Object.assign(document.createElement("tr"), { className: "details" });
  Object.assign(tr.insertCell(), { colSpan }).append(
    ...parts.map(([style, text]) => partElement([style, withOwnWords(text, own)])),
  );
  return tr;
}

/** Lets a row that is in the table open and close. `opened` outlasts a redraw, so an open row is printed open. */
export function makeOpenable(
  tr: HTMLTableRowElement,
  data: TableData,
  row: number,
  opened: Set<number>,
): void {
  const [first] = all("td", tr);
  const ariaLabel = `What happens next to ${ownWords(data, row)[0]}`;
  const button = Object.assign(document.createElement("button"), { ariaLabel });
  let details: HTMLElement | null = null;
  const show = (): void => {
    details?.remove();
    details = opened.has(row) ? detailsElement(data, row, tr.cells.length) : null;
    if (details) tr.after(details);
    button.ariaExpanded = String(opened.has(row));
  };
  first.classList.add("opens");
  first.prepend(button);
  first.onclick = ({ target }) => {
    // A drag across the name is meant to select it.
    if (target !== button && getSelection()?.isCollapsed === false) return;
    if (!opened.delete(row)) opened.add(row);
    show();
  };
  show();
}
