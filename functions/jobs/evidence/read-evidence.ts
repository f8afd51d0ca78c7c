import { uniqBy } from "es-toolkit";
import { collect } from "../../domain/base/collections.ts";
import { qualified } from "../../domain/base/names.ts";
import { type ClusterPast, clusterEvidence } from "../../domain/evidence/cluster-evidence.ts";
import { gapsOf } from "../../domain/evidence/gaps.ts";
import { periodOf } from "../../domain/evidence/period.ts";
import { tokenEvidence } from "../../domain/evidence/token-evidence.ts";
import { isInScope, isNarrowed } from "../../domain/fleet/scope.ts";
import { ARCHIVE_SIZE, archivePrefix } from "../../domain/history/archive.ts";
import type { Journal, Transition } from "../../domain/history/transition.ts";
import type { EvidenceRow } from "../../domain/report/evidence-view.ts";
import type { Input } from "../../domain/report/routes.ts";
import { type TokenRecord, tokenKey } from "../../domain/tokens/record.ts";
import { SINGLETON_KEY, type StateReads } from "../../ports/state.ts";
import { type Page, page, type Source } from "../base/paging.ts";
import type { Services } from "../base/session.ts";
import { clustersNamed } from "../fleet/directory.ts";

/** The cluster's own row comes first: this sorts before the key of every token. */
const CLUSTER_ROW = "!";

/** A record that has been archived keeps as many transitions as it gave away, so a shorter one costs no read. */
async function wholeHistory(
  state: StateReads,
  partition: string,
  prefix: string,
  { history }: Journal,
): Promise<Transition[]> {
  if (history.length < ARCHIVE_SIZE) return history;
  const archives = await collect(state.archives.list(partition, { prefix }));
  return uniqBy([...archives.flatMap((archive) => archive.history), ...history], ({ id }) => id);
}

/** The records of one name lie together in the table. */
async function* byName(records: AsyncIterable<TokenRecord>): AsyncIterable<[string, TokenRecord[]]> {
  let group: TokenRecord[] = [];
  for await (const record of records) {
    const last = group.at(-1);
    if (last && qualified(last) !== qualified(record)) {
      yield [tokenKey(last), group];
      group = [];
    }
    group.push(record);
  }
  const last = group.at(-1);
  if (last) yield [tokenKey(last), group];
}

/** For each cluster, one row of its own, and then one for each token that existed in the period. */
export async function readEvidence(
  { state, now: clock }: Pick<Services, "state" | "now">,
  query: Input<"evidence">,
): Promise<Page<EvidenceRow>> {
  const now = clock();
  const period = periodOf(query, now);
  const prefix = query.namespace && `${query.namespace}/`;

  const sourceOf = ({ id }: { id: string }): Source<EvidenceRow> => ({
    id,
    async *read(after) {
      const record = await state.clusters.get(id, SINGLETON_KEY);
      if (!record) return;
      const history = await wholeHistory(state, id, archivePrefix("cluster", SINGLETON_KEY), record);
      const gaps = gapsOf(record, history, now, !isNarrowed(query));
      const past: ClusterPast = { record, history, gaps, period, isNarrowed: isNarrowed(query) };
      const head = clusterEvidence(past, now);
      if (!head) return;
      if (after === undefined) yield { key: CLUSTER_ROW, rows: [head] };

      const range = { prefix, after: after === CLUSTER_ROW ? undefined : after, pageSize: 500 };
      for await (const [key, namesakes] of byName(state.tokens.list(id, range))) {
        const rows: EvidenceRow[] = [];
        for (const token of namesakes) {
          const history = await wholeHistory(state, id, archivePrefix("token", tokenKey(token)), token);
          const row = tokenEvidence({ ...token, history }, namesakes, past);
          if (row && isInScope(query, row)) rows.push(row);
        }
        yield { key, rows };
      }
    },
  });
  return page((await clustersNamed(state, query.cluster, { withClosed: true })).map(sourceOf), query);
}
