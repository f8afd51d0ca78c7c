import type { ClusterRef } from "../../domain/base/names.ts";
import { refOf } from "../../domain/base/names.ts";
import {
  type HistoryEntry,
  type HistorySubject,
  historyEntry,
  WHOLE_CLUSTER,
} from "../../domain/history/history-entry.ts";
import type { Journal } from "../../domain/history/transition.ts";
import type { Input } from "../../domain/report/routes.ts";
import { entryInScope, isSubjectInScope } from "../../domain/report/team-view.ts";
import { findingSubject } from "../../domain/stale/finding.ts";
import { tokenSubject } from "../../domain/tokens/record.ts";
import { FLEET, type Records, type State, type Versioned } from "../../ports/state.ts";
import type { Page } from "../base/paging.ts";
import { page, rowsOf, type Source } from "../base/paging.ts";
import { clustersNamed } from "../fleet/directory.ts";

/** The entries come record by record, not in order of time. */
export async function readHistory(state: State, query: Input<"history">): Promise<Page<HistoryEntry>> {
  const { from = "0", to = "9" } = query;
  const source = <T extends Versioned & Journal>(
    cluster: ClusterRef | null,
    name: string,
    records: Records<T>,
    subjectOf: (record: T) => HistorySubject,
  ): Source<HistoryEntry> => ({
    id: `${cluster?.id ?? FLEET} ${name}`,
    read: (after) =>
      rowsOf(records, cluster?.id ?? FLEET, { after }, (record) =>
        (isSubjectInScope(query, subjectOf(record)) ? record.history : [])
          .filter(({ at }) => at >= from && at.slice(0, 10) <= to)
          .map((transition) => entryInScope(historyEntry(transition, cluster, subjectOf(record)), query)),
      ),
  });
  // Archives sort last: a transition that moves there during a listing is then met twice, rather than never.
  const ofAnyPartition = (cluster: ClusterRef | null): Source<HistoryEntry>[] => [
    source(cluster, "pauses", state.pauses, () => WHOLE_CLUSTER),
    source(cluster, "~archives", state.archives, ({ subject }) => subject),
  ];
  const clusters = (await clustersNamed(state, query.cluster, { withClosed: true })).map(refOf);
  const sources = clusters.flatMap((cluster) => [
    ...ofAnyPartition(cluster),
    source(cluster, "clusters", state.clusters, () => WHOLE_CLUSTER),
    source(cluster, "findings", state.findings, findingSubject),
    source(cluster, "tokens", state.tokens, tokenSubject),
  ]);
  return page([...ofAnyPartition(null), ...sources], query);
}
