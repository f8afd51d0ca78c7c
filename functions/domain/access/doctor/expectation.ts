import { hasAdmissionPolicies } from "../../kubernetes/cluster.ts";
import type { Grant } from "../../kubernetes/rbac.ts";
import { enforcesAnywhere } from "../../policy/namespaces.ts";
import type { Policy } from "../../policy/policy.ts";
import { GUARD_NAME } from "../guard.ts";
import { HOME_NAMESPACE, IDENTITIES, type Identity } from "../identities.ts";
import {
  ADMISSION_POLICY_NAME,
  clusterRights,
  IMPERSONATION_ROLE,
  type Installation,
  impersonationRight,
  installationFor,
  mintRight,
  type Tenant,
  TRACKING_RIGHT,
} from "../rights.ts";
import { type Access, accessesOf } from "./access.ts";
import type { Commands } from "./check.ts";
import type { Version } from "./cluster-checks.ts";

/** The rights that a policy calls for in a cluster, and those that are installed. */
export interface Expectation {
  policy: Policy;
  /** What `rbac` should install. Writers that are already installed are expected under a report policy too. */
  installation: Installation;
  /** The identities that the policy requires. */
  needed: Identity[];
  /** The identities whose ServiceAccounts exist. */
  present: Identity[];
  /** The tenants that our bindings let the writers impersonate now. */
  boundTenants: Tenant[];
  commands: Commands;
}

export interface Found {
  server: Version;
  namespaces: string[];
  /** The names of the ServiceAccounts in our namespace. */
  accounts: string[];
  grants: readonly Grant[];
}

export function expectationFor(policy: Policy, group: string, commands: Commands, found: Found): Expectation {
  const present = IDENTITIES.filter((identity) => found.accounts.includes(identity));
  const isEnforcing = enforcesAnywhere(policy);
  const installation = installationFor(policy, {
    enforce: isEnforcing || present.some((identity) => identity !== "scanner"),
    group,
    admissionPolicy: hasAdmissionPolicies(found.server),
    namespaces: found.namespaces,
  });
  const boundTenants = found.grants.flatMap(({ binding, namespace, rules }) =>
    namespace !== null && binding === `RoleBinding/${namespace}/${IMPERSONATION_ROLE}`
      ? rules.flatMap(({ resourceNames }) => resourceNames.map((name) => ({ namespace, name })))
      : [],
  );
  const needed: Identity[] = ["scanner", ...(isEnforcing ? installation.writers : [])];
  return { policy, installation, needed, present, boundTenants, commands };
}

/** The rights that an identity needs, other than impersonation. */
export function ownAccesses(identity: Identity, installation: Installation): Access[] {
  return [
    ...accessesOf(clusterRights(identity, installation), null),
    ...(identity === "scanner" ? accessesOf([TRACKING_RIGHT], "kube-system") : []),
  ];
}

export function impersonationOf({ namespace, name }: Tenant): Access[] {
  return accessesOf([impersonationRight(name)], namespace);
}

/** What a scan needs of a caller who acts with their own rights. */
export function callerAccesses({ needed, installation }: Expectation): Access[] {
  return [
    // Only doctor reads our admission policies by name.
    ...needed
      .flatMap((identity) => ownAccesses(identity, installation))
      .filter(({ name }) => name !== GUARD_NAME && name !== ADMISSION_POLICY_NAME),
    ...installation.tenants.flatMap(impersonationOf),
  ];
}

/** All that an identity may hold. A report policy need not name the tenants of an --enforce installation. */
export function allowedAccesses(identity: Identity, expectation: Expectation): Access[] {
  const { policy, installation, boundTenants } = expectation;
  const tenants = [...installation.tenants, ...(enforcesAnywhere(policy) ? [] : boundTenants)];
  return [
    ...ownAccesses(identity, installation),
    ...(identity === "scanner" ? [] : tenants.flatMap(impersonationOf)),
  ];
}

export function mintingOf(identities: readonly Identity[]): Access[] {
  return identities.flatMap((identity) => accessesOf([mintRight([identity])], HOME_NAMESPACE));
}
