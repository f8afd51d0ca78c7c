import * as z from "zod";
import { HOUR, instant } from "../base/time.ts";
import { type Actor, append, transitionSchema } from "../history/transition.ts";
import type { Cluster } from "../kubernetes/cluster.ts";
import { clusterSchema, factsSchema, staleCounterSchema } from "../kubernetes/cluster.ts";
import { rbacFindingSchema } from "../kubernetes/rbac-findings.ts";
import { policySchema } from "../policy/policy.ts";
import { storedLeftoversSchema } from "./leftovers.ts";
import { scopeSchema } from "./scope.ts";

export const passStatus = z.enum(["complete", "partial", "failed"]);

const passSummarySchema = z.object({
  at: z.string(),
  status: passStatus,
  errors: z.array(z.string()),
  warnings: z.array(z.string()),
  tokensWithoutChannel: z.number().optional(),
});
export type PassSummary = z.infer<typeof passSummarySchema>;

/** The oldest that a cluster's stale tokens were seen to get, since the time from which `assumedHours` has held. */
const seenAgesSchema = z.object({ assumedHours: z.number(), since: z.string(), longestHours: z.number() });
export type SeenAges = z.infer<typeof seenAgesSchema>;

export const clusterRecordSchema = z.object({
  version: z.number(),
  cluster: clusterSchema,
  /** What the token records were last judged under, with the policy in force. Null until a pass has read the cluster. */
  judged: z
    .object({
      at: z.string(),
      facts: factsSchema,
      policy: policySchema,
      /** Only in the table: the policy is too large for this record, and has items of its own. */
      policyIsApart: z.literal(true).optional(),
    })
    .nullable(),
  /** Whether an applying pass has run on it. Formats 1 and 2 do not say. */
  isApplied: z.boolean().optional(),
  /** When the first whole applying pass had stored every token. A change after that is an event. */
  watchedSince: z.string().optional(),
  /** The hash of the last policy that its history names. */
  notedPolicy: z.string().optional(),
  lastPass: passSummarySchema.nullable(),
  lastPassId: z.string().optional(),
  /** When the last pass but one that read the cluster ended. */
  previousPassAt: z.string().optional(),
  /** The last pass over one namespace or one owner's tokens. */
  lastNarrowPass: passSummarySchema.extend({ scope: scopeSchema }).optional(),
  lastCompleteAt: z.string().nullable(),
  blindSince: z.string().nullable(),
  closedAt: z.string().nullable(),
  /** It is out of the fleet. It stays open while it holds tokens that we invalidated; `error` is why it cannot be read. */
  left: z.object({ at: z.string(), invalidated: z.number(), error: z.string().nullable() }).optional(),
  /** No pass reads it until it is resumed, even if the policy's fleet names it. */
  offboardedAt: z.string().optional(),
  seenTokenAges: seenAgesSchema.optional(),
  /** As the last whole pass read it, where that pass read no audit log. */
  staleCounter: staleCounterSchema.optional(),
  /** Of the live tokens as they were last read, for the fleet's metrics. */
  counts: z.object({ unjustified: z.number(), critical: z.number() }).optional(),
  rbacFindings: z.array(rbacFindingSchema),
  /** As the last whole pass found them. */
  leftovers: storedLeftoversSchema.optional(),
  history: z.array(transitionSchema),
});
export type ClusterRecord = z.infer<typeof clusterRecordSchema>;

/** A cluster's entry in the fleet's directory. It changes only when the cluster comes, goes or is renamed. */
export const listingSchema = z.object({
  version: z.number(),
  id: z.string(),
  name: z.string(),
  closed: z.boolean(),
  /** It is closed, but a pass must still come back to it. */
  needsVisit: z.literal(true).optional(),
});
export type Listing = z.infer<typeof listingSchema>;

/** A sentence for each entry of the policy's `fleet` that matched no cluster at the last applying pass. */
export const unmatchedSchema = z.object({ version: z.number(), warnings: z.array(z.string()) });
export type Unmatched = z.infer<typeof unmatchedSchema>;

export function newClusterRecord(cluster: Cluster): ClusterRecord {
  return {
    version: 0,
    cluster,
    judged: null,
    isApplied: false,
    lastPass: null,
    lastCompleteAt: null,
    blindSince: null,
    closedAt: null,
    rbacFindings: [],
    history: [],
  };
}

/** A daily pass may be half a day late before the wait for it counts as a gap. */
export const LONG_UNSEEN = 36 * HOUR;

export function isLongUnseen(since: string, now: number): boolean {
  return now - Date.parse(since) > LONG_UNSEEN;
}

/** Adds a long wait since the last pass to the history, unless a blind period covers it. */
function noteUnseen(record: ClusterRecord, actor: Actor): ClusterRecord {
  const since = record.lastPass?.at;
  if (!since || record.blindSince !== null || !isLongUnseen(since, actor.now)) return record;
  const why = `no pass had run since ${since.slice(0, 10)}`;
  return append(record, record.cluster.id, actor, { type: "unseen", why, evidence: { since } });
}

/** Records a finished pass, and the start or end of a blind period. */
export function afterPass(before: ClusterRecord, pass: PassSummary, actor: Actor): ClusterRecord {
  const isBlind = pass.status === "failed";
  const record: ClusterRecord = {
    ...noteUnseen(before, actor),
    lastPass: pass,
    lastCompleteAt: pass.status === "complete" ? pass.at : before.lastCompleteAt,
    blindSince: isBlind ? (before.blindSince ?? pass.at) : null,
    closedAt: null,
  };
  if (isBlind === (before.blindSince !== null)) return record;
  return append(
    record,
    record.cluster.id,
    actor,
    isBlind
      ? { type: "blind", why: pass.errors.join("; ") }
      : {
          type: "blind-ended",
          why: "the cluster can be read again",
          evidence: { blindSince: before.blindSince },
        },
  );
}

export function afterFailedPass(before: ClusterRecord, cause: string, actor: Actor): ClusterRecord {
  return afterPass(
    before,
    { at: instant(actor.now), status: "failed", errors: [cause], warnings: [] },
    actor,
  );
}

export function closed(record: ClusterRecord, why: string, actor: Actor): ClusterRecord {
  if (record.closedAt !== null) return record;
  const entry = { type: "closed", why, evidence: { blindSince: record.blindSince } } as const;
  return append(
    { ...noteUnseen(record, actor), closedAt: instant(actor.now), blindSince: null },
    record.cluster.id,
    actor,
    entry,
  );
}
