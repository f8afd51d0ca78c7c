import { uniq } from "es-toolkit";
import * as z from "zod";
import { instant } from "../base/time.ts";
import { eventSeverity, type WorstPower } from "../events/severity.ts";
import type { Filtered } from "../policy/channels.ts";
import type { Journal } from "./transition.ts";
import { clearPending, type Transition } from "./transition.ts";

/** How far the delivery of a notice has come. */
export const noticeDeliverySchema = z.object({
  id: z.string(),
  deliveredAt: z.string().nullable(),
  /** The channels that have had it. Formats 1 and 2 do not say, and what they delivered counts as had by all. */
  channels: z.array(z.string()).optional(),
});

export interface Noticed extends Journal {
  notice?: z.infer<typeof noticeDeliverySchema> | null;
}

/** When a Slack channel may next be posted to, in milliseconds. Its key is a hash of its URL. */
export const paceSchema = z.object({ version: z.number(), key: z.string(), nextAt: z.number() });
export type Pace = z.infer<typeof paceSchema>;

/** The destination that gets every notification: EventBridge and SNS for a deployment, and the output of a scan. */
export const USUAL = "usual";

/**
 * Records that a destination has accepted these transitions. `channelsOf` gives those that a transition goes
 * to. A notice runs once they all have it, or with none of them, once the usual destination has. A transition leaves
 * the outbox when every destination has it.
 */
export function markSent<T extends Noticed>(
  record: T,
  ids: ReadonlySet<string>,
  destination: string,
  channelsOf: (transition: Transition) => string[],
  now: number,
): T {
  const history = record.history.map((one) =>
    one.pending && ids.has(one.id) ? { ...one, sentTo: uniq([...(one.sentTo ?? []), destination]) } : one,
  );
  const takenBy = (needed: (channels: string[]) => string[]): Set<string> =>
    new Set(
      history
        .filter((one) => ids.has(one.id) && needed(channelsOf(one)).every((to) => one.sentTo?.includes(to)))
        .map(({ id }) => id),
    );
  const next = clearPending(
    { ...record, history },
    takenBy((channels) => [USUAL, ...channels]),
  );
  const { notice } = record;
  const sentTo = history.find(({ id }) => id === notice?.id && ids.has(id))?.sentTo;
  if (!notice || !sentTo) return next;
  const starts = takenBy((channels) => (channels.length > 0 ? channels : [USUAL])).has(notice.id);
  const deliveredAt = notice.deliveredAt ?? (starts ? instant(now) : null);
  return { ...next, notice: { ...notice, deliveredAt, channels: sentTo.filter((one) => one !== USUAL) } };
}

/**
 * Stops a notice that one of these channels has not had, and puts it back in the outbox for those that lack it. Any other
 * record is returned as it is.
 */
export function reopenNotice<T extends Noticed>(record: T, channels: string[]): T {
  const { notice } = record;
  const had = notice?.channels;
  if (!notice?.deliveredAt || !had || channels.every((one) => had.includes(one))) return record;
  // Once its transition has moved to an archive, only a new notice can be sent.
  if (!record.history.some(({ id }) => id === notice.id)) return { ...record, notice: null };
  const history = record.history.map((one) =>
    one.id === notice.id && !one.pending ? { ...one, pending: true, sentTo: [USUAL, ...had] } : one,
  );
  return { ...record, history, notice: { ...notice, deliveredAt: null } };
}

/** What a channel's filters see of a record's notice, or of the one that a token with this power would get. */
export function noticeEvent({ notice, history }: Noticed, power: WorstPower): Filtered {
  const event = history.find(({ id }) => id === notice?.id) ?? { type: "notice", evidence: { power } };
  return { type: event.type, severity: eventSeverity(event) };
}
