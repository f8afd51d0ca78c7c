import { ClusterError } from "../../../functions/domain/base/errors.ts";
import type { Grant } from "../../../functions/domain/kubernetes/rbac.ts";
import { REFERRER_KINDS } from "../../../functions/domain/kubernetes/references.ts";
import type { TokenSecret } from "../../../functions/domain/kubernetes/token-secret.ts";
import type { WorkloadObject } from "../../../functions/domain/kubernetes/workload.ts";
import type { Policy } from "../../../functions/domain/policy/policy.ts";
import type { ClusterApi } from "../../../functions/ports/cluster-api.ts";
import type { Referrers } from "../../../functions/ports/references.ts";
import { bindingOf, CREATOR, NAMESPACES, type Secret, type Slot } from "./cluster.ts";
import { clusterWrites } from "./cluster-writes.ts";
import type { Call, Gate, Job } from "./job.ts";

/** On every Secret, in a label that nothing has reason to keep. */
export const MARKER = "MARKER-5d1f";

function metadataOf(secret: Secret): TokenSecret {
  const { slot, uid, terminating, lastUsed, invalidSince, keepUntil } = secret;
  return {
    namespace: slot.namespace,
    name: slot.name,
    uid,
    resourceVersion: String(secret.resourceVersion),
    labels: { note: MARKER, ...(slot.team && { team: slot.team }) },
    createdBy: CREATOR,
    facts: {
      createdAt: new Date(secret.createdAt).toISOString(),
      terminating,
      lastUsed,
      invalidSince,
      serviceAccount: slot.name,
      serviceAccountUid: "account",
      keepUntil,
      ...(secret.retire && { retire: "replaced by a role" }),
      manager: secret.managed ? "Helm release ci" : null,
    },
  };
}

function referenceTo({ namespace, name }: Slot) {
  return { namespace, secret: name, by: "something" };
}

function workloadOf({ name }: Slot): WorkloadObject {
  return { kind: "CronJob", name, uid: name, controller: null, secrets: [name], pod: null };
}

const RULES = {
  "reads-secrets": { verbs: ["get"], apiGroups: [""], resources: ["secrets"] },
  "mints-tokens": { verbs: ["create"], apiGroups: [""], resources: ["serviceaccounts/token"] },
  "cluster-admin": { verbs: ["*"], apiGroups: ["*"], resources: ["*"] },
};

function grantsTo({ namespace, name, power }: Slot): Grant[] {
  if (power === null) return [];
  const subjects = [{ kind: "ServiceAccount", namespace, name }];
  const rules = [{ ...RULES[power], resourceNames: [] }];
  return [
    { binding: bindingOf(name, power), role: `ClusterRole ${power}`, namespace: null, subjects, rules },
  ];
}

function copiesOf({ namespace, name, copies }: Slot) {
  return [...copies].map((configMap) => ({
    token: { namespace, secret: name, serviceAccountUid: "account" },
    place: { kind: "ConfigMap", namespace, name: configMap, field: "data.token" },
  }));
}

/** One kind stands for all workloads, and one for all links. The lists of the others are empty, and take no turn. */
const [CRON_JOBS] = REFERRER_KINDS.filter((kind) => typeof kind !== "string" && kind.kind === "CronJob");
const LINKS = "ServiceAccount";

/** The reads that can show a change to a token. */
const BRINGS_NEWS: readonly Call[] = ["secrets", "accounts", "namespaces", "grants", "custom kinds"];

