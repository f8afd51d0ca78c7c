import type { ReferrerKind } from "../../../domain/kubernetes/references.ts";
import { WORKLOAD_KINDS } from "../../../domain/kubernetes/workload.ts";
import type { Referrers } from "../../../ports/references.ts";
import { keptOfWorkload } from "../workloads.ts";
import type { Lookup } from "./referrer.ts";

interface Gathering {
  add(kind: string, item: unknown): void;
  onListed(kind: string): void;
  /** A kind that was skipped, or whose list broke off, is not among them. */
  referrers: Map<ReferrerKind, Referrers>;
}

/** Keeps the workloads of some namespaces from lists that are made for another purpose, so that each is listed once. */
export function gatherWorkloads(lookup: Lookup, namespaces: ReadonlySet<string>): Gathering {
  const begun = new Map<string, { kind: ReferrerKind; list: Referrers }>(
    WORKLOAD_KINDS.map((kind) => [kind.kind, { kind, list: { found: [], size: 0 } }]),
  );
  const referrers = new Map<ReferrerKind, Referrers>();
  return {
    referrers,
    add(kind, item) {
      const list = begun.get(kind)?.list;
      if (!list) return;
      list.size++;
      const kept = namespaces.size > 0 && keptOfWorkload(lookup, namespaces, kind, item);
      if (kept) list.found.push(kept);
    },
    onListed(kind) {
      const whole = begun.get(kind);
      if (whole) referrers.set(whole.kind, whole.list);
    },
  };
}
