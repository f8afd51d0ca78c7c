import { refOf } from "../base/names.ts";
import { instant } from "../base/time.ts";
import type { ClusterRecord } from "../fleet/cluster-record.ts";
import { departureOf, WHY_CLOSED } from "../fleet/departure.ts";
import type { Transition } from "../history/transition.ts";
import { UNLISTED } from "../kubernetes/eks-address.ts";
import type { ClusterEvidence, Gap, PolicyPeriod } from "../report/evidence-view.ts";
import { isWithin, overlaps, type Period } from "./period.ts";

/** What is known of a cluster, and what is asked about it. */
export interface ClusterPast {
  record: ClusterRecord;
  /** With its archives. */
  history: Transition[];
  gaps: Gap[];
  period: Period;
  isNarrowed: boolean;
}

function isDeletion({ type, why }: Transition): boolean {
  return type === "closed" && why === WHY_CLOSED.deleted;
}

function policiesOf({ history, isNarrowed }: ClusterPast): PolicyPeriod[] {
  const changes = history.filter((one) => one.type === "policy" || isDeletion(one));
  return changes.flatMap(({ type, at, policy, evidence: { settings, namespaces = null } }, i) =>
    type === "policy"
      ? {
          hash: policy,
          from: at,
          to: changes[i + 1]?.at ?? null,
          settings: settings ?? "",
          namespaces:
            namespaces && isNarrowed ? "overrides for namespaces are left out of this view" : namespaces,
        }
      : [],
  );
}

/** Null for a cluster that has no part in the period. */
export function clusterEvidence(past: ClusterPast, now: number): ClusterEvidence | null {
  const { record, history, period } = past;
  const departure = departureOf(record);
  const gaps = past.gaps.filter((gap) => overlaps(period, gap));
  if (departure?.how === "deleted" && departure.at < period.start) return null;
  if (record.cluster.id.endsWith(UNLISTED) && gaps.length === 0) return null;
  return {
    type: "cluster",
    cluster: refOf(record.cluster),
    readAt: instant(now),
    deletedAt: history.findLast((one) => isDeletion(one) && isWithin(period, one.at))?.at ?? null,
    policies: policiesOf(past).filter((policy) => overlaps(period, policy)),
    gaps,
  };
}
