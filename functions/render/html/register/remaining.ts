import { qualified } from "../../../domain/base/names.ts";
import { figure } from "../../../domain/base/wording.ts";
import { dispositionCounts, remainingByOwner } from "../../../domain/report/register-view.ts";
import { noneFound } from "../claims.ts";
import { toView } from "../kit/links.ts";
import { html, type Markup } from "../kit/markup.ts";
import { folded, section } from "../kit/page.ts";
import type { FleetToken, PageModel } from "../page-model.ts";
import { NO_OWNER, SEVERITY_STYLES } from "../sections/shared-columns.ts";

const OWNERS_SHOWN = 4;
const TOKENS_NAMED = 2;

function linkToRows(text: string, disposition: string, owner?: string): Markup {
  const view = { ...(owner !== undefined && { owner }), "tokens.disposition": disposition };
  return html`<a ${toView("tokens", view)}>${text}</a>`;
}

function ownerItem([owner, tokens]: [string | null, FleetToken[]]): Markup {
  const worst = tokens[0]?.severity ?? "low";
  const names = tokens.slice(0, TOKENS_NAMED).map(qualified).join(", ");
  const more = tokens.length - TOKENS_NAMED;
  return html`<li class="${SEVERITY_STYLES[worst]}"><span class="kind">${worst}</span>
    <div><strong>${owner ?? "No owner"}</strong> ${linkToRows(`${figure(tokens.length)} unjustified`, "unjustified", owner ?? NO_OWNER)}
    <p class="note">${names}${more > 0 && ` and ${figure(more)} more`}</p></div></li>`;
}

/** The count of each disposition, and the unjustified tokens by owner. */
export function remaining(fleet: PageModel): Markup {
  const { tokens } = fleet;
  const owners = remainingByOwner(tokens);
  const links = dispositionCounts(tokens).map(([name, n]) => linkToRows(`${figure(n)} ${name}`, name));
  const none = noneFound("unjustified tokens", "tokens", fleet);
  return section(
    "remaining",
    "What remains, by owner",
    html`<div>${tokens.length > 0 && html`<p class="counts">${links}</p>`}
    ${owners.length > 0 ? folded(owners.map(ownerItem), OWNERS_SHOWN) : html`<p class="empty">${none}</p>`}</div>`,
  );
}
