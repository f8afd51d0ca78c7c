import { type Actors, Events } from "./events.ts";
import type { History, Round } from "./history.ts";
import { calmEnding, calmPass, calmReminders } from "./oracle/calm.ts";
import { policyAt } from "./oracle/policy.ts";
import { watchingStamps } from "./oracle/stamps.ts";
import { AdmissionRules } from "./world/admission.ts";
import { DAY, MINUTE, SECOND } from "./world/calendar.ts";
import { ARN, Cluster, NAMESPACES, OTHER_ARN } from "./world/cluster.ts";
import { Installation } from "./world/installation.ts";
import { interleave } from "./world/scheduler.ts";
import type { Tally } from "./world/tally.ts";
import { Timeline } from "./world/timeline.ts";
import { Workload } from "./world/workload.ts";
import { World } from "./world/world.ts";

const DEFAULT_NOTICE_DAYS = policyAt({}, "").noticeForDays;

function waitBefore({ wait, seed }: Round, { cluster, settings }: World): number {
  const { noticeForDays, deleteAfterDays, unusedForDays } = policyAt(settings, "");
  const variant = (seed >>> 0) % 4;
  // Just short of the period, exactly it, and past it.
  const around = (days: number): number => Math.max(0, days * DAY + ([-DAY / 2, 0, DAY, DAY][variant] ?? 0));
  return {
    seconds: 5 * SECOND,
    minutes: (2 + 3 * variant) * MINUTE,
    hour: 60 * MINUTE,
    midnight: Math.max(0, DAY - (cluster.now % DAY) - ([15, 25, 40 * SECOND, 4 * MINUTE][variant] ?? 0)),
    day: DAY,
    notice: around(noticeForDays),
    invalid: around(deleteAfterDays ?? 30),
    unused: around(unusedForDays),
    year: 365 * DAY,
  }[wait];
}

/** Two clusters of one history start alike, down to their UIDs. */
function clusterOf(
  { parts, tokens, workloads, powerless, upgradeAt, rounds }: History,
  id: string,
  timeline: Timeline,
): Cluster {
  const cluster = new Cluster(id, timeline);
  if (upgradeAt > 0) cluster.minor = 28;
  for (const { namespace, lastUsed, invalidSince, finalizer, team, power, isCopied, isExempt } of tokens) {
    const marks = {
      createdAt: cluster.now - 500 * DAY,
      lastUsed: lastUsed === null ? null : cluster.daysFromNow(-lastUsed),
      invalidSince: typeof invalidSince === "number" ? cluster.daysFromNow(-invalidSince) : invalidSince,
      finalizer,
      keepUntil: isExempt ? cluster.daysFromNow(20) : null,
    };
    const slot = cluster.addSlot(NAMESPACES[namespace] ?? "ci", marks, team);
    slot.power = power;
    if (isCopied) slot.copies.add("settings");
  }
  for (const [i, start] of workloads.entries())
    cluster.workloads.push(new Workload(`app${i}`, start, cluster.now));
  if (parts.includes("admission")) {
    cluster.admission = new AdmissionRules();
    cluster.admission.change((rounds[0]?.seed ?? 0) >>> 0, "ci", cluster.now - 50 * DAY);
    cluster.addSlot("ci", { createdAt: cluster.now - 500 * DAY });
  }
  for (const tenant of powerless) cluster.powerless.add(tenant);
  return cluster;
}

function worldsOf(history: History, timeline: Timeline): [World, ...World[]] {
  const [policy = {}, otherPolicy = {}] = history.policies;
  const first = new World(new Installation(policy), clusterOf(history, ARN, timeline));
  if (history.parts.includes("second cluster"))
    return [first, new World(first.installation, clusterOf(history, OTHER_ARN, timeline))];
  if (history.parts.includes("second state"))
    return [first, new World(new Installation(otherPolicy), first.cluster)];
  return [first];
}

