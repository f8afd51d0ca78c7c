import type { Day } from "../../domain/base/time.ts";
import { labelsAmong } from "../../domain/fleet/cluster-label.ts";
import type { HistoryEntry } from "../../domain/history/history-entry.ts";
import { mostUrgentAlertFirst } from "../../domain/report/alerts.ts";
import type { ClusterReport, Report, StaleView } from "../../domain/report/cluster-view.ts";
import { STATUS_ORDER, soonestFirst } from "../../domain/report/cluster-view.ts";
import { mostUrgentFirst } from "../../domain/report/token-urgency.ts";
import { isLockout, type TokenView } from "../../domain/report/token-view.ts";
import { type Origin, type Shell, shellFor } from "../shell-commands.ts";
import { isBlind } from "./claims.ts";
import { compareNaturally } from "./kit/table-data.ts";

export interface FleetCluster extends ClusterReport {
  /** Its name, and where it is if another cluster has that name too. */
  label: string;
  shell: Shell;
}

export type InCluster<T> = T & { cluster: FleetCluster };
export type FleetToken = InCluster<TokenView>;

/** The report with every cluster's findings in one list, which is how the page shows them. */
export interface PageModel {
  today: Day;
  origin: Origin;
  /** The blind ones first. */
  clusters: FleetCluster[];
  /** In the order of their table, since the timeline refers to rows by position. So is `stale`. */
  tokens: FleetToken[];
  stale: InCluster<StaleView>[];
  alerts: InCluster<{ alert: HistoryEntry }>[];
}

export function pageModelOf(report: Report, origin: Origin): PageModel {
  const labelOf = labelsAmong(report.clusters);
  const clusters = report.clusters
    .map((cluster) => ({ ...cluster, label: labelOf(cluster), shell: shellFor(cluster, origin) }))
    .sort(
      (a, b) =>
        Number(isBlind(b)) - Number(isBlind(a)) ||
        STATUS_ORDER[a.status] - STATUS_ORDER[b.status] ||
        compareNaturally(a.label, b.label),
    );
  return {
    today: report.generatedAt.slice(0, 10),
    origin,
    clusters,
    tokens: mostUrgentFirst(
      // With the spread first, V8 gives each copy a layout of its own, which takes 80 MB for 32,000 tokens.
      clusters.flatMap((cluster) => cluster.tokens.map((token) => ({ cluster, ...token }))),
    ),
    stale: clusters
      .flatMap((cluster) => cluster.stale.map((workload) => ({ ...workload, cluster })))
      .sort(soonestFirst),
    alerts: clusters
      .flatMap((cluster) => alertsOf(cluster).map((alert) => ({ alert, cluster })))
      .sort((a, b) => mostUrgentAlertFirst(a.alert, b.alert)),
  };
}

/** A lockout that still lasts has a section of its own, so its alert would only repeat it. */
function alertsOf({ alerts = [], tokens }: ClusterReport): HistoryEntry[] {
  const lockedOut = new Set(tokens.filter(isLockout).map(({ uid }) => uid));
  return alerts.filter(
    ({ type, token }) => !(type === "lockout" && token !== null && lockedOut.has(token.uid)),
  );
}
