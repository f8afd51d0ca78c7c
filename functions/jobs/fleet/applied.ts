import type { ClusterRecord } from "../../domain/fleet/cluster-record.ts";
import { ID_BY_ADDRESS } from "../../domain/kubernetes/cluster.ts";
import { FLEET, SINGLETON_KEY, type State, type StateReads } from "../../ports/state.ts";

/**
 * Whether a scan without `--apply` may store what it finds. It may only as long as no daily job relies on the
 * cluster's records, and it adds no cluster to a state that has such a job.
 */
export async function mayLookStore(state: StateReads, known: ClusterRecord): Promise<boolean> {
  if (known.version === 0) return (await state.applied.get(FLEET, SINGLETON_KEY)) === null;
  if (known.isApplied !== undefined) return !known.isApplied;
  // Formats 1 and 2 do not say, but a token's record shows the last step that a pass took on it.
  for await (const { applied } of state.tokens.list(known.cluster.id)) if (applied) return false;
  return true;
}

/** Whether a pass that can act has used this state's records of the cluster. Only such a pass heeds a mark or an exemption. */
export async function isActedOn(state: StateReads, id: string): Promise<boolean> {
  const known = await state.clusters.get(id, SINGLETON_KEY);
  return known !== null && !id.startsWith(ID_BY_ADDRESS) && !(await mayLookStore(state, known));
}

/** Call before a cluster's record is first marked as applied. Of two who call at once, one write is enough. */
export async function markStateApplied(state: State): Promise<void> {
  await state.applied.save(FLEET, { version: 0 });
}
