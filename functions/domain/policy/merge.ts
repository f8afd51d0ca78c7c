import { omitBy } from "es-toolkit";
import { digest } from "../base/digest.ts";
import { matchesGlob } from "../base/glob.ts";
import type { Override, PolicyFile, Settings } from "./file-schema.ts";
import type { NamespaceSettings } from "./policy.ts";
import { DEFAULTS, type Policy, spellHours } from "./policy.ts";

export type Merged = Omit<Policy, "hash">;

/** Settings, with the `match` of the override that they came from. */
export type Layer = Settings &
  Pick<PolicyFile, "fleet" | "notify" | "campaign"> & { match?: Override["match"] };

export function namespaceSettingsOf(layer: Settings): Partial<NamespaceSettings> {
  const {
    mode,
    unusedFor: unusedForDays,
    noticeFor: noticeForDays,
    deleteAfter: deleteAfterDays,
    kinds,
  } = layer;
  return omitBy(
    { mode, unusedForDays, noticeForDays, deleteAfterDays, kinds },
    (value) => value === undefined,
  );
}

export function merge(base: Merged, next: Layer): Merged {
  const settings = namespaceSettingsOf(next);
  const patterns = next.match?.namespace;
  if (patterns) return { ...base, namespaces: [...(base.namespaces ?? []), { patterns, settings }] };
  const reviewFrom = next.justify?.reviewFrom ?? base.reviewFrom;
  return {
    ...base,
    ...settings,
    // A later override for the whole cluster wins in every namespace.
    namespaces: base.namespaces?.map((one) => ({
      ...one,
      settings: omitBy(one.settings, (_, key) => key in settings),
    })),
    justifyForDays: next.justifyFor ?? base.justifyForDays,
    reasonPattern: next.justify?.reasonPattern ?? base.reasonPattern,
    reviewFrom: reviewFrom === "never" ? undefined : reviewFrom,
    owners: next.owners ? { ...base.owners, ...next.owners } : base.owners,
    skippedKinds: next.references?.skip ?? base.skippedKinds,
    checkedAdmission: next.admission?.checked ?? base.checkedAdmission,
    budget: { ...base.budget, ...next.budget },
    onLockout: next.onLockout ?? base.onLockout,
    exempt: [
      ...base.exempt,
      ...(next.exempt ?? []).map(({ namespace = "*", name = "*", until = null, reason = null }) => ({
        namespace,
        name,
        until,
        reason,
      })),
    ],
    ownerFrom: next.ownerFrom ?? base.ownerFrom,
    impersonate: { ...base.impersonate, ...next.impersonate },
    audit: next.audit ?? base.audit,
    maxTokenAgeHours: next.stale?.maxTokenAge ?? base.maxTokenAgeHours,
    isMaxTokenAgeSet: next.stale?.maxTokenAge === undefined ? base.isMaxTokenAgeSet : true,
    evictBeforeHours: next.stale?.evictBefore === undefined ? base.evictBeforeHours : next.stale.evictBefore,
  };
}

/** The defaults with each layer of settings on top, in order. The hash also covers the first one's `fleet`, `notify` and `campaign`. */
export function mergePolicy(...layers: Layer[]): Policy {
  const merged = layers.reduce(merge, DEFAULTS);
  const [{ fleet = [], notify = [], campaign } = {}] = layers;
  const listed = {
    ...(fleet.length > 0 && { fleet }),
    ...(notify.length > 0 && { notify }),
    ...(campaign && { campaign }),
  };
  return { ...merged, hash: digest({ ...merged, ...listed }, 12) };
}

/** Settings that are each valid and cannot hold together, with the keys to blame. */
export function contradictionIn(policy: Policy): { keys: string[]; message: string } | null {
  const { evictBeforeHours, maxTokenAgeHours, namespaces = [] } = policy;
  for (const { noticeForDays, unusedForDays } of [
    policy,
    ...namespaces.map(({ settings }) => ({ ...policy, ...settings })),
  ]) {
    if (noticeForDays < unusedForDays) continue;
    const message = `noticeFor (${noticeForDays}d) must be less than unusedFor (${unusedForDays}d); 0d gives no notice`;
    return { keys: ["noticeFor", "unusedFor"], message };
  }
  if (evictBeforeHours !== null && evictBeforeHours >= maxTokenAgeHours) {
    const message = `evictBefore (${spellHours(evictBeforeHours)}) must be less than maxTokenAge (${spellHours(maxTokenAgeHours)})`;
    return { keys: ["stale"], message };
  }
  return null;
}

/** The ServiceAccount to write as in a namespace. */
export function tenantFor(impersonate: Policy["impersonate"], namespace: string): string | null {
  return bestMatch(impersonate, namespace);
}

/** A namespace's own name wins over a pattern, then the longest pattern. */
export function bestMatch(byPattern: Record<string, string>, namespace: string): string | null {
  const rank = (glob: string): number => (glob === namespace ? Number.MAX_SAFE_INTEGER : glob.length);
  const [best] = Object.entries(byPattern)
    .filter(([glob]) => matchesGlob(glob, namespace))
    .sort(([a], [b]) => rank(b) - rank(a));
  return best?.[1] ?? null;
}
