import { omitBy } from "es-toolkit";
import { isAtLeast } from "../events/severity.ts";
import type { Layer, Merged } from "./merge.ts";
import type { NamespaceSettings } from "./policy.ts";

function forEver(days: number | null): number {
  return days ?? Number.POSITIVE_INFINITY;
}

/** Whether these settings would keep a token that the policy retires, or keep it longer. */
export function keepsLonger(settings: Partial<NamespaceSettings>, policy: NamespaceSettings): boolean {
  const other = { ...policy, ...settings };
  return (
    (other.mode === "report" && policy.mode === "enforce") ||
    other.unusedForDays > policy.unusedForDays ||
    other.noticeForDays > policy.noticeForDays ||
    forEver(other.deleteAfterDays) > forEver(policy.deleteAfterDays) ||
    policy.kinds.some((kind) => !other.kinds.includes(kind))
  );
}

/** Nobody can tell which of two patterns asks for more, so the one in force stays. */
function stricterPart(
  { reasonPattern, reviewFrom = "never" }: NonNullable<Layer["justify"]>,
  policy: Merged,
): Layer["justify"] {
  const reviewsMore = reviewFrom !== "never" && isAtLeast(policy.reviewFrom ?? "critical", reviewFrom);
  return {
    reasonPattern: policy.reasonPattern ?? reasonPattern,
    reviewFrom: reviewsMore ? reviewFrom : undefined,
  };
}

/** The part of an override that is at least as careful as the policy that it goes on top of. */
export function protectivePart(layer: Layer, policy: Merged): Layer {
  const { mode, unusedFor = 0, noticeFor = -1, deleteAfter = 0, budget } = layer;
  const least = (key: keyof Merged["budget"]): number =>
    Math.min(budget?.[key] ?? policy.budget[key], policy.budget[key]);
  const part: Layer = {
    match: layer.match,
    mode: mode === "report" ? mode : undefined,
    unusedFor: unusedFor >= policy.unusedForDays ? unusedFor : undefined,
    noticeFor: noticeFor >= policy.noticeForDays ? noticeFor : undefined,
    deleteAfter: forEver(deleteAfter) >= forEver(policy.deleteAfterDays) ? deleteAfter : undefined,
    kinds: layer.kinds?.filter((kind) => policy.kinds.includes(kind)),
    budget: budget && {
      invalidationsPerDay: least("invalidationsPerDay"),
      deletionsPerDay: least("deletionsPerDay"),
      evictionsPerDay: least("evictionsPerDay"),
    },
    onLockout: layer.onLockout === "restore" ? "restore" : undefined,
    justify: stricterPart(layer.justify ?? {}, policy),
    exempt: layer.exempt,
    impersonate: layer.impersonate,
    references: layer.references?.skip && {
      skip: layer.references.skip.filter((kind) => policy.skippedKinds?.includes(kind)),
    },
    audit: layer.audit === "off" ? undefined : layer.audit,
    stale: layer.stale?.evictBefore === null ? { evictBefore: null } : undefined,
  };
  return omitBy(part, (value) => value === undefined);
}
