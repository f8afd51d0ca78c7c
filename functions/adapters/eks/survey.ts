import { chunk, memoize, partition, uniqBy } from "es-toolkit";
import { ClusterError, orClusterError } from "../../domain/base/errors.ts";
import {
  type ClusterAddress,
  clusterArn,
  ORGANIZATION,
  UNLISTED,
} from "../../domain/kubernetes/eks-address.ts";
import {
  type AccountGroup,
  type Exclusions,
  type Inclusion,
  isExcluded,
} from "../../domain/policy/fleet-entries.ts";

export type Scope = Omit<ClusterAddress, "name">;

const SCOPES_AT_ONCE = 10;

/** What the listings show of one entry, before its tags are compared. */
export interface Surveyed extends Inclusion {
  accounts: string[];
  emptyUnits: string[];
  clusters: ClusterAddress[];
  /** An account and region that is excluded whole is not listed, and is here under the name UNLISTED. */
  excluded: ClusterAddress[];
  hasAllAccounts: boolean;
  hasAllClusters: boolean;
}

export interface Survey {
  entries: Surveyed[];
  /** The cause of each failed listing, by the ARN that stands for it. */
  failures: Map<string, string>;
}

interface Listers {
  accountsIn(group: AccountGroup): Promise<Set<string> | ClusterError>;
  clustersIn(scope: Scope): Promise<string[]>;
}

/** Lists each group of accounts, and then each account and region, once however many entries name it. */
export async function survey(
  inclusions: Inclusion[],
  exclusions: Exclusions,
  inPartition: string,
  { accountsIn, clustersIn }: Listers,
): Promise<Survey> {
  const failures = new Map<string, string>();
  const unlisted = (account: string, region: string): ClusterAddress => ({
    partition: inPartition,
    account,
    region,
    name: UNLISTED,
  });
  const membersOf = memoize(accountsIn, { getCacheKey: (group) => JSON.stringify(group) });

  const expanded = [];
  for (const inclusion of inclusions) {
    const accounts = new Set(inclusion.account ? [inclusion.account] : []);
    const emptyUnits: string[] = [];
    let hasAllAccounts = true;
    for (const group of inclusion.groups) {
      const members = await membersOf(group);
      if (members instanceof ClusterError) {
        failures.set(clusterArn(unlisted(group.listedBy, ORGANIZATION)), members.message);
        hasAllAccounts = false;
      } else if (members.size === 0 && group.unit) emptyUnits.push(group.unit);
      else for (const account of members) accounts.add(account);
    }
    const scopes = [...accounts].flatMap((account) => inclusion.regions.map((one) => unlisted(account, one)));
    const [skipped, toList] = partition(scopes, (scope) => isExcluded(exclusions, scope));
    expanded.push({ ...inclusion, accounts: [...accounts], emptyUnits, hasAllAccounts, skipped, toList });
  }

  const listed = new Map<string, ClusterAddress[]>();
  for (const batch of chunk(
    uniqBy(
      expanded.flatMap(({ toList }) => toList),
      clusterArn,
    ),
    SCOPES_AT_ONCE,
  )) {
    await Promise.all(
      batch.map(async (scope) => {
        const names = await orClusterError(clustersIn(scope));
        if (names instanceof ClusterError) failures.set(clusterArn(scope), names.message);
        else
          listed.set(
            clusterArn(scope),
            names.map((name) => ({ ...scope, name })),
          );
      }),
    );
  }

  const entries = expanded.map(({ skipped, toList, ...entry }): Surveyed => {
    const all = toList.flatMap((scope) => listed.get(clusterArn(scope)) ?? []);
    const [excluded, clusters] = partition(all, (address) => isExcluded(exclusions, address));
    const hasAllClusters = entry.hasAllAccounts && toList.every((scope) => listed.has(clusterArn(scope)));
    return { ...entry, clusters, excluded: [...skipped, ...excluded], hasAllClusters };
  });
  return { entries, failures };
}
