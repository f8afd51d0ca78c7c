import { instant } from "../base/time.ts";
import { worstPowerOf } from "../events/severity.ts";
import { noticeEvent } from "../history/delivery.ts";
import { type Actor, clearPending, lastId } from "../history/transition.ts";
import { type Addressee, type Channel, channelsFor } from "../policy/channels.ts";
import type { Policy } from "../policy/policy.ts";
import { addTransition, type TokenRecord } from "./record.ts";
import { lastActivity } from "./rules/activity.ts";
import type { Decision } from "./rules/decide.ts";

function activityMark(record: TokenRecord): string {
  return instant(lastActivity(record).end);
}

/** A notice that could not be delivered keeps its id, and takes the dates that hold now. */
export function giveNotice(
  record: TokenRecord,
  decision: Decision,
  policy: Policy,
  actor: Actor,
): TokenRecord {
  const dates = { invalidateOn: decision.invalidateOn, deleteOn: decision.deleteOn };
  if (record.notice) {
    const { id } = record.notice;
    const history = record.history.map((one) =>
      one.id === id ? { ...one, evidence: { ...one.evidence, ...dates } } : one,
    );
    return { ...record, history };
  }
  const noted = addTransition(record, actor, "notice", decision.detail, {
    ...dates,
    skippedKinds: policy.skippedKinds?.join(" ") || null,
    ...(record.secret.manager && { managedBy: record.secret.manager }),
  });
  const notice = {
    id: lastId(noted),
    policy: actor.policy,
    activity: activityMark(record),
    deliveredAt: null,
  };
  return { ...noted, notice };
}

/** Forgets the notice. If it was never delivered, it is no longer sent. */
export function dropNotice(record: TokenRecord): TokenRecord {
  return record.notice ? { ...clearPending(record, new Set([record.notice.id])), notice: null } : record;
}

export function voidNotice(record: TokenRecord, why: string, actor: Actor): TokenRecord {
  return record.notice ? addTransition(dropNotice(record), actor, "notice-voided", why) : record;
}

/** Voids a notice whose token was used afterwards, even if no pass ran until the token was unused again. */
export function voidNoticeIfActive(record: TokenRecord, actor: Actor): TokenRecord {
  if (record.notice === null || activityMark(record) <= record.notice.activity) return record;
  return voidNotice(record, `active on ${lastActivity(record).day}`, actor);
}

/** The names of the channels that get a token's notice. One whose filters leave it out is not among them. */
export function noticeChannels(
  channels: Channel[],
  cluster: Addressee["cluster"],
  record: TokenRecord,
): string[] {
  if (channels.length === 0) return [];
  const { namespace, context } = record;
  return channelsFor(
    channels,
    { cluster, namespace, owner: context.owner },
    noticeEvent(record, worstPowerOf(context)),
  );
}
