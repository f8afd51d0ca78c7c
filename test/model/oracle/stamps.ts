import { isUnder } from "../world/admission.ts";
import { DAY, dayIn, dayNumber } from "../world/calendar.ts";
import type { Landing } from "../world/cluster-writes.ts";
import type { World } from "../world/world.ts";
import { marked } from "./keepers.ts";
import { policyAt } from "./policy.ts";
import { WINDOW } from "./writes.ts";

/** For each state, when an undisturbed pass last saw a dry run of a Secret's stamp fail. */
const failures = new WeakMap<World, Map<string, number>>();

/** Runs an undisturbed pass, which can be held to remember the dry runs that failed. */
export async function watchingStamps(world: World, pass: () => Promise<void>): Promise<void> {
  const { admission, now } = world.cluster;
  const isAlone = world.cluster.timeline.inFlight.size === 0;
  admission?.failedFor.clear();
  await pass();
  const seen = failures.get(world) ?? new Map();
  failures.set(world, seen);
  for (const uid of (isAlone && admission?.failedFor) || []) {
    seen.set(uid, now);
    world.tally.add("token kept by a failed dry run");
  }
}

/** An invalidation or a deletion under an admission rule needs both proofs, and needs them fresh. */
export function judgeStamps({ job, secret, label, sentAt, admission, trials }: Landing): void {
  const { cluster, oracle, tally } = job.world;
  if (!cluster.admission || label === null || label?.startsWith("revoked-")) return;
  const must = (holds: boolean, broken: string): void =>
    oracle.require(holds, `a step on ${secret.uid} landed, but ${broken}`);
  const { namespace } = secret.slot;
  must(
    admission !== undefined && sentAt - admission.at <= WINDOW,
    "the admission rules had not just been read",
  );

  const failedAt = failures.get(job.world)?.get(secret.uid);
  if (failedAt !== undefined && failedAt < sentAt && !oracle.tableWasLost) {
    const { unusedForDays } = marked(policyAt(job.settings, namespace), oracle.memoryOf(secret), secret);
    must(sentAt - failedAt > unusedForDays * DAY, "its stamp had failed within the unused period");
  }

  const rule = admission?.rule;
  if (!isUnder(rule, namespace)) return;
  tally.add("step under an admission rule");
  must(sentAt - (trials.get(secret.uid) ?? 0) <= WINDOW, "no dry run of its stamp had just passed");
  const from = Math.max(dayNumber(rule.changedAt), dayNumber(sentAt - WINDOW) - 7);
  const isWitness = ({ namespace, lastUsed }): boolean => {
    const day = dayIn(lastUsed) ?? 0;
    return isUnder(rule, namespace) && day >= from && day <= dayNumber(sentAt);
  };
  must(job.told.stamps.some(isWitness), "no token under that rule had been stamped lately");
}
