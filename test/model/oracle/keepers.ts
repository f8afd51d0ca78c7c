import type { Policy } from "../../../functions/domain/policy/policy.ts";
import { DAY, dayIn, dayNumber } from "../world/calendar.ts";
import type { Cluster, Secret, Slot } from "../world/cluster.ts";
import type { Memory } from "./memory.ts";

/** What lies around a Secret. Undefined is a read that failed, or was never made. */
export interface Scene {
  minor: number | undefined;
  trackingSince: string | null | undefined;
  account: Slot["account"] | undefined;
  namespaceKeepUntil: string | null | undefined;
  referenced: boolean | undefined;
  copied: boolean | undefined;
}

export function trueScene(cluster: Cluster, { account, referenced, namespace, copies }: Slot): Scene {
  const { minor, trackingSince } = cluster;
  const namespaceKeepUntil = cluster.namespaceKeepUntil.get(namespace) ?? null;
  return {
    minor,
    trackingSince,
    account,
    referenced: referenced !== false,
    copied: copies.size > 0,
    namespaceKeepUntil,
  };
}

/** The instant by which the token was last active, as far as a job that began at `knownAt` can know. */
export function activeUntil(secret: Secret, memory: Memory, policy: Policy, knownAt: number): number {
  const audited = policy.audit === "off" ? [] : memory.audited.filter(({ storedAt }) => storedAt < knownAt);
  const days = [dayIn(secret.lastUsed) ?? 0, memory.usedOn, ...audited.map(({ day }) => day)];
  return Math.max(secret.createdAt, memory.restoredAt, (Math.max(...days) + 1) * DAY - 1);
}

/** Why the manual says to keep this token, activity apart. Written from the manual, with no product code. */
export function keepers(secret: Secret, memory: Memory, scene: Scene, policy: Policy, now: number): string[] {
  const today = dayNumber(now);
  const exempts = (until: string | null | undefined): boolean =>
    typeof until === "string" && today <= (dayIn(until) ?? today);
  const tracked = dayIn(scene.trackingSince ?? null);
  const kind = scene.account === "lists-it" ? "auto-generated" : "manual";
  const rules = {
    "a read is missing": Object.values(scene).includes(undefined),
    "it is terminating": secret.terminating,
    "its last-used label is no date": secret.lastUsed !== null && dayIn(secret.lastUsed) === null,
    "tracking is missing or young": tracked === null || today <= tracked + policy.unusedForDays,
    "the server is too old": (scene.minor ?? 0) < 29,
    "it is orphaned": scene.account === "missing" || scene.account === "re-created",
    "an annotation exempts it": exempts(secret.keepUntil) || exempts(scene.namespaceKeepUntil),
    "an operator exempted it": today <= memory.exemptThrough,
    "the policy exempts it": policy.exempt.some(
      ({ name, until }) => name === secret.slot.name && exempts(until ?? "forever"),
    ),
    "it is referenced": scene.referenced === true,
    "a ConfigMap holds its value": scene.copied === true && !memory.mayHaveCopiesSetAside,
    "its kind is not enforced": !policy.kinds.includes(kind),
  };
  return Object.entries(rules).flatMap(([rule, holds]) => (holds ? rule : []));
}

/** A mark for retirement replaces `unusedFor` and sets `kinds` aside. An operator's wins over the annotation's. */
export function marked(policy: Policy, mark: Pick<Memory, "quietForDays">, { retire }: Secret): Policy {
  const quietForDays = mark.quietForDays ?? (retire ? 7 : null);
  return quietForDays === null
    ? policy
    : { ...policy, unusedForDays: quietForDays, kinds: ["auto-generated", "manual"] };
}
