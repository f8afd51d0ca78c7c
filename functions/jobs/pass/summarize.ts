import { ClusterError } from "../../domain/base/errors.ts";
import { qualified } from "../../domain/base/names.ts";
import { instant } from "../../domain/base/time.ts";
import { count } from "../../domain/base/wording.ts";
import { afterPass, type ClusterRecord, type PassSummary } from "../../domain/fleet/cluster-record.ts";
import { isNarrowed } from "../../domain/fleet/scope.ts";
import type { Grant } from "../../domain/kubernetes/rbac.ts";
import { rbacFindings } from "../../domain/kubernetes/rbac-findings.ts";
import { channelsOf } from "../../domain/policy/channels.ts";
import { enforcesAnywhere, policyIn } from "../../domain/policy/namespaces.ts";
import { resolvePolicy } from "../../domain/policy/overrides.ts";
import { unmatchedWarnings } from "../../domain/policy/warnings.ts";
import { assumedTokenAge, UPGRADE_WARNING } from "../../domain/stale/token-age.ts";
import { noticeChannels } from "../../domain/tokens/notice.ts";
import { retirementWarnings } from "../../domain/tokens/retirement.ts";
import { annotationWarnings } from "../../domain/tokens/rules/exemptions.ts";
import { unmatchedChecks } from "../../domain/tokens/rules/stamp-proofs.ts";
import { addError, type Judging } from "../base/pass.ts";
import { actorOf } from "../base/session.ts";
import { staleCounterOf } from "../stale/counter.ts";
import type { StaleResult } from "../stale/judge-findings.ts";
import { findLeftovers } from "./find-leftovers.ts";
import type { Judgement } from "./judge.ts";

interface Summary {
  summary: PassSummary;
  judged: NonNullable<ClusterRecord["judged"]>;
  /** The cluster's record as this pass leaves it. */
  finish(record: ClusterRecord): ClusterRecord;
}

/** Works out a pass's status, warnings, RBAC findings and leftovers. */
export async function summarize(
  pass: Judging,
  known: ClusterRecord,
  judgement: Judgement,
  { findings, seenAges }: StaleResult,
): Promise<Summary> {
  const { live, grants, accounts, namespaces, stamps, copies } = judgement;
  const { cluster, facts, policy, checkpoint, scope } = pass;
  const warnings: string[] = [];
  const open = findings.filter(({ resolvedAt }) => resolvedAt === null).length;
  const staleCounter = await staleCounterOf(pass);
  if ((open > 0 || staleCounter?.count) && assumedTokenAge(policy, cluster, facts.version).shrinksOnUpgrade)
    addError(
      warnings,
      `Fix the ${open > 0 ? count(open, "workload") : "clients"} with a stale token before you upgrade. ${UPGRADE_WARNING}`,
    );
  for (const doubt of resolvePolicy(pass.policyFile, cluster).doubts) addError(warnings, doubt);
  for (const { record } of live) {
    const { references } = record.context;
    // An installation that only reports goes on as it did before it had the right to list custom kinds.
    const isEnforced = policyIn(policy, record.namespace).mode === "enforce";
    if (references.status === "failed" && references.onlyCustomKinds)
      addError(isEnforced ? checkpoint.errors : warnings, references.cause);
    const { doubt, failedRead } = record.context.stamps ?? {};
    if (doubt) addError(failedRead && isEnforced ? checkpoint.errors : warnings, doubt);
    for (const problem of [...annotationWarnings(record), ...retirementWarnings(record)])
      addError(warnings, problem);
  }
  if (copies?.failure && !checkpoint.errors.includes(copies.failure)) addError(warnings, copies.failure);
  if (stamps.withoutRight && enforcesAnywhere(policy))
    addError(
      warnings,
      `this identity cannot make a dry run of the last-used label, so a pass may keep more tokens: ${stamps.withoutRight}`,
    );
  const admission = policy.checkedAdmission?.length ? await stamps.admission() : null;
  if (admission && !(admission instanceof ClusterError))
    for (const warning of unmatchedChecks(admission, policy.checkedAdmission)) addError(warnings, warning);
  const names = namespaces instanceof ClusterError ? null : [...namespaces.keys()];
  const unmatched = isNarrowed(scope)
    ? []
    : unmatchedWarnings(
        policy,
        live.map(({ record }) => record),
        names,
        pass.now(),
      );
  for (const warning of unmatched) addError(warnings, warning);
  if (scope.namespace && names?.length === 0)
    addError(checkpoint.errors, `there is no namespace ${scope.namespace}`);
  if (scope.owner && live.length === 0)
    addError(
      warnings,
      `no token Secret here has the owner ${scope.owner}; an owner is found by the keys ${policy.ownerFrom.join(", ")}`,
    );

  // RBAC findings decide nothing, so a pass without them is still complete.
  const exists = (namespace: string, name: string): boolean =>
    accounts instanceof ClusterError ||
    namespace !== (scope.namespace ?? namespace) ||
    accounts.has(qualified({ namespace, name }));
  const ours = new Set([
    scope.namespace,
    ...(isNarrowed(scope) ? live : []).map(({ record }) => record.namespace),
  ]);
  const isShown = ({ namespace }: Grant): boolean =>
    !isNarrowed(scope) || (namespace !== null && ours.has(namespace));
  const rbac = Array.isArray(grants) ? rbacFindings(grants.filter(isShown), exists) : null;
  if (grants instanceof ClusterError) addError(warnings, `no RBAC findings: ${grants.message}`);
  if (rbac?.leftOut) addError(warnings, `${rbac.leftOut} more RBAC findings were left out`);

  // A narrowed pass cannot tell whether an account has another token, or a user elsewhere.
  const leftovers = isNarrowed(scope)
    ? known.leftovers
    : await findLeftovers(pass, judgement, findings, known.leftovers);

  const channels = channelsOf(pass.policyFile.notify);
  const unreached = live.filter(({ record }) => noticeChannels(channels, cluster, record).length === 0);

  const actor = actorOf(pass);
  const at = instant(actor.now);
  const summary = {
    at,
    status: checkpoint.errors.length > 0 ? "partial" : "complete",
    errors: checkpoint.errors,
    warnings,
    ...(channels.length > 0 && { tokensWithoutChannel: unreached.length }),
  } as const;
  const judged = { at, facts, policy };
  const finish = (record: ClusterRecord): ClusterRecord =>
    afterPass(
      {
        ...record,
        cluster,
        judged,
        // A pass that runs out of time while it delivers comes here twice.
        ...(record.lastPass &&
          record.judged &&
          record.lastPassId !== checkpoint.pass && { previousPassAt: record.judged.at }),
        lastPassId: checkpoint.pass,
        staleCounter,
        seenTokenAges: seenAges,
        rbacFindings: rbac?.findings ?? [],
        leftovers,
      },
      summary,
      actor,
    );
  return { summary, judged, finish };
}
