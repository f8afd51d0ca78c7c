import { figure } from "../../domain/base/wording.ts";
import { addsUp, type EvidenceDocument, type ListedEvidence } from "../../domain/evidence/document.ts";
import { type AtEnd, endStatus, type Gap, type Removal } from "../../domain/report/evidence-view.ts";
import { describePowers } from "../register-text.ts";

export const STATUS_NAMES: Record<AtEnd["status"], string> = {
  unjustified: "unjustified",
  unknown: "unknown",
  marked: "marked for retirement",
  "under-notice": "under notice",
  invalidated: "invalidated",
  justified: "justified",
};

export const REMOVAL_NAMES: Record<Removal["how"], string> = {
  "by-token-reaper": "deleted by token-reaper",
  "by-others": "deleted by someone else",
  "with-cluster": "gone with its cluster",
};

export function minuteOf(at: string): string {
  return at.slice(0, 16).replace("T", " ");
}

export function describeSpan({ from, to }: Pick<Gap, "from" | "to">): string {
  if (from === null) return to === null ? "throughout" : `until ${minuteOf(to)}`;
  return to === null ? `since ${minuteOf(from)}` : `${minuteOf(from)} to ${minuteOf(to)}`;
}

export function describeSums(document: EvidenceDocument): string {
  const { liveAtStart, created, removed, liveAtEnd } = document.sums;
  const sum = `${figure(liveAtStart)} live at the start + ${figure(created)} new − ${figure(removed)} removed`;
  return addsUp(document)
    ? `${sum} = ${figure(liveAtEnd)} live at the end.`
    : `The sums do not reconcile: ${sum}, and ${figure(liveAtEnd)} live at the end.`;
}

/** The count of unjustified tokens is given even where it is 0. */
export function describeStatuses({ clusters }: EvidenceDocument): string {
  const statuses = clusters.flatMap(({ tokens }) => tokens.map(({ atEnd }) => atEnd?.status));
  const counts = endStatus.options.flatMap((status) => {
    const n = statuses.filter((one) => one === status).length;
    return n > 0 || status === "unjustified" ? `${figure(n)} ${STATUS_NAMES[status]}` : [];
  });
  return `At the end: ${counts.join(", ")}.`;
}

export function powersText({ powers, unknown }: ListedEvidence): string {
  return unknown.includes("powers") ? "unknown" : describePowers(powers) || "none";
}

export function lastUseText({ lastUsed, unknown }: ListedEvidence): string {
  return unknown.includes("lastUsed") ? "unknown" : (lastUsed ?? "none on record");
}

/** Who gave an exemption, as far as that can be known. */
export function giverOf({ by, from }: NonNullable<AtEnd["justification"]>): string {
  if (from === "command") return `${by}, with token-reaper exempt or the API`;
  if (from === "policy") return "the authors of the policy file";
  return `someone unknown, in an annotation on the ${from === "secret" ? "Secret" : "Namespace"}`;
}

export function describeNotice({ notice }: Removal): string {
  if (!notice) return "none";
  const delivery = notice.deliveredAt ? `delivered ${notice.deliveredAt.slice(0, 10)}` : "delivery unknown";
  return `given ${notice.at.slice(0, 10)}, ${delivery}`;
}

export function describeSteps({ steps, earlierSteps }: Removal): string[] {
  return [
    ...(earlierSteps > 0 ? [`${figure(earlierSteps)} earlier, which token-reaper history lists`] : []),
    ...steps.map(({ at, type, by, why }) => `${at.slice(0, 10)} ${type} by ${by}: ${why}`),
  ];
}

export function remarksOn({ removal, wasBroughtBack }: ListedEvidence): string[] {
  const since = removal?.unseenSince;
  return [
    ...(since
      ? [`Its cluster had not been seen since ${minuteOf(since)}, so it may have gone earlier.`]
      : []),
    ...(wasBroughtBack ? ["It was gone for a time, and came back from a backup."] : []),
  ];
}
