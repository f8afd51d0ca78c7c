import type { Transition } from "../../../functions/domain/history/transition.ts";
import type { TokenRecord } from "../../../functions/domain/tokens/record.ts";
import { DAY, dayIn, dayNumber } from "../world/calendar.ts";
import type { Secret } from "../world/cluster.ts";
import type { Job } from "../world/job.ts";
import type { World } from "../world/world.ts";
import { activeUntil } from "./keepers.ts";
import { policyAt } from "./policy.ts";

type Must = (holds: boolean, broken: string) => void;

/** What is known of one token's idle periods. */
export interface Idleness {
  /** Set once an undisturbed pass has seen it unused, for as long as its next use must be an awakening. */
  seen: { at: number; lastUsed: string | null; unusedForDays: number } | null;
  wokeOn: string[];
}

export function judgeAwakening(
  { world, settings }: Job,
  { evidence }: Transition,
  record: TokenRecord,
  idleness: Idleness,
  must: Must,
): void {
  const { oracle } = world;
  const memory = oracle.memoryOf(record);
  const usedOn = evidence.usedOn ?? "";
  const day = dayIn(usedOn) ?? Number.NaN;
  must(usedOn === record.secret.lastUsed || memory.loggedOn.has(day), "nothing shows a use on that day");
  must(record.secret.invalidSince === null, "the token does not work");
  must(!idleness.wokeOn.includes(usedOn), "that use had been told");
  const wasIdleSince = (time: number): boolean =>
    (day + 1) * DAY - time > policyAt(settings, record.namespace).unusedForDays * DAY;
  must(wasIdleSince(Date.parse(record.secret.createdAt)), "the token was new");
  if (!oracle.tableWasLost) {
    must(wasIdleSince(memory.restoredAt), "the use followed a restore");
    must(wasIdleSince((memory.usedOn + 1) * DAY), "the token had been in use");
  }
  idleness.wokeOn.push(usedOn);
  idleness.seen = null;
}

/** Stops expecting an awakening where this write gives a reason for none. */
export function followRecord({ settings, world }: Job, record: TokenRecord, idleness: Idleness): void {
  const { seen } = idleness;
  if (!seen) return;
  const { unusedForDays, audit } = policyAt(settings, record.namespace);
  // A use that overtakes our write cannot be told from a restore of it.
  const mayPassForRestore = record.intent !== null && record.secret.lastUsed === seen.lastUsed;
  const ignoresLog = audit === "off" && world.oracle.memoryOf(record).loggedOn.size > 0;
  if (mayPassForRestore || ignoresLog || unusedForDays > seen.unusedForDays) idleness.seen = null;
}

/** After an undisturbed pass, a token that was seen unused and has worked since has an awakening. */
export function judgeAwakeningTold(
  { oracle, cluster, settings, tally }: World,
  secret: Secret,
  idleness: Idleness,
  startedAt: number,
  must: Must,
): void {
  const memory = oracle.memoryOf(secret);
  const policy = policyAt(settings, secret.slot.namespace);
  const record = oracle.records.get(secret.uid);
  const { seen } = idleness;
  idleness.seen = null;
  if (!record || secret.isLastUsedForged || cluster.admission || oracle.tableWasLost) return;
  if (seen && policy.unusedForDays <= seen.unusedForDays) {
    const isLogged = policy.audit !== "off" && memory.audited.some(({ storedAt }) => storedAt > seen.at);
    must(secret.lastUsed === seen.lastUsed && !isLogged, "its use after a long time");
  }

  // The record can hold activity that the oracle is not sure of, such as a write that was taken for restored.
  const recorded = [record.restoredAt, record.context.callers[0]?.lastSeen, cluster.trackingSince];
  const days = recorded.map((time) => dayIn(time?.slice(0, 10) ?? null) ?? 0);
  const active = Math.max(activeUntil(secret, memory, policy, startedAt), (Math.max(...days) + 1) * DAY);
  const isUnused = dayNumber(startedAt) - dayNumber(active) > policy.unusedForDays;
  if (!isUnused || dayIn(cluster.trackingSince) === null || secret.invalidSince !== null || record.intent)
    return;
  tally.add("working token seen unused");
  idleness.seen = { at: startedAt, lastUsed: secret.lastUsed, unusedForDays: policy.unusedForDays };
}
