import { omit, pick } from "es-toolkit";
import type { ClusterRecord } from "../../domain/fleet/cluster-record.ts";
import { notePolicy } from "../../domain/fleet/policy-in-force.ts";
import { isNarrowed } from "../../domain/fleet/scope.ts";
import { COUNTED, type Counted, withFirstSummary } from "../../domain/report/first-summary.ts";
import { isUnjustified } from "../../domain/report/register-view.ts";
import { tokenView } from "../../domain/report/token-view.ts";
import { decisionInputOf, type Pass } from "../base/pass.ts";
import { actorOf } from "../base/session.ts";
import { updateCluster } from "../fleet/cluster-record.ts";
import type { StaleResult } from "../stale/judge-findings.ts";
import { isUnsaved } from "../tokens/entry.ts";
import { saveExemptionsSeen } from "../tokens/exemptions-seen.ts";
import type { Judgement } from "./judge.ts";
import { summarize } from "./summarize.ts";

/** Records a pass's status, warnings and RBAC findings in the cluster's record. */
export async function finishPass(
  pass: Pass,
  known: ClusterRecord,
  inventory: Judgement,
  stale: StaleResult,
  hasNews: boolean,
): Promise<ClusterRecord> {
  const { state, scope } = pass;
  await saveExemptionsSeen(pass, inventory.namespaces);
  const { summary, judged, finish: finishWholly } = await summarize(pass, known, inventory, stale);
  // A pass with something to deliver may yet turn out partial, so `afterDelivery` says when it was complete.
  const finish = (record: ClusterRecord, mustDeliver = hasNews): ClusterRecord => ({
    ...finishWholly(record),
    // The table may have been lost, and the record made again, since this pass began.
    ...(pass.apply && { isApplied: true }),
    ...(mustDeliver && { lastCompleteAt: record.lastCompleteAt }),
  });
  if (!isNarrowed(scope)) {
    const tokens = liveViews(pass, inventory);
    const counts = {
      unjustified: tokens.filter(isUnjustified).length,
      critical: tokens.filter(({ severity }) => severity === "critical").length,
    };
    // A token that is not stored as this pass saw it would look new or changed to the next one.
    const mayWatch = pass.apply && !inventory.live.some(isUnsaved);
    return updateCluster(state, known, (stored) => {
      const record = notePolicy(stored, pass.policy, actorOf(pass));
      if (record.version < known.version) return finish(omit({ ...record, counts }, ["watchedSince"]));
      const next = mayWatch ? withFirstSummary(record, tokens, actorOf(pass)) : record;
      return finish({ ...next, counts }, hasNews || next !== record);
    });
  }

  // The rest of the cluster was not read, so its status stays as the last whole pass left it.
  const stored = await updateCluster(state, known, (record) => ({
    ...record,
    // A tenant's scan without -n fails and judges nothing, so it must not count as a whole pass here.
    judged:
      record.lastCompleteAt !== null || (record.lastPass && record.lastPass.status !== "failed")
        ? record.judged
        : judged,
    lastNarrowPass: { ...summary, scope },
  }));
  return { ...finish(stored), history: stored.history };
}

/** Only a part of each view is kept, to save memory on a large cluster. */
function liveViews(pass: Pass, { live }: Judgement): Counted[] {
  const input = decisionInputOf(pass);
  return live
    .map(({ record }) => pick(tokenView(record, input, pass.checkpoint.pass), COUNTED))
    .filter(({ state }) => state !== "deleted");
}
