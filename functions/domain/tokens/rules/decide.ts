import * as z from "zod";
import { asDay, DAY, type Day, dayOrNever, earlier, endOf, later } from "../../base/time.ts";
import { labelDay } from "../../kubernetes/token-secret.ts";
import type { Policy } from "../../policy/policy.ts";
import type { TokenRecord } from "../record.ts";
import { lastActivity, unusedAt } from "./activity.ts";
import { type DecisionInput, type Keep, keepReason, keepRules } from "./keep-rules.ts";
import { cleanerStep } from "./kubernetes-cleaner.ts";
import { policyOf } from "./token-policy.ts";

export const tokenState = z.enum(["active", "unused", "invalidated", "deleted"]);
export const tokenAction = z.enum(["keep", "notify", "invalidate", "delete"]);
export const stepReason = z.enum([
  ...keepReason.options,
  "soon-unused",
  "unused",
  "notice-running",
  "invalid-period-running",
  "invalid-period-over",
  "managed",
  "revoked",
  "deleted",
]);

interface Step {
  action: z.infer<typeof tokenAction>;
  reason: z.infer<typeof stepReason>;
  detail: string;
}

export interface Decision extends Step {
  state: z.infer<typeof tokenState>;
  /** Every keep rule that matches. The first one gives the reason. */
  rules: Keep[];
  invalidateOn: Day | null;
  deleteOn: Day | null;
}

/** What to do with a token Secret. `record` holds the Secret's facts, its context, and what we did to it before. */
export function decide(record: TokenRecord, inCluster: DecisionInput): Decision {
  const input = { ...inCluster, policy: policyOf(record, inCluster.policy) };
  const rules = keepRules(record, input);
  const state = stateOf(record, rules, input);
  const ending = endingOf(record);
  if (ending)
    return {
      state,
      ...ending,
      rules: [],
      invalidateOn: labelDay(record.secret.invalidSince),
      deleteOn: null,
    };

  const [first] = rules;
  const step: Step = first
    ? { action: "keep", reason: first.reason, detail: first.detail }
    : nextStep(record, input);
  return { state, ...step, rules, ...projectedDates(record, rules, input) };
}

/** These reasons mean that we cannot tell whether the token is used, so it is not called unused. */
export const NO_EVIDENCE = [
  "unreadable-last-used",
  "tracking-unavailable",
  "tracking-too-young",
  "stamps-unproven",
  "audit-unreadable",
];

function stateOf(record: TokenRecord, rules: Keep[], { policy, now }: DecisionInput): Decision["state"] {
  if (record.deleted || record.goneAt !== null) return "deleted";
  if (record.secret.invalidSince !== null) return "invalidated";
  const hasEvidence = rules.every(({ reason }) => !NO_EVIDENCE.includes(reason));
  return hasEvidence && now >= unusedAt(record, policy) ? "unused" : "active";
}

/** The tokens that no rule or step applies to any more. */
function endingOf(record: TokenRecord): Step | null {
  if (record.goneAt !== null) {
    const how = record.deleted ? "deleted by token-reaper" : "found gone";
    return { action: "keep", reason: "deleted", detail: `${how} on ${record.goneAt.slice(0, 10)}` };
  }
  if (record.invalidation?.cause === "revoked") {
    const detail = "revoked, and never deleted: only re-creating its ServiceAccount ends the token for good";
    return { action: "keep", reason: "revoked", detail };
  }
  return null;
}

function nextStep(record: TokenRecord, { policy, now }: DecisionInput): Step {
  const isUnused = now >= unusedAt(record, policy);
  const idle = `no activity since ${lastActivity(record).day}`;
  const deliveredAt = record.notice?.deliveredAt ?? null;

  if (policy.noticeForDays > 0 && deliveredAt === null) {
    return { action: "notify", reason: isUnused ? "unused" : "soon-unused", detail: idle };
  }
  const noticeHasRun = deliveredAt === null || now >= Date.parse(deliveredAt) + policy.noticeForDays * DAY;
  if (!noticeHasRun || !isUnused) {
    return {
      action: "keep",
      reason: "notice-running",
      detail: `notice given on ${deliveredAt?.slice(0, 10)}`,
    };
  }

  const invalidFrom = invalidPeriodStart(record);
  if (invalidFrom === null) return { action: "invalidate", reason: "unused", detail: idle };

  const invalid = `invalid since ${invalidFrom}`;
  if (now < invalidPeriodEnd(invalidFrom, policy)) {
    return { action: "keep", reason: "invalid-period-running", detail: invalid };
  }
  if (record.secret.manager !== null) {
    const detail = `remove it from ${record.secret.manager}, which would create it again with the same token`;
    return { action: "keep", reason: "managed", detail };
  }
  return { action: "delete", reason: "invalid-period-over", detail: `${invalid}, and ${idle}` };
}

/** The later of the label and our own record, so that backdating the label shortens nothing. */
function invalidPeriodStart({ secret, invalidation }: TokenRecord): Day | null {
  const label = asDay(secret.invalidSince);
  return label && later(label, invalidation?.waitFrom ?? null);
}

export function invalidPeriodEnd(start: Day, { deleteAfterDays }: Policy): number {
  return endOf(start) + (deleteAfterDays ?? Number.POSITIVE_INFINITY) * DAY;
}

/** When each step falls due if the policy is enforced from now on and nobody uses the token. */
export function projectedDates(
  record: TokenRecord,
  rules: Keep[],
  input: DecisionInput,
): Pick<Decision, "invalidateOn" | "deleteOn"> {
  const { policy, now } = input;
  const free = Math.max(now, ...rules.map(({ until }) => until));
  const deliveredAt = rules.length === 0 ? record.notice?.deliveredAt : null;
  const noticeEnd = (deliveredAt ? Date.parse(deliveredAt) : free) + policy.noticeForDays * DAY;
  const ready = Math.max(free, noticeEnd, unusedAt(record, policy));

  const invalidateOn = asDay(record.secret.invalidSince) ?? dayOrNever(ready);
  // The invalid period starts with the label, whoever sets it.
  const cleaner = cleanerStep(record, input);
  const labelledOn =
    invalidateOn && cleaner?.action === "invalidate" ? earlier(invalidateOn, cleaner.on) : invalidateOn;
  const invalidFrom = invalidPeriodStart(record) ?? labelledOn;
  if (invalidFrom === null || record.secret.manager !== null) return { invalidateOn, deleteOn: null };
  return { invalidateOn, deleteOn: dayOrNever(Math.max(ready, invalidPeriodEnd(invalidFrom, policy))) };
}
