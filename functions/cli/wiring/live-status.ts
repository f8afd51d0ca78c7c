import type { Scope } from "../../domain/fleet/scope.ts";
import { parseClusterArn } from "../../domain/kubernetes/eks-address.ts";
import { MAX_AGE } from "../../domain/report/blind-spots.ts";
import type { ClusterReport, Report } from "../../domain/report/cluster-view.ts";
import type { Output } from "../../domain/report/routes.ts";
import { inBatches } from "../../jobs/base/in-batches.ts";
import { type Services, withSession } from "../../jobs/base/session.ts";
import { readFleet } from "../../jobs/fleet/unmatched.ts";
import { leavesBlind } from "../../jobs/pass/scan-cluster.ts";
import { reads } from "../../jobs/report/queries.ts";
import { withLiveTokens } from "../../jobs/report/read-live.ts";
import { type ReportQuery, storedReport } from "../../jobs/report/report.ts";
import type { TargetFlags } from "../options.ts";
import { progress } from "../terminal.ts";
import { localServices, localUser } from "./local-services.ts";
import { Targets } from "./targets.ts";

const CLUSTERS_AT_ONCE = 5;

/** What the state folder holds, with the invalidated tokens read live from each context that answers. */
export function localStatus(
  flags: TargetFlags,
  query: ReportQuery,
): Promise<Output<"fleet"> & { report: Report }> {
  return localServices(flags)(async (services) => {
    const targets = new Targets(flags);
    const cluster = await targets.storedAs(services.state);
    const stored = await storedReport(reads(services, MAX_AGE.command), services.now(), {
      ...query,
      cluster,
    });
    const clusters = await inBatches(stored.clusters, (one) => readLive(services, targets, one, query), {
      size: CLUSTERS_AT_ONCE,
    });
    return { report: { ...stored, clusters }, ...(await readFleet(services.state)) };
  });
}

async function readLive(
  services: Services,
  targets: Targets,
  stored: ClusterReport,
  scope: Scope,
): Promise<ClusterReport> {
  const { id, name } = stored;
  if (id === null || parseClusterArn(id)) return stored;
  progress(`reading ${name}`);
  try {
    // A search would run the login of every context, for each cluster that has left the kubeconfig.
    const target = await targets.reachKnown(services.state, { id, name }, { search: false });
    return await withSession(services, target, localUser(), (session) =>
      withLiveTokens(session, stored, scope),
    );
  } catch (error) {
    if (!leavesBlind(error)) throw error;
    return { ...stored, liveError: error.message };
  }
}
