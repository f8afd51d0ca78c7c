import { isEqual } from "es-toolkit";
import { type Invocations, SCAN } from "../invocations.ts";
import { DAY, dateLabel, dayIn, dayNumber, MINUTE } from "../world/calendar.ts";
import type { Secret } from "../world/cluster.ts";
import { EVENT_BUS } from "../world/notifiers.ts";
import type { World } from "../world/world.ts";
import { limitOf, type Step } from "./budgets.ts";
import { activeUntil, keepers, marked, trueScene } from "./keepers.ts";
import { policyAt, tenantIn } from "./policy.ts";
import { judgeDisposition } from "./register.ts";

/** Longer than any period, exemption or label in a history. */
const LONG_WAIT = 150 * DAY;

/** One pass with nothing in its way, after which the table must agree with the cluster. */
export async function calmPass(world: World, jobs: Invocations): Promise<void> {
  const { cluster, oracle } = world;
  const isAlone = cluster.timeline.inFlight.size === 0;
  const startedAt = cluster.now;
  await jobs.message({ ...SCAN, cluster: cluster.id });
  if (isAlone) oracle.news.afterCalmPass(startedAt);
  if (!isAlone || oracle.tableWasLost) return;
  oracle.deliveries.afterCalmPass(startedAt);
  judgeHolds(world, startedAt);

  for (const secret of cluster.secrets()) {
    const policy = marked(policyAt(world.settings, secret.slot.namespace), oracle.memoryOf(secret), secret);
    const memory = oracle.memoryOf(secret);
    const record = oracle.records.get(secret.uid);
    const must = (holds: boolean, broken: string): void =>
      oracle.require(holds, `promise 7: after an undisturbed pass, ${secret.uid} ${broken}`);
    must(record?.secret.invalidSince === secret.invalidSince, "has another label than its record");
    must(record?.secret.lastUsed === secret.lastUsed, "has another last use than its record");
    memory.witnessed(secret, cluster);
    if (cluster.skew === 0) judgeDisposition(world, secret);

    // A tracking date that cannot be read is a failed read, which holds a notice and hides the references.
    const isReadable = cluster.trackingSince === null || dayIn(cluster.trackingSince) !== null;
    const scene = trueScene(cluster, secret.slot);
    if (isReadable && keepers(secret, memory, scene, policy, cluster.now).length > 0)
      memory.voidedAt = startedAt;

    const { type, refusedOn = null } = memory.ourWrite ?? {};
    if (type)
      must(record?.history.some((one) => one.type === type) === true, `has no ${type} in its history`);
    if (world.installation.down.has(EVENT_BUS)) continue;
    if (type !== "invalidation" || memory.mayBeRevoked || refusedOn !== secret.lastUsed) continue;
    if (dayNumber(cluster.now) - (dayIn(refusedOn) ?? 0) > policy.unusedForDays) continue;
    const isAlerted = [...oracle.delivered.values()].some(
      (one) => one.type === "lockout" && one.token?.uid === secret.uid && one.evidence.triedOn === refusedOn,
    );
    must(isAlerted, "locked a client out with no alert");
  }
}

/** Two tasks of the campaign, since the first may wait for a cluster that no pass has read. */
export async function calmReminders(world: World, jobs: Invocations): Promise<void> {
  const { cluster, installation, settings } = world;
  if (!settings.campaign) return;
  const startedAt = cluster.now;
  for (let i = 0; i < 2; i++) await jobs.message({ type: "remind", clusters: installation.worlds.length });
  if (cluster.skew === 0) installation.campaign.afterCalmTasks(world, startedAt);
}

/** A pass that finds all as the last one left it writes no token's record, unless it tries a write again. */
export async function quietPass(world: World, jobs: Invocations, since: number): Promise<void> {
  const { cluster, oracle, tally } = world;
  const before = new Map(oracle.records);
  await calmPass(world, jobs);
  if (dayNumber(since) !== dayNumber(cluster.now)) return;
  tally.add("quiet pass");
  for (const [uid, record] of oracle.records) {
    const known = before.get(uid);
    // This is the first read of a Secret that the last pass revoked, or deleted while a finalizer held it.
    const wasChanged = known?.deleted || known?.secret.invalidSince === `revoked-${dateLabel(since)}`;
    if (record === known || known?.held?.reason === "write-refused" || wasChanged) continue;
    // A doubt about stamps that the last pass raised starts the unused period again, so an old try now counts as a lockout.
    const added = record.history.slice(known?.history.length).map(({ type }) => type);
    if (known?.context.stamps && isEqual(added, ["lockout"])) continue;
    const fields = Object.keys(record).filter((key) => !isEqual(record[key], known?.[key]));
    oracle.require(false, `a quiet pass wrote the record of ${uid}, and changed ${fields.join(", ")}`);
  }
}

