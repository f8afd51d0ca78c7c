import type { Reconciled } from "../../../functions/jobs/reconcile.ts";
import type { Job } from "../world/job.ts";
import { policyAt } from "./policy.ts";

/** A pass is complete only if every read worked, no write was forbidden and every destination answered. */
export function judgeStatus(job: Job, status: Reconciled["status"] | undefined): void {
  const { told, setbacks, world, scope } = job;
  // A custom kind that cannot be read matters only to a token that is enforced and not otherwise kept.
  const optional = ["grants", "custom kinds"];
  // So does the proof of stamps, for which a pass on one namespace reads Namespaces and Secrets again.
  if (
    world.cluster.admission &&
    scope.namespace &&
    policyAt(job.settings, scope.namespace).mode !== "enforce"
  )
    optional.push("namespaces", "secrets");
  const unread = told.failures.filter((call) => !optional.includes(call));
  if (unread.length > 0) world.tally.add("pass with a failed read");
  const troubles = [
    ...unread.map((call) => `could not read ${call}`),
    ...[...told.failedDestinations].map((destination) => `could not notify ${destination}`),
    ...(setbacks.wasForbidden ? ["was forbidden to write"] : []),
  ];
  if (troubles.length === 0) return;
  const allowed = unread.includes("version") ? ["failed", "continued"] : ["failed", "partial", "continued"];
  world.oracle.require(
    allowed.includes(status ?? ""),
    `promise 1: a pass that ${troubles.join(", and ")} was ${status}`,
  );
}
