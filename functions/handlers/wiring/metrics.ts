import { Metrics, MetricUnit } from "@aws-lambda-powertools/metrics";
import { type EventType, kindOf } from "../../domain/events/kinds.ts";
import { isNearDeadline } from "../../domain/stale/reminders.ts";
import type { FleetCounts } from "../../jobs/fleet/counts.ts";
import type { Reconciled } from "../../jobs/reconcile.ts";
import type { Notifier } from "../../ports/notifier.ts";

/** The alarms and the dashboard read these, by the dimension `service`, which is the stack's name. */
const METRIC_NAMESPACE = "token-reaper";

const PASS_METRICS = { complete: "CompletePasses", partial: "PartialPasses", failed: "BlindPasses" };

const metrics = new Metrics({ namespace: METRIC_NAMESPACE });

export function publishCounts(counts: Record<string, number>): void {
  const entries = Object.entries(counts);
  for (const [name, value] of entries) metrics.addMetric(name, MetricUnit.Count, value);
  if (entries.length > 0) metrics.publishStoredMetrics();
}

export function publishFleetCounts({ tokens, uncounted }: FleetCounts): void {
  publishCounts({
    ...(tokens && { UnjustifiedTokens: tokens.unjustified, CriticalTokens: tokens.critical }),
    UncountedClusters: uncounted,
  });
}

/** Counts before it sends, so that neither a failed delivery nor a crash after it keeps the alarm quiet. */
export function countingCritical(notifier: Notifier): Notifier {
  return {
    ...notifier,
    publish(notifications) {
      const critical = notifications.filter(({ severity }) => severity === "critical");
      if (critical.length > 0) publishCounts({ CriticalEvents: critical.length });
      return notifier.publish(notifications);
    },
  };
}

function countTransitions(transitions: { type: EventType }[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const { type } of transitions) {
    const name = kindOf({ type }).metric;
    if (name) counts[name] = (counts[name] ?? 0) + 1;
  }
  return counts;
}

/** Counts the transitions that `notifier` accepts. Any other is counted by the pass that delivers it later. */
export function withMetrics(notifier: Notifier): Notifier {
  return {
    ...notifier,
    async publish(notifications) {
      const result = await notifier.publish(notifications);
      publishCounts(countTransitions(notifications.filter(({ id }) => result.accepted.includes(id))));
      return result;
    },
  };
}

/** No metric has a dimension for the cluster, so a fleet of any size costs the same. The log names it. */
export function countsOf(
  { status, announced, findings, isPass }: Reconciled,
  now: number,
): Record<string, number> {
  const counts = countTransitions(announced);
  if (!isPass || status === "skipped") return counts;
  if (status === "continued") return { ...counts, ContinuedPasses: 1 };
  const near = findings.filter(({ facts }) => isNearDeadline(facts, now));
  // The zeros clear an alarm at the first good pass. Without data, CloudWatch would judge by older periods.
  const zeros = Object.fromEntries(Object.values(PASS_METRICS).map((name) => [name, 0]));
  return { ...counts, ...zeros, [PASS_METRICS[status]]: 1, StaleNearDeadline: near.length };
}
