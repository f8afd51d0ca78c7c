import { NO_COVERAGE } from "../../domain/audit/coverage.ts";
import { InputError, RequestError, StateError } from "../../domain/base/errors.ts";
import { afterFailedPass, newClusterRecord } from "../../domain/fleet/cluster-record.ts";
import type { Scope } from "../../domain/fleet/scope.ts";
import type { Cluster } from "../../domain/kubernetes/cluster.ts";
import { clusterAt, parseClusterArn, UNLISTED } from "../../domain/kubernetes/eks-address.ts";
import { mergePolicy } from "../../domain/policy/merge.ts";
import type { ClusterReport } from "../../domain/report/cluster-view.ts";
import { clusterView } from "../../domain/report/cluster-view.ts";
import type { Fleet } from "../../ports/fleet.ts";
import type { Notifiers } from "../../ports/notifier.ts";
import type { State } from "../../ports/state.ts";
import { SINGLETON_KEY } from "../../ports/state.ts";
import { inBatches } from "../base/in-batches.ts";
import type { Services } from "../base/session.ts";
import { fleetActor } from "../fleet/cluster-record.ts";
import { clustersToVisit, findListed } from "../fleet/reach.ts";
import { deliver } from "../history/deliver.ts";
import type { Outbox } from "../history/outbox.ts";
import { afterDelivery } from "./after-delivery.ts";
import type { Candidate, Skipped } from "./scan-cluster.ts";
import { leavesBlind, scanCluster } from "./scan-cluster.ts";
import { reportOf } from "./scan-report.ts";
import { StepsTaken } from "./steps-taken.ts";

export interface Scanned {
  report: ClusterReport;
  outbox: Outbox | null;
}

const CLUSTERS_AT_ONCE = 5;

/** The clusters of a fleet, or the one of that name or ARN, and the warnings for the entries that match none. */
export async function fleetCandidates(
  state: State,
  fleet: Fleet,
  wanted: string | undefined,
): Promise<{ candidates: Candidate[]; unmatched: string[] }> {
  const { visits, unmatched } = await clustersToVisit(state, fleet);
  const candidates = visits
    .flatMap((visit) => {
      const address = parseClusterArn(visit.cluster);
      return address ? [{ cluster: clusterAt(address), find: () => findListed(fleet, visit) }] : [];
    })
    .filter(
      ({ cluster: { id, name } }) =>
        wanted === undefined || [id, name].includes(wanted) || id.endsWith(UNLISTED),
    );
  if (wanted !== undefined && candidates.length === 0)
    throw new RequestError("not-found", `the fleet has no cluster ${wanted}`);
  return { candidates, unmatched };
}

/** Scans each cluster in this process. One that fails does not stop the others. */
export async function scanFleet(
  services: Services,
  candidates: Candidate[],
  options: {
    apply: boolean;
    by: string;
    scope?: Scope;
    channel: Notifiers["channel"];
    onStart(cluster: Cluster): void;
  },
): Promise<(Scanned | Skipped)[]> {
  if (options.apply && services.usesPolicyInForce) await requireDefaultsInForce(services.state, candidates);
  const scanOne = async (candidate: Candidate): Promise<Scanned | Skipped> => {
    options.onStart(candidate.cluster);
    const steps = new StepsTaken();
    try {
      const withFleet = candidate === candidates.find(({ cluster }) => cluster.id);
      const result = await scanCluster(services, candidate, { ...options, steps, withFleet });
      // The channels come before the report, so that it shows their failures. A dry run tells nobody.
      const notifiers = { usual: null, channel: options.apply ? options.channel : null };
      if ("skipped" in result) {
        const { outbox, lastSeen } = result;
        if (outbox) await deliver(services, notifiers, outbox);
        if (!lastSeen) return result;
        const report = await reportOf(
          services,
          { ...lastSeen, outbox: outbox ?? lastSeen.outbox },
          options.scope,
        );
        return { report, outbox };
      }
      if (!result.wasStored) return { report: await reportOf(services, result, options.scope), outbox: null };
      const { outbox } = result;
      const { failures } = await deliver(services, notifiers, outbox);
      const record = await afterDelivery(services.state, result.record, failures, options.scope);
      return { report: await reportOf(services, { ...result, record }, options.scope), outbox };
    } catch (error) {
      if (!(error instanceof StateError || leavesBlind(error))) throw error;
      const report = steps.reportAfter(error.message, fleetActor(services));
      return { report: report ?? unrecorded(services, candidate.cluster, error.message), outbox: null };
    }
  };
  return inBatches(candidates, scanOne, { size: CLUSTERS_AT_ONCE });
}

/** An applying scan with no policy would put the defaults in force, and tell no channel. */
async function requireDefaultsInForce(state: State, candidates: Candidate[]): Promise<void> {
  const defaults = mergePolicy().hash;
  await inBatches(candidates, async ({ cluster: { id, name } }) => {
    const { hash = defaults } = (id && (await state.clusters.get(id, SINGLETON_KEY))?.judged?.policy) || {};
    if (hash === defaults) return;
    throw new InputError(
      `${name} is under the policy ${hash}, so --apply needs that file as --policy. To go back to the defaults, give an empty file. Nothing was done.`,
    );
  });
}

/** A blind cluster that the table cannot hold: it has never told us its id, or the table is at fault. */
function unrecorded(services: Services, cluster: Cluster, cause: string): ClusterReport {
  const actor = fleetActor(services);
  const record = afterFailedPass(newClusterRecord(cluster), cause, actor);
  return { alerts: [], ...clusterView(record, NO_COVERAGE, null, actor.now), tokens: [], stale: [] };
}
