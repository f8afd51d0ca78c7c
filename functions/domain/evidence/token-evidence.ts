import { pick } from "es-toolkit";
import { refOf } from "../base/names.ts";
import { earlier, later } from "../base/time.ts";
import type { EventType } from "../events/kinds.ts";
import { WHY_CLOSED } from "../fleet/departure.ts";
import type { Transition } from "../history/transition.ts";
import type { Removal, TokenEvidence } from "../report/evidence-view.ts";
import type { TokenRecord } from "../tokens/record.ts";
import { lastAcceptedUse } from "../tokens/rules/activity.ts";
import { atEndOf, standingNotice } from "./at-end.ts";
import type { ClusterPast } from "./cluster-evidence.ts";
import { unseenSince } from "./gaps.ts";
import { isWithin } from "./period.ts";

const STEPS: EventType[] = [
  "re-creation",
  "retirement",
  "retirement-lifted",
  "notice",
  "notice-voided",
  "invalidation",
  "adoption",
  "revocation",
  "revocation-lifted",
  "restore",
  "deletion",
  "gone",
];
/** A thousand tokens must fit in one reply. */
const MAX_STEPS = 12;

/** A Secret was gone by the time that another took its name, though a pass may have found that out much later. */
function removedAtOf({ goneAt, secret }: TokenRecord, namesakes: readonly TokenRecord[]): string | null {
  if (goneAt === null) return null;
  const successors = namesakes.map((one) => one.secret.createdAt).filter((at) => at > secret.createdAt);
  // The server's clock dates a creation, and ours a removal.
  return later(secret.createdAt, successors.reduce(earlier, goneAt));
}

function removalOf(record: TokenRecord, at: string, { gaps }: ClusterPast): Removal {
  const { history, deleted } = record;
  const steps = history.filter(({ type }) => STEPS.includes(type));
  const notice = standingNotice(history);
  const wasClosed = steps.at(-1)?.why === WHY_CLOSED.deleted && record.closed;
  return {
    at,
    how: deleted ? "by-token-reaper" : wasClosed ? "with-cluster" : "by-others",
    unseenSince: deleted ? null : unseenSince(gaps, at),
    notice: notice ? { at: notice.at, deliveredAt: record.notice?.deliveredAt ?? null } : null,
    steps: steps.slice(-MAX_STEPS).map((step) => pick(step, ["at", "type", "by", "why", "policy"])),
    earlierSteps: Math.max(0, steps.length - MAX_STEPS),
  };
}

function wasBroughtBack({ history, goneAt, secret }: TokenRecord): boolean {
  const isEnd = ({ type }: Transition): boolean => type === "deletion" || type === "gone";
  return history.filter(isEnd).length > (goneAt !== null || secret.terminating ? 1 : 0);
}

/**
 * Null for a token that did not exist in the period. The record's history must include its archives. Each of the four
 * counts has a test of its own here, so that a fault in one shows in the sums.
 */
export function tokenEvidence(
  record: TokenRecord,
  namesakes: readonly TokenRecord[],
  past: ClusterPast,
): TokenEvidence | null {
  const { period, gaps } = past;
  const { secret, context } = record;
  const removedAt = removedAtOf(record, namesakes);
  const existsAt = (at: string): boolean => secret.createdAt < at && (removedAt === null || removedAt >= at);
  const [wasLiveAtStart, isNew] = [existsAt(period.start), isWithin(period, secret.createdAt)];
  const removal =
    removedAt !== null && isWithin(period, removedAt) ? removalOf(record, removedAt, past) : null;
  const isLiveAtEnd = existsAt(period.end);
  if (!wasLiveAtStart && !isNew && !removal && !isLiveAtEnd) return null;

  const untilEnd = <T extends { at: string }>(all: T[] = []): T[] => all.filter(({ at }) => at < period.end);
  const standings = untilEnd(record.standings);
  // A record stays as it was when its Secret went.
  const then = removal
    ? { owner: context.owner, powers: context.powersUnknown ? null : context.powers }
    : (standings.at(-1) ?? { owner: context.owner, powers: null });
  const used = lastAcceptedUse(record);
  // Only the latest use is recorded, so a later one hides that of the period.
  const isUseKnown =
    used === null ? Boolean(past.record.judged?.facts.tracking.since) : `${used}T00:00:00.000Z` < period.end;
  return {
    type: "token",
    cluster: refOf(past.record.cluster),
    ...pick(record, ["namespace", "name", "uid"]),
    serviceAccount: secret.serviceAccount,
    owner: then.owner ?? null,
    kind: context.kind,
    createdAt: secret.createdAt,
    powers: then.powers ?? [],
    lastUsed: isUseKnown ? used : null,
    unknown: [
      ...(then.powers === null ? ["powers" as const] : []),
      ...(isUseKnown ? [] : ["lastUsed" as const]),
    ],
    wasBroughtBack: wasBroughtBack(record),
    wasLiveAtStart,
    isNew,
    removal,
    atEnd: isLiveAtEnd
      ? atEndOf(untilEnd(record.history), standings, period.end, unseenSince(gaps, period.end))
      : null,
  };
}
