import { NO_COVERAGE } from "../../domain/audit/coverage.ts";
import { collect } from "../../domain/base/collections.ts";
import { RequestError } from "../../domain/base/errors.ts";
import type { ClusterRef } from "../../domain/base/names.ts";
import { qualified, refOf } from "../../domain/base/names.ts";
import { later } from "../../domain/base/time.ts";
import type { ClusterRecord } from "../../domain/fleet/cluster-record.ts";
import type { Pause } from "../../domain/fleet/pause.ts";
import type { Scope } from "../../domain/fleet/scope.ts";
import { isInScope, isNarrowed } from "../../domain/fleet/scope.ts";
import { MAX_AGE } from "../../domain/report/blind-spots.ts";
import type { StaleView } from "../../domain/report/cluster-view.ts";
import { type ClusterView, clusterView, staleView } from "../../domain/report/cluster-view.ts";
import type { ListName, RowOf } from "../../domain/report/dry-run-report.ts";
import type { Input } from "../../domain/report/routes.ts";
import { pauseInScope, recordInScope } from "../../domain/report/team-view.ts";
import type { TokenView } from "../../domain/report/token-view.ts";
import { explanation, tokenView } from "../../domain/report/token-view.ts";
import { latestOf } from "../../domain/tokens/comeback.ts";
import { namePrefix, type TokenRecord } from "../../domain/tokens/record.ts";
import type { DecisionInput } from "../../domain/tokens/rules/keep-rules.ts";
import type { Reads } from "../../ports/operations.ts";
import { FLEET, SINGLETON_KEY } from "../../ports/state.ts";
import type { Page } from "../base/paging.ts";
import { page, rowsOf, type Source } from "../base/paging.ts";
import type { Services } from "../base/session.ts";
import { clustersNamed, oneCluster } from "../fleet/directory.ts";
import { pauseInForce, pauseOf } from "../fleet/pause.ts";
import { historyOfName } from "../history/history-of-name.ts";
import { type ClusterSource, withDryRun } from "./dry-run-report.ts";
import { readHistory } from "./read-history.ts";

type Judged = NonNullable<ClusterRecord["judged"]>;

/** A stored token is judged as of the time that we last read it, since nothing is known of the time after. */
function asLastSeen({ at, facts, policy }: Judged, record: TokenRecord): DecisionInput {
  return { facts, policy, now: Date.parse(later(at, record.history.at(-1)?.at ?? null)) };
}

function passes<T>(wanted: T | undefined, actual: T | null): boolean {
  return wanted === undefined || wanted === actual;
}

export async function viewOfCluster(
  { state, now }: Services,
  record: ClusterRecord,
  fleetPause: Pause | null,
  { maxAge, scope = {} }: { maxAge?: number; scope?: Scope | undefined } = {},
): Promise<ClusterView> {
  const { id } = record.cluster;
  const [coverage, pause] = await Promise.all([
    state.coverage.get(id, SINGLETON_KEY),
    pauseOf({ state, now }, id),
  ]);
  return clusterView(
    record,
    coverage ?? NO_COVERAGE,
    pauseInScope(fleetPause ?? pause, scope),
    now(),
    maxAge,
  );
}

/** A cluster's tokens as they were last seen, those that are gone included. */
export async function* storedTokens(
  services: Services,
  cluster: ClusterRecord,
  query: Scope & { run?: string | undefined },
  after?: string,
): ReturnType<ClusterSource<TokenView>["read"]> {
  const { id } = cluster.cluster;
  const { judged } = recordInScope(cluster, query);
  if (!judged) return;
  const prefix = query.namespace && `${query.namespace}/`;
  const view = { isPaused: (await pauseInForce(services, id)).pause !== null, isNarrowed: isNarrowed(query) };
  yield* rowsOf(services.state.tokens, id, { prefix, after }, (record) => [
    tokenView(record, { ...asLastSeen(judged, record), ...view }, query.run ?? null),
  ]);
}

/** These queries read only the table, so they work even when a cluster does not answer. */
export function reads(services: Services, maxAge = MAX_AGE.deployment): Reads {
  const { state, now } = services;
  const isPaused = async (id: string): Promise<boolean> => (await pauseInForce(services, id)).pause !== null;
  const listed = async <List extends ListName, Row>(
    list: List,
    query: Input<List>,
    stored: (cluster: ClusterRef) => ClusterSource<RowOf<List>>["read"],
    shown: (row: RowOf<List>, cluster: ClusterRef) => Row[],
  ): Promise<Page<Row>> => {
    const withClosed = "state" in query && query.state === "deleted";
    const clusters = (await clustersNamed(state, query.cluster, { withClosed })).map(refOf);
    const fromTable = clusters.map((cluster) => ({ cluster, read: stored(cluster) }));
    const sources = (await withDryRun(state, list, query, fromTable)).map(
      ({ cluster, read }): Source<Row> => ({
        id: cluster.id,
        async *read(after) {
          for await (const { key, rows } of read(after))
            yield { key, rows: rows.flatMap((row) => shown(row, cluster)) };
        },
      }),
    );
    return page(sources, query);
  };

  return {
    async clusters(query) {
      const fleetPause = await pauseOf(services, FLEET);
      const stored = ({ id }: ClusterRef): ClusterSource<ClusterView>["read"] =>
        async function* () {
          const record = await state.clusters.get(id, SINGLETON_KEY);
          if (!record) return;
          const view = await viewOfCluster(services, recordInScope(record, query), fleetPause, {
            maxAge,
            scope: query,
          });
          yield { key: SINGLETON_KEY, rows: [view] };
        };
      return listed("clusters", query, stored, (view) => [view]);
    },

    tokens(query) {
      const stored = ({ id }: ClusterRef): ClusterSource<TokenView>["read"] =>
        async function* (after) {
          const cluster = await state.clusters.get(id, SINGLETON_KEY);
          if (cluster) yield* storedTokens(services, cluster, query, after);
        };
      return listed("tokens", query, stored, (view, cluster) => {
        const isListed = view.goneAt === null || view.applied || query.state === "deleted";
        const isWanted =
          passes(query.state, view.state) &&
          passes(query.reason, view.reason) &&
          passes(query.severity, view.severity) &&
          (!query.copied || view.copies.length > 0) &&
          passes(query.disposition, view.disposition);
        return isListed && isWanted && isInScope(query, view) ? [{ cluster, ...view }] : [];
      });
    },

    stale(query) {
      const prefix = query.namespace && `${query.namespace}/`;
      const stored =
        ({ id }: ClusterRef): ClusterSource<StaleView>["read"] =>
        (after) =>
          rowsOf(state.findings, id, { prefix, after }, (finding) => [staleView(finding, now())]);
      return listed("stale", query, stored, (view, cluster) => {
        const isWanted = query.state ? view.state === query.state : view.state !== "resolved";
        return isWanted && isInScope(query, view) ? [{ cluster, ...view }] : [];
      });
    },

    history: (query) => readHistory(state, query),

    async explain(query) {
      const cluster = refOf(await oneCluster(state, query.cluster));
      const judged = (await state.clusters.get(cluster.id, SINGLETON_KEY))?.judged;
      const records = await collect(state.tokens.list(cluster.id, { prefix: namePrefix(query) }));
      const record = latestOf(records);
      if (!judged || !record)
        throw new RequestError(
          "not-found",
          `no scan of ${cluster.name} has seen a token Secret ${qualified(query)}`,
        );
      return explanation(
        cluster,
        record,
        { ...asLastSeen(judged, record), isPaused: await isPaused(cluster.id) },
        await historyOfName(state, cluster, query, records),
      );
    },
  };
}