/**
 * A pause may hold only what it covers, and the budget only once this state has spent it in this cluster. So neither
 * a refused write nor another cluster takes a share.
 */
function judgeHolds({ cluster, oracle, installation, settings, tally }: World, startedAt: number): void {
  // A job that died or raced may have kept a reservation, and an intent that it left is open for 10 minutes.
  const isDayCalm = dayNumber(oracle.disturbedAt + 10 * MINUTE) < dayNumber(startedAt);
  const judge = (what: string, namespace: string, step: Step, reason: string | undefined): void => {
    const policy = policyAt(settings, namespace);
    if (policy.mode !== "enforce") return;
    if (reason === "paused")
      oracle.require(
        installation.pauses.mayHold(cluster.id),
        `${what} is held by a pause that does not cover it`,
      );
    if (reason !== "over-budget" || !isDayCalm || dayNumber(startedAt) !== dayNumber(cluster.now)) return;
    tally.add("hold by a spent budget");
    const isSpent = oracle.budgets.spent(step, startedAt) >= limitOf(policy, step);
    oracle.require(isSpent, `${what} is held by a budget that has not been spent`);
  };
  for (const { uid, slot, invalidSince } of cluster.secrets()) {
    const step = dayIn(invalidSince) === null ? "invalidation" : "deletion";
    judge(uid, slot.namespace, step, oracle.records.get(uid)?.held?.reason);
  }
  // Without the audit log a finding stays as it was.
  if (settings.audit === "off") return;
  for (const { workload, namespace, held } of oracle.evictions.findings.values()) {
    const reason = held?.startsWith("paused")
      ? "paused"
      : held?.startsWith("the budget")
        ? "over-budget"
        : undefined;
    judge(workload, namespace, "eviction", reason);
  }
}

/** Lets the faults end and time pass. Every token that no rule keeps must go, and every notification arrive. */
export async function calmEnding(world: World, jobs: Invocations, withQuietPass: boolean): Promise<void> {
  const { cluster, oracle } = world;
  cluster.skew = 0;
  world.installation.down.clear();
  world.settings = {
    ...world.settings,
    overrides: [],
    mode: "enforce",
    deleteAfter: world.settings.deleteAfter ?? 30,
  };
  await jobs.pause(false);
  cluster.advance(LONG_WAIT);

  const mustGo = (secret: Secret): boolean => {
    const memory = oracle.memoryOf(secret);
    const policy = marked(policyAt(world.settings, ""), memory, secret);
    const { namespace } = secret.slot;
    return (
      keepers(secret, memory, trueScene(cluster, secret.slot), policy, cluster.now).length === 0 &&
      cluster.now - activeUntil(secret, memory, policy, cluster.now) > policy.unusedForDays * DAY &&
      cluster.allowsWrite(namespace, tenantIn(world.settings, namespace)) &&
      !(secret.managed || memory.mayBeRevoked || secret.slot.copies.size > 0)
    );
  };
  // One pass may find a restore, one gives notice, and the smallest budget takes one token a pass through each step.
  let passes = 3 + cluster.slots.length;
  let isFirst = true;
  do {
    const startedAt = cluster.now;
    await calmPass(world, jobs);
    if (isFirst) await calmReminders(world, jobs);
    if (isFirst && withQuietPass) await quietPass(world, jobs, startedAt);
    isFirst = false;
    cluster.advance(LONG_WAIT);
  } while (--passes > 0 && cluster.secrets().some(mustGo));
  for (const { uid } of cluster.secrets().filter(mustGo)) oracle.require(false, `${uid} was never deleted`);
  if (oracle.tableWasLost) return;

  oracle.deliveries.atTheEnd();
  if (world.settings.audit !== "off") oracle.evictions.atTheEnd();
  for (const { uid, history, intent, invalidation } of oracle.records.values()) {
    const must = (holds: boolean, broken: string): void =>
      oracle.require(holds, `promise 7: in the end, ${uid} ${broken}`);
    const deletions = history.filter(({ type }) => type === "deletion").length;
    must(intent === null, "has an open intent");
    must(!oracle.memoryOf({ uid }).isRevoked || invalidation?.cause === "revoked", "is not known as revoked");
    must(
      deletions === 1 || (deletions === 0 && !oracle.memoryOf({ uid }).deletedByUs),
      `has ${deletions} deletions`,
    );
  }
}
