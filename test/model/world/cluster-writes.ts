import type { TokenSecret } from "../../../functions/domain/kubernetes/token-secret.ts";
import { tenantFor } from "../../../functions/domain/policy/merge.ts";
import type { Policy } from "../../../functions/domain/policy/policy.ts";
import type { ClusterApi, InTime, WriteResult } from "../../../functions/ports/cluster-api.ts";
import { judgeStamps } from "../oracle/stamps.ts";
import { MINUTE } from "./calendar.ts";
import type { Secret, Slot } from "./cluster.ts";
import type { Gate, Job, Told } from "./job.ts";
import type { InFlight } from "./timeline.ts";
import type { Pod } from "./workload.ts";

/** A write as it was sent, with what its job had last read of the namespace, and when. */
export interface Sent {
  job: Job;
  sentAt: number;
  /** The ServiceAccount that it went as, if any. */
  tenant: string | null;
  /** How far the job's clock had been set forward. */
  jump: number;
  referenced: { at: number; slots: Slot[] } | undefined;
  keepUntil: { at: number; value: string | null } | undefined;
  accounts: Told["accounts"];
  admission: Told["admission"];
  trials: Told["trials"];
  links: { at: number; slots: Slot[] } | undefined;
  custom: Told["custom"];
  pods: { at: number; pods: Pod[] } | undefined;
}

/** A write to a Secret that passed its preconditions. `label` is undefined for a deletion. */
export interface Landing extends Sent {
  secret: Secret;
  label: string | null | undefined;
}

const CONFLICT: WriteResult = { outcome: "conflict", detail: "409" };
const DONE: WriteResult = { outcome: "done" };

/** The writes of one job, which the oracle sees just before they take effect. */
export function clusterWrites(
  job: Job,
  gate: Gate,
  { impersonate }: Policy,
): Pick<ClusterApi, "setInvalidSince" | "deleteSecret" | "evict"> {
  const { told } = job;
  const { cluster, oracle, tally } = job.world;
  const { inFlight } = cluster.timeline;

  async function send(
    namespace: string,
    inTime: InTime,
    land: (sent: Sent) => WriteResult,
  ): Promise<WriteResult> {
    const tenant = tenantFor(impersonate, namespace);
    const fate = await gate(job, "send");
    if (!inTime()) return { outcome: "refused", detail: "too much time had passed" };
    if (fate === "failed" || !cluster.allowsWrite(namespace, tenant)) {
      if (cluster.powerless.has(`${namespace}/${tenant}`)) tally.add("write refused to a tenant");
      job.setbacks.wasForbidden = true;
      return { outcome: "refused", detail: "403" };
    }

    const sent: Sent = {
      job,
      tenant,
      sentAt: cluster.now,
      jump: job.jump,
      referenced: told.referenced.get(namespace),
      keepUntil: told.keepUntil.get(namespace),
      accounts: told.accounts,
      links: told.links.get(namespace),
      custom: told.custom,
      admission: told.admission,
      trials: new Map(told.trials),
      pods: told.pods.get(namespace),
    };
    let result = CONFLICT;
    const flight: InFlight = {
      landsBy: cluster.now + MINUTE,
      land() {
        if (inFlight.delete(flight)) result = land(sent);
      },
    };
    inFlight.add(flight);
    if (fate === "lost") flight.land();

    const answer = await gate(job, "answer");
    if (fate === "ok" && answer === "ok") {
      flight.land();
      return result;
    }
    if (answer === "failed") inFlight.delete(flight);
    return { outcome: "unconfirmed", detail: "no answer" };
  }

  const write = (judged: TokenSecret, label: Landing["label"], inTime: InTime): Promise<WriteResult> =>
    send(judged.namespace, inTime, (sent) => {
      const secret = cluster.slots.find(({ name }) => name === judged.name)?.secret;
      if (secret?.uid !== judged.uid || String(secret.resourceVersion) !== judged.resourceVersion)
        return CONFLICT;
      judgeStamps({ ...sent, secret, label });
      oracle.sawLanding({ ...sent, secret, label });
      if (label === undefined) cluster.remove(secret);
      else cluster.relabel(secret, label, job);
      return DONE;
    });

  return {
    setInvalidSince: write,
    deleteSecret: (secret, inTime) => write(secret, undefined, inTime),
    evict: ({ namespace, name, uid }, inTime) =>
      send(namespace, inTime, (sent) => {
        const pod = cluster.workloads.flatMap(({ pods }) => pods).find((one) => one.name === name);
        if (pod && pod.uid !== uid) tally.add("eviction that met a new pod of the same name");
        if (pod?.uid !== uid) return CONFLICT;
        // Kubernetes accepts the eviction of a pod that is already going, and asks no disruption budget.
        if (pod.terminating) return DONE;
        if (pod.workload.isProtected) {
          tally.add("eviction refused by a disruption budget");
          return { outcome: "blocked", detail: "429" };
        }
        oracle.evictions.sawLanding(sent, pod);
        pod.workload.terminate(pod, cluster.now);
        return DONE;
      }),
  };
}
