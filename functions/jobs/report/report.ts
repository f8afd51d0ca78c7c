import { groupBy } from "../../domain/base/collections.ts";
import { earlier, instant, later } from "../../domain/base/time.ts";
import { scopeField, scopeOf } from "../../domain/fleet/scope.ts";
import type { HistoryEntry } from "../../domain/history/history-entry.ts";
import { isNewsType, type NewsType } from "../../domain/report/alerts.ts";
import { type ClusterView, type Report, soonestFirst } from "../../domain/report/cluster-view.ts";
import { liveOverTime } from "../../domain/report/register-view.ts";
import type { Input } from "../../domain/report/routes.ts";
import type { Reads } from "../../ports/operations.ts";
import { allPages } from "../base/paging.ts";

export interface ReportQuery
  extends Pick<Input<"tokens">, "cluster" | "run" | "state" | "namespace" | "owner"> {
  /** Whether to count the live tokens over time, which takes a second read, of those that are gone. */
  withGone?: boolean;
  /** The kinds of event to give as alerts, if the last pass found them or they came after it. */
  news?: NewsType[];
}

/** What the table holds. A blind cluster shows its tokens as they were last seen. */
export async function storedReport(reads: Reads, now: number, query: ReportQuery): Promise<Report> {
  const { run, state, withGone } = query;
  const where = { cluster: query.cluster, ...scopeOf(query) };
  const [clusters, tokens, stale, gone] = await Promise.all([
    allPages((paging) => reads.clusters({ ...where, run, ...paging })),
    allPages((paging) => reads.tokens({ ...where, run, state, ...paging })),
    allPages((paging) => reads.stale({ ...where, run, ...paging })),
    withGone ? allPages((paging) => reads.tokens({ ...where, state: "deleted", ...paging })) : [],
  ]);
  const recent = await recentEvents(reads, where, clusters, query.news ?? []);
  const within = <Row extends { cluster: { id: string } }>(
    rows: Row[],
  ): ((id: string | null) => Omit<Row, "cluster">[]) => {
    const groups = groupBy(rows, (row): string | null => row.cluster.id);
    return (id) => (groups.get(id) ?? []).map(({ cluster: _, ...row }) => row);
  };
  const [tokensIn, staleIn, goneIn] = [within(tokens), within(stale), within(gone)];
  return {
    generatedAt: instant(now),
    ...scopeField(query),
    clusters: clusters.map((view) => ({
      ...view,
      ...(recent && !view.alerts && { alerts: recent(view) }),
      tokens: tokensIn(view.id),
      stale: staleIn(view.id).sort(soonestFirst),
      ...(withGone && { liveOverTime: liveOverTime([...tokensIn(view.id), ...goneIn(view.id)]) }),
    })),
  };
}

/** Gives each cluster's events of these kinds since its last pass but one. News of the fleet goes with the first. */
async function recentEvents(
  reads: Reads,
  where: Pick<ReportQuery, "cluster" | "namespace" | "owner">,
  clusters: ClusterView[],
  types: NewsType[],
): Promise<((cluster: ClusterView) => HistoryEntry[]) | null> {
  if (types.length === 0 || clusters.length === 0) return null;
  // What a first pass finds is no news.
  const startOf = (cluster: ClusterView): string =>
    later(cluster.previousPassAt ?? "", cluster.watchedSince ?? null);
  const from = clusters.map(startOf).reduce(earlier).slice(0, 10) || undefined;
  const all = await allPages((paging) => reads.history({ ...where, from, ...paging }));
  const byCluster = groupBy(
    all.filter(({ type }) => isNewsType(type) && types.includes(type)),
    ({ cluster }) => cluster?.id ?? null,
  );
  return (cluster) =>
    [
      ...(byCluster.get(cluster.id) ?? []),
      ...(cluster === clusters[0] ? (byCluster.get(null) ?? []) : []),
    ].filter(({ at }) => at > startOf(cluster));
}
