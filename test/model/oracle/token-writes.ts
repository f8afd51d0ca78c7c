import { DAY, dateLabel, dayIn, dayNumber, MINUTE } from "../world/calendar.ts";
import { ownerOf } from "../world/cluster.ts";
import type { Landing } from "../world/cluster-writes.ts";
import { activeUntil, keepers, marked } from "./keepers.ts";
import { Memory } from "./memory.ts";
import { policyAt } from "./policy.ts";
import { judgeStep, WINDOW } from "./writes.ts";

/** A person may restore any token. Any other job may only lift a label of its own state. */
export function judgeRestore({ job, secret }: Landing): void {
  if (job.kind === "restore") return;
  const { oracle, tally } = job.world;
  const memory = oracle.memoryOf(secret);
  const must = (holds: boolean, broken: string): void =>
    oracle.require(holds, `a ${job.kind} restored ${secret.uid}, but ${broken}`);
  must(oracle.tableWasLost || !memory.isRevoked, "it was revoked");
  must(!secret.invalidSince?.startsWith("revoked"), "its label says that it was revoked");
  must(memory.intended.size > 0, "we never invalidated it");
  if (job.kind === "restore-all") return;
  tally.add("lockout lifted");
  must(
    job.kind !== "dry-run" && policyAt(job.settings, secret.slot.namespace).mode === "enforce",
    "it was not enforcing (promise 2)",
  );
  must(job.policy.onLockout === "restore", "the policy says to alert");
  must(memory.intended.has(secret.invalidSince ?? ""), "the label was not ours");
}

/** Only an applying pass revokes unasked, and only a token that a person had revoked. */
export function judgeRevocationAgain({ job, secret }: Landing): void {
  const { oracle, tally } = job.world;
  tally.add("revocation of a token that came back");
  oracle.require(job.kind === "scan", `a ${job.kind} revoked ${secret.uid}`);
  oracle.require(
    oracle.memoryOf(secret).mayBeRevoked,
    `${secret.uid} was revoked, although nobody had asked`,
  );
}

export function judgeTokenStep(landing: Landing, step: "invalidation" | "deletion"): void {
  const { job, secret, label, sentAt, referenced, keepUntil, links, custom } = landing;
  const { told } = job;
  const { oracle, tally } = job.world;
  const { slot } = secret;
  const known = oracle.memoryOf(secret);
  const { mayHaveCopiesSetAside } = known;
  const mark = oracle.tableWasLost ? { quietForDays: known.quietAtIntent.get(job) ?? null } : known;
  const policy = marked(policyAt(job.settings, slot.namespace), mark, secret);
  const memory = oracle.tableWasLost ? Object.assign(new Memory(), { mayHaveCopiesSetAside }) : known;
  const must = (holds: boolean, broken: string): void =>
    oracle.require(holds, `the ${step} of ${secret.uid} landed, but ${broken}`);
  if (known.quietForDays !== null) tally.add(`${step} of a marked token`);
  else if (secret.retire) tally.add(`${step} of a token annotated to retire`);

  judgeStep(landing, step, secret.uid, slot.namespace, must);
  must(!secret.invalidSince?.startsWith("revoked"), "its label says that it was revoked");
  must(sentAt - (custom?.at ?? sentAt) <= 10 * MINUTE, "the custom resources had been read long before");
  const scene = {
    minor: told.minor,
    trackingSince: told.trackingSince,
    account: landing.accounts?.get(slot),
    namespaceKeepUntil: keepUntil?.value,
    referenced:
      referenced && links && custom && [...referenced.slots, ...links.slots, ...custom.slots].includes(slot),
    copied: custom?.copied.includes(slot),
  };
  for (const rule of keepers(secret, memory, scene, policy, sentAt)) must(false, `${rule} (promise 1)`);
  const readAt = Math.min(referenced?.at ?? 0, links?.at ?? 0, keepUntil?.at ?? 0);
  must(sentAt - readAt <= WINDOW, "its references had been read long before");
  const active = activeUntil(secret, memory, policy, job.startedAt);
  must(sentAt - active > policy.unusedForDays * DAY, "it was not unused (promises 1 and 6)");

  if (step === "invalidation") {
    must(label === dateLabel(sentAt), `its label ${label} is not the day it was sent`);
    must(dayIn(secret.invalidSince) === null, "it was invalid already");
  } else {
    const from = Math.max(dayIn(secret.invalidSince) ?? Number.NaN, memory.invalidFrom);
    const period = policy.deleteAfterDays ?? Number.NaN;
    must(dayNumber(sentAt) - from > period, "it had no full invalid period (promise 3)");
    const wasRefused = (dayIn(secret.lastUsed) ?? 0) > from;
    const lockout = policyAt(job.settings, slot.namespace).unusedForDays * DAY;
    must(!wasRefused || sentAt - active > lockout, "its lockout had not held for unusedFor");
    must(!secret.managed, "its manager would create it again");
    if (known.hasLabelOfAnotherState) tally.add("deletion after another state's invalidation");
  }
  const { recovery, lostAt } = job.world.installation;
  if (recovery && sentAt > lostAt && policy.noticeForDays > 0) {
    const noticedAt = recovery.noticedAt.get(`${job.world.cluster.id} ${secret.uid}`) ?? sentAt;
    tally.add("step after a new notice from a restored table");
    must(sentAt - noticedAt >= policy.noticeForDays * DAY, "no notice had run since the table was restored");
  }
  if (oracle.tableWasLost) return;

  must(!memory.isRevoked, "it was revoked");
  const audience = { namespace: slot.namespace, owner: ownerOf(slot) };
  const hasRun = ({ id, givenAt }: Memory["notices"][number]): boolean =>
    givenAt >= Math.max(active, memory.voidedAt) &&
    sentAt - oracle.deliveries.noticeRunsFrom(id, audience, job.settings) >= policy.noticeForDays * DAY;
  must(policy.noticeForDays === 0 || memory.notices.some(hasRun), "no notice had run");
}
