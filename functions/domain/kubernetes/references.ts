import { uniqBy } from "es-toolkit";
import * as z from "zod";
import { distinctSorted, groupBy } from "../base/collections.ts";
import type { TokenName } from "../base/names.ts";
import { ownerChain, WORKLOAD_KINDS, type WorkloadObject } from "./workload.ts";

export const referencesSchema = z.discriminatedUnion("status", [
  z.object({ status: z.literal("not-needed") }),
  z.object({
    status: z.literal("failed"),
    cause: z.string(),
    /** All but some custom kinds were read. */
    onlyCustomKinds: z.boolean().optional(),
  }),
  z.object({
    status: z.literal("read"),
    by: z.array(z.string()),
    byPod: z.boolean(),
    /** The entries of `by` whose objects are outside the token's namespace, or have another owner. */
    elsewhere: z.array(z.string()).optional(),
  }),
]);
export type References = z.infer<typeof referencesSchema>;

/** An object that names a Secret, other than a workload beside it. */
export interface Reference {
  /** The Secret's namespace, or several. Null stands for every namespace. */
  namespace: string | ReadonlySet<string> | null;
  secret: string;
  /** The object and its field, in words. */
  by: string;
  /** What stays the same while the object is scaled or made again, where `by` does not. */
  id?: string;
  /** The object's namespace, which is null for a cluster-scoped one, and its owner by the policy's keys. */
  from?: { home: string | null; owner: string | null };
  /** It counts only for a token of this ServiceAccount. */
  account?: string;
  /** It counts only if the cluster has no Namespace of this name. */
  unlessExists?: string;
}

/** Besides workloads, these can name a Secret of their own namespace. */
export const LINK_KINDS = ["ServiceAccount", "Secret", "Role"] as const;
export type LinkKind = (typeof LINK_KINDS)[number];

export const REFERRER_KINDS = [...WORKLOAD_KINDS, ...LINK_KINDS];
export type ReferrerKind = (typeof REFERRER_KINDS)[number];

export const ZERO_REPLICAS = "which has zero replicas";

const MAX_NAMED = 3;

export interface ReferredToken extends TokenName {
  account: string | null;
  owner: string | null;
}

/** One reference to one token. */
export interface Referral {
  /** A person who sets the reference aside stores this, so its form must not change between releases. */
  id: string;
  by: string;
  isIdle: boolean;
  isElsewhere: boolean;
}

export interface Referrals {
  all: Referral[];
  /** A pod takes the Secret itself, which is what stops Kubernetes' cleaner. */
  byPod: boolean;
}

export function refersTo(reference: Reference, token: Omit<ReferredToken, "owner">): boolean {
  const { namespace, secret, account = token.account } = reference;
  const isThere =
    typeof namespace === "string" ? namespace === token.namespace : (namespace?.has(token.namespace) ?? true);
  return isThere && secret === token.name && account === token.account;
}

/** For each token of a namespace, who refers to it. `othersTo` gives the references to a name, in any namespace. */
export function referenceIndex(
  objects: readonly WorkloadObject[],
  othersTo: (secret: string) => Reference[],
): (token: ReferredToken) => Referrals {
  const uses = objects.flatMap((object) => [
    ...object.secrets.map((secret) => ({ secret, object, field: "" })),
    ...(object.mentions ?? []).map(({ secret, field }) => ({ secret, object, field })),
  ]);
  const users = groupBy(uses, ({ secret }) => secret);
  const topOf = ownerChain(objects);
  const owners = new Map(objects.map(({ kind, name, owner }) => [`${kind}/${name}`, owner]));

  return (token) => {
    const isOther = (owner?: string | null): boolean => Boolean(owner) && owner !== token.owner;
    // Pods are named by their workload, so that a rollout does not rewrite the token's record.
    const found = (users.get(token.name) ?? []).map((use) => ({ ...use, top: topOf(use.object) }));
    const byWorkload = groupBy(found, ({ top, field }) => (field ? `${top} (${field})` : top));
    const workloads = [...byWorkload].map(([id, group]): Referral => {
      const isIdle = group.every(({ object }) => object.isScaledDown);
      const isItself = group.some(({ object, top }) => `${object.kind}/${object.name}` === top);
      const by = isIdle ? `${isItself ? "" : "an old ReplicaSet of "}${id}, ${ZERO_REPLICAS}` : id;
      const isElsewhere = group.some(({ object, top }) => isOther(object.owner) || isOther(owners.get(top)));
      return { id, by, isIdle, isElsewhere };
    });
    const others = othersTo(token.name)
      .filter((reference) => refersTo(reference, token))
      .map(({ by, id = by, from }): Referral => {
        const isElsewhere = from !== undefined && (from.home !== token.namespace || isOther(from.owner));
        return { id, by, isIdle: false, isElsewhere };
      });
    return {
      all: [...workloads, ...others],
      byPod: found.some(({ object, field }) => object.pod !== null && !field),
    };
  };
}

/** What a record holds. `ignored` are the ids of the references that a person has set aside. */
export function referencesOf(
  { all, byPod }: Referrals,
  ignored: readonly string[] = [],
): Extract<References, { status: "read" }> {
  const setAside = new Set(ignored);
  // An object can count both in its own namespace and in all, and is named once.
  const held = uniqBy(all, ({ id, by }) => `${id} ${by.split(" ")[0]}`).filter(({ id }) => !setAside.has(id));
  const named = (isIdle: boolean): string[] =>
    distinctSorted(held.filter((one) => one.isIdle === isIdle).map(({ by }) => by));
  const by = [...named(false), ...named(true)].slice(0, MAX_NAMED);
  const elsewhere = by.filter((text) => held.some((one) => one.isElsewhere && one.by === text));
  return { status: "read", by, byPod, elsewhere };
}
