import { collect, groupBy } from "../../domain/base/collections.ts";
import { ClusterError, orClusterError } from "../../domain/base/errors.ts";
import { qualified } from "../../domain/base/names.ts";
import { isDay } from "../../domain/base/time.ts";
import type { Scope } from "../../domain/fleet/scope.ts";
import type { ClusterFacts } from "../../domain/kubernetes/cluster.ts";
import { type Grant, powerIndex } from "../../domain/kubernetes/rbac.ts";
import type { References } from "../../domain/kubernetes/references.ts";
import type { Namespace } from "../../domain/kubernetes/token-secret.ts";
import {
  type ServiceAccount,
  type TokenSecret,
  TRACKING_CONFIG_MAP,
} from "../../domain/kubernetes/token-secret.ts";
import { contextOf } from "../../domain/tokens/context.ts";
import { gone } from "../../domain/tokens/intent.ts";
import { followExemptions } from "../../domain/tokens/justification.ts";
import { firstRecord, looksRestored, observe } from "../../domain/tokens/observe.ts";
import { namePrefix, type TokenRecord } from "../../domain/tokens/record.ts";
import { isCandidate } from "../../domain/tokens/rules/keep-rules.ts";
import { witnessDays } from "../../domain/tokens/rules/stamp-proofs.ts";
import { withoutDoubt, withStamps } from "../../domain/tokens/rules/stamps.ts";
import { inBatches } from "../base/in-batches.ts";
import { actorOf, type Reader } from "../base/session.ts";
import { type Entry, type LiveEntry, withoutEqualCopy } from "./entry.ts";
import { readExemptionsSeen } from "./exemptions-seen.ts";

export interface Inventory {
  facts: ClusterFacts;
  live: LiveEntry[];
  /** The records whose Secrets were not listed. */
  absent: Entry[];
  accounts: Map<string, ServiceAccount> | ClusterError;
  namespaces: Map<string, Namespace> | ClusterError;
  /** Null where only one token was read. */
  grants: Grant[] | ClusterError | null;
  errors: string[];
}

const NOT_NEEDED: References = { status: "not-needed" };

export type Server = Omit<ClusterFacts, "tracking">;

/** The first request of a job. It sets the session's clock, so nothing is dated before it. */
export async function readServer({ api, clock }: Reader): Promise<Server> {
  const version = await api.version();
  const cause = clock.compare(api.serverTime());
  return cause ? { ...version, holds: [{ reason: "clock-skew", cause }] } : version;
}

