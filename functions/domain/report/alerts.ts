import { compareText } from "../base/collections.ts";
import { qualified } from "../base/names.ts";
import { count } from "../base/wording.ts";
import { callsForAction, EVENT_TYPES, kindOf } from "../events/kinds.ts";
import { compareSeverities } from "../events/severity.ts";
import type { HistoryEntry } from "../history/history-entry.ts";
import type { ClusterReport } from "./cluster-view.ts";

const TYPE_OF_ACTION = { notify: "notice", invalidate: "invalidation", delete: "deletion", keep: null };

/** The events that `--fail-on` takes. */
export const NEWS_TYPES = [
  "creation",
  "awakening",
  "exposure",
  "escalation",
  "exemption",
  "exemption-lifted",
  "pause",
  "resume",
] as const;
export type NewsType = (typeof NEWS_TYPES)[number];

export function isNewsType(type: string): type is NewsType {
  return NEWS_TYPES.some((one) => one === type);
}

export function mostUrgentAlertFirst(a: HistoryEntry, b: HistoryEntry): number {
  const rank = (alert: HistoryEntry): number =>
    callsForAction(alert) ? EVENT_TYPES.indexOf(alert.type) : EVENT_TYPES.length;
  return rank(a) - rank(b) || compareSeverities(a.severity, b.severity) || compareText(a.at, b.at);
}

/**
 * The pending notifications that no row of the report tells. Printing a report delivers all that are pending,
 * so these must be printed with it.
 */
export function alertsFor(report: ClusterReport, pending: HistoryEntry[]): HistoryEntry[] {
  const told = new Set([
    ...report.tokens
      .filter(({ applied }) => applied)
      .map(({ action, uid }) => `${TYPE_OF_ACTION[action]} ${uid}`),
    ...report.stale.map(({ namespace, workload }) => `stale-finding ${namespace}/${workload}`),
  ]);
  const isTold = ({ type, token, workload, at }: HistoryEntry): boolean =>
    type === "blind"
      ? report.blindSince === at
      : told.has(`${type} ${token?.uid ?? (workload && qualified(workload))}`);
  return pending.filter((entry) => !isTold(entry)).sort(mostUrgentAlertFirst);
}

/** Its token or workload, or how many tokens it stands for. Null for news of a whole cluster. */
export function alertSubject({ token, workload, tokens, evidence }: HistoryEntry): string | null {
  const subject = token ?? workload;
  if (subject) return qualified(subject);
  return tokens ? count(Number(evidence.tokens ?? tokens.length), "token") : null;
}

/** One sentence that needs no other row to be understood. */
export function describeAlert({ type, why, by, evidence }: HistoryEntry): string {
  const { summary, namesActor } = kindOf({ type });
  return [
    `${summary ? `${summary}: ` : ""}${why}${namesActor ? ` (by ${by})` : ""}`,
    evidence.probableCaller && `the client is probably ${evidence.probableCaller}`,
    type === "exemption" && !evidence.on && evidence.until && `it is kept until ${evidence.until}`,
    type === "notice" && evidence.invalidateOn && `invalidation on ${evidence.invalidateOn}`,
    type === "notice" && evidence.deleteOn && `deletion on ${evidence.deleteOn}`,
  ]
    .filter(Boolean)
    .join("; ");
}

/** A revoked token works again, or this report delivers the news that one was tried or came back. */
export function hasRevokedFinding({ tokens, alerts = [] }: ClusterReport): boolean {
  const live = new Map(tokens.filter(({ state }) => state !== "deleted").map((token) => [token.uid, token]));
  const isNews = ({ type, token, evidence }: HistoryEntry): boolean => {
    const current = live.get(token?.uid ?? "");
    return (type === "revoked-token-tried" || evidence.was === "revoked") && current?.cause === "revoked";
  };
  return [...live.values()].some(({ revocationLifted }) => revocationLifted) || alerts.some(isNews);
}
