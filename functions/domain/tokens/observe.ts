import { asDay, dayOf, earlier, later } from "../base/time.ts";
import { type Actor, SELF } from "../history/transition.ts";
import type { ClusterFacts } from "../kubernetes/cluster.ts";
import type { TokenSecret } from "../kubernetes/token-secret.ts";
import type { Policy } from "../policy/policy.ts";
import { alertOnAwakening } from "./awakening.ts";
import { followNamesakes, followSnapshot } from "./comeback.ts";
import { settle } from "./intent.ts";
import { alertOnRefusal, followLabel } from "./label.ts";
import { voidNoticeIfActive } from "./notice.ts";
import type { TokenContext, TokenRecord } from "./record.ts";
import { followRetireAnnotation } from "./retirement.ts";
import { followAnnotations } from "./rules/exemptions.ts";

/** The first record of a UID. `namesakes` holds the records of earlier Secrets with the same name. */
export function firstRecord(
  live: TokenSecret,
  context: TokenContext,
  namesakes: readonly TokenRecord[],
  actor: Actor,
): TokenRecord {
  const record: TokenRecord = {
    version: 0,
    namespace: live.namespace,
    name: live.name,
    uid: live.uid,
    secret: live.facts,
    context,
    lastUsedSeen: null,
    restoredAt: null,
    notice: null,
    invalidation: null,
    exemption: null,
    intent: null,
    held: null,
    applied: null,
    recreated: false,
    isUnannounced: true,
    deleted: false,
    goneAt: null,
    closed: false,
    history: [],
  };
  return followNamesakes(record, namesakes, actor);
}

/** The circumstances of one read of a cluster's Secrets. */
export interface Observation {
  facts: ClusterFacts;
  policy: Policy;
  /** When the Secrets were asked for. */
  askedAt: number;
}

/** Brings a record up to date with its Secret: what we did, what others did, and what clients tried. */
export function observe(
  known: TokenRecord,
  live: TokenSecret,
  context: TokenContext,
  { facts, policy, askedAt }: Observation,
  actor: Actor,
): TokenRecord {
  const settled = followSnapshot(settle(known, live, askedAt, actor), live, actor);
  const used = asDay(live.facts.lastUsed);
  const seen: TokenRecord = {
    ...settled,
    secret: live.facts,
    context,
    lastUsedSeen: later(settled.lastUsedSeen, used && earlier(used, dayOf(actor.now))),
    // It exists, so a finalizer holds it or the cluster was brought back from a backup.
    goneAt: null,
    closed: false,
    deleted: settled.deleted && live.facts.terminating,
  };
  const annotated = followRetireAnnotation(followAnnotations(seen, actor), policy, actor);
  const labelled = followLabel(annotated, settled, { facts, policy, live }, actor);
  const alerted = alertOnAwakening(alertOnRefusal(labelled, settled, policy, actor), settled, policy, actor);
  return voidNoticeIfActive(alerted, { ...actor, by: SELF });
}

/** Whether the Secret, as it was just read, would have us conclude that it was restored. */
export function looksRestored(known: TokenRecord, live: TokenSecret): boolean {
  return live.facts.invalidSince === null && (known.invalidation !== null || known.intent !== null);
}
