import { qualified } from "../base/names.ts";
import { instant } from "../base/time.ts";
import { type Actor, UNKNOWN } from "../history/transition.ts";
import { RETIRE_ANNOTATION } from "../kubernetes/token-secret.ts";
import { policyIn } from "../policy/namespaces.ts";
import type { Policy } from "../policy/policy.ts";
import { settingCopiesAside } from "./copies.ts";
import { isOurOwnReason } from "./keep-command.ts";
import { voidNotice } from "./notice.ts";
import { addTransition, type TokenRecord } from "./record.ts";
import { NO_REASON } from "./rules/exemptions.ts";

export const DEFAULT_QUIET_DAYS = 7;

export function defaultQuietDays(policy: Policy, namespace: string): number {
  return Math.min(DEFAULT_QUIET_DAYS, policyIn(policy, namespace).unusedForDays);
}

/** Values that may mean "no" or "not yet": a refusal, what a template leaves for an unset value, a date or a period. */
const MAY_MEAN_NO = [
  /^["']?(false|no|n|off|never|disabled?|keep|later|not (yet|now)|do ?n[o']t( retire)?)[.!"']?$/i,
  /^(none|null|nil|undefined|n\/a|<no value>|<nil>)$/i,
  /^((after|from|in|on) )?\P{L}*(\dT[\d:.]+Z?|\d ?([hdw]|days?|weeks?|months?))?\P{L}*$/iu,
];

/** The reason in the annotation. Null where there is none, or it does not plainly ask for a retirement. */
function annotatedReason({ secret }: TokenRecord): string | null {
  const value = secret.retire?.trim();
  if (value === undefined || MAY_MEAN_NO.some((words) => words.test(value))) return null;
  // An owner who pastes our command as it is does mean to retire the token.
  return isOurOwnReason(value) ? NO_REASON : value;
}

export function isAnnotatedToRetire(record: TokenRecord): boolean {
  return annotatedReason(record) !== null;
}

export function retirementWarnings(record: TokenRecord): string[] {
  if (record.secret.retire === undefined || isAnnotatedToRetire(record)) return [];
  return [
    `${qualified(record)}: ${RETIRE_ANNOTATION} is ${JSON.stringify(record.secret.retire)}, which is not a reason, so it retires nothing; write why the token can go, or remove the annotation`,
  ];
}

export function withoutRetirement(record: TokenRecord, actor: Actor, why: string): TokenRecord {
  const lifted = { ...settingCopiesAside(record, false), retirement: null, held: null };
  return voidNotice(
    addTransition(lifted, actor, "retirement-lifted", why),
    "its mark for retirement was lifted",
    actor,
  );
}

/**
 * Sets, changes or lifts the mark that the annotation asks for. A mark by `retire` stands, since an operator chose its
 * terms. No copy is set aside: the owner may never have heard of it, and it may be another team's.
 */
export function followRetireAnnotation(record: TokenRecord, policy: Policy, actor: Actor): TokenRecord {
  const { retirement: before } = record;
  if (before && before.from !== "annotation") return record;
  const reason = annotatedReason(record);
  if (reason === null && !before) return record;
  const someone = { ...actor, by: UNKNOWN };
  if (reason === null) {
    const how =
      record.secret.retire === undefined ? "was removed from the Secret" : "no longer holds a reason";
    return withoutRetirement(record, someone, `${RETIRE_ANNOTATION} ${how}`);
  }

  const quietForDays = defaultQuietDays(policy, record.namespace);
  const retirement = {
    // A new reason must not give a token that is still in use more time to count as retiring.
    at: before?.at ?? instant(actor.now),
    by: `the annotation ${RETIRE_ANNOTATION}`,
    reason,
    quietForDays,
    from: "annotation",
  } as const;
  if (before?.reason === reason) return { ...record, retirement };
  const why = `${RETIRE_ANNOTATION} on the Secret: ${reason}`;
  return addTransition({ ...record, retirement }, someone, "retirement", why, {
    quietFor: `${quietForDays}d`,
  });
}
