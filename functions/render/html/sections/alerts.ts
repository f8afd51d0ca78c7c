import { upperFirst } from "es-toolkit";
import { qualified } from "../../../domain/base/names.ts";
import { callsForAction, kindOf } from "../../../domain/events/kinds.ts";
import type { HistoryEntry } from "../../../domain/history/history-entry.ts";
import { describeAlert } from "../../../domain/report/alerts.ts";
import { minute } from "../../text.ts";
import { html, type Markup } from "../kit/markup.ts";
import { command, section } from "../kit/page.ts";
import type { InCluster, PageModel } from "../page-model.ts";

function item({ alert, cluster }: InCluster<{ alert: HistoryEntry }>): Markup {
  const { type, token, workload, owner, at } = alert;
  const { badge = type } = kindOf(alert);
  const subject = token ?? workload;
  const who = subject
    ? html`<strong>${qualified(subject)}</strong> in ${cluster.label}, ${owner === null ? "no owner" : `owned by ${owner}`}.`
    : html`<strong>${cluster.label}</strong>`;
  const revokeAgain = token !== null && type === "revocation-lifted";
  return html`<li class="${callsForAction(alert) ? "bad" : "info"}"><span class="kind">${badge}</span>
    <div>${who} ${upperFirst(describeAlert(alert))}. <span class="note">Noticed ${minute(at)}.</span>
    ${revokeAgain && command(cluster.shell.tokenReaper("revoke", token, "--reason", "leaked"))}
    </div></li>`;
}

/** No alert is folded away: writing the page delivers them, and the next report will not repeat them. */
export function alerts(fleet: PageModel): Markup | null {
  if (fleet.alerts.length === 0) return null;
  return section("alerts", "Alerts", html`<ul class="alerts">${fleet.alerts.map(item)}</ul>`);
}
