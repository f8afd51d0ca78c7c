import { isEqual, takeRightWhile } from "es-toolkit";
import { endOf } from "../base/time.ts";
import type { EventType } from "../events/kinds.ts";
import { isLongUnseen } from "../fleet/cluster-record.ts";
import type { Transition } from "../history/transition.ts";
import type { AtEnd } from "../report/evidence-view.ts";
import type { NotedStanding } from "../tokens/standing-schema.ts";

const RESTORES: EventType[] = ["restore", "revocation-lifted"];

/** The last transition that began something, unless a later one has ended it. */
function standingStep(history: Transition[], begins: EventType[], ends: EventType[]): Transition | undefined {
  const last = history.findLast(({ type }) => begins.includes(type) || ends.includes(type));
  return last && begins.includes(last.type) ? last : undefined;
}

export function standingNotice(history: Transition[]): Transition | undefined {
  return standingStep(history, ["notice"], ["notice-voided", "revocation", "re-creation", ...RESTORES]);
}

function standingInvalidation(history: Transition[]): Transition | undefined {
  // A backup that brings back a Secret undoes its revocation, and no other invalidation.
  const steps = history.filter(({ type, evidence }) => type !== "re-creation" || evidence.was === "revoked");
  return standingStep(steps, ["invalidation", "adoption", "revocation"], ["re-creation", ...RESTORES]);
}

function justificationOf(standings: NotedStanding[], end: string): AtEnd["justification"] {
  const justification = standings.at(-1)?.justification;
  const [first] = takeRightWhile(standings, (one) => isEqual(one.justification, justification));
  if (!justification || !first) return null;
  // It can run out between the last pass and the end of the period.
  const hasRunOut = justification.until !== null && endOf(justification.until) < Date.parse(end);
  return hasRunOut ? null : { ...justification, seenAt: first.at };
}

function asLastSeen(history: Transition[], standings: NotedStanding[], end: string): AtEnd {
  const standing = standings.at(-1);
  const justification = justificationOf(standings, end);
  const because = (status: AtEnd["status"], detail: string | null): AtEnd => ({
    status,
    detail,
    justification,
  });
  const since = ({ at, why }: Transition): string => `Since ${at.slice(0, 10)}: ${why}`;

  const invalidation = standingInvalidation(history);
  if (invalidation) return because("invalidated", since(invalidation));
  if (!standing) return because("unknown", "The records do not show whether it was justified then.");
  if (justification)
    return standing.fault ? because("unjustified", standing.fault) : because("justified", null);
  const notice = standingNotice(history);
  if (notice) return because("under-notice", since(notice));
  const mark = standingStep(history, ["retirement"], ["retirement-lifted"]);
  if (mark) return because("marked", since(mark));
  const until = standing.justification?.until;
  return because("unjustified", until ? `Its exemption ran out after ${until}.` : "It had no exemption.");
}

/** Where a live token stood at the end of a period. Give only the history and the standings from before that end. */
export function atEndOf(
  history: Transition[],
  standings: NotedStanding[],
  end: string,
  unseenSince: string | null,
): AtEnd {
  const seen = asLastSeen(history, standings, end);
  if (unseenSince === null || !isLongUnseen(unseenSince, Date.parse(end)) || seen.status === "unknown")
    return seen;
  const detail = `Its cluster had not been seen since ${unseenSince.slice(0, 10)}. Its last status was ${seen.status}.`;
  return { ...seen, status: "unknown", detail };
}
