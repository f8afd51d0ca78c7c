import { groupBy } from "../../domain/base/collections.ts";
import { ClusterError, orClusterError } from "../../domain/base/errors.ts";
import { REFERRER_KINDS, type ReferrerKind } from "../../domain/kubernetes/references.ts";
import type { InNamespace, Referrers } from "../../ports/references.ts";
import { inBatches, together } from "../base/in-batches.ts";
import type { Reader } from "../base/session.ts";

/** Fewer namespaces than this are always read one by one, which needs no right beyond them. */
export const FEW_NAMESPACES = 10;
/** A kind of unknown size is listed for the whole cluster if this share of all namespaces is wanted. */
const WHOLE_CLUSTER_SHARE = 0.2;
/** One more request costs about as much as this many more objects in a list. */
const OBJECTS_PER_REQUEST = 25;
/** A list of this size is one request, so it is worth another try even if it was slow. */
const ONE_PAGE = 500;
const NAMESPACES_AT_ONCE = 5;

/** A Namespace keeps its tokens with an annotation. */
const KINDS = [...REFERRER_KINDS, "Namespace"] as const;
type Kind = (typeof KINDS)[number];

export type Keeper = InNamespace & { keepUntil?: string | null };

/** One list of one kind, for one namespace or for the whole cluster. */
export interface Listing {
  askedAt: number;
  /** Its age counts from here. */
  at: number;
  /** By namespace. */
  found: Map<string, Keeper[]> | ClusterError;
  size: number;
}

interface WholeListing extends Listing {
  /** What it found in other namespaces was not kept. */
  namespaces: ReadonlySet<string>;
  took: number;
}

/**
 * Lists what can keep a token, each kind for the whole cluster or by namespace, whichever costs less. Every list is a
 * consistent read. A watch is not: the server's cache can fall behind without a sign, which looks like no change.
 */
export class ReferrerLists {
  readonly #reader: Reader;
  readonly #names: ReadonlySet<string>;
  readonly #namespaceCount: number;
  readonly #whole = new Map<Kind, WholeListing>();
  #hasNewAnswer = false;
  #jump: string | null = null;

  constructor(reader: Reader, names: ReadonlySet<string>, namespaceCount: number) {
    this.#reader = reader;
    this.#names = names;
    this.#namespaceCount = namespaceCount;
  }

  /** Takes over the lists of the whole cluster that another read has made since `askedAt`. */
  adopt(lists: Map<ReferrerKind, Referrers>, namespaces: ReadonlySet<string>, askedAt: number): void {
    for (const [kind, list] of lists)
      this.#whole.set(kind, { ...this.#listing(list, askedAt), namespaces, took: 0 });
  }

  /**
   * Reads these namespaces, some at a time and in their order, and lists again whatever is `life` old. For each
   * namespace it gives one listing of each kind.
   */
  survey(all: ReadonlySet<string>, life: number): (some: string[]) => Promise<Map<string, Listing[]>> {
    const { now } = this.#reader;
    const isFresh = ({ at }: Listing): boolean => Math.abs(now() - at) < life;
    const remainingAt = new Map([...all].map((namespace, i) => [namespace, all.size - i]));
    const isMany = all.size >= FEW_NAMESPACES;
    let latest = new Map<string, Listing[]>();

    const wholeFor = (kind: Kind, some: string[]): Listing | undefined => {
      const whole = isMany ? this.#whole.get(kind) : undefined;
      const covers = whole && some.every((namespace) => whole.namespaces.has(namespace));
      return covers && !(whole.found instanceof ClusterError) && isFresh(whole) ? whole : undefined;
    };

    return async (some) => {
      const remaining = remainingAt.get(some[0] ?? "") ?? 0;
      await together(
        KINDS.filter((kind) => isMany && !wholeFor(kind, some) && this.#paysWhole(kind, remaining, life)),
        (kind) => this.#listWhole(kind, all),
      );
      const byKind = await together([...KINDS.entries()], async ([k, kind]) => {
        const whole = wholeFor(kind, some);
        if (whole) return some.map(() => whole);
        const own = async (namespace: string): Promise<Listing> => {
          const known = latest.get(namespace)?.[k];
          return known && isFresh(known) ? known : this.#listIn(kind, namespace);
        };
        return inBatches(some, own, { size: NAMESPACES_AT_ONCE });
      });
      latest = new Map(some.map((namespace, i) => [namespace, byKind.flatMap((lists) => lists[i] ?? [])]));
      return latest;
    };
  }

  /** A clock can jump in the middle of a pass too. Only an answer that has just come can show that. */
  clockJump(): string | null {
    const { api, clock } = this.#reader;
    if (this.#hasNewAnswer) this.#jump ??= clock.jumpSince(api.serverTime());
    this.#hasNewAnswer = false;
    return this.#jump;
  }

  /** After a failure each namespace is read by itself, so that one which cannot be read holds only its own tokens. */
  #paysWhole(kind: Kind, remaining: number, life: number): boolean {
    const last = this.#whole.get(kind);
    if (!last) return remaining >= this.#namespaceCount * WHOLE_CLUSTER_SHARE;
    if (last.found instanceof ClusterError) return false;
    return last.size <= remaining * OBJECTS_PER_REQUEST && (last.size <= ONE_PAGE || last.took < life / 2);
  }

  /** All pages of a list show the moment of its first, so a long one is old already when it ends. */
  async #listWhole(kind: Kind, namespaces: ReadonlySet<string>): Promise<void> {
    const listing = await this.#list(kind, namespaces);
    this.#whole.set(kind, { ...listing, namespaces, took: this.#reader.now() - listing.askedAt });
  }

  /** There is no quicker read to turn to, so this one counts as fresh when it ends. `askedAt` still limits a write. */
  async #listIn(kind: Kind, namespace: string): Promise<Listing> {
    return { ...(await this.#list(kind, namespace)), at: this.#reader.now() };
  }

  async #list(kind: Kind, where: string | ReadonlySet<string>): Promise<Listing> {
    const { api, now } = this.#reader;
    const askedAt = now();
    const read =
      kind === "Namespace"
        ? api.namespaces(typeof where === "string" ? where : undefined).then((all) => ({
            found: all.map(({ name, keepUntil }) => ({ namespace: name, keepUntil })),
            size: all.length,
          }))
        : api.referrers(kind, where, this.#names);
    return this.#listing(await orClusterError(read), askedAt);
  }

  #listing(read: { found: Keeper[]; size: number } | ClusterError, askedAt: number): Listing {
    const times = { askedAt, at: askedAt };
    if (read instanceof ClusterError) return { ...times, found: read, size: 0 };
    this.#hasNewAnswer = true;
    return { ...times, found: groupBy(read.found, ({ namespace }) => namespace), size: read.size };
  }
}
