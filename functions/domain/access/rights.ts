import { groupBy } from "../base/collections.ts";
import { isPattern } from "../base/glob.ts";
import { ADMISSION_GROUP, ADMISSION_KINDS } from "../kubernetes/admission.ts";
import { skipsEveryKind } from "../kubernetes/custom-resources.ts";
import { RBAC_GROUP } from "../kubernetes/rbac.ts";
import { TRACKING_CONFIG_MAP } from "../kubernetes/token-secret.ts";
import { WORKLOAD_KINDS } from "../kubernetes/workload.ts";
import { tenantFor } from "../policy/merge.ts";
import type { Policy } from "../policy/policy.ts";
import { GUARD_NAME, type Guard } from "./guard.ts";
import type { Identity } from "./identities.ts";

export const DEFAULT_GROUP = "token-reaper";
export const ADMISSION_POLICY_NAME = "token-reaper";
/** The Role, and its binding, in each tenant's namespace. */
export const IMPERSONATION_ROLE = "token-reaper-impersonate";

/**
 * The Roles, and their bindings, that let our group mint tokens for our ServiceAccounts. Manifests that only read do
 * not mention the first, so that applying them leaves the identities that write usable.
 */
export const MINT_ROLE = "token-reaper-mint";
export const SCANNER_MINT_ROLE = "token-reaper-mint-scanner";
export const FIELD_MANAGER = "token-reaper-onboard";

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; labels: Record<string, string> };
  [field: string]: unknown;
}

export function isGuardBinding({ kind, metadata }: Manifest): boolean {
  return kind === "ValidatingAdmissionPolicyBinding" && metadata.name === GUARD_NAME;
}

export interface Right {
  apiGroups: string[];
  resources: string[];
  resourceNames?: string[];
  verbs: string[];
}

/** What each of our ServiceAccounts may do across the cluster. */
const CLUSTER_RIGHTS: Record<Identity, Right[]> = {
  scanner: [
    { apiGroups: [""], resources: ["secrets"], verbs: ["list"] },
    { apiGroups: [""], resources: ["namespaces", "serviceaccounts"], verbs: ["get", "list"] },
    ...[...groupBy(WORKLOAD_KINDS, ({ group }) => group)].map(([group, kinds]) => ({
      apiGroups: [group],
      resources: kinds.map(({ resource }) => resource),
      verbs: ["list"],
    })),
    {
      apiGroups: [RBAC_GROUP],
      resources: ["clusterroles", "clusterrolebindings", "roles", "rolebindings"],
      verbs: ["list"],
    },
    // Any of these can block the last-used label.
    {
      apiGroups: [ADMISSION_GROUP],
      resources: ADMISSION_KINDS.flatMap(({ resource, bindings }) =>
        bindings ? [resource, bindings] : resource,
      ),
      verbs: ["list"],
    },
    // For doctor, which compares the admission policies with those that we print. The guard is named even where
    // it is not asked for, since manifests printed without --guard leave an installed one in place.
    {
      apiGroups: [ADMISSION_GROUP],
      resources: ["validatingadmissionpolicies", "validatingadmissionpolicybindings"],
      resourceNames: [ADMISSION_POLICY_NAME, GUARD_NAME],
      verbs: ["get"],
    },
  ],
  invalidator: [{ apiGroups: [""], resources: ["secrets"], verbs: ["patch"] }],
  deleter: [{ apiGroups: [""], resources: ["secrets"], verbs: ["delete"] }],
  evictor: [{ apiGroups: [""], resources: ["pods/eviction"], verbs: ["create"] }],
};

/** RBAC cannot say "every custom group", and new groups come with each operator that is installed. */
export const LIST_EVERYTHING: Right = { apiGroups: ["*"], resources: ["*"], verbs: ["list"] };

export function clusterRights(identity: Identity, { listsCustomKinds }: Installation): Right[] {
  return [
    ...CLUSTER_RIGHTS[identity],
    ...(identity === "scanner" && listsCustomKinds ? [LIST_EVERYTHING] : []),
  ];
}

/** The API server's metrics count the stale tokens that it has accepted, even where no audit log is written. */
export const METRICS_PATH = "/metrics";
export const METRICS_RIGHT = { nonResourceURLs: [METRICS_PATH], verbs: ["get"] };

/** The scanner's one right in kube-system. */
export const TRACKING_RIGHT: Right = {
  apiGroups: [""],
  resources: ["configmaps"],
  resourceNames: [TRACKING_CONFIG_MAP],
  verbs: ["get"],
};

/** The group's one right, in our namespace. */
export function mintRight(identities: Identity[]): Right {
  return {
    apiGroups: [""],
    resources: ["serviceaccounts/token"],
    resourceNames: identities,
    verbs: ["create"],
  };
}

/** The writers' right in a tenant's namespace. */
export function impersonationRight(name: string): Right {
  return { apiGroups: [""], resources: ["serviceaccounts"], resourceNames: [name], verbs: ["impersonate"] };
}

export interface Tenant {
  namespace: string;
  name: string;
}

/** What `rbac` installs in one cluster. */
export interface Installation {
  /** The Kubernetes group that our IAM role maps to. */
  group: string;
  /** The identities that change things. None, where we only report. */
  writers: Identity[];
  tenants: Tenant[];
  admissionPolicy: boolean;
  listsCustomKinds: boolean;
  /** Without it the manifests do not mention the guard, so one that is installed stays as it is. */
  guard?: Guard | undefined;
}

/** Whether the policy names tenants by pattern, so that the cluster's namespaces must be listed. */
export function needsNamespaces({ impersonate }: Policy): boolean {
  return Object.keys(impersonate).some(isPattern);
}

/** `namespaces` are those that the cluster has, or null to use those that the policy names. */
function tenantsOf({ impersonate }: Policy, namespaces: string[] | null): Tenant[] {
  return (namespaces ?? Object.keys(impersonate)).toSorted().flatMap((namespace) => {
    const name = tenantFor(impersonate, namespace);
    return name === null ? [] : [{ namespace, name }];
  });
}

export function installationFor(
  policy: Policy,
  options: { enforce: boolean; group: string; admissionPolicy: boolean; namespaces: string[] | null },
): Installation {
  const { enforce, group, admissionPolicy, namespaces } = options;
  const listsCustomKinds = !skipsEveryKind(policy.skippedKinds);
  if (!enforce) return { group, listsCustomKinds, writers: [], tenants: [], admissionPolicy: false };
  const writers: Identity[] =
    policy.evictBeforeHours === null ? ["invalidator", "deleter"] : ["invalidator", "deleter", "evictor"];
  return { group, listsCustomKinds, writers, tenants: tenantsOf(policy, namespaces), admissionPolicy };
}
