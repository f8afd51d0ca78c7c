import type { Cluster } from "../kubernetes/cluster.ts";
import { clusterAt, parseClusterArn } from "../kubernetes/eks-address.ts";
import type { PolicyFile } from "../policy/file-schema.ts";
import { mergePolicy } from "../policy/merge.ts";
import { hasUndecidedOverride, policyFor } from "../policy/overrides.ts";
import type { Policy } from "../policy/policy.ts";

/** A manifest names no cluster, so each override for some clusters may or may not hold for it. */
export interface Policies {
  base: Policy;
  overridden: { match: string; policy: Policy }[];
}

export function policiesFor(file: PolicyFile, clusterName: string | undefined): Policies {
  const cluster = clusterName === undefined ? null : clusterNamed(clusterName);
  // An override for a namespace holds no setting that bears on a justification.
  const all = (file.overrides ?? []).filter(({ match }) => !match.namespace);
  const undecided = cluster ? all.filter((one) => hasUndecidedOverride({ overrides: [one] }, cluster)) : all;
  const withOnly = (chosen: typeof all): Policy => {
    if (!cluster) return mergePolicy(file, ...chosen);
    const overrides = all.map((one) => (chosen.includes(one) ? { ...one, match: {} } : one));
    return policyFor({ ...file, overrides }, cluster);
  };
  return {
    base: withOnly([]),
    overridden: undecided.map((one) => ({ match: JSON.stringify(one.match), policy: withOnly([one]) })),
  };
}

function clusterNamed(name: string): Cluster {
  const address = parseClusterArn(name);
  if (address) return clusterAt(address);
  return { id: name, name, account: null, region: null, tags: null, createdAt: null, auditLogging: null };
}