/** Reads a cluster's tokens, or those of one namespace or name, and brings their records up to date in memory. */
export async function takeInventory(
  session: Reader,
  server: Server,
  only?: { namespace: string; name?: string },
): Promise<Inventory> {
  const range = only && { prefix: qualified({ name: "", ...only }) };
  const { api, state, cluster, policy } = session;

  // The records are read first, so that none is newer than the Secret or the powers that it is compared with.
  const [records, uses, tracking] = await Promise.all([
    collect(
      state.tokens.list(
        cluster.id,
        only?.name ? { prefix: namePrefix({ ...only, name: only.name }) } : range,
      ),
    ),
    policy.audit === "off" ? [] : collect(state.uses.list(cluster.id, range)),
    readTracking(session),
  ]);
  const recordOf = new Map(records.map((record) => [record.uid, record]));
  const askedAt = session.now();
  const secrets = await confirmRestores(session, await api.tokenSecrets(only), recordOf);
  // These come after the Secrets, so that a Secret made meanwhile is not taken for an orphan.
  const [accounts, namespaces, grants] = await Promise.all([
    orClusterError(
      api.serviceAccounts(only?.namespace).then((all) => new Map(all.map((one) => [qualified(one), one]))),
    ),
    orClusterError(api.namespaces(only?.namespace).then((all) => new Map(all.map((one) => [one.name, one])))),
    only?.name ? null : orClusterError(api.grants()),
  ]);

  const seenAt = await readExemptionsSeen(session, namespaces);
  const facts = { ...server, tracking };
  const actor = actorOf(session);
  const usesOf = new Map(uses.map((use) => [qualified(use), use]));
  const powersOf = Array.isArray(grants) ? powerIndex(grants) : null;
  const listed = new Set(secrets.map(({ uid }) => uid));
  const names = new Set(secrets.map(qualified));
  const absent = records
    .filter(({ uid }) => !listed.has(uid))
    .map((stored): Entry => {
      // Another Secret under the same name proves that this one is gone.
      const isReplaced = stored.goneAt === null && names.has(qualified(stored));
      return { uid: stored.uid, stored, record: isReplaced ? gone(stored, actor) : stored };
    });
  const absentOf = groupBy(
    absent.map(({ record }) => record),
    qualified,
  );

  const lately = witnessDays(actor.now);
  const live = secrets.map((secret): LiveEntry => {
    const key = qualified(secret);
    const stored = recordOf.get(secret.uid) ?? null;
    const account = { namespace: secret.namespace, name: secret.facts.serviceAccount ?? "" };
    const stamp = secret.facts.lastUsed ?? "";
    const found = {
      account: accounts instanceof ClusterError ? accounts : accounts.get(qualified(account)),
      namespace: namespaces instanceof ClusterError ? namespaces : namespaces.get(secret.namespace),
      use: usesOf.get(key),
      powers: powersOf?.(account.namespace, account.name) ?? null,
      isNewStamp: lately.includes(stamp) && stamp > (stored?.lastUsedSeen ?? ""),
    };
    const context = contextOf(secret, found, stored?.context, policy);
    const known = stored ?? firstRecord(secret, context, absentOf.get(key) ?? [], actor);
    let record = observe(known, secret, context, { facts, policy, askedAt }, actor);
    record = followExemptions(record, {
      policy,
      now: actor.now,
      seenAt,
      powers: found.powers && context.powers,
    });
    if (
      context.references.status !== "not-needed" &&
      !isCandidate(record, { facts, policy, now: actor.now })
    ) {
      record = {
        ...record,
        context: withStamps({ ...context, references: NOT_NEEDED }, withoutDoubt(context.stamps)),
      };
    }
    return withoutEqualCopy({ uid: secret.uid, stored, record, secret });
  });

  const errors = [accounts, namespaces].flatMap((read) =>
    read instanceof ClusterError ? [read.message] : [],
  );
  if (tracking.since === null && tracking.failedRead) errors.push(tracking.cause);
  return { facts, live, absent, accounts, namespaces, grants, errors };
}

async function readTracking({ api }: Reader): Promise<ClusterFacts["tracking"]> {
  const since = await orClusterError(api.trackingSince());
  const name = `ConfigMap kube-system/${TRACKING_CONFIG_MAP}`;
  if (since instanceof ClusterError) return { since: null, cause: since.message, failedRead: true };
  if (since === null)
    return { since, cause: `the server does not track use: there is no ${name}`, failedRead: false };
  if (isDay(since)) return { since };
  return { since: null, cause: `${name} holds ${JSON.stringify(since)}, not a date`, failedRead: true };
}

/** A long list may be out of date, so a token counts as restored only once a read of that one Secret agrees. */
async function confirmRestores(
  { api }: Reader,
  listed: TokenSecret[],
  recordOf: Map<string, TokenRecord>,
): Promise<TokenSecret[]> {
  const doubtful = listed.filter((secret) => {
    const record = recordOf.get(secret.uid);
    return record && looksRestored(record, secret);
  });
  const fresh = new Map(
    await inBatches(doubtful, async (secret) => [secret, await api.tokenSecrets(secret)] as const),
  );
  return fresh.size === 0 ? listed : listed.flatMap((secret) => fresh.get(secret) ?? secret);
}

/** A Secret that a list left out counts as gone only once a read of that one Secret agrees. */
export async function confirmGone(session: Reader, entry: Entry): Promise<Entry> {
  if (entry.record.goneAt !== null) return entry;
  const found = await session.api.tokenSecrets(entry.record);
  return found.some(({ uid }) => uid === entry.uid)
    ? entry
    : { ...entry, record: gone(entry.record, actorOf(session)) };
}

/** The inventory without the tokens of other owners, whose records then stay as they are. */
export function ownedBy(inventory: Inventory, { owner }: Scope): Inventory {
  if (owner === undefined) return inventory;
  const isOwned = ({ record }: Entry): boolean => record.context.owner === owner;
  return { ...inventory, live: inventory.live.filter(isOwned), absent: inventory.absent.filter(isOwned) };
}
