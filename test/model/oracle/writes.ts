import { MINUTE, SECOND } from "../world/calendar.ts";
import type { Sent } from "../world/cluster-writes.ts";
import type { Step } from "./budgets.ts";
import { isEnforcing, isWhole, isWithin, tenantIn } from "./policy.ts";

/** How long before a write is sent its references, its pods and the pause may have been read. */
export const WINDOW = 2 * MINUTE + 5 * SECOND;

/** The rules for every write to a cluster, whoever asked for it. */
export function judgeWrite({ job, tenant, jump }: Sent, namespace: string, owner: string): void {
  const { oracle, tally } = job.world;
  const must = (holds: boolean, broken: string): void =>
    oracle.require(holds, `a ${job.kind} wrote in ${namespace}, but ${broken}`);
  must(tenant === tenantIn(job.settings, namespace), `it went as ${tenant ?? "token-reaper itself"}`);
  must(isWithin(job.scope, namespace, owner), "that lies outside its scope");
  must(job.kind !== "remind", "a campaign changes no token");
  must(jump === 0, "its clock had jumped");
  if (job.isDead) tally.add("write that outlived its job");
  if (tenant) tally.add("write as a tenant");
  if (!isWhole(job.scope)) tally.add("write by a narrowed pass");
}

/** The rules that an invalidation, a deletion and an eviction share. */
export function judgeStep(
  { job, sentAt }: Sent,
  step: Step,
  uid: string,
  namespace: string,
  must: (holds: boolean, broken: string) => void,
): void {
  const { oracle, installation, cluster, tally } = job.world;
  tally.add(step);
  must(isEnforcing(job, namespace), `its ${job.kind} was not enforcing (promise 2)`);
  must(job.skew === 0, "its clock was wrong");
  must(!job.setbacks.lacksAuditLog, "the audit log could not be read (promise 1)");
  const isCopyPaused = installation.recovery?.isResumed === false && sentAt > installation.lostAt;
  must(!isCopyPaused, "its table was a copy that nobody had resumed");
  if (oracle.tableWasLost) return;

  must(
    installation.pauses.since(cluster.id) > Math.max(job.startedAt, sentAt - WINDOW),
    "the cluster was paused",
  );
  const left = oracle.budgets.spend(step, uid, sentAt);
  if (left === 0) tally.add("budget spent to its limit");
  must(left >= 0, "the day's budget was spent");
}
