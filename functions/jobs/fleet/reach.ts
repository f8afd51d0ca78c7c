import { distinctSorted } from "../../domain/base/collections.ts";
import { ClusterError, RequestError } from "../../domain/base/errors.ts";
import type { ClusterRef } from "../../domain/base/names.ts";
import { parseClusterArn, UNLISTED } from "../../domain/kubernetes/eks-address.ts";
import type { FleetEntry } from "../../domain/policy/file-schema.ts";
import type { Fleet, Lookup, Target } from "../../ports/fleet.ts";
import { FLEET, type State } from "../../ports/state.ts";
import { clustersNamed } from "./directory.ts";

const WHY_UNREACHABLE = {
  deleted: "has been deleted",
  outside: "is not in the policy's fleet",
  "not-ready": "is being created or deleted",
  offboarded: "was offboarded, and is not scanned until it is resumed",
};

export function unreachable(name: string, status: keyof typeof WHY_UNREACHABLE): RequestError {
  return new RequestError("not-found", `the cluster ${name} ${WHY_UNREACHABLE[status]}`);
}

export interface Fleets {
  state: State;
  fleet: Fleet;
  /** The fleet that other entries name. */
  fleetOf(entries: FleetEntry[]): Fleet;
}

/** The way to a cluster that a person has named. */
export async function reach(fleets: Fleets, { id, name }: ClusterRef): Promise<Target> {
  const found = await findForRequest(fleets, { cluster: id });
  if (found.status === "found") return found;
  throw unreachable(name, found.status);
}

/**
 * A cluster stays within reach until its records are closed, whatever the policy's fleet says. So a restore works
 * where the cluster has left, and while the organisation cannot be listed.
 */
export async function findForRequest({ state, fleet, fleetOf }: Fleets, visit: Visit): Promise<Lookup> {
  const address = parseClusterArn(visit.cluster);
  const listing = address?.name === UNLISTED ? null : await state.directory.get(FLEET, visit.cluster);
  if (!address || !listing || (listing.closed && !listing.needsVisit)) return findListed(fleet, visit);
  return fleetOf([{ account: address.account, regions: [address.region] }]).find(visit.cluster);
}

/** A cluster's ARN, or the ARN that stands for an account and region, with why that could not be listed. */
interface Visit {
  cluster: string;
  listingFailure?: string | undefined;
}

/**
 * Every cluster that a pass over the fleet visits. Those that we knew and no longer find are among them, so that
 * they are shown as blind or have their records closed.
 */
export async function clustersToVisit(
  state: State,
  fleet: Fleet,
): Promise<{ visits: Visit[]; unmatched: string[] }> {
  const failures = new Map<string, string>();
  const unmatched: string[] = [];
  const discovered = await fleet.discover(
    (arn, cause) => failures.set(arn, cause),
    (warning) => unmatched.push(warning),
  );
  const known = (await clustersNamed(state, undefined, { withClosed: true }))
    .filter(({ id, closed, needsVisit }) => parseClusterArn(id) && (!closed || needsVisit))
    .map(({ id }) => id);
  const visits = distinctSorted([...discovered, ...known]).map((cluster) => ({
    cluster,
    listingFailure: failures.get(cluster),
  }));
  return { visits, unmatched: distinctSorted(unmatched) };
}

/** A failed listing stands even if AWS answers by now, because this pass does not visit the clusters that it hid. */
export async function findListed(fleet: Fleet, { cluster, listingFailure }: Visit): Promise<Lookup> {
  if (listingFailure !== undefined) throw new ClusterError(listingFailure);
  return fleet.find(cluster);
}
