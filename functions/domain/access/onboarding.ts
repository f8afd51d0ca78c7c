import type { ClusterError } from "../base/errors.ts";
import { type ClusterAddress, subscriptionFilterName } from "../kubernetes/eks-address.ts";
import type { Policy } from "../policy/policy.ts";
import type { GuardMode } from "./guard.ts";
import type { Manifest } from "./rights.ts";

export interface AccessEntry {
  groups: string[];
  username: string | null;
}

export interface StoredEntry extends AccessEntry {
  tags: Record<string, string>;
  createdAt: Date | null;
}

/** An EKS access policy that is associated with an entry. */
export interface AccessPolicy {
  arn: string;
  scope: { type: "cluster" | "namespace"; namespaces?: string[] };
}

/** What lets the access role into a cluster. An update repeats what the entry already holds. */
export type AccessStep =
  | { step: "aws-auth" }
  | ({ step: "create" | "update" | "in-place"; doubt?: string } & AccessEntry)
  | ({ step: "replace"; tags: Record<string, string>; policies: AccessPolicy[] } & AccessEntry);

/** EKS stores the role's id with an entry and does not show it, so only the dates tell that the role is another. */
export function predatesRole({ createdAt }: StoredEntry, roleCreatedAt: Date): boolean {
  return createdAt !== null && createdAt < roleCreatedAt;
}

/** An entry cannot be pointed at a role that was created again. It must be deleted, and made again with all it held. */
export function replacementOf(entry: StoredEntry, policies: AccessPolicy[], group: string): AccessStep {
  // AWS sets the tags that start with aws:, and refuses them from anyone else.
  const tags = Object.fromEntries(Object.entries(entry.tags).filter(([key]) => !key.startsWith("aws:")));
  const groups = [...new Set([...entry.groups, group])];
  return { step: "replace", groups, username: entry.username, tags, policies };
}

/** `doubt` says why it is not known whether the entry is older than its role. */
export function accessStep(entry: AccessEntry | null, group: string, doubt?: string): AccessStep {
  if (entry === null) return { step: "create", groups: [group], username: null };
  const { groups, username } = entry;
  if (groups.includes(group)) return { step: "in-place", groups, username, doubt };
  return { step: "update", groups: [...groups, group], username, doubt };
}

/**
 * The script and --apply both follow these rules, each by the rights that it finds when it runs.
 * - `enforce` first ends impersonation outside `tenantNamespaces`.
 * - `enforce-without-policy` stops where there are tenants or an evictor, since it would take them away.
 */
export interface RightsStep {
  step: "read" | "enforce" | "enforce-without-policy";
  guard?: GuardMode | undefined;
  tenantNamespaces: string[];
  manifests: Manifest[];
}

export const NEEDS_POLICY =
  "the rights in the cluster came from a policy, so they were left as they are; give --policy";

export interface Filter {
  name: string;
  pattern: string;
  destination: string;
}

export type SubscriptionStep =
  | { step: "in-place" | "taken"; filter: Filter }
  | { step: "put"; filter: Filter; others: string[] }
  | { step: "audit-off" | "logging-off" | "no-destination" | "out-of-reach" };

/** A Lambda function, or a CloudWatch Logs destination in front of the stream. */
export function isDestination(arn: string): boolean {
  return /^arn:aws[-a-z]*:(lambda:[-\w]+:\d{12}:function|logs:[-\w]+:\d{12}:destination):[-.\w]+$/.test(arn);
}

/** A log group pushes only within its region, and to a function only within its account too. */
function reaches(cluster: ClusterAddress, destination: string): boolean {
  const [, , service, region, account] = destination.split(":");
  return region === cluster.region && (service === "logs" || account === cluster.account);
}

/** `filters` are the log group's, or null where the cluster writes no audit log. */
export function subscriptionStep(
  cluster: ClusterAddress,
  filters: Filter[] | null,
  wanted: { audit: Policy["audit"]; pattern: string; destinations: string[] },
): SubscriptionStep {
  const { audit, pattern, destinations } = wanted;
  if (audit === "off") return { step: "audit-off" };
  if (filters === null) return { step: "logging-off" };
  const name = subscriptionFilterName(cluster.region);
  const existing = filters.find((filter) => filter.name === name);
  const reachable = destinations.filter((one) => reaches(cluster, one));
  const destination = reachable.find((one) => one === existing?.destination) ?? reachable[0];

  if (destination === undefined) {
    if (existing) return { step: "in-place", filter: existing };
    return { step: destinations.length === 0 ? "no-destination" : "out-of-reach" };
  }
  // Putting a filter replaces the one of its name, which may be another stage's.
  if (existing && existing.destination !== destination) return { step: "taken", filter: existing };
  if (existing?.pattern === pattern) return { step: "in-place", filter: existing };
  const others = existing ? [] : filters.map((filter) => filter.name);
  return { step: "put", filter: { name, pattern, destination }, others };
}

/** The plan for one cluster, which is either printed or performed. */
export interface Onboarding {
  cluster: ClusterAddress;
  /** The access role's ARN in the cluster's account. */
  role: string;
  group: string;
  minor: number;
  /** With the cluster's overrides. */
  policy: Policy;
  access: AccessStep;
  /** An error where the namespaces that the policy's patterns need could not be listed. */
  rights: RightsStep | ClusterError;
  subscription: SubscriptionStep;
}

/** `isDone` is false while the aws-auth mapping is missing, and where no filter was put. */
export type StepResult =
  | { step: "access" | "subscription"; isDone: boolean }
  | { step: RightsStep["step"]; applied: number; keptWriters: boolean; formerTenants: string[] };
