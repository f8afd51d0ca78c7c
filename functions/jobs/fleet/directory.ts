import { collect } from "../../domain/base/collections.ts";
import { closest } from "../../domain/base/did-you-mean.ts";
import { InputError, RequestError } from "../../domain/base/errors.ts";
import type { ClusterRecord, Listing } from "../../domain/fleet/cluster-record.ts";
import { FLEET, SINGLETON_KEY, type StateReads } from "../../ports/state.ts";
import { inBatches } from "../base/in-batches.ts";

/** The cluster of this name or id, or the whole fleet where none is given. */
export async function clustersNamed(
  state: StateReads,
  wanted: string | undefined,
  { withClosed = false } = {},
): Promise<Listing[]> {
  const exact = wanted === undefined ? null : await state.directory.get(FLEET, wanted);
  if (exact) return [exact];
  const all = await collect(state.directory.list(FLEET));
  if (wanted === undefined) return all.filter(({ closed }) => withClosed || !closed);

  const named = all.filter(({ name }) => name === wanted);
  const open = named.filter(({ closed }) => !closed);
  const found = open.length > 0 ? open : named;
  if (found.length > 1) {
    throw new InputError(
      `cluster: several are named ${wanted}; give one of ${found.map(({ id }) => id).join(", ")}`,
      { field: "cluster" },
    );
  }
  if (found.length === 1) return found;
  const guess = closest(
    wanted,
    all.map(({ name }) => name),
  );
  throw new RequestError(
    "not-found",
    `no scan has seen a cluster ${wanted}${guess ? `; did you mean ${guess}?` : ""}`,
  );
}

/** The records of the clusters that are in the fleet. */
export async function readClusters(state: StateReads): Promise<ClusterRecord[]> {
  const listed = await clustersNamed(state, undefined);
  const records = await inBatches(listed, ({ id }) => state.clusters.get(id, SINGLETON_KEY));
  return records.filter((record) => record !== null);
}

/** The cluster may be left out only where the fleet has no other. */
export async function oneCluster(state: StateReads, wanted: string | undefined): Promise<Listing> {
  const all = await clustersNamed(state, wanted);
  const [only, ...others] = all;
  if (!only) throw new RequestError("not-found", "no cluster has been scanned yet");
  if (others.length === 0) return only;
  // Clusters in different accounts or regions can share a name, and then only the id picks one.
  const isShared = (name: string): boolean => all.filter((one) => one.name === name).length > 1;
  const names = all
    .slice(0, 5)
    .map(({ id, name }) => (isShared(name) ? id : name))
    .join(", ");
  throw new InputError(`cluster: say which of the ${others.length + 1} clusters, such as ${names}`, {
    field: "cluster",
  });
}
