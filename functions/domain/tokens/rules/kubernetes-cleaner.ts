import { asDay, DAY, type Day, dayOrNever, endOf, isDay, later } from "../../base/time.ts";
import type { ClusterFacts } from "../../kubernetes/cluster.ts";
import { honoursInvalidation } from "../../kubernetes/cluster.ts";
import { saysRevoked } from "../../kubernetes/token-secret.ts";
import type { TokenRecord } from "../record.ts";

const CLEANER_PERIOD = 365 * DAY;
/** A weekly scan still gives two weeks' warning. */
const WARN_BEFORE = 21 * DAY;

export interface CleanerStep {
  action: "invalidate" | "delete";
  on: Day;
}

/**
 * What Kubernetes' own cleaner will do to a token next. It runs on EKS with a year for each
 * phase, and knows nothing of our exemptions, workload templates or revocations.
 */
export function cleanerStep(
  record: TokenRecord,
  { facts, now }: { facts: ClusterFacts; now: number },
): CleanerStep | null {
  const { secret, context } = record;
  const isMounted = context.references.status === "read" && context.references.byPod;
  const isOutOfReach =
    context.kind !== "auto-generated" || isMounted || secret.terminating || record.goneAt !== null;
  if (isOutOfReach || !honoursInvalidation(facts) || facts.tracking.since === null) return null;
  if (secret.lastUsed !== null && !isDay(secret.lastUsed)) return null;

  const label = asDay(secret.invalidSince);
  const lastDay = later(later(facts.tracking.since, secret.lastUsed), label);
  const due = Math.max(now, Math.max(Date.parse(secret.createdAt), endOf(lastDay)) + CLEANER_PERIOD);
  // It writes a date over the label of a revoked token, and deletes the token a period after that.
  const isRevoked = saysRevoked(secret.invalidSince);
  const on = dayOrNever(isRevoked ? due + DAY + CLEANER_PERIOD : due);
  const action = label || isRevoked ? "delete" : "invalidate";
  return on === null ? null : { action, on };
}

export function isNear(step: CleanerStep | null, now: number): step is CleanerStep {
  return step !== null && Date.parse(step.on) <= now + WARN_BEFORE;
}
