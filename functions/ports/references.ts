import type { TokenName } from "../domain/base/names.ts";
import type { AccountMention } from "../domain/kubernetes/account-mentions.ts";
import type { ConfigMapCopies, FoundCopy } from "../domain/kubernetes/copies.ts";
import type { Reference } from "../domain/kubernetes/references.ts";
import type { WorkloadObject } from "../domain/kubernetes/workload.ts";

export interface Referrers {
  /** By namespace. */
  workloads: Map<string, WorkloadObject[]>;
  links: Reference[];
}

export interface CustomReferences {
  references: Reference[];
  /** The kinds that could not be listed, each as a pattern that would skip it. */
  unread: { kind: string; cause: string }[];
  copies?: FoundCopy[];
  /** What the next read need not read again. */
  configMaps?: ConfigMapCopies | undefined;
}

export interface AccountUses {
  /** The ServiceAccounts that a workload, a custom resource or an IAM role needs. */
  mentions: AccountMention[];
  /** The custom kinds that could not be listed. */
  unread: string[];
  /** What would create each account again, by NAMESPACE/NAME. */
  managers: Map<string, string | null>;
}

/** The reads that find what needs a token Secret. */
export interface ReferenceReads {
  /** `names` are the Secrets to look for in their text. */
  workloads(namespace: string, names?: ReadonlySet<string>): Promise<WorkloadObject[]>;
  /** The references that the ServiceAccounts, the Roles and the other Secrets of a namespace make. */
  links(namespace: string, names: ReadonlySet<string>): Promise<Reference[]>;
  /** Both of those for every namespace at once. What names no Secret of these names may be left out. */
  referrersEverywhere(names: ReadonlySet<string>): Promise<Referrers>;
  /**
   * The references to Secrets of these names that can come from anywhere: from custom resources, ClusterRoles and the
   * workloads of other namespaces. `skipped` are patterns of kinds. Given what is known of the ConfigMaps, it looks for
   * copies of tokens too.
   */
  customReferences(
    names: ReadonlySet<string>,
    skipped: readonly string[],
    configMaps?: ConfigMapCopies,
  ): Promise<CustomReferences>;
  /** What needs these ServiceAccounts themselves. It may tell of others too. */
  accountUses(accounts: readonly TokenName[], skipped: readonly string[]): Promise<AccountUses>;
}
