import * as z from "zod";
import { dayOf, daysBetween, MINUTE } from "../base/time.ts";
import type { PolicyFile } from "../policy/file-schema.ts";

export type Campaign = NonNullable<PolicyFile["campaign"]>;

const DEFAULT_REMIND_DAYS = 7;

/** As long as a function can run. After a crash, the next task goes on once this has passed. */
export const CLAIM_TIME = 15 * MINUTE;

/** The campaign's current period, in which each owner gets one reminder. The fleet has one such record. */
export const roundSchema = z.object({
  version: z.number(),
  /** Null before the first. */
  startedOn: z.string().nullable(),
  /** Every message of this round has been accepted. */
  isDone: z.boolean(),
  /** A task is sending this round's messages, and no other may until this time. */
  busyUntil: z.number().nullable(),
  /** The next round has been put off once, for clusters that no pass had read. */
  hasWaited: z.boolean(),
});
export type Round = z.infer<typeof roundSchema>;

export const NO_ROUND: Round = {
  version: 0,
  startedOn: null,
  isDone: true,
  busyUntil: null,
  hasWaited: false,
};

/** Who has had a message of a round. There is one for each owner, and one for the progress. */
export const reminderSchema = z.object({
  version: z.number(),
  key: z.string(),
  round: z.string(),
  sentTo: z.array(z.string()),
});
export type Reminder = z.infer<typeof reminderSchema>;

/** The day on which the round that has messages to send began, or null if there is nothing to do now. */
export function dueRound(
  round: Round,
  { remindEvery = DEFAULT_REMIND_DAYS }: Campaign,
  now: number,
): string | null {
  const { startedOn, isDone, busyUntil } = round;
  // A claim or a round that lies far ahead was stored by a wrong clock, and must not silence the campaign until then.
  if (busyUntil !== null && now < busyUntil && busyUntil < now + 2 * CLAIM_TIME) return null;
  if (startedOn === null || daysBetween(dayOf(now), startedOn) > 1) return dayOf(now);
  // Whole days are counted, so that a pass that runs a few seconds early does not push each round a day on.
  if (daysBetween(startedOn, dayOf(now)) >= remindEvery) return dayOf(now);
  return isDone ? null : startedOn;
}
