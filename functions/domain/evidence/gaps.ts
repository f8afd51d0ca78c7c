import { uniqBy } from "es-toolkit";
import { compareText } from "../base/collections.ts";
import { type ClusterRecord, isLongUnseen } from "../fleet/cluster-record.ts";
import { departureOf } from "../fleet/departure.ts";
import type { Transition } from "../history/transition.ts";
import { UNLISTED } from "../kubernetes/eks-address.ts";
import type { Gap } from "../report/evidence-view.ts";

const DETAILS = {
  "before-records":
    "The records do not show whether passes ran. A token that was removed before the first pass is not counted.",
  blind: "It could not be read.",
  "no-pass": "No pass ran.",
  "out-of-fleet": "It was out of the fleet.",
};

function gap(kind: Gap["kind"], from: string | null, to: string | null): Gap {
  return { kind, from, to, detail: DETAILS[kind] };
}

/** The first whole pass notes its policy, and so does that of a cluster that was created again. */
function beforeRecords({ cluster: { createdAt } }: ClusterRecord, history: Transition[]): Gap[] {
  const passes = history.filter(({ type }) => type === "policy").map(({ at }) => at);
  const [first = null] = passes;
  const isCreatedAgain = history.some(({ at }) => createdAt !== null && at < createdAt);
  if (createdAt === null || !isCreatedAgain) return [gap("before-records", createdAt, first)];
  const firstOfNew = passes.find((at) => at >= createdAt) ?? null;
  return [gap("before-records", null, first), gap("before-records", createdAt, firstOfNew)];
}

/** A cause can name other teams, so a narrowed view has none. */
function blindGaps(history: Transition[], withCause: boolean): Gap[] {
  const gaps: Gap[] = [];
  for (const { type, at, why } of history) {
    const last = gaps.at(-1);
    if (type === "blind")
      gaps.push({
        ...gap("blind", at, null),
        ...(withCause && { detail: `It could not be read: ${why.trim()}` }),
      });
    else if ((type === "blind-ended" || type === "closed") && last) last.to ??= at;
  }
  return gaps;
}

/** The time since the last pass, which no later pass has put in the history yet. */
function openGap(record: ClusterRecord, now: number): Gap[] {
  const departure = departureOf(record);
  const lastAt = record.lastPass?.at ?? record.lastNarrowPass?.at;
  if (departure)
    return departure.how === "deleted" ? [] : [gap("out-of-fleet", lastAt ?? departure.at, null)];
  return lastAt && record.blindSince === null && isLongUnseen(lastAt, now)
    ? [gap("no-pass", lastAt, null)]
    : [];
}

function endedGaps(history: Transition[]): Gap[] {
  const departures = history.filter(({ type }) => type === "departure");
  return history.flatMap(({ type, at, evidence: { since } }) => {
    if (type !== "unseen" || !since) return [];
    return gap(
      departures.some((one) => since <= one.at && one.at < at) ? "out-of-fleet" : "no-pass",
      since,
      at,
    );
  });
}

/** Every time in which a cluster was not seen, oldest first. `history` includes its archives. */
export function gapsOf(record: ClusterRecord, history: Transition[], now: number, withCause: boolean): Gap[] {
  const blind = blindGaps(history, withCause);
  // This record stands for an account whose clusters could not be listed, and no pass ever reads it.
  if (record.cluster.id.endsWith(UNLISTED)) return blind;
  // A cluster's closing and its return both tell of the time since its last pass. The later one tells more.
  const idle = uniqBy([...endedGaps(history), ...openGap(record, now)].reverse(), ({ from }) => from);
  return [...beforeRecords(record, history), ...blind, ...idle].sort((a, b) =>
    compareText(a.from ?? "", b.from ?? ""),
  );
}

/** Since when the cluster had gone unseen at this instant, through gaps that follow one another. Null if it had not. */
export function unseenSince(gaps: readonly Gap[], at: string): string | null {
  let since = at;
  // Where two gaps meet, a pass ran. It saw the cluster, unless the later gap is a blind one.
  let wasSeenThen = false;
  for (const { kind, from, to } of gaps.toReversed()) {
    const reaches = to === null || to > since || (to === since && !wasSeenThen);
    if (kind === "before-records" || from === null || from >= since || !reaches) continue;
    since = from;
    wasSeenThen = kind !== "blind";
  }
  return since === at ? null : since;
}
