import { asDay, DAY, type Day, dayOf, endOf, later } from "../../base/time.ts";
import type { Policy } from "../../policy/policy.ts";
import type { TokenRecord } from "../record.ts";
import { lastRefusal, lastUsedDay } from "./last-used.ts";
import { stampsWorkSince } from "./stamps.ts";
import { policyOf } from "./token-policy.ts";

export interface Activity {
  reason: "recently-used" | "recently-created" | "restored";
  day: Day;
  /** The first instant that is surely after the activity, so that a tie keeps the token. */
  end: number;
}

function lastAuditedUse(record: TokenRecord): Day | null {
  return record.context.callers[0]?.lastSeen.slice(0, 10) ?? null;
}

function lastUse(record: TokenRecord): Day | null {
  return later(lastUsedDay(record), lastAuditedUse(record));
}

function activityAt(reason: Activity["reason"], when: string): Activity {
  const time = Date.parse(when);
  return { reason, day: dayOf(time), end: time + 1 };
}

export function lastActivity(record: TokenRecord): Activity {
  const { createdAt } = record.secret;
  const used = lastUse(record);
  const latest: Activity =
    used !== null && used >= createdAt.slice(0, 10)
      ? { reason: "recently-used", day: used, end: endOf(used) }
      : activityAt("recently-created", createdAt);
  if (record.restoredAt === null) return latest;
  const restored = activityAt("restored", record.restoredAt);
  // A try on the day of the restore is usually what led to it, so the restore gives the reason.
  return restored.day >= latest.day ? { ...restored, end: Math.max(restored.end, latest.end) } : latest;
}

/** The first instant at which the token is unused. */
export function unusedAt(record: TokenRecord, policy: Policy): number {
  const watchedSince = stampsWorkSince(record.context.stamps);
  const idleFrom = Math.max(lastActivity(record).end, watchedSince === null ? 0 : endOf(watchedSince));
  return idleFrom + policyOf(record, policy).unusedForDays * DAY;
}

export function isLockedOut(record: TokenRecord, policy: Policy, now: number): boolean {
  if (record.invalidation?.cause === "revoked") return false;
  return lastRefusal(record) !== null && now < unusedAt(record, policy);
}

/** The last day on which the token is known to have worked. A refused try counts as activity, but not as use. */
export function lastAcceptedUse(record: TokenRecord): Day | null {
  const { history, invalidation } = record;
  const tried = history.flatMap(({ evidence }) => (evidence.uncertain ? [] : (evidence.triedOn ?? [])));
  const wasAccepted = (day: Day): boolean =>
    !tried.includes(day) && (!invalidation || day <= invalidation.since);
  const labelled = [
    lastUsedDay(record),
    ...(tried.length > 0 || invalidation ? history : []).flatMap(({ evidence }) => [
      evidence.lastUsed,
      evidence.lastAccepted,
    ]),
  ];
  const days = labelled.flatMap((text) => asDay(text ?? null) ?? []).filter(wasAccepted);
  return days.reduce(later, lastAuditedUse(record));
}

/** Says who was refused and when, with the doubt where someone else set the label on a day of use. */
export function describeRefusal(record: TokenRecord): string {
  const day = lastRefusal(record);
  return day === record.invalidation?.uncertainDay
    ? `it was used on ${day}, the day that someone else invalidated it, so it may have been tried since`
    : `a client tried it on ${day} and got 401`;
}
