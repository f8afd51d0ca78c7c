import { isNarrowed, type Scope } from "../../domain/fleet/scope.ts";
import { type ClusterReport, soonestFirst, staleView } from "../../domain/report/cluster-view.ts";
import { liveOverTime } from "../../domain/report/register-view.ts";
import { recordInScope } from "../../domain/report/team-view.ts";
import { tokenView } from "../../domain/report/token-view.ts";
import { FLEET } from "../../ports/state.ts";
import type { Services } from "../base/session.ts";
import { pauseOf } from "../fleet/pause.ts";
import { withAlerts } from "../report/printed-delivery.ts";
import { viewOfCluster } from "../report/queries.ts";
import type { ScanResult } from "./scan-result.ts";

/** What a pass saw and did, led by the alerts that wait to be delivered. */
export async function reportOf(
  services: Services,
  { record, tokens, gone, findings, checkpoint, outbox }: ScanResult,
  scope: Scope = {},
): Promise<ClusterReport> {
  const { judged } = record;
  // The errors and warnings are those of this pass, which looked at nothing outside the scope.
  const { rbacFindings, leftovers } = recordInScope(record, scope);
  const lifetimes = [...tokens, ...gone].map(({ uid, secret, goneAt }) => ({
    uid,
    createdAt: secret.createdAt,
    goneAt,
  }));
  const open = findings.filter(({ resolvedAt }) => resolvedAt === null);
  const view = await viewOfCluster(
    services,
    { ...record, rbacFindings, leftovers },
    await pauseOf(services, FLEET),
    {
      scope,
      // This pass has only just ended, though a wrong clock may say otherwise.
      maxAge: Number.POSITIVE_INFINITY,
    },
  );
  const input = judged && {
    ...judged,
    now: Date.parse(judged.at),
    isPaused: view.paused !== null,
    isNarrowed: isNarrowed(scope),
  };
  const report = {
    ...view,
    tokens: input ? tokens.map((token) => tokenView(token, input, checkpoint.pass)) : [],
    stale: open.map((finding) => staleView(finding, services.now())).sort(soonestFirst),
    liveOverTime: liveOverTime(lifetimes),
  };
  return withAlerts(services, report, outbox, scope);
}
