import { createHash } from "node:crypto";
import { CHART_STYLE } from "./chart-style.ts";
import { type Content, html, type Markup } from "./markup.ts";
import { pageScript } from "./page-script.ts";
import { PAGE_STYLE } from "./page-style.ts";
import { PLAIN_TABLE_STYLE } from "./plain-table-style.ts";
import { PRINT_STYLE } from "./print-style.ts";
import { TABLE_STYLE } from "./table-style.ts";

const STYLE = PAGE_STYLE + CHART_STYLE + TABLE_STYLE + PRINT_STYLE + PLAIN_TABLE_STYLE;

function hashOf(source: string): string {
  return `'sha256-${createHash("sha256").update(source).digest("base64")}'`;
}

/** Should some text ever get past the escaping, the browser still runs none of it and fetches nothing. */
function contentSecurityPolicy(): string {
  return [
    "default-src 'none'",
    `script-src ${hashOf(pageScript())}`,
    `style-src ${hashOf(STYLE)}`,
    // For the empty icon, without which a browser asks the server for one.
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ].join("; ");
}

export function page(title: string, body: Markup): string {
  return html`<!doctype html>
    <html lang="en">
    <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${{ source: contentSecurityPolicy() }}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>${title}</title>
    <link rel="icon" href="data:,">
    <style>${{ source: STYLE }}</style>
    </head>
    <body>
    ${body}
    <script type="module">${{ source: pageScript() }}</script>
    </body>
    </html>
  `.source;
}

export function section(id: string, title: string, content: Content): Markup {
  return html`<section id="${id}" aria-labelledby="${id}-title">
    <h2 id="${id}-title">${title}</h2>${content}</section>`;
}

/** Shows the first few items, and keeps the rest one click away so that they do not bury the page. */
export function folded(items: readonly Markup[], most: number): Markup {
  const rest = items.slice(most);
  return html`<ul class="alerts">${items.slice(0, most)}</ul>
    ${rest.length > 0 && html`<details><summary>${rest.length} more</summary><ul class="alerts">${rest}</ul></details>`}`;
}

/** A shell command. The script shows its Copy button. */
export function command(line: string): Markup {
  return html`<div class="command"><code>${line}</code><button aria-live="polite" hidden>Copy</button></div>`;
}