/** What happens in a cluster between two rounds. `sides` are the worlds that act on it. */
async function betweenRounds(
  cluster: Cluster,
  sides: Events[],
  { seed }: Round,
  upgrades: boolean,
): Promise<void> {
  if (upgrades && !cluster.honoursLabel) {
    cluster.minor = 29;
    for (const secret of cluster.secrets().filter(({ invalidSince }) => invalidSince !== null))
      for (const { world } of sides) world.oracle.memoryOf(secret).labelled(cluster.now, "hand");
  }
  // The last token of a cluster with admission rules is in regular use.
  const busy = cluster.admission && cluster.slots.at(-1)?.secret;
  if (busy && busy.invalidSince === null && seed % 4 !== 0) cluster.use(busy);
  if (cluster.workloads.length === 0) return;
  if (seed % 5 < 1) for (const workload of cluster.workloads) workload.settle(cluster.now);
  // Now and then the audit log is late.
  if (seed % 7 === 0) return;
  const uses = cluster.workloads.flatMap((workload) => workload.staleUses(cluster.now));
  for (const { jobs } of sides) await jobs.auditPods(uses);
}

/** One pass may find a restore, and the next sees that stamps work again, from when the unused period runs. */
async function endAdmissionRules({ world, jobs }: Events): Promise<void> {
  const { cluster } = world;
  if (!cluster.admission) return;
  cluster.admission.rule = null;
  cluster.skew = 0;
  for (let i = 0; i < 2; i++) {
    cluster.advance(150 * DAY);
    await calmPass(world, jobs);
  }
}

/** Plays one history on the real jobs, and gives the promises that they broke. */
export async function play(
  history: History,
  tally: Tally,
  afterRound?: (sides: Events[]) => Promise<void>,
): Promise<string[]> {
  const timeline = new Timeline(tally);
  const { violations, now: startedAt } = timeline;
  const worlds = worldsOf(history, timeline);
  const actors: Actors = [];
  const sides = worlds.map((world) => new Events(world, history.policies, actors));
  const { backup } = history;
  const { installation } = worlds[0];
  const hasDefaultNotice = policyAt(installation.settings, "").noticeForDays === DEFAULT_NOTICE_DAYS;
  const roundOf = (index: number): number => Math.min(index, history.rounds.length - 1);
  let restore = (): void => {};
  if (backup) installation.table.name = "the table";

  for (const [index, round] of history.rounds.entries()) {
    timeline.advance(waitBefore(round, worlds[0]));
    for (const cluster of new Set(worlds.map((world) => world.cluster))) {
      const here = sides.filter(({ world }) => world.cluster === cluster);
      await betweenRounds(cluster, here, round, index === history.upgradeAt);
    }
    if (round.events.length === 0) {
      for (const { world, jobs } of sides) await watchingStamps(world, () => calmPass(world, jobs));
      for (const { world, jobs } of sides) await calmReminders(world, jobs);
    } else {
      // Most races need a pass on one side.
      const passes = sides.map((_, side) => ({ type: "scan", side, token: 0, variant: index }) as const);
      const all = round.seed % 3 === 0 ? round.events : [...passes, ...round.events];
      actors.push(...all.map((event) => () => sides[event.side % sides.length]?.happen(event)));
      await interleave(worlds[0], actors, round.weather, round.seed);
      for (const { oracle } of worlds) oracle.disturbedAt = timeline.now;
    }
    if (backup && index === roundOf(backup.after)) restore = installation.backUp();
    if (backup && index === roundOf(backup.after + backup.lacks)) {
      restore();
      if (installation.recovery) tally.add("table restored from a copy");
    }
    await afterRound?.(sides);
    if (violations.length > 0) return violations;
  }
  for (const side of sides) {
    await endAdmissionRules(side);
    await calmEnding(side.world, side.jobs, history.rounds.length % 3 === 0);
  }
  tally.add("history");
  if (hasDefaultNotice) tally.add("history under the default notice");
  for (const part of history.parts)
    tally.add(`history with ${/^(second|restored|campaign)/.test(part) ? "a " : ""}${part}`);
  tally.add("simulated day", Math.floor((timeline.now - startedAt) / DAY));
  return violations;
}
