import { uniq } from "es-toolkit";
import { distinctSorted, groupBy } from "../../domain/base/collections.ts";
import { ClusterError, orClusterError } from "../../domain/base/errors.ts";
import { MINUTE } from "../../domain/base/time.ts";
import { count } from "../../domain/base/wording.ts";
import { SEND_WITHIN } from "../../domain/base/write-window.ts";
import { type ConfigMapCopies, NO_CONFIG_MAPS_READ } from "../../domain/kubernetes/copies.ts";
import type { Reference, References, Referrals } from "../../domain/kubernetes/references.ts";
import { referenceIndex, referencesOf } from "../../domain/kubernetes/references.ts";
import type { WorkloadObject } from "../../domain/kubernetes/workload.ts";
import type { TokenContext, TokenRecord } from "../../domain/tokens/record.ts";
import type { CustomReferences } from "../../ports/references.ts";
import { SINGLETON_KEY } from "../../ports/state.ts";
import type { Reader } from "../base/session.ts";
import { applyingCopies } from "./copies.ts";
import type { LiveEntry } from "./entry.ts";
import { FEW_NAMESPACES, type Listing, ReferrerLists } from "./referrer-lists.ts";

/** What in some namespaces can keep their tokens. */
export interface ReferencesFound {
  /** Why a namespace could not be read. A custom kind that could not be read is in the records alone. */
  failures: string[];
  /** Puts what was read in a token's record. */
  applyTo(entry: LiveEntry): LiveEntry;
  /** The time of the oldest list, custom kinds apart. */
  at: number;
  /** A write must be sent before this time. */
  lapsesAt: number;
}

export interface ReferenceReader {
  /** Reads these namespaces, some at a time and in their order. No list is used once it is `life` old. */
  survey(namespaces: string[], life: number): (some: string[]) => Promise<ReferencesFound>;
  namespace(name: string): Promise<ReferencesFound>;
  /** The search for copies, which is for tokens in use too. */
  copies(): Promise<Pick<CustomRead, "applyCopies" | "configMaps" | "failure">>;
}

/** Custom resources are listed for the whole cluster, which takes long, so they may be this old at a write. */
const CUSTOM_LIFE = 10 * MINUTE;

interface CustomRead {
  at: number;
  to: Map<string, Reference[]>;
  failure: string | null;
  applyCopies(entry: LiveEntry): LiveEntry;
  configMaps: ConfigMapCopies | undefined;
  referrers: CustomReferences["referrers"];
}

async function readCustom(
  { api, policy, now }: Reader,
  names: Set<string>,
  known?: ConfigMapCopies,
  namespaces?: ReadonlySet<string>,
): Promise<CustomRead> {
  const at = now();
  const { skippedKinds = [] } = policy;
  const read = await orClusterError(api.customReferences(names, skippedKinds, known, namespaces));
  const {
    references,
    unread,
    copies = [],
    configMaps,
    referrers,
  }: CustomReferences = read instanceof ClusterError
    ? { references: [], unread: [{ kind: "*", cause: read.message }] }
    : read;
  const [first, ...others] = unread;
  const failure =
    first &&
    `${first.cause}${others.length > 0 ? `, nor ${count(others.length, "other kind")}` : ""}. Apply the output of token-reaper rbac again if a right is missing, or add ${JSON.stringify(first.kind)} to the policy's references.skip`;
  return {
    at,
    to: groupBy(references, ({ secret }) => secret),
    failure: failure ?? null,
    applyCopies: applyingCopies(copies, !failure),
    configMaps,
    referrers,
  };
}

function withContext({ record, ...entry }: LiveEntry, found: Partial<TokenContext>): LiveEntry {
  return { ...entry, record: { ...record, context: { ...record.context, ...found } } };
}

function referralsAmong(
  objects: WorkloadObject[],
  links: Reference[],
  custom: CustomRead,
): (record: TokenRecord) => Referrals {
  const linksTo = groupBy(links, ({ secret }) => secret);
  const referencesTo = referenceIndex(objects, (name) => [
    ...(linksTo.get(name) ?? []),
    ...(custom.to.get(name) ?? []),
  ]);
  return ({ namespace, name, secret, context }) =>
    referencesTo({ namespace, name, account: secret.serviceAccount, owner: context.owner });
}

