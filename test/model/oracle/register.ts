import { mergePolicy } from "../../../functions/domain/policy/merge.ts";
import { tokenView } from "../../../functions/domain/report/token-view.ts";
import { dayIn, dayNumber } from "../world/calendar.ts";
import type { Secret } from "../world/cluster.ts";
import type { World } from "../world/world.ts";
import { keepers, marked, trueScene } from "./keepers.ts";
import { policyAt } from "./policy.ts";

/** After an undisturbed pass, a token that the register calls retiring or justified really is. */
export function judgeDisposition({ cluster, oracle, settings, tally }: World, secret: Secret): void {
  const record = oracle.records.get(secret.uid);
  const since = cluster.trackingSince;
  if (!record || dayIn(since) === null) return;
  const facts = { version: "", minor: cluster.minor, tracking: { since } };
  const policy = mergePolicy(settings, ...(settings.overrides ?? []));
  const { disposition, whyUnjustified } = tokenView(record, { facts, policy, now: cluster.now }, null);
  const must = (holds: boolean, broken: string): void =>
    oracle.require(holds, `${secret.uid} is called ${disposition}, but ${broken}`);
  must((disposition === "unjustified") === (whyUnjustified !== null), "it does not say why");
  // The exemptions of the model give no reason.
  must(disposition !== "justified", "nobody gave a reason");
  if (disposition !== "retiring" || secret.invalidSince !== null) return;

  tally.add("working token called retiring");
  const memory = oracle.memoryOf(secret);
  const here = policyAt(settings, secret.slot.namespace);
  must(here.mode === "enforce", "the policy only reports");
  const rules = keepers(
    secret,
    memory,
    trueScene(cluster, secret.slot),
    marked(here, memory, secret),
    cluster.now,
  );
  for (const rule of rules) must(rule === "tracking is missing or young", rule);
  const markedOn = dayIn(record.retirement?.at.slice(0, 10) ?? null) ?? dayNumber(cluster.now);
  const isStillUsed = record.notice === null && (dayIn(secret.lastUsed) ?? 0) >= markedOn + 30;
  must(!record.retirement || !isStillUsed, "it was used 30 days after its mark");
}
