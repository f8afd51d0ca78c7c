import { omit } from "es-toolkit";
import * as z from "zod";
import { digest } from "../base/digest.ts";
import { instant } from "../base/time.ts";
import { EVENT_TYPES, type EventType, type EvidenceOf, kindOf } from "../events/kinds.ts";

export const detailsSchema = z.record(z.string(), z.string().nullable());
export type Details = z.infer<typeof detailsSchema>;

export const transitionSchema = z.object({
  id: z.string(),
  at: z.string(),
  type: z.enum(EVENT_TYPES),
  by: z.string(),
  why: z.string(),
  evidence: detailsSchema,
  /** The hash of the policy in force. */
  policy: z.string(),
  /** True until its notification has been delivered. */
  pending: z.boolean(),
  /** While it is pending, the destinations that have accepted it already. */
  sentTo: z.array(z.string()).optional(),
});
export type Transition = z.infer<typeof transitionSchema>;

/** Who is acting, when, and under which policy. */
export interface Actor {
  now: number;
  by: string;
  policy: string;
  /** The id of the cluster that it works on, if it has reached one. */
  cluster?: string;
}

/** The `by` of a change that token-reaper made, and of one that it only noticed afterwards. */
export const SELF = "token-reaper";
export const UNKNOWN = "someone outside token-reaper";
/** `by` for a refused try. The log does not say for certain whose it was. */
export const CLIENT = "a client";

const MAX_WHY_LENGTH = 1000;

export interface Journal {
  history: Transition[];
}

/** Adds a transition to the record whose key is `subject`. It is stored, or lost, with the change it describes. */
export function append<T extends Journal, Type extends EventType>(
  record: T,
  subject: string,
  actor: Actor,
  { type, why, evidence = {} }: { type: Type; why: string; evidence?: EvidenceOf<Type> },
): T {
  const at = instant(actor.now);
  const transition: Transition = {
    // Workloads in two clusters can have one key and be found in one millisecond.
    id: digest([actor.cluster, subject, type, at, evidence, record.history.at(-1)?.id], 24),
    at,
    type,
    by: actor.by,
    why: why.slice(0, MAX_WHY_LENGTH),
    evidence: detailsSchema.parse(evidence),
    policy: actor.policy,
    pending: kindOf({ type }).urgency !== "none",
  };
  return { ...record, history: [...record.history, transition] };
}

/** Takes transitions out of the outbox. */
export function clearPending<T extends Journal>(record: T, ids: ReadonlySet<string>): T {
  const history = record.history.map((entry) =>
    ids.has(entry.id) ? { ...omit(entry, ["sentTo"]), pending: false } : entry,
  );
  return { ...record, history };
}

export function lastId(record: Journal): string {
  return record.history.at(-1)?.id ?? "";
}
