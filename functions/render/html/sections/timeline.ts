import { figure } from "../../../domain/base/wording.ts";
import { type ComingStep, staleSteps, tokenSteps } from "../../../domain/report/coming-steps.ts";
import { noneFound } from "../claims.ts";
import { toView } from "../kit/links.ts";
import { html, type Markup } from "../kit/markup.ts";
import { section } from "../kit/page.ts";
import type { PageModel } from "../page-model.ts";
import { WEEKS, weekChoice, weekOf, weekStart } from "./due.ts";

/** Each lane counts the rows of one table, and `sort` is the column there that holds its date. */
const LANES = [
  { step: "invalidate", title: "Invalidated", table: "tokens", sort: "invalidate" },
  { step: "delete", title: "Deleted", table: "tokens", sort: "delete" },
  { step: "expire", title: "Stale token expires", table: "stale", sort: "deadline" },
] as const;

/** One lane in one week. `firm` and `unsure` hold the positions of rows in the lane's table. */
interface Bar {
  lane: (typeof LANES)[number];
  week: number;
  firm: number[];
  unsure: number[];
}

function barsByWeek({ tokens, stale, today }: PageModel): Bar[][] {
  const weeks = Array.from({ length: WEEKS }, (_, week) =>
    LANES.map((lane): Bar => ({ lane, week, firm: [], unsure: [] })),
  );
  const add = (steps: ComingStep[], row: number): void => {
    for (const step of steps) {
      const bar = weeks[weekOf(step, today)]?.find(({ lane }) => lane.step === step.step);
      bar?.[step.firm ? "firm" : "unsure"].push(row);
    }
  };
  for (const [row, token] of tokens.entries()) add(tokenSteps(token, token.cluster, today), row);
  for (const [row, workload] of stale.entries()) add(staleSteps(workload, today), row);
  return weeks;
}

function lengthOf({ firm, unsure }: Bar): number {
  return firm.length + unsure.length;
}

/** The bar with no filter. The page's script draws it again in the same way when a filter changes. */
function barMarkup(bar: Bar, longest: number, today: string): Markup {
  const dash = html`<span class="note">–</span>`;
  if (lengthOf(bar) === 0) return html`<div class="bar">${dash}</div>`;
  const { step, table, sort } = bar.lane;
  const firm = bar.firm.length;
  const unsure = bar.unsure.length;
  const choice = weekChoice(step, bar.week, today);
  const label = [firm > 0 && figure(firm), unsure > 0 && `(${firm > 0 ? "+" : ""}${figure(unsure)})`];
  // A bar has a minimum width, so that one step is still visible beside thousands.
  const width = (n: number): number => (n === 0 ? 0 : Math.round(3 + (94 * n) / longest));
  return html`<a class="bar" title="Show the rows: ${choice}"
    ${toView(table, { [`${table}.due`]: choice, [`${table}.sort`]: sort })}
    data-rows="${JSON.stringify([bar.firm, bar.unsure])}"><span>${label.filter(Boolean).join(" ")}</span>
    <svg aria-hidden="true"><rect width="${width(firm)}%" height="100%"/>
    <rect class="unsure" x="${width(firm)}%" width="${width(unsure)}%" height="100%"/></svg></a>
    <div class="bar" hidden>${dash}</div>`;
}

function chart(weeks: Bar[][], longest: number, fleet: PageModel): Markup {
  const rows = weeks.map(
    (bars, week) => html`<tr><th scope="row">${weekStart(week, fleet.today)}</th>
      ${bars.map((bar) => html`<td class="${bar.lane.step}">${barMarkup(bar, longest, fleet.today)}</td>`)}</tr>`,
  );
  const unsure = html`Faint bars and (numbers) are only what enforce mode would do: those tokens are in
    report mode, or their cluster is paused or blind.`;
  return html`<div class="card"><p class="narrowed" hidden></p>
    <table class="weeks"><thead><tr><th scope="col">Week of</th>
    ${LANES.map(({ title }) => html`<th scope="col">${title}</th>`)}</tr></thead><tbody>${rows}</tbody></table>
    <p class="note">If nobody uses these tokens first, and the daily budget allows. Tokens used in the past
    week are left out. ${weeks.flat().some((bar) => bar.unsure.length > 0) && unsure}
    ${!weeks.flat().some((bar) => bar.lane.step === "expire" && lengthOf(bar) > 0) && noExpiry(fleet)}
    <span class="hint">The bars follow the tables' filters, and each leads to its rows.</span></p></div>`;
}

function noExpiry(fleet: PageModel): string {
  return noneFound("expiry ahead", "stale", fleet);
}

export function timeline(fleet: PageModel): Markup {
  const weeks = barsByWeek(fleet);
  const longest = Math.max(...weeks.flat().map(lengthOf));
  const content =
    longest === 0
      ? html`<div class="empty"><p>${noneFound("invalidation or deletion ahead", "use", fleet)}</p>
        <p>${noExpiry(fleet)}</p></div>`
      : chart(weeks, longest, fleet);
  return section("timeline", `The next ${WEEKS} weeks`, content);
}
