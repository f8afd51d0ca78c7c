import { qualified, type TokenName } from "../base/names.ts";
import { DAY, type Day, dayOf } from "../base/time.ts";
import type { Policy } from "../policy/policy.ts";

// What we write into the commands and manifests that keep a token. None of it is a person's reason.

/** Stands where a person is to write a reason. */
export const REASON_PLACEHOLDER = "TEXT";

/** Long enough to move the client to another credential, or to give the token a reason of its own. */
export const KEEP_DAYS = 30;

/** The end of an exemption that we suggest. A date that is left to fill in would exempt for ever if it were not. */
export function suggestedEnd(now: number): Day {
  return dayOf(now + KEEP_DAYS * DAY);
}

const JUSTIFY_DAYS = 180;

/** The end that we suggest for an exemption that is meant to justify a token. */
export function suggestedJustificationEnd(now: number, { justifyForDays = JUSTIFY_DAYS }: Policy): Day {
  return dayOf(now + Math.min(JUSTIFY_DAYS, justifyForDays) * DAY);
}

export function reasonForRestore(now: number): string {
  return `Deleted, and brought back with token-reaper restore on ${dayOf(now)}`;
}

export function reasonForSuccessor(token: TokenName): string {
  return `replaces ${qualified(token)} for a client that needs a token Secret`;
}

export const PLACEHOLDER_REASON = /^(text|reason|why)$/i;
export const RESTORE_REASON = /^Deleted, and brought back with token-reaper restore on [-\d]+$/;

const OUR_OWN = [PLACEHOLDER_REASON, RESTORE_REASON, /^replaces \S+ for a client that needs a token Secret$/];

export function isOurOwnReason(reason: string): boolean {
  return OUR_OWN.some((words) => words.test(reason));
}