function referencesAmong(
  objects: WorkloadObject[],
  links: Reference[],
  custom: CustomRead,
): (record: TokenRecord) => References {
  const referralsTo = referralsAmong(objects, links, custom);
  return (record) => {
    const found = referencesOf(referralsTo(record), record.retirement?.ignoredReferences);
    return found.by.length === 0 && custom.failure
      ? { status: "failed", cause: custom.failure, onlyCustomKinds: true }
      : found;
  };
}

interface NamespaceRead extends Pick<ReferencesFound, "applyTo"> {
  failure?: string;
}

function unread(cause: string): NamespaceRead {
  return {
    failure: cause,
    applyTo: (entry) => withContext(entry, { references: { status: "failed", cause } }),
  };
}

/** The first failure in the order of the kinds counts, so that the same fault reads the same each pass. */
function namespaceRead(namespace: string, listings: Listing[], custom: CustomRead): NamespaceRead {
  const failure = listings.map(({ found }) => found).find((found) => found instanceof ClusterError);
  if (failure) return unread(failure.message);
  const here = listings.flatMap(({ found }) => (found instanceof Map && found.get(namespace)) || []);
  const referencesTo = referencesAmong(
    here.flatMap(({ workload }) => workload ?? []),
    here.flatMap(({ link }) => link ?? []),
    custom,
  );
  const namespaceKeepUntil = here.find((one) => "keepUntil" in one)?.keepUntil ?? null;
  return {
    applyTo: (entry) =>
      custom.applyCopies(withContext(entry, { references: referencesTo(entry.record), namespaceKeepUntil })),
  };
}

/** Every reference to one token, as `retirement.ignoredReferences` holds them. Throws if any could not be read. */
export async function referencesToIgnore(reader: Reader, { record }: LiveEntry): Promise<string[]> {
  const names = new Set([record.name]);
  const [objects, links, custom] = await Promise.all([
    reader.api.workloads(record.namespace, names),
    reader.api.links(record.namespace, names),
    readCustom(reader, names),
  ]);
  if (custom.failure) throw new ClusterError(custom.failure);
  return distinctSorted(referralsAmong(objects, links, custom)(record).all.map(({ id }) => id));
}

/**
 * Reads what can keep these tokens. Custom kinds are listed at most once in several minutes. `namespaceCount` is
 * given only where every namespace of the cluster may be read.
 */
export function referenceReader(
  session: Reader,
  entries: LiveEntry[],
  namespaceCount = Number.POSITIVE_INFINITY,
): ReferenceReader {
  const { now } = session;
  const names = new Set(entries.map(({ record }) => record.name));
  const lists = new ReferrerLists(session, names, namespaceCount);
  let latest: CustomRead | undefined;

  async function currentCustom(wanted: ReadonlySet<string> = new Set()): Promise<CustomRead> {
    if (latest && now() < latest.at + CUSTOM_LIFE - SEND_WITHIN) return latest;
    const known =
      latest?.configMaps ?? (await session.state.configMaps.get(session.cluster.id, SINGLETON_KEY));
    const namespaces = wanted.size >= FEW_NAMESPACES ? wanted : new Set<string>();
    latest = await readCustom(session, names, known ?? NO_CONFIG_MAPS_READ, namespaces);
    if (latest.referrers) lists.adopt(latest.referrers, namespaces, latest.at);
    return latest;
  }

  const survey: ReferenceReader["survey"] = (namespaces, life) => {
    const wanted = new Set(namespaces);
    const list = lists.survey(wanted, life);
    return async (some) => {
      const custom = await currentCustom(wanted);
      const listed = [...(await list(some))];
      const jump = lists.clockJump();
      const reads = new Map(
        listed.map(([name, listings]) => [name, jump ? unread(jump) : namespaceRead(name, listings, custom)]),
      );
      const listings = listed.flatMap(([, ofNamespace]) => ofNamespace);
      const askedAt = Math.min(...listings.map((listing) => listing.askedAt));
      return {
        failures: uniq([...reads.values()].flatMap(({ failure }) => failure ?? [])),
        applyTo: (entry) =>
          (reads.get(entry.record.namespace) ?? unread("its namespace was not read")).applyTo(entry),
        at: Math.min(...listings.map(({ at }) => at)),
        lapsesAt: Math.min(askedAt + SEND_WITHIN, custom.at + CUSTOM_LIFE),
      };
    };
  };

  return { survey, namespace: (name) => survey([name], 0)([name]), copies: () => currentCustom() };
}
