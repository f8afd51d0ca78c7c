import { dayOf, isDay } from "../../base/time.ts";
import { type Cluster, type ClusterFacts, honoursInvalidation } from "../../kubernetes/cluster.ts";
import { auditLoggingCommand } from "../../kubernetes/eks-address.ts";
import { TRACKING_CONFIG_MAP } from "../../kubernetes/token-secret.ts";
import { enforcesAnywhere } from "../../policy/namespaces.ts";
import type { Policy } from "../../policy/policy.ts";
import { trackingTrustedAt } from "../../tokens/rules/keep-rules.ts";
import type { Commands, Verdict } from "./check.ts";

export type Version = Pick<ClusterFacts, "version" | "minor">;

export function versionVerdict(server: Version, policy: Policy): Verdict {
  if (honoursInvalidation(server))
    return { status: "ok", detail: `${server.version} refuses an invalidated token` };
  return {
    status: enforcesAnywhere(policy) ? "failed" : "warning",
    detail: `${server.version} ignores the invalid-since label, so no token can be invalidated or revoked`,
    fix: "Upgrade the cluster to 1.29 or later.",
  };
}

export function trackingVerdict(
  since: string | null,
  { unusedForDays }: Policy,
  now: number,
  { kubectl }: Commands,
): Verdict {
  const name = `ConfigMap kube-system/${TRACKING_CONFIG_MAP}`;
  if (since === null) {
    return {
      status: "failed",
      detail: `there is no ${name}, so no token counts as unused`,
      fix: "Upgrade the cluster if it is older than 1.27. Otherwise wait: the server makes it again within 30 minutes.",
    };
  }
  if (!isDay(since)) {
    return {
      status: "failed",
      detail: `${name} holds ${JSON.stringify(since)}, not a date, so no token counts as unused`,
      fix: "Delete it. The server makes it again, and tracking starts afresh:",
      command: kubectl("-n", "kube-system", "delete", "configmap", TRACKING_CONFIG_MAP),
    };
  }
  const trusted = trackingTrustedAt(since, { unusedForDays });
  const detail = `use is tracked since ${since}`;
  return now < trusted
    ? {
        status: "warning",
        detail: `${detail}, so with unusedFor: ${unusedForDays}d every token is kept until ${dayOf(trusted)}`,
      }
    : { status: "ok", detail: `${detail}, longer than unusedFor (${unusedForDays}d)` };
}

export function auditLoggingOff(cluster: Pick<Cluster, "name" | "region">): Verdict {
  return {
    status: "failed",
    detail: "audit logging is off, so stale tokens cannot be seen",
    fix: "Set audit: off in the policy to do without. Or turn it on, which CloudWatch bills by volume:",
    command: auditLoggingCommand(cluster),
  };
}

export function auditLoggingVerdict(cluster: Cluster, { audit }: Policy): Verdict {
  if (audit === "off") return { status: "skipped", detail: "the policy says audit: off" };
  if (cluster.auditLogging === null) {
    return {
      status: "unknown",
      detail: "a kubeconfig does not tell whether audit logging is on",
      fix: "To find out on EKS, run token-reaper doctor --cluster NAME. Elsewhere, look for --audit-policy-file among the API server's flags.",
    };
  }
  return cluster.auditLogging
    ? { status: "ok", detail: "EKS sends the audit log to CloudWatch" }
    : auditLoggingOff(cluster);
}

export const UNDECIDED_OVERRIDE: Verdict = {
  status: "warning",
  detail:
    "an override matches on an account, region or tags, which this kubeconfig does not tell, so the mode is taken as report",
  fix: "Run token-reaper doctor --cluster NAME, which asks EKS.",
};
