import { isEqual } from "es-toolkit";
import { digest } from "../base/digest.ts";
import { InputError } from "../base/errors.ts";
import { matchesAny, matchesGlob, nearlyMatches } from "../base/glob.ts";
import type { Cluster } from "../kubernetes/cluster.ts";
import { ID_BY_ADDRESS } from "../kubernetes/cluster.ts";
import { namesOf, spellingsOf } from "../kubernetes/cluster-names.ts";
import { parseClusterArn } from "../kubernetes/eks-address.ts";
import { keepsLonger, protectivePart } from "./caution.ts";
import type { Override, PolicyFile } from "./file-schema.ts";
import { exclusionsIn, nearExclusion } from "./fleet-entries.ts";
import type { Layer, Merged } from "./merge.ts";
import { contradictionIn, merge, mergePolicy, namespaceSettingsOf } from "./merge.ts";
import { enforcesAnywhere } from "./namespaces.ts";
import type { Policy } from "./policy.ts";

export function hasTags(actual: Record<string, string>, wanted: Record<string, string> = {}): boolean {
  return Object.entries(wanted).every(([key, value]) => actual[key] === value);
}

/** "some-names": the cluster goes by several names, and the override matches only some. */
type Match = "yes" | "no" | "unknown" | "some-names";

function matchName(patterns: string[], cluster: Cluster): Match {
  const isMatched = (name: string): boolean => spellingsOf(name).some((one) => matchesAny(patterns, one));
  if (namesOf(cluster).every(isMatched)) return "yes";
  return [...namesOf(cluster), ...(cluster.entryNames ?? [])].some(isMatched) ? "some-names" : "no";
}

function matchOf({ cluster: patterns, account, region, tags }: Override["match"], cluster: Cluster): Match {
  const told = <T>(value: T | null, fits: (value: T) => boolean): Match =>
    value === null ? "unknown" : fits(value) ? "yes" : "no";
  const answers = [
    patterns && matchName(patterns, cluster),
    account && told(cluster.account, (value) => value === account),
    region && told(cluster.region, (value) => matchesAny(region, value)),
    tags && told(cluster.tags, (value) => hasTags(value, tags)),
  ];
  return (["no", "unknown", "some-names"] as const).find((answer) => answers.includes(answer)) ?? "yes";
}

/** Whether an override that does not match would, but for a slip in a name or in the letter case of a tag. */
function isNearMiss({ cluster: patterns, tags, ...rest }: Override["match"], cluster: Cluster): boolean {
  const names = [...namesOf(cluster), ...(cluster.entryNames ?? [])].flatMap((name) => [
    ...spellingsOf(name),
    name.replace(/^.*@/, ""),
  ]);
  const inLowerCase = (all: Record<string, string> | null = {}): string[] =>
    Object.entries(all ?? {}).map((pair) => pair.join("=").toLowerCase());
  return (
    matchOf(rest, cluster) !== "no" &&
    (!patterns ||
      patterns.some((pattern) =>
        names.some((name) => matchesGlob(pattern, name) || nearlyMatches(pattern, name)),
      )) &&
    inLowerCase(tags).every((tag) => inLowerCase(cluster.tags).includes(tag))
  );
}

function protects(override: Override, policy: Merged): boolean {
  const part = protectivePart(override, policy);
  if (override.match.namespace) return keepsLonger(namespaceSettingsOf(part), { ...policy, mode: "enforce" });
  return digest(merge(policy, part)) !== digest(policy);
}

/** Names the override or the exclusion that would protect this cluster but for a slip. */
function missedProtection(file: PolicyFile, cluster: Cluster, merged: Merged): string | null {
  const override = file.overrides?.find(
    (one) => matchOf(one.match, cluster) === "no" && isNearMiss(one.match, cluster) && protects(one, merged),
  );
  if (override) return `the override for ${JSON.stringify(override.match)}`;
  const address = parseClusterArn(cluster.id);
  const exclusion = address && nearExclusion(exclusionsIn(file.fleet ?? []), address);
  return exclusion ? `the fleet's exclusion of ${exclusion}` : null;
}

/** A cluster's policy, with each doubt that made it more careful than the file may mean. */
export function resolvePolicy(file: PolicyFile, cluster: Cluster): { policy: Policy; doubts: string[] } {
  const overrides = file.overrides ?? [];
  const doubts: string[] = [];
  const layers: Layer[] = [file];
  for (const override of overrides) {
    const match = matchOf(override.match, cluster);
    if (match === "yes") layers.push(override);
    if (match !== "some-names") continue;
    const before = mergePolicy(...layers);
    const part = protectivePart(override, before);
    layers.push(part);
    if (isEqual(merge(before, part), merge(before, override))) continue;
    doubts.push(
      `the override for ${override.match.cluster?.join(", ")} does not match every name of this cluster (${namesOf(cluster).join(", ")}), so only what protects in it applies; list them all in its match.cluster`,
    );
  }

  const merged = mergePolicy(...layers);
  const isNamed = overrides.some(
    ({ match, mode }) =>
      mode &&
      !match.namespace &&
      matchOf(match, cluster) === "yes" &&
      namesOf(cluster)
        .flatMap(spellingsOf)
        .some((name) => match.cluster?.includes(name)),
  );
  const missed = missedProtection(file, cluster, merged);
  const holds = [
    hasUndecidedOverride(file, cluster) &&
      "an override matches on an account, region or tags, which this kubeconfig does not tell, so the mode is report; use --eks",
    // Its pause, its exemptions and its budget are stored under another id, where this caller cannot find them.
    cluster.id.startsWith(ID_BY_ADDRESS) &&
      enforcesAnywhere(merged) &&
      "these credentials may not get the Namespace kube-system, whose UID tells clusters apart, so the mode is report",
    missed &&
      !isNamed &&
      enforcesAnywhere(merged) &&
      `${missed} nearly matches ${cluster.name}, so the mode is report; correct it, or add an override that names ${cluster.name} exactly and sets its mode`,
  ].filter((hold) => typeof hold === "string");

  const policy = holds.length > 0 ? mergePolicy(...layers, { mode: "report" }) : merged;
  const contradiction = contradictionIn(policy);
  if (contradiction) throw new InputError(`with the overrides for ${cluster.name}, ${contradiction.message}`);
  return { policy, doubts: [...holds, ...doubts] };
}

export function policyFor(file: PolicyFile, cluster: Cluster): Policy {
  return resolvePolicy(file, cluster).policy;
}

/** An override that may or may not apply could be the one that protects this cluster. */
export function hasUndecidedOverride(file: PolicyFile, cluster: Cluster): boolean {
  return (file.overrides ?? []).some(({ match }) => matchOf(match, cluster) === "unknown");
}
