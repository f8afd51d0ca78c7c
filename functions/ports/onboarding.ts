import type { AccessEntry, AccessPolicy, Filter, StoredEntry } from "../domain/access/onboarding.ts";
import type { Manifest } from "../domain/access/rights.ts";
import type { TokenName } from "../domain/base/names.ts";
import type { Cluster } from "../domain/kubernetes/cluster.ts";
import type { ClusterAddress } from "../domain/kubernetes/eks-address.ts";

/** What `onboard` and `offboard` do inside a cluster. It connects only when it is first used. */
export interface Installer {
  namespaces(): Promise<string[]>;
  /** The ServiceAccounts that our group may mint tokens for now. */
  identities(): Promise<string[]>;
  /** The namespaces in which we may impersonate now. */
  tenantNamespaces(): Promise<string[]>;
  endImpersonation(namespace: string): Promise<void>;
  apply(manifest: Manifest): Promise<void>;
  /** False where the object was not there. */
  remove(manifest: Manifest): Promise<boolean>;
  /** The Secrets that have the invalid-since label now. */
  invalidatedTokens(): Promise<TokenName[]>;
  hasGuard(): Promise<boolean>;
  /** The groups that the aws-auth ConfigMap gives a role. */
  mappedGroups(role: string): Promise<string[]>;
}

/** One EKS cluster, reached with its administrator's rights. */
export interface OnboardingTarget {
  address: ClusterAddress;
  cluster: Cluster;
  /** The minor version: 34 for 1.34. */
  minor: number;
  /** The access role's ARN in the cluster's account. */
  role: string;
  kubernetes: Installer;
  accessEntry(): Promise<StoredEntry | null | "unsupported">;
  saveAccessEntry(
    entry: AccessEntry & { step: "create" | "update"; tags?: Record<string, string> },
  ): Promise<void>;
  roleCreatedAt(): Promise<Date>;
  associatePolicy(policy: AccessPolicy): Promise<void>;
  accessPolicies(): Promise<AccessPolicy[]>;
  deleteAccessEntry(): Promise<void>;
  /** Null where the cluster has no log group. */
  filters(): Promise<Filter[] | null>;
  /** False where the log group has no free slot. AWS has changed the limit before, so we do not count. */
  putFilter(filter: Filter): Promise<boolean>;
  deleteFilter(name: string): Promise<void>;
  close(): void;
}
