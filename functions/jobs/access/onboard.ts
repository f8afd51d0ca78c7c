import { type GuardChoice, guardFor } from "../../domain/access/guard.ts";
import {
  type AccessStep,
  accessStep,
  NEEDS_POLICY,
  type Onboarding,
  predatesRole,
  type RightsStep,
  replacementOf,
  type StepResult,
  subscriptionStep,
} from "../../domain/access/onboarding.ts";
import { type Installation, installationFor, needsNamespaces } from "../../domain/access/rights.ts";
import { ClusterError, InputError, messageOf, orClusterError } from "../../domain/base/errors.ts";
import { hasAdmissionPolicies } from "../../domain/kubernetes/cluster.ts";
import type { PolicyFile } from "../../domain/policy/file-schema.ts";
import { policyFor } from "../../domain/policy/overrides.ts";
import type { OnboardingTarget } from "../../ports/onboarding.ts";

export interface OnboardingRequest {
  /** Null where none was given. */
  policyFile: PolicyFile | null;
  enforce: boolean;
  guard?: GuardChoice | undefined;
  group: string;
  destinations: string[];
  filterPattern: string;
  manifestsOf(installation: Installation): RightsStep["manifests"];
}

/** Changes nothing, and needs a way into the cluster only where the policy names tenants by pattern. */
export async function planOnboarding(
  target: OnboardingTarget,
  request: OnboardingRequest,
): Promise<Onboarding> {
  const { address, cluster, role, minor, kubernetes } = target;
  const { policyFile, enforce, guard, group, destinations, filterPattern: pattern } = request;
  if (guard && !hasAdmissionPolicies(target))
    throw new InputError(`--guard needs Kubernetes 1.30 or later, and ${address.name} has 1.${minor}`);
  const policy = policyFor(policyFile ?? {}, cluster);
  const [access, filters, namespaces] = await Promise.all([
    planAccess(target, group),
    cluster.auditLogging && policy.audit !== "off" ? target.filters() : null,
    enforce && needsNamespaces(policy) ? orClusterError(kubernetes.namespaces()) : null,
  ]);
  const rightsStep = (namespaces: string[] | null): RightsStep => {
    const admissionPolicy = hasAdmissionPolicies(target);
    const installation = installationFor(policy, { enforce, group, admissionPolicy, namespaces });
    return {
      step: !enforce ? "read" : policyFile ? "enforce" : "enforce-without-policy",
      guard: guard?.mode,
      tenantNamespaces: installation.tenants.map(({ namespace }) => namespace),
      manifests: request.manifestsOf({ ...installation, guard: guard && guardFor(guard, policy) }),
    };
  };
  return {
    cluster: address,
    role,
    group,
    minor,
    policy,
    access,
    rights: namespaces instanceof ClusterError ? namespaces : rightsStep(namespaces),
    subscription: subscriptionStep(address, filters, { audit: policy.audit, pattern, destinations }),
  };
}

async function planAccess(target: OnboardingTarget, group: string): Promise<AccessStep> {
  const entry = await target.accessEntry();
  if (entry === "unsupported") return { step: "aws-auth" };
  if (!entry?.createdAt) return accessStep(entry, group);
  const roleCreatedAt = await orClusterError(target.roleCreatedAt());
  if (roleCreatedAt instanceof ClusterError) return accessStep(entry, group, roleCreatedAt.message);
  return predatesRole(entry, roleCreatedAt)
    ? replacementOf(entry, await target.accessPolicies(), group)
    : accessStep(entry, group);
}

/** The steps are independent, so one that fails does not hold back the others. */
export async function* performOnboarding(
  target: OnboardingTarget,
  plan: Onboarding,
): AsyncIterable<StepResult | ClusterError> {
  for (const step of [grantAccess, installRights, subscribe]) yield orClusterError(step(target, plan));
}

async function grantAccess(target: OnboardingTarget, plan: Onboarding): Promise<StepResult> {
  const { access, role, group } = plan;
  if (access.step === "replace") await replaceEntry(target, access);
  if (access.step === "create" || access.step === "update")
    await target.saveAccessEntry({ ...access, step: access.step });
  if (access.step !== "aws-auth") return { step: "access", isDone: true };
  // We never write aws-auth: a mistake in it locks out nodes and people, and another tool often owns it.
  const mapped = await orClusterError(target.kubernetes.mappedGroups(role));
  return { step: "access", isDone: Array.isArray(mapped) && mapped.includes(group) };
}

async function replaceEntry(
  target: OnboardingTarget,
  { step: _, ...held }: Extract<AccessStep, { step: "replace" }>,
): Promise<void> {
  await target.deleteAccessEntry();
  try {
    await target.saveAccessEntry({ ...held, step: "create" });
    for (const policy of held.policies) await target.associatePolicy(policy);
  } catch (cause) {
    // This message is now the only record of what the entry held.
    const lost = `The old entry has been deleted, so give the new one what it held: ${JSON.stringify(held)}`;
    throw new ClusterError(`${messageOf(cause)}. ${lost}`, { cause });
  }
}

async function installRights({ kubernetes }: OnboardingTarget, { rights }: Onboarding): Promise<StepResult> {
  if (rights instanceof ClusterError) throw rights;
  const { step, tenantNamespaces, manifests } = rights;
  const identities = await kubernetes.identities();
  const bound = step === "read" ? [] : await kubernetes.tenantNamespaces();
  if (step === "enforce-without-policy" && (bound.length > 0 || identities.includes("evictor")))
    throw new ClusterError(NEEDS_POLICY);

  const formerTenants = bound.filter((namespace) => !tenantNamespaces.includes(namespace));
  for (const namespace of formerTenants) await kubernetes.endImpersonation(namespace);
  const keptWriters = step === "read" && identities.some((identity) => identity !== "scanner");
  for (const manifest of manifests) await kubernetes.apply(manifest);
  return { step, applied: manifests.length, keptWriters, formerTenants };
}

async function subscribe(target: OnboardingTarget, { subscription }: Onboarding): Promise<StepResult> {
  const isDone = subscription.step === "put" && (await target.putFilter(subscription.filter));
  return { step: "subscription", isDone };
}
