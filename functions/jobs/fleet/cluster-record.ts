import { NO_COVERAGE } from "../../domain/audit/coverage.ts";
import { collect } from "../../domain/base/collections.ts";
import { instant } from "../../domain/base/time.ts";
import { type ClusterRecord, closed, newClusterRecord } from "../../domain/fleet/cluster-record.ts";
import { departureOf, WHY_CLOSED } from "../../domain/fleet/departure.ts";
import { type Actor, SELF } from "../../domain/history/transition.ts";
import type { Cluster, ClusterFacts } from "../../domain/kubernetes/cluster.ts";
import { UNLISTED } from "../../domain/kubernetes/eks-address.ts";
import { mergePolicy } from "../../domain/policy/merge.ts";
import { resolved } from "../../domain/stale/finding.ts";
import { gone } from "../../domain/tokens/intent.ts";
import type { Lookup } from "../../ports/fleet.ts";
import {
  FLEET,
  type Records,
  SINGLETON_KEY,
  type State,
  type StateReads,
  type Versioned,
} from "../../ports/state.ts";
import { inBatches } from "../base/in-batches.ts";
import type { Services, Session } from "../base/session.ts";
import { update } from "../base/update-record.ts";
import { markStateApplied } from "./applied.ts";
import { setPause } from "./pause.ts";

/** The actor for changes to a cluster that we cannot reach. Its overrides are unknown, so the base policy is named. */
export function fleetActor({ now, policyFile }: Services, by = SELF): Actor {
  return { now: now(), by, policy: mergePolicy(policyFile).hash };
}

/** Changes a cluster's record. The fleet's directory is written only if the cluster is new, renamed, closed or reopened. */
export async function updateCluster(
  state: State,
  known: ClusterRecord,
  change: (record: ClusterRecord) => ClusterRecord,
): Promise<ClusterRecord> {
  const next = change(known);
  const { id, name } = next.cluster;
  const isClosed = next.closedAt !== null;
  const list = (): Promise<unknown> =>
    update(state.directory, FLEET, { version: 0, id, name, closed: isClosed }, ({ version }) => ({
      version,
      id,
      name,
      closed: isClosed,
      ...(isClosed && next.history.some(({ pending }) => pending) && { needsVisit: true as const }),
    }));

  // In this order a crash leaves the cluster listed as open, so that the next schedule comes back to it.
  if (!isClosed && (known.version === 0 || known.closedAt !== null || known.cluster.name !== name))
    await list();
  const record = await update(state.clusters, id, known, change);
  if (isClosed) await list();
  return record;
}

export async function clusterRecordOf(state: StateReads, cluster: Cluster): Promise<ClusterRecord> {
  return (await state.clusters.get(cluster.id, SINGLETON_KEY)) ?? newClusterRecord(cluster);
}

export function isCreatedAgain({ cluster: known }: ClusterRecord, { createdAt }: Cluster): boolean {
  return known.createdAt !== null && createdAt !== null && known.createdAt < createdAt;
}

/** The record of a cluster that we can reach. One created again under its name inherits nothing. */
export async function openCluster(services: Services, cluster: Cluster): Promise<ClusterRecord> {
  const known = await clusterRecordOf(services.state, cluster);
  if (!isCreatedAgain(known, cluster)) return known;
  const ended = await closeCluster(services, known, "deleted");
  return updateCluster(services.state, ended, ({ version, isApplied, history }) => ({
    ...newClusterRecord(cluster),
    version,
    isApplied,
    history,
  }));
}

/** Closes the records of a cluster that AWS no longer gives us. Null where there is nothing to close. */
export async function closeMissing(
  services: Services,
  cluster: Cluster,
  why: Exclude<Lookup["status"], "found">,
): Promise<ClusterRecord | null> {
  if (why === "not-ready") return null;
  const known = await clusterRecordOf(services.state, cluster);
  // A first pass that died may have left the cluster in the directory with no record.
  if (known.version === 0 && !(await services.state.directory.get(FLEET, cluster.id))) return null;
  return closeCluster(services, known, why === "deleted" && cluster.id.endsWith(UNLISTED) ? "listed" : why);
}

async function closeCluster(
  services: Services,
  known: ClusterRecord,
  how: keyof typeof WHY_CLOSED,
): Promise<ClusterRecord> {
  const actor = fleetActor(services);
  if (how === "deleted") await closeContents(services.state, known.cluster.id, WHY_CLOSED[how], actor);
  return updateCluster(services.state, known, (record) => {
    // One that was closed for another reason is closed again, so that it shows as deleted.
    const isNews = how === "deleted" && departureOf(record)?.how !== "deleted";
    return closed(isNews ? { ...record, closedAt: null } : record, WHY_CLOSED[how], actor);
  });
}

async function closeContents(state: State, id: string, why: string, actor: Actor): Promise<void> {
  const forEach = async <T extends Versioned>(
    records: Records<T>,
    work: (record: T) => Promise<unknown>,
  ): Promise<void> => {
    await inBatches(await collect(records.list(id)), work);
  };
  const removeAll = <T extends Versioned>(records: Records<T>): Promise<void> =>
    forEach(records, (record) => records.remove(id, record));

  await forEach(state.tokens, (known) =>
    update(state.tokens, id, known, (record) => ({
      ...(record.goneAt === null ? gone({ ...record, intent: null }, actor, why) : record),
      closed: true,
    })),
  );
  await forEach(state.findings, (known) =>
    update(state.findings, id, known, (finding) =>
      finding.resolvedAt === null ? resolved(finding, why, actor) : finding,
    ),
  );
  await removeAll(state.sightings);
  await removeAll(state.uses);
  await removeAll(state.budgets);
  await forEach(state.coverage, (known) =>
    update(state.coverage, id, known, ({ version }) => ({ ...NO_COVERAGE, version })),
  );
  await setPause(state, id, false, why, actor);
}

/** Lists a cluster in the directory before any of its tokens is stored, so that every stored token can be found. */
export async function register(
  session: Session,
  known: ClusterRecord,
  facts: ClusterFacts,
  isApplying = false,
): Promise<ClusterRecord> {
  const isFirstApply = isApplying && !known.isApplied;
  if (known.judged !== null && known.closedAt === null && !isFirstApply) return known;
  if (isFirstApply) await markStateApplied(session.state);
  const judged = { at: instant(session.now()), facts, policy: session.policy };
  return updateCluster(session.state, known, (record) => ({
    ...record,
    cluster: session.cluster,
    // A record of format 1 or 2 may hold the policy of a daily job, which only a whole pass replaces.
    judged: record.isApplied === undefined ? (record.judged ?? judged) : judged,
    isApplied: isApplying || record.isApplied,
    closedAt: null,
  }));
}
