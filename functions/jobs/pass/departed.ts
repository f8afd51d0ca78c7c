import { collect } from "../../domain/base/collections.ts";
import { ClusterError, orClusterError } from "../../domain/base/errors.ts";
import type { ClusterRecord } from "../../domain/fleet/cluster-record.ts";
import { afterLeaving } from "../../domain/fleet/departure.ts";
import { UNLISTED } from "../../domain/kubernetes/eks-address.ts";
import { mayBeOursToRestore } from "../../domain/tokens/label.ts";
import type { InEks } from "../../ports/fleet.ts";
import { inBatches } from "../base/in-batches.ts";
import { startPass } from "../base/pass.ts";
import { type Services, type Session, withSession } from "../base/session.ts";
import { closeMissing, fleetActor, isCreatedAgain, updateCluster } from "../fleet/cluster-record.ts";
import { type Entry, saveAll } from "../tokens/entry.ts";
import { confirmGone, readServer, takeInventory } from "../tokens/inventory.ts";
import { liftLockouts } from "../tokens/lift-lockouts.ts";

/**
 * What stands in for a pass on a cluster that has left the fleet. It follows the tokens that we invalidated there, and
 * closes the cluster once none is left. The other records stay, revocations included, in case it returns.
 */
export async function followDeparture(
  services: Services,
  known: ClusterRecord,
  findAnyway: () => Promise<InEks>,
  { by, apply }: { by: string; apply: boolean },
): Promise<ClusterRecord | null> {
  const { state } = services;
  const { cluster } = known;
  if (known.version === 0 || cluster.id.endsWith(UNLISTED)) return closeMissing(services, cluster, "outside");
  const countOurs = async (): Promise<number> =>
    (await collect(state.tokens.list(cluster.id))).filter(mayBeOursToRestore).length;

  let invalidated = known.left?.invalidated === 0 ? 0 : await countOurs();
  let error: string | null = null;
  if (invalidated > 0) {
    const found = await orClusterError(findAnyway());
    if (found instanceof ClusterError) error = found.message;
    else if (found.status === "deleted" || (found.status === "found" && isCreatedAgain(known, found.cluster)))
      return closeMissing(services, cluster, "deleted");
    else if (found.status === "found") {
      const failure = await orClusterError(
        withSession(services, found, by, (session) => followOurs(session, apply)),
      );
      error = failure instanceof ClusterError ? failure.message : failure;
      invalidated = await countOurs();
    }
  }
  return updateCluster(state, known, (record) =>
    afterLeaving(record, { invalidated, error }, fleetActor(services)),
  );
}

/** Notices lockouts, restores and deletions. It has no path to a notice, an invalidation or a deletion. Gives the first error. */
async function followOurs(session: Session, apply: boolean): Promise<string | null> {
  const { facts, live, absent } = await takeInventory(session, await readServer(session));
  const pass = startPass(session, facts, { apply });
  const isOurs = ({ stored }: Entry): boolean => stored !== null && mayBeOursToRestore(stored);
  await saveAll(pass, await inBatches(absent.filter(isOurs), (entry) => confirmGone(pass, entry)));
  await liftLockouts(pass, await saveAll(pass, live.filter(isOurs)));
  return pass.checkpoint.errors[0] ?? null;
}
