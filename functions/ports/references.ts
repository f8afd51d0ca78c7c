import type { TokenName } from "../domain/base/names.ts";
import type { AccountMention } from "../domain/kubernetes/account-mentions.ts";
import type { ConfigMapCopies, FoundCopy } from "../domain/kubernetes/copies.ts";
import type { Reference, ReferrerKind } from "../domain/kubernetes/references.ts";
import type { WorkloadObject } from "../domain/kubernetes/workload.ts";

/** A workload, or a reference that another object of the namespace makes. */
export interface InNamespace {
  namespace: string;
  workload?: WorkloadObject;
  link?: Reference;
}

/** What one list of one kind held. What names none of the Secrets may be left out. */
export interface Referrers {
  found: InNamespace[];
  /** How many objects were listed. */
  size: number;
}

export interface CustomReferences {
  references: Reference[];
  /** The kinds that could not be listed, each as a pattern that would skip it. */
  unread: { kind: string; cause: string }[];
  copies?: FoundCopy[];
  /** What the next read need not read again. */
  configMaps?: ConfigMapCopies | undefined;
  /** The kinds of workload that were listed whole on the way, for the namespaces that were asked for. */
  referrers?: Map<ReferrerKind, Referrers>;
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
  /** One kind of either, in one namespace. For a set of namespaces, the whole cluster is listed. */
  referrers(
    kind: ReferrerKind,
    where: string | ReadonlySet<string>,
    names: ReadonlySet<string>,
  ): Promise<Referrers>;
  /**
   * The references to Secrets of these names that can come from anywhere: from custom resources, ClusterRoles and the
   * workloads of other namespaces. `skipped` are patterns of kinds. Given what is known of the ConfigMaps, it looks for
   * copies of tokens too, and gives the workloads that it met in `namespaces`.
   */
  customReferences(
    names: ReadonlySet<string>,
    skipped: readonly string[],
    configMaps?: ConfigMapCopies,
    namespaces?: ReadonlySet<string>,
  ): Promise<CustomReferences>;
  /** What needs these ServiceAccounts themselves. It may tell of others too. */
  accountUses(accounts: readonly TokenName[], skipped: readonly string[]): Promise<AccountUses>;
}
