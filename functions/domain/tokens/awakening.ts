import { omit } from "es-toolkit";
import { describeCall } from "../audit/secret-callers.ts";
import { daysBetween } from "../base/time.ts";
import { count } from "../base/wording.ts";
import { type Actor, CLIENT } from "../history/transition.ts";
import type { Policy } from "../policy/policy.ts";
import { addTransition, type TokenRecord } from "./record.ts";
import { lastActivity, unusedAt } from "./rules/activity.ts";
import { decide } from "./rules/decide.ts";
import type { DecisionInput } from "./rules/keep-rules.ts";

// A Secret's label holds only the last day of use. So a gap between two labels proves nothing: the token may have been
// used all along, while no pass ran. Only a token that a pass has seen unused can wake.

/** The quiet period of a mark for retirement is short, and a use after it is no surprise. */
function withoutMark(record: TokenRecord): TokenRecord {
  return record.retirement ? { ...record, retirement: null } : record;
}

/** Whether the token works, a pass has seen it unused, and nothing has happened to it since. */
export function isSeenUnused(record: TokenRecord): boolean {
  return record.invalidation === null && record.unusedSince === lastActivity(record).day;
}

/** Notes that a token is unused. It forgets that only once the server's stamps are known to be in doubt. */
export function noteUnused(record: TokenRecord, input: DecisionInput): TokenRecord {
  const unmarked = withoutMark(record);
  if (record.invalidation !== null || input.now < unusedAt(unmarked, input.policy)) return record;
  const { state, rules } = decide(unmarked, input);
  if (state === "unused")
    return isSeenUnused(record) ? record : { ...record, unusedSince: lastActivity(record).day };
  const isInDoubt = rules.some(({ reason, failedRead }) => reason === "stamps-unproven" && !failedRead);
  return isInDoubt && record.unusedSince ? omit(record, ["unusedSince"]) : record;
}

/** Alerts if an unused token has been used, and worked. `before` is the record as last seen. */
export function alertOnAwakening(
  record: TokenRecord,
  before: TokenRecord,
  policy: Policy,
  actor: Actor,
): TokenRecord {
  const { unusedSince: idleSince } = before;
  if (idleSince === undefined || !isSeenUnused(before)) return record;
  const { reason, day: usedOn, end } = lastActivity(record);
  const wasAccepted = record.secret.invalidSince === null && record.restoredAt === before.restoredAt;
  const isAfterIdle = usedOn > idleSince && end > unusedAt(withoutMark(before), policy);
  if (!wasAccepted || reason !== "recently-used" || !isAfterIdle) return record;
  // A use that only the audit log shows is forgotten under `audit: off`, and comes back with the log.
  if (record.history.some(({ type, evidence }) => type === "awakening" && evidence.usedOn === usedOn))
    return record;

  const [call] = record.context.callers;
  const caller = call?.lastSeen.startsWith(usedOn) ? describeCall(call) : null;
  const idleDays = daysBetween(idleSince, usedOn);
  return addTransition(
    omit(record, ["unusedSince"]),
    { ...actor, by: CLIENT },
    "awakening",
    `it was used on ${usedOn}, after ${count(idleDays, "idle day")}${caller ? `, by ${caller}` : ""}`,
    { idleSince, idleDays: String(idleDays), usedOn, caller },
  );
}
