import { chunk, memoize } from "es-toolkit";
import { stringify } from "yaml";
import { closest } from "../../domain/base/did-you-mean.ts";
import { ClusterError, orClusterError } from "../../domain/base/errors.ts";
import { nearlyMatches } from "../../domain/base/glob.ts";
import { count } from "../../domain/base/wording.ts";
import { type ClusterAddress, clusterArn } from "../../domain/kubernetes/eks-address.ts";
import type { FleetEntry } from "../../domain/policy/file-schema.ts";
import { exclusionsIn, patternExcludes, spellingFor } from "../../domain/policy/fleet-entries.ts";
import { hasTags } from "../../domain/policy/overrides.ts";
import type { Survey, Surveyed } from "./survey.ts";

type Tags = Record<string, string>;
/** Null for a cluster that has just been deleted. */
type TagsOf = (address: ClusterAddress) => Promise<Tags | null>;

const AT_ONCE = 5;
/** For one entry. No cluster is queued until this work is done. */
const MAX_DESCRIBED = 200;
/** The warnings must fit in one table item. */
const MAX_WARNINGS = 100;

/** A sentence for each entry that matches nothing. Nothing is said of what could not be listed or described. */
export async function unmatchedEntries(
  written: FleetEntry[],
  { entries }: Survey,
  tagsOf: TagsOf,
): Promise<string[]> {
  const describedOnce = memoize(tagsOf, { getCacheKey: clusterArn });
  const warnings: string[] = [];
  for (const batch of chunk(entries, AT_ONCE))
    warnings.push(...(await Promise.all(batch.map((one) => unmatchedInclusion(one, describedOnce)))).flat());
  warnings.push(...unmatchedExclusions(written, entries));
  const more = warnings.splice(MAX_WARNINGS).length;
  return more > 0 ? [...warnings, `the fleet has ${count(more, "more warning")} of this kind`] : warnings;
}

function quoted(value: object): string {
  return stringify(value, { collectionStyle: "flow", lineWidth: 0 }).trim();
}

function guess(near: string | null | undefined): string {
  return near ? `; did you mean ${near}?` : "";
}

async function unmatchedInclusion(surveyed: Surveyed, tagsOf: TagsOf): Promise<string[]> {
  const { entry, accounts, regions, emptyUnits, clusters, excluded, hasAllClusters } = surveyed;
  if (!entry) return [];
  const subject = `the fleet entry ${quoted(entry)}`;
  const warnings =
    emptyUnits.length > 0 ? [`${subject} matches no account in ${emptyUnits.join(" or ")}`] : [];
  if (!hasAllClusters || (accounts.length === 0 && emptyUnits.length > 0)) return warnings;

  const none = `${subject} matches no cluster${excluded.length > 0 ? " that is not excluded" : ""}`;
  if (clusters.length === 0) {
    const hint = entry.regions?.length || excluded.length > 0 ? "" : "; for other regions, add regions";
    return [...warnings, `${none} in ${regions.join(" or ")}${hint}`];
  }
  const { tags = {} } = entry;
  if (Object.keys(tags).length === 0) return warnings;

  const seen: Tags[] = [];
  for (const batch of chunk(clusters.slice(0, MAX_DESCRIBED), AT_ONCE)) {
    for (const actual of await Promise.all(batch.map((address) => orClusterError(tagsOf(address))))) {
      if (actual instanceof ClusterError || (actual && hasTags(actual, tags))) return warnings;
      if (actual) seen.push(actual);
    }
  }
  const near = seen.map((actual) => nearTags(actual, tags)).find(Boolean);
  if (clusters.length <= MAX_DESCRIBED)
    return [
      ...warnings,
      `${none}: the tags are on none of its ${count(clusters.length, "cluster")}${guess(near)}`,
    ];
  // A later cluster may match, so only a likely slip is worth a warning.
  if (near) warnings.push(`${subject} matches none of its first ${MAX_DESCRIBED} clusters${guess(near)}`);
  return warnings;
}

/** The cluster's own spelling of the wanted tags, if it has them all but for slips. */
function nearTags(actual: Tags, wanted: Tags): string | null {
  const isNear = (typed: string, real: string): boolean => typed === real || nearlyMatches(typed, real);
  const pairs = Object.entries(wanted).map(([key, value]) =>
    Object.entries(actual).find((tag) => isNear(key, tag[0]) && isNear(value, tag[1])),
  );
  return pairs.every((pair) => pair !== undefined) ? quoted(Object.fromEntries(pairs)) : null;
}

/** Each account and pattern is judged alone, since one slip in a list leaves a cluster in the fleet. */
function unmatchedExclusions(written: FleetEntry[], entries: Surveyed[]): string[] {
  const idle = (exclude: FleetEntry["exclude"], near?: string | null): string =>
    `the fleet entry ${quoted({ exclude })} excludes nothing${guess(near)}`;
  const { accounts, clusters } = exclusionsIn(written);
  const warnings = written.flatMap(({ exclude }) =>
    exclude && !exclude.accounts?.length && !exclude.clusters?.length ? idle(exclude) : [],
  );

  const members = entries.flatMap((entry) => entry.accounts);
  for (const account of entries.every(({ hasAllAccounts }) => hasAllAccounts) ? accounts : [])
    if (!members.includes(account)) warnings.push(idle({ accounts: [account] }, closest(account, members)));

  const excluded = entries.flatMap((entry) => entry.excluded);
  const kept = entries.flatMap((entry) => entry.clusters);
  for (const pattern of entries.every(({ hasAllClusters }) => hasAllClusters) ? clusters : []) {
    if (excluded.some((address) => patternExcludes(pattern, address))) continue;
    const name = pattern.slice(pattern.indexOf("/") + 1);
    const near =
      kept.find((address) => address.name === name) ??
      kept.find((address) => nearlyMatches(name, address.name));
    warnings.push(idle({ clusters: [pattern] }, near && spellingFor(pattern, near)));
  }
  return warnings;
}