/** The cluster as one job reaches it, with the policy that the job has connected with. */
export function clusterApi(job: Job, gate: Gate, policy: Policy): ClusterApi {
  const { told } = job;
  const { cluster, oracle } = job.world;
  let answeredAt: number | null = null;
  const slotsIn = (namespace?: string): Slot[] =>
    cluster.slots.filter((slot) => namespace === undefined || slot.namespace === namespace);

  async function read(call: Call): Promise<void> {
    if ((await gate(job, call)) === "ok") {
      answeredAt = cluster.now;
      if (!told.readAt.has(call)) told.readAt.set(call, cluster.now);
      if (BRINGS_NEWS.includes(call)) oracle.news.sawRead(job);
      return;
    }
    told.failures.push(call);
    throw new ClusterError(`could not read ${call}`);
  }

  function show(secret: Secret): TokenSecret {
    told.stamps.push({ namespace: secret.slot.namespace, lastUsed: secret.lastUsed });
    return metadataOf(secret);
  }

  function showWorkloads(namespaces: Iterable<string>): Referrers {
    const found = [...namespaces].flatMap((namespace) => {
      const slots = slotsIn(namespace).filter(({ referenced }) => referenced === "by a workload");
      told.referenced.set(namespace, { at: cluster.now, slots });
      return slots.map((slot) => ({ namespace, workload: workloadOf(slot) }));
    });
    return { found, size: found.length };
  }

  function showLinks(namespaces: Iterable<string>): Referrers {
    const found = [...namespaces].flatMap((namespace) => {
      const slots = slotsIn(namespace).filter(({ referenced }) => referenced === "by a link");
      told.links.set(namespace, { at: cluster.now, slots });
      return slots.map((slot) => ({ namespace, link: referenceTo(slot) }));
    });
    return { found, size: found.length };
  }

  return {
    async version() {
      await read("version");
      told.minor = cluster.minor;
      return { version: `v1.${cluster.minor}.0`, minor: cluster.minor };
    },
    async trackingSince() {
      await read("tracking");
      told.trackingSince = cluster.trackingSince;
      return cluster.trackingSince;
    },
    async tokenSecrets(only) {
      await read("secrets");
      return cluster
        .secrets()
        .filter(
          ({ slot }) =>
            !only || (slot.namespace === only.namespace && slot.name === (only.name ?? slot.name)),
        )
        .map(show);
    },
    async serviceAccounts(only) {
      await read("accounts");
      told.accounts = new Map(slotsIn(only).map((slot) => [slot, slot.account]));
      return slotsIn(only)
        .filter(({ account }) => account !== "missing")
        .map(({ namespace, name, account }) => ({
          namespace,
          name,
          uid: account === "re-created" ? "another" : "account",
          labels: {},
          secrets: account === "omits-it" ? [] : [name],
        }));
    },
    async namespaces(only) {
      const names =
        only === undefined
          ? [...new Set([...NAMESPACES, ...slotsIn().map((slot) => slot.namespace)])]
          : [only];
      for (const name of names) told.keepUntil.delete(name);
      await read("namespaces");
      return names.map((name) => {
        const keepUntil = cluster.namespaceKeepUntil.get(name) ?? null;
        told.keepUntil.set(name, { at: cluster.now, value: keepUntil });
        return { name, uid: name, labels: { team: name }, keepUntil };
      });
    },
    async workloads(namespace) {
      told.pods.delete(namespace);
      await read("workloads");
      const slots = slotsIn(namespace).filter(({ referenced }) => referenced === "by a workload");
      const running = cluster.workloads.filter((workload) => workload.namespace === namespace);
      const pods = running.flatMap((workload) => workload.pods.map((pod) => ({ ...pod })));
      told.pods.set(namespace, { at: cluster.now, pods });
      return [...slots.map(workloadOf), ...running.flatMap((workload) => workload.objects())];
    },
    // No write rests on this or on `workloads`, so neither leaves a reference in `told`.
    async links(namespace) {
      await read("links");
      return slotsIn(namespace)
        .filter(({ referenced }) => referenced === "by a link")
        .map(referenceTo);
    },
    async referrers(kind, where) {
      if (kind !== CRON_JOBS && kind !== LINKS) {
        answeredAt = cluster.now;
        return { found: [], size: 0 };
      }
      const [call, answers, show] =
        kind === LINKS
          ? (["links", told.links, showLinks] as const)
          : (["workloads", told.referenced, showWorkloads] as const);
      if (typeof where === "string") {
        answers.delete(where);
        await read(call);
        return show([where]);
      }
      // Each namespace can still be read by itself, so this failure need not show in the pass's status.
      if ((await gate(job, call)) !== "ok") throw new ClusterError("could not read every namespace");
      answeredAt = cluster.now;
      return show(where);
    },
    async customReferences(_names, _skipped, _configMaps, namespaces = new Set()) {
      told.custom = undefined;
      try {
        await read("custom kinds");
      } catch {
        return { references: [], unread: [{ kind: "Issuer.example.com", cause: "403" }] };
      }
      const slots = slotsIn().filter(({ referenced }) => referenced === "by a custom resource");
      told.custom = { at: cluster.now, slots, copied: slotsIn().filter(({ copies }) => copies.size > 0) };
      return {
        references: slots.map(referenceTo),
        unread: [],
        copies: slotsIn().flatMap(copiesOf),
        referrers: new Map([[CRON_JOBS, showWorkloads(namespaces)]]),
      };
    },
    // Leftovers decide nothing, so a pass that cannot look for them is still complete.
    async accountUses() {
      if ((await gate(job, "workloads")) !== "ok")
        throw new ClusterError("could not read what uses the accounts");
      return { mentions: [], unread: [], managers: new Map() };
    },
    async stampedSecrets(days) {
      await read("secrets");
      return cluster
        .secrets()
        .filter(({ lastUsed }) => days.includes(lastUsed ?? ""))
        .map(show);
    },
    async admission() {
      // A history without admission rules spends no turn on them.
      if (!cluster.admission) return { rules: [], names: [] };
      told.admission = undefined;
      // Like a custom kind, a rule that cannot be read matters only to a token that is enforced.
      if ((await gate(job, "admission")) !== "ok")
        throw new ClusterError("could not read the admission rules");
      told.admission = { at: cluster.now, rule: cluster.admission.rule };
      return cluster.admission.asRead();
    },
    async tryStamp({ uid, namespace }) {
      told.trials.delete(uid);
      if ((await gate(job, "dry run")) !== "ok" || !cluster.admission)
        return { outcome: "untried", cause: "no answer", lacksRight: false };
      const trial = cluster.admission.dryRun(namespace);
      if (trial.outcome === "stamped") told.trials.set(uid, cluster.now);
      else cluster.admission.failedFor.add(uid);
      return trial;
    },
    staleCounter: async () => null,
    serverTime: () => answeredAt,
    async grants() {
      await read("grants");
      return slotsIn().flatMap(grantsTo);
    },
    ...clusterWrites(job, gate, policy),
    close() {},
  };
}
