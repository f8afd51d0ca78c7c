import { html, type Markup } from "./markup.ts";

/** The attributes of a link to one view of a table. The view is in the address, so the link can be copied or opened in a new tab. */
export function toView(table: string, view: Record<string, string> = {}): Markup {
  return html`href="#${String(new URLSearchParams(view)) || table}" data-table="${table}"`;
}
