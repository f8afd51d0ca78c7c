import { count } from "../base/wording.ts";
import { type Actor, append } from "../history/transition.ts";
import { DEFAULT_JUSTIFY_DAYS, type NamespaceSettings, type Policy } from "../policy/policy.ts";
import type { ClusterRecord } from "./cluster-record.ts";

/** A cluster's item holds up to 80 transitions. */
const MAX_TEXT_LENGTH = 600;

function spell(settings: Record<string, string | number | undefined>): string {
  const given = Object.entries(settings).filter(([, value]) => value !== undefined);
  return given.map(([key, value]) => `${key}: ${value}`).join(", ");
}

function days(period: number | null | undefined): string | undefined {
  return period === undefined ? undefined : period === null ? "never" : `${period}d`;
}

function spellLifecycle(settings: Partial<NamespaceSettings>): string {
  return spell({
    mode: settings.mode,
    kinds: settings.kinds && `[${settings.kinds.join(", ")}]`,
    unusedFor: days(settings.unusedForDays),
    noticeFor: days(settings.noticeForDays),
    deleteAfter: days(settings.deleteAfterDays),
  });
}

function cut(text: string): string {
  return text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH)}… (the rest is left out)` : text;
}

/** Adds a policy to the cluster's history as it comes into force. Its exemptions are only counted. */
export function notePolicy(record: ClusterRecord, policy: Policy, actor: Actor): ClusterRecord {
  if (record.notedPolicy === policy.hash) return record;
  const { budget, namespaces = [] } = policy;
  const rest = spell({
    justifyFor: days(policy.justifyForDays ?? DEFAULT_JUSTIFY_DAYS),
    reviewFrom: policy.reviewFrom,
    onLockout: policy.onLockout,
    invalidationsPerDay: budget.invalidationsPerDay,
    deletionsPerDay: budget.deletionsPerDay,
    exempt: count(policy.exempt.length, "entry", "entries"),
    reasonPattern: policy.reasonPattern,
  });
  const overrides = namespaces.map(
    ({ patterns, settings }) => `in ${patterns.join(", ")}: ${spellLifecycle(settings) || "no change"}`,
  );
  return append({ ...record, notedPolicy: policy.hash }, record.cluster.id, actor, {
    type: "policy",
    why: `the policy ${policy.hash} came into force`,
    evidence: {
      settings: cut(`${spellLifecycle(policy)}, ${rest}`),
      namespaces: cut(overrides.join("; ")) || null,
    },
  });
}
