import { upperFirst } from "es-toolkit";
import { callsForAction, kindOf } from "../../../domain/events/kinds.ts";
import type { HistoryEntry } from "../../../domain/history/history-entry.ts";
import { alertSubject, describeAlert } from "../../../domain/report/alerts.ts";
import { minute } from "../../text.ts";
import { revokeCommand } from "../../token-guide.ts";
import { html, type Markup } from "../kit/markup.ts";
import { command, section } from "../kit/page.ts";
import type { InCluster, PageModel } from "../page-model.ts";

function whoOf(alert: HistoryEntry, label: string): Markup {
  const { owner, tokens } = alert;
  const subject = alertSubject(alert);
  if (subject === null) return html`<strong>${alert.cluster ? label : "The fleet"}</strong>`;
  // Many tokens can have many owners.
  const whose = owner !== null ? `, owned by ${owner}` : tokens ? "" : ", no owner";
  return html`<strong>${subject}</strong> in ${label}${whose}.`;
}

function item({ alert, cluster }: InCluster<{ alert: HistoryEntry }>): Markup {
  const { type, severity, at } = alert;
  const { badge = upperFirst(type.replaceAll("-", " ")) } = kindOf(alert);
  const words = describeAlert(alert);
  // The name of an annotation keeps its case.
  const sentence = /^\S*\//.test(words) ? words : upperFirst(words);
  const revoke = revokeCommand(alert, cluster.shell);
  return html`<li class="${callsForAction(alert) ? "bad" : "info"}"><span class="kind">${badge}</span>
    <div>${whoOf(alert, cluster.label)} ${sentence}.
    <span class="note">Severity ${severity}, noticed ${minute(at)}.</span>
    ${revoke ? command(revoke) : null}</div></li>`;
}

/** No alert is folded away: writing the page delivers them, and the next report will not repeat them. */
export function alerts(fleet: PageModel): Markup | null {
  if (fleet.alerts.length === 0) return null;
  return section("alerts", "Alerts", html`<ul class="alerts">${fleet.alerts.map(item)}</ul>`);
}
