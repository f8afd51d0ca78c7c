import { describeCall, type LastCall } from "../audit/secret-callers.ts";
import type { ClusterRef } from "../base/names.ts";
import type { Day } from "../base/time.ts";
import { someOf } from "../base/wording.ts";
import type { ClusterAddress } from "../kubernetes/eks-address.ts";
import type { Grant } from "../kubernetes/rbac.ts";
import type { TokenSecret } from "../kubernetes/token-secret.ts";
import { isUntracked, type TokenView } from "../report/token-view.ts";
import type { PodSecrets } from "./projected-volume.ts";

export const WAYS = ["projected", "iam", "secret"] as const;
export type Way = (typeof WAYS)[number];

/** A workload whose pod spec refers to the token's Secret. */
export interface Consumer {
  kind: string;
  name: string;
  /** The custom resource or other object that writes this one, and would undo a patch. */
  controller: string | null;
  pod: PodSecrets;
  /** Why it cannot take a projected token as it is. */
  obstacle: string | null;
}

/** All that is known of how a token is used. */
export interface Migration {
  cluster: ClusterRef;
  /** Null where nothing shows that the cluster is on EKS. The address is null where the context does not give it. */
  eks: { address: ClusterAddress | null } | null;
  token: TokenView;
  serviceAccount: string;
  today: Day;
  callers: LastCall[];
  consumers: Consumer[];
  /** ReplicaSets and Jobs that refer to it, and that outlive a change to their Deployment or CronJob. */
  leftovers: string[];
  /** Unfinished pods that refer to it and belong to a workload. They may be older than a change to their workload. */
  oldPods: string[];
  /** What else names the Secret, in words: a custom resource, a ServiceAccount or another Secret. */
  otherReferences: string[];
  /** Its Secret, and for the way `secret` the other token Secrets of its namespace. */
  secrets: TokenSecret[];
  /** Read only for the way `iam`. */
  grants: Grant[];
  /** What could not be read. */
  errors: string[];
}

export interface Recommendation {
  /** Null where nothing needs moving. */
  way: Way | null;
  why: string;
}

export function consumerName({ kind, name }: Pick<Consumer, "kind" | "name">): string {
  return `${kind}/${name}`;
}

/** The first case that matches wins. A successor Secret is advised only where the other ways are closed. */
export function recommend(migration: Migration): Recommendation {
  const { token, consumers, oldPods, leftovers, otherReferences, callers, eks, errors } = migration;
  const stuck = consumers.find(({ obstacle }) => obstacle !== null);
  if (stuck)
    return { way: "secret", why: `${consumerName(stuck)} ${stuck.obstacle}. Until then it needs a Secret.` };
  if (consumers.length > 0)
    return {
      way: "projected",
      why: `It is mounted by ${someOf(consumers.map(consumerName), 3)}. A pod can have a token that Kubernetes renews, in the same files.`,
    };
  if (otherReferences.length > 0)
    return {
      way: "secret",
      why: `It is named by ${someOf(otherReferences, 3)}, where only a Secret will do.`,
    };
  if (oldPods.length > 0)
    return {
      way: null,
      why: `Its workloads have moved, but older pods still take it: ${someOf(oldPods, 3)}. Finish the rollout first.`,
    };

  const isQuiet =
    token.state === "active"
      ? token.lastUsed === null && callers.length === 0 && !isUntracked(token)
      : token.reason !== "locked-out";
  if (isQuiet && errors.length === 0)
    return {
      way: null,
      why: "No workload takes it and it shows no recent use, so there is no client to move.",
    };
  const use = callers[0]
    ? `it is called by ${someOf(callers.map(describeCall), 2)}`
    : token.lastUsed
      ? `it was used on ${token.lastUsed}`
      : "its use cannot be ruled out";
  const unless = leftovers.length > 0 ? `Unless that was ${someOf(leftovers, 3)},` : "So";
  const outside = `No workload takes it, but ${use}. ${unless} its client holds a copy, probably outside the cluster.`;
  return eks
    ? { way: "iam", why: `${outside} A client that can get AWS credentials needs no token Secret on EKS.` }
    : {
        way: "secret",
        why: `${outside} Nothing shows that this cluster is on EKS; if it is, prefer --with iam.`,
      };
}
