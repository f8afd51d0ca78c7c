import { DAY, instant } from "../base/time.ts";
import type { EventType } from "../events/kinds.ts";
import { type Actor, lastId } from "../history/transition.ts";
import type { Policy } from "../policy/policy.ts";
import { adviceFor } from "./client-advice.ts";
import { evictionLead } from "./eviction.ts";
import { addFindingTransition, type StaleFacts, type StaleFinding } from "./finding.ts";
import { isShortLived } from "./token-age.ts";

const NEAR_DAYS = 14;
const REMINDER_DAYS = [1, NEAR_DAYS];
/** Where tokens last a day, a workload meets a deadline daily. Its owner hears the same news only this often. */
const REPEAT_AFTER = 7 * DAY;

export function newFinding(namespace: string, workload: string, facts: StaleFacts): StaleFinding {
  const blank = { remindedDays: null, notice: null, eviction: null, held: null, resolvedAt: null };
  return { version: 0, namespace, workload, facts, ...blank, history: [] };
}

function isRecent(time: string | null | undefined, now: number): boolean {
  return typeof time === "string" && now < Date.parse(time) + REPEAT_AFTER;
}

/** Takes in the latest facts, and raises at most one notification for them. */
export function withFacts(
  before: StaleFinding,
  facts: StaleFacts,
  { policy, enforcing }: { policy: Policy; enforcing: boolean },
  actor: Actor,
): StaleFinding {
  const { now } = actor;
  const deadline = facts.expiresAt === null ? null : Date.parse(facts.expiresAt);
  const due = REMINDER_DAYS.find((days) => deadline !== null && now >= deadline - days * DAY) ?? null;
  const finding: StaleFinding = { ...before, facts, remindedDays: due, resolvedAt: null };
  if (before.resolvedAt !== null) finding.relapsed = isRecent(before.resolvedAt, now);
  const lead = evictionLead(policy, facts.assumedHours);
  const evictFrom =
    enforcing && deadline !== null && lead !== null && facts.podCount > 0 ? instant(deadline - lead) : null;
  const needsNotice = evictFrom !== null && before.notice === null;

  const isDaily = isShortLived(facts.assumedHours) && isShortLived(before.facts.assumedHours);
  const hasJustExpired = facts.state === "expired" && before.facts.state !== "expired";
  const needsReminder = isDaily
    ? facts.state === "stale" && !isRecent(before.toldAt, now)
    : due !== null && due < (before.remindedDays ?? Number.POSITIVE_INFINITY);

  let type: EventType;
  if (before.version === 0 || before.resolvedAt !== null) type = "stale-finding";
  else if (hasJustExpired && !(isDaily && isRecent(before.toldExpiredAt, now))) type = "stale-expired";
  else if (needsNotice || needsReminder) type = "stale-reminder";
  else return finding;

  finding.toldAt = instant(now);
  if (facts.state === "expired") finding.toldExpiredAt = finding.toldAt;
  const noted = addFindingTransition(finding, actor, type, describeStale(facts, now), {
    advice: adviceFor(facts),
    evictFrom,
  });
  return needsNotice ? { ...noted, notice: { id: lastId(noted), deliveredAt: null } } : noted;
}

/** A client that calls only now and then would be resolved and found again daily, so a relapse needs a quiet week. */
export function isOnProbation({ relapsed, facts }: StaleFinding, now: number): boolean {
  return relapsed === true && isShortLived(facts.assumedHours) && isRecent(facts.lastSeen, now);
}

/** What the alarm counts. A one-day token counts between a restart and its next flag too, or the alarm would ring daily. */
export function isNearDeadline({ state, expiresAt, assumedHours }: StaleFacts, now: number): boolean {
  if (state === "resolved") return false;
  return isShortLived(assumedHours) || (expiresAt !== null && Date.parse(expiresAt) < now + NEAR_DAYS * DAY);
}

export function describeStale(facts: StaleFacts, now: number): string {
  if (facts.state === "resolved") return "resolved";
  const upgrade = facts.upgradeWarning ? "; it will get 401 within a day of the upgrade to EKS 1.34" : "";
  return describeDeadline(facts, now) + upgrade;
}

function describeDeadline(facts: StaleFacts, now: number): string {
  const { state, expiresAt, lastSeen, assumedMaxTokenAge, assumedBecause } = facts;
  if (expiresAt === null)
    return "its flagged pods are gone; a restart is not a fix, so the new ones are being watched";
  const day = expiresAt.slice(0, 10);
  const when = isShortLived(facts.assumedHours) ? `on ${day} at ${expiresAt.slice(11, 16)} UTC` : `on ${day}`;
  if (state === "expired") return `silent since its token expired ${when}, so it is probably getting 401`;
  if (facts.outlived ?? lastSeen > expiresAt)
    return `its token outlived ${day}, so tokens here last more than ${assumedMaxTokenAge}`;
  const assumption = assumedBecause ? ` if it lasts ${assumedMaxTokenAge}, ${assumedBecause}` : "";
  return `it does not reload its token, which ${Date.parse(expiresAt) < now ? "expired" : "expires"} ${when}${assumption}`;
}
