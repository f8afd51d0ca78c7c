import { matchesAny, nearlyMatches } from "../base/glob.ts";
import { keepsLonger } from "./caution.ts";
import { bestMatch } from "./merge.ts";
import type { Policy } from "./policy.ts";

const resolved = new WeakMap<Policy, Map<string, Policy>>();

/** The policy that holds in one namespace of the cluster. */
export function policyIn(policy: Policy, namespace: string): Policy {
  if (!policy.namespaces) return policy;
  const known = resolved.get(policy) ?? new Map<string, Policy>();
  const found = known.get(namespace) ?? {
    ...overridden(policy, namespace),
    ...(nearMissIn(policy, namespace) && { mode: "report" }),
  };
  resolved.set(policy, known.set(namespace, found));
  return found;
}

function overridden({ namespaces = [], ...policy }: Policy, namespace: string): Policy {
  return Object.assign(
    policy,
    ...namespaces.filter(({ patterns }) => matchesAny(patterns, namespace)).map(({ settings }) => settings),
  );
}

/** The pattern of an override that would protect this namespace, and that misses it by what looks like a slip. */
export function nearMissIn(policy: Policy, namespace: string): string | undefined {
  const { namespaces = [] } = policy;
  const here = overridden(policy, namespace);
  const isNamed = namespaces.some(({ patterns, settings }) => settings.mode && patterns.includes(namespace));
  if (here.mode === "report" || isNamed) return undefined;
  return namespaces
    .filter(({ patterns, settings }) => !matchesAny(patterns, namespace) && keepsLonger(settings, here))
    .flatMap(({ patterns }) => patterns)
    .find((pattern) => nearlyMatches(pattern, namespace));
}

/** The owner of whatever has no label for one in this namespace. */
export function ownerIn({ owners }: Policy, namespace: string): string | null {
  return owners ? bestMatch(owners, namespace) : null;
}

export function enforcesAnywhere({ mode, namespaces = [] }: Pick<Policy, "mode" | "namespaces">): boolean {
  return mode === "enforce" || namespaces.some(({ settings }) => settings.mode === "enforce");
}
