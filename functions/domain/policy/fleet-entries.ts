import { distance } from "fastest-levenshtein";
import { matchesGlob, nearlyMatches } from "../base/glob.ts";
import { type ClusterAddress, clusterArn, UNLISTED } from "../kubernetes/eks-address.ts";
import type { FleetEntry } from "./file-schema.ts";

/** The accounts of a unit and of the units inside it or, with no unit, of the whole organisation. */
export interface AccountGroup {
  listedBy: string;
  unit: string | null;
}

/** An entry that adds clusters to the fleet, with its defaults filled in. It has an account or else groups. */
export interface Inclusion {
  /** Null for the default fleet, which nobody wrote. */
  entry: FleetEntry | null;
  account: string | null;
  groups: AccountGroup[];
  regions: string[];
}

export interface Exclusions {
  accounts: string[];
  clusters: string[];
}

export function inclusionsIn(entries: FleetEntry[], home: { account: string; region: string }): Inclusion[] {
  const written = entries.filter(({ exclude }) => !exclude);
  if (written.length === 0)
    return [{ entry: null, account: home.account, groups: [], regions: [home.region] }];
  return written.map((entry) => {
    const { account = null, organization, units = [], listedBy = home.account, regions = [] } = entry;
    return {
      entry,
      account,
      groups: (organization ? [null] : units).map((unit) => ({ listedBy, unit })),
      regions: regions.length > 0 ? regions : [home.region],
    };
  });
}

export function exclusionsIn(entries: FleetEntry[]): Exclusions {
  return {
    accounts: entries.flatMap(({ exclude }) => exclude?.accounts ?? []),
    clusters: entries.flatMap(({ exclude }) => exclude?.clusters ?? []),
  };
}

/** What an exclusion's pattern is compared with. */
export function spellingFor(pattern: string, address: ClusterAddress): string {
  return pattern.startsWith("arn:") ? clusterArn(address) : address.name;
}

/** With the name UNLISTED, whether the pattern matches every cluster that the account and region could have. */
export function patternExcludes(pattern: string, address: ClusterAddress): boolean {
  if (address.name !== UNLISTED) return matchesGlob(pattern, spellingFor(pattern, address));
  return pattern.endsWith("*") && matchesGlob(pattern, spellingFor(pattern, { ...address, name: "" }));
}

export function isExcluded({ accounts, clusters }: Exclusions, address: ClusterAddress): boolean {
  return accounts.includes(address.account) || clusters.some((pattern) => patternExcludes(pattern, address));
}

/** Two digits that are swapped, or wrong. AWS picks account ids at random, so two real ones are never this close. */
const ACCOUNT_SLIP = 2;

/** The account or pattern that would exclude a cluster of the fleet but for a slip. */
export function nearExclusion(exclusions: Exclusions, address: ClusterAddress): string | undefined {
  if (address.name === UNLISTED || isExcluded(exclusions, address)) return undefined;
  return (
    exclusions.accounts.find((account) => distance(account, address.account) <= ACCOUNT_SLIP) ??
    exclusions.clusters.find((pattern) => nearlyMatches(pattern, spellingFor(pattern, address)))
  );
}
