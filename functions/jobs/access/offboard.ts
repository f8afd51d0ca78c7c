import { holdsOnly, type Removal, type RemovalResult } from "../../domain/access/offboarding.ts";
import { RequestError } from "../../domain/base/errors.ts";
import type { RunOutcome } from "../../domain/fleet/run.ts";
import { subscriptionFilterName } from "../../domain/kubernetes/eks-address.ts";
import type { Installer, OnboardingTarget } from "../../ports/onboarding.ts";

/**
 * Pauses a cluster, restores its tokens and closes its records. `close` is the operation `offboard`, which pauses
 * and then refuses while there is anything to restore, so a cluster with nothing to restore need not answer.
 */
export async function restoreAndClose(
  close: () => Promise<unknown>,
  restore: () => Promise<RunOutcome[]>,
): Promise<{ restores: RunOutcome[]; isClosed: boolean }> {
  try {
    await close();
    return { restores: [], isClosed: true };
  } catch (error) {
    // Through the API, the refusal comes as a fault upstream. Any other such fault ends the restore too.
    if (!(error instanceof RequestError) || error.kind === "not-found") throw error;
  }
  const restores = await restore();
  if (restores.some(({ errors }) => errors.length > 0)) return { restores, isClosed: false };
  await close();
  return { restores, isClosed: true };
}

/** The admission policy goes last, so that no right outlives what confines it. */
export async function removeRights(kubernetes: Installer, { manifests }: Removal): Promise<RemovalResult> {
  // The records know nothing of a label that was set after the last pass.
  const invalidated = await kubernetes.invalidatedTokens();
  const tenants = await kubernetes.tenantNamespaces();
  for (const namespace of tenants) await kubernetes.endImpersonation(namespace);
  let removed = 2 * tenants.length;
  for (const manifest of manifests) if (await kubernetes.remove(manifest)) removed++;
  return { step: "rights", removed, invalidated, hasGuard: await kubernetes.hasGuard() };
}

export async function removeAccess(target: OnboardingTarget, { group }: Removal): Promise<RemovalResult> {
  const { role } = target;
  const entry = await target.accessEntry();
  if (entry === "unsupported") return { step: "entry", role, outcome: "aws-auth" };
  if (entry === null) return { step: "entry", role, outcome: "absent" };
  if (!entry.groups.includes(group)) return { step: "entry", role, outcome: "not-ours" };
  if (holdsOnly(group, role, entry, await target.accessPolicies())) {
    await target.deleteAccessEntry();
    return { step: "entry", role, outcome: "deleted" };
  }
  const groups = entry.groups.filter((one) => one !== group);
  await target.saveAccessEntry({ step: "update", groups, username: entry.username });
  return { step: "entry", role, outcome: "group-removed" };
}

export async function removeFilter(
  target: OnboardingTarget,
  { destinations }: Removal,
): Promise<RemovalResult> {
  const name = subscriptionFilterName(target.address.region);
  const filter = (await target.filters())?.find((one) => one.name === name);
  if (!filter) return { step: "filter", outcome: "absent" };
  const { destination } = filter;
  if (destinations.length > 0 && !destinations.includes(destination))
    return { step: "filter", outcome: "kept", destination };
  await target.deleteFilter(name);
  return { step: "filter", outcome: "removed", destination };
}
