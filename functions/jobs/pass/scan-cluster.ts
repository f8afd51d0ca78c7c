import { omit } from "es-toolkit";
import { ClusterError, InputError, orClusterError } from "../../domain/base/errors.ts";
import { WHOLE_FLEET } from "../../domain/fleet/cluster-label.ts";
import { type ClusterRecord, closed } from "../../domain/fleet/cluster-record.ts";
import { WHY_CLOSED } from "../../domain/fleet/departure.ts";
import type { Checkpoint } from "../../domain/fleet/queue-message.ts";
import { isNarrowed, type Scope } from "../../domain/fleet/scope.ts";
import type { Cluster } from "../../domain/kubernetes/cluster.ts";
import type { Lookup } from "../../ports/fleet.ts";
import { FLEET } from "../../ports/state.ts";
import { Deadline } from "../base/deadline.ts";
import { firstCheckpoint, type PassOptions } from "../base/pass.ts";
import type { Services } from "../base/session.ts";
import { withSession } from "../base/session.ts";
import { mayLookStore } from "../fleet/applied.ts";
import {
  closeMissing,
  clusterRecordOf,
  fleetActor,
  isCreatedAgain,
  updateCluster,
} from "../fleet/cluster-record.ts";
import { reviewPause } from "../fleet/pause.ts";
import type { Outbox } from "../history/outbox.ts";
import { judgeAndAct } from "./act.ts";
import { followDeparture } from "./departed.ts";
import { asLastSeen, blindResult } from "./last-seen.ts";
import { look } from "./look.ts";
import type { ScanResult } from "./scan-result.ts";
import type { StepsTaken } from "./steps-taken.ts";

/** A cluster to scan, as far as it is known before anyone has asked it. */
export interface Candidate {
  cluster: Cluster;
  find(): Promise<Lookup>;
}

/** A cluster that is no longer there, or not yet. The outbox is that of its stored records. */
export interface Skipped {
  skipped: Exclude<Lookup["status"], "found"> | "offboarded";
  outbox: Outbox | null;
  /** For one that has left the fleet with tokens that we invalidated, which a report must still show. */
  lastSeen?: ScanResult;
}

/** Overrides that contradict each other for a cluster leave it as unseen as a dead endpoint does. */
export function leavesBlind(error: unknown): error is Error {
  return error instanceof ClusterError || error instanceof InputError;
}

export interface ScanOptions extends Omit<PassOptions, "checkpoint" | "scope"> {
  by: string;
  /** Names the pass in the records that it changes. */
  pass?: string | undefined;
  /** Where an earlier slice of this pass stopped. */
  checkpoint?: Checkpoint | null;
  scope?: Scope | undefined;
  steps?: StepsTaken;
  /** Whether this pass also delivers the news of the fleet's pause. */
  withFleet?: boolean | undefined;
}

/** Finds a cluster and scans it. One that cannot be read is blind, if its id is known. */
export async function scanCluster(
  services: Services,
  candidate: Candidate,
  options: ScanOptions,
): Promise<ScanResult | Skipped> {
  const result = await findAndScan(services, candidate, options);
  if (!options.apply || isNarrowed(options.scope ?? {})) return result;
  const { state } = services;
  const actor = fleetActor(services);
  const { outbox } = result;
  const pauses = {
    ...(outbox && !("skipped" in result) && { pause: await reviewPause(state, outbox.cluster.id, actor) }),
    ...(options.withFleet && {
      fleet: {
        cluster: WHOLE_FLEET,
        pause: await reviewPause(state, FLEET, actor),
        withNotices: false as const,
      },
    }),
  };
  return {
    ...result,
    outbox: { ...(outbox ?? { cluster: candidate.cluster, withNotices: false }), ...pauses },
  };
}

async function findAndScan(
  given: Services,
  { cluster, find }: Candidate,
  { apply, by, scope = {}, deadline = new Deadline(), steps, ...resumed }: ScanOptions,
): Promise<ScanResult | Skipped> {
  const known = cluster.id ? await clusterRecordOf(given.state, cluster) : null;
  const mayStore = apply || known === null || (await mayLookStore(given.state, known));
  // A scan that stores brings its own policy into force, be that the defaults.
  const services = mayStore ? { ...given, usesPolicyInForce: false } : given;
  const checkpoint = (mayStore && resumed.checkpoint) || firstCheckpoint(resumed.pass);
  const options = { apply, scope, deadline, checkpoint };
  const skip = async (skipped: Skipped["skipped"], record: ClusterRecord | null): Promise<Skipped> => {
    if (!record || record.version === 0) return { skipped, outbox: null };
    const lastSeen = await asLastSeen(services, record, options, mayStore);
    const isOpen = record.left !== undefined && record.closedAt === null;
    return { skipped, outbox: mayStore ? lastSeen.outbox : null, ...(isOpen && { lastSeen }) };
  };
  try {
    if (known?.offboardedAt && !(await isAnotherCluster(known, find)))
      return await skip("offboarded", mayStore ? await keepClosed(services, known) : null);
    const found = await find();
    // What becomes of a cluster that has left is no one team's to record.
    if (found.status !== "found" && (!mayStore || isNarrowed(scope))) return await skip(found.status, known);
    if (found.status === "outside" && known)
      return await skip(
        found.status,
        await followDeparture(services, known, found.findAnyway, { by, apply }),
      );
    if (found.status !== "found")
      return await skip(found.status, await closeMissing(services, cluster, found.status));

    const back = known && omit(known, ["left"]);
    if (known?.left && mayStore)
      await updateCluster(services.state, known, (record) => omit(record, ["left"]));
    const result = await withSession(services, found, by, (session) =>
      mayStore || !back
        ? judgeAndAct(session, options, !resumed.checkpoint, steps)
        : look(session, back, options),
    );
    if (!(result instanceof ClusterError)) return result;
    return await blindResult(services, found.cluster, result.message, options, mayStore);
  } catch (error) {
    if (!leavesBlind(error) || !known) throw error;
    return blindResult(services, cluster, error.message, options, mayStore);
  }
}

/** Whether the cluster was created again under its name. Our rights in an offboarded one may be gone. */
async function isAnotherCluster(known: ClusterRecord, find: Candidate["find"]): Promise<boolean> {
  const found = await orClusterError(find());
  return !(found instanceof ClusterError) && found.status === "found" && isCreatedAgain(known, found.cluster);
}

/** A pass that was under way during the offboarding has opened the record again. */
function keepClosed(services: Services, known: ClusterRecord): Promise<ClusterRecord> {
  return updateCluster(services.state, known, (record) =>
    closed(record, WHY_CLOSED.offboarded, fleetActor(services)),
  );
}
