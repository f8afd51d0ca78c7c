import { labelsAmong } from "../domain/fleet/cluster-label.ts";
import { describeScope, type Scope } from "../domain/fleet/scope.ts";
import { ID_BY_ADDRESS } from "../domain/kubernetes/cluster.ts";
import { hasRevokedFinding, isNewsType, NEWS_TYPES, type NewsType } from "../domain/report/alerts.ts";
import { type BlindSpotKind, failsBlind } from "../domain/report/blind-spots.ts";
import type { ClusterReport, Report } from "../domain/report/cluster-view.ts";
import { isUnjustified } from "../domain/report/register-view.ts";
import { isLockout } from "../domain/report/token-view.ts";
import { type Origin, shellFor } from "../render/shell-commands.ts";
import { GAPS } from "./gate-gaps.ts";
import type { Finding } from "./options.ts";
import { complain, EXIT } from "./terminal.ts";

export const FINDINGS: Finding[] = [
  "unused",
  "stale",
  "lockout",
  "blind",
  "revoked",
  "unjustified",
  ...NEWS_TYPES,
];

const IS_FOUND: Record<Exclude<Finding, NewsType>, (cluster: ClusterReport) => boolean> = {
  unused: ({ tokens }) => tokens.some(({ state, reason }) => state === "unused" && reason !== "exempt"),
  stale: ({ stale, audit }) => stale.length > 0 || Boolean(audit.staleTokenCounter?.count),
  lockout: ({ tokens }) => tokens.some(isLockout),
  blind: ({ blindSpots }) => blindSpots.some(failsBlind),
  revoked: hasRevokedFinding,
  unjustified: ({ tokens }) => tokens.some(isUnjustified),
};

function isFound(finding: Finding, cluster: ClusterReport): boolean {
  if (!isNewsType(finding)) return IS_FOUND[finding](cluster);
  return (cluster.alerts ?? []).some(({ type }) => type === finding);
}

/** The blind spots that mean exit code 1, and how each is introduced. */
const INCOMPLETE: Partial<Record<BlindSpotKind, string>> = {
  unreadable: "could not be read",
  left: "is not scanned",
  deleted: "is not scanned",
  "too-old": "has no recent result",
  partial: "is only partly done",
};

/** Sets the exit code, and says on standard error why it is not 0, or what a 0 does not cover. */
export function judgeReport({ clusters, scope }: Report, failOn: Finding[] = [], wasScanned = false): void {
  const findings = [...new Set(failOn)];
  if (clusters.length === 0 && findings.length > 0) {
    complain(
      "no cluster has been seen, so --fail-on has nothing to judge; check --state, --api or the policy's fleet",
    );
    process.exitCode = EXIT.incomplete;
    failIfFound(findings.filter((finding) => finding === "blind"));
    return;
  }
  if (scope && !clusters.some((cluster) => knowsScope(cluster, scope, wasScanned))) {
    complain(
      `no token Secret is known for ${describeScope(scope)}; if you expected some, check the spelling`,
    );
    if (findings.length > 0) process.exitCode = EXIT.incomplete;
  }
  const labelOf = labelsAmong(clusters);
  for (const one of clusters) {
    const cluster = { ...one, name: labelOf(one) };
    failIfIncomplete(cluster, findings.length > 0);
    if (cluster.liveError && findings.length > 0)
      complain(
        `--fail-on goes by the last pass of ${cluster.name}, which could not be read live: ${cluster.liveError}`,
      );
    for (const finding of findings) {
      const gap = GAPS[finding]?.(cluster);
      if (!gap) continue;
      complain(
        `--fail-on ${finding} ${gap.isBlind ? "cannot be judged" : "may miss something"} in ${cluster.name}: ${gap.why}`,
      );
      if (gap.isBlind) process.exitCode = EXIT.incomplete;
    }
  }
  failIfFound(findings.filter((finding) => clusters.some((cluster) => isFound(finding, cluster))));
}

/** A team whose tokens are all gone has finished. A scan of a namespace that does not exist is partial by itself. */
function knowsScope(
  { tokens, stale, liveOverTime = [] }: ClusterReport,
  { owner }: Scope,
  wasScanned: boolean,
): boolean {
  return tokens.length + stale.length + liveOverTime.length > 0 || (owner === undefined && wasScanned);
}

function failIfIncomplete({ name, status, blindSpots }: ClusterReport, isGate: boolean): void {
  // Looking at an old result that was complete is no failure. Passing a gate on it would be.
  if (status === "complete" && !isGate) return;
  const [first, ...more] = blindSpots.filter(({ kind }) => INCOMPLETE[kind]);
  if (!first) return;
  complain(
    `${name} ${INCOMPLETE[first.kind]}: ${first.message}${more.length > 0 ? ` (and ${more.length} more)` : ""}`,
  );
  process.exitCode = EXIT.incomplete;
}

/** Someone who may not even read kube-system probably has rights in a namespace of their own. */
export function suggestNamespace({ clusters, scope }: Report, origin: Origin): void {
  const refused = clusters.find(({ id, status }) => status === "failed" && id?.startsWith(ID_BY_ADDRESS));
  if (refused && scope?.namespace === undefined)
    complain(
      `if you have rights in one namespace only, name it: ${shellFor(refused, origin).tokenReaper("scan", "-n", "NAMESPACE")}`,
    );
}

export function failIfFound(found: Finding[]): void {
  if (found.length === 0) return;
  complain(`found what --fail-on names: ${found.join(", ")}`);
  process.exitCode = EXIT.findings;
}
