import type { Message } from "../../functions/domain/fleet/queue-message.ts";
import type { Scope } from "../../functions/domain/fleet/scope.ts";
import type { PolicyFile } from "../../functions/domain/policy/file-schema.ts";
import { FLEET } from "../../functions/ports/state.ts";
import { type Event, TENANTS } from "./history.ts";
import { Invocations, SCAN } from "./invocations.ts";
import { POWERS } from "./oracle/severity.ts";
import { DAY, dateLabel, MINUTE } from "./world/calendar.ts";
import { type Cluster, ownerOf, type Secret, type Slot } from "./world/cluster.ts";
import { EVENT_BUS, LISTENERS } from "./world/notifiers.ts";
import type { World } from "./world/world.ts";

/** What is yet to start in a round. */
export type Actors = (() => unknown)[];

function toggle(set: Set<string>, member: string): void {
  if (!set.delete(member)) set.add(member);
}

function changeWorkload({ workloads, now }: Cluster, which: number, variant: number): void {
  const workload = workloads[which % workloads.length];
  const pod = workload?.pods[0];
  if (!workload || !pod) return;
  const changes = [
    () => workload.terminate(pod, now),
    () => workload.terminate(pod, now),
    () => workload.settle(now),
    () => Object.assign(pod, { startedAt: now }),
    () => Object.assign(workload, { isProtected: !workload.isProtected }),
    () => Object.assign(workload, { reloads: !workload.reloads }),
  ];
  changes[variant % changes.length]?.();
}

/** Makes the events of one history happen in one of its worlds. */
export class Events {
  readonly jobs: Invocations;
  readonly world: World;
  /** The rest of a job that met its deadline joins them. */
  readonly #actors: Actors;
  readonly #policies: PolicyFile[];
  readonly #scan: Omit<typeof SCAN, "cluster"> & { cluster: string };
  /** SQS may deliver any of these again, and a dead-letter queue may do so days later. */
  readonly #sent: Message[];

  constructor(world: World, policies: PolicyFile[], actors: Actors) {
    this.world = world;
    this.#policies = policies;
    this.#actors = actors;
    this.#scan = { ...SCAN, cluster: world.cluster.id };
    this.#sent = [this.#scan];
    this.jobs = new Invocations(world);
  }

  happen({ type, token, variant }: Event): unknown {
    const world = this.world;
    const { cluster, installation } = world;
    const scan = this.#scan;
    const { jobs } = this;
    const slot = cluster.slots[token % cluster.slots.length] as Slot;
    const { namespace, name, secret } = slot;
    const oneOf = <T>(...options: T[]): T => options[variant % options.length] as T;
    const otherPolicy = this.#policies.find((one) => one !== world.settings) ?? world.settings;
    const inDays = (days: number): string => cluster.daysFromNow(days);
    const keepUntil = (): string | null => oneOf(null, null, inDays(0), inDays(7), "forever", "2026-02-30");

    switch (type) {
      case "scan":
        return this.#deliver({ ...scan, run: oneOf(null, `run-${this.#sent.length}`) });
      case "scan with a deadline":
        return this.#deliver(scan, oneOf(0, 12, 20));
      case "look under another policy":
        world.tally.add("look under another policy");
        if (variant % 4 === 3) return jobs.explain(slot, otherPolicy);
        return jobs.message({ ...scan, dryRun: true, run: oneOf(null, "a-look") }, undefined, otherPolicy);
      case "message again":
        return this.#deliver(oneOf(...this.#sent));
      case "check":
        return this.#deliver({ type: "check", cluster: cluster.id, token: { namespace, name } });
      case "restore all":
        return this.#deliver({ ...scan, type: "restore-all", since: null, reason: null });
      case "restore":
        return jobs.restore(slot);
      case "revoke":
        return jobs.revoke(slot);
      case "exempt":
        return jobs.exempt(slot, oneOf(0, 1, 7, 40));
      case "lift exemption":
        return jobs.exempt(slot, null);
      case "retire":
        return jobs.retire(slot, oneOf(1, 7, 7, 40));
      case "lift retirement":
        return jobs.retire(slot, null);
      case "pause":
        return jobs.pause(true, oneOf(FLEET, cluster.id));
      case "resume":
        return jobs.pause(false);
      case "annotate namespace":
        return cluster.namespaceKeepUntil.set(namespace, keepUntil());
      case "reference":
        return Object.assign(slot, {
          referenced: !slot.referenced && oneOf("by a workload", "by a link", "by a custom resource"),
        });
      case "change account":
        return Object.assign(slot, { account: oneOf("lists-it", "omits-it", "missing", "re-created") });
      case "forbid":
        return toggle(cluster.forbidden, namespace);
      case "change tracking":
        return Object.assign(cluster, {
          trackingSince: oneOf(null, "soon", inDays(0), inDays(-8), inDays(-30)),
        });
      case "set the clock":
        world.tally.add("clock set");
        return Object.assign(cluster, {
          skew: cluster.skew === 0 ? oneOf(300 * DAY, 40 * DAY, -40 * DAY, 6 * MINUTE) : 0,
        });
      case "change policy":
        return Object.assign(world, { settings: otherPolicy });
      case "lose the table":
        if (variant % 2 === 0) return;
        world.tally.add("table lost");
        return installation.loseTable();
      case "narrowed scan": {
        const [inNamespace, ofOwner] = [{ namespace }, { owner: ownerOf(slot) }];
        const scope = oneOf<Scope>(inNamespace, ofOwner, inNamespace, ofOwner, {
          ...inNamespace,
          ...ofOwner,
        });
        world.tally.add("narrowed pass");
        return this.#deliver({ ...scan, scope }, variant % 4 === 0 ? 12 : undefined);
      }
      case "change a tenant's rights":
        return toggle(cluster.powerless, `${namespace}/${oneOf(...TENANTS)}`);
      case "change a destination's health": {
        const channels = (world.settings.notify ?? []).map(({ slack, webhook }) => slack ?? webhook ?? "");
        return toggle(installation.down, oneOf(EVENT_BUS, LISTENERS, ...channels, ...channels));
      }
      case "change an admission rule":
        return cluster.admission?.change(variant, namespace, cluster.now);
      case "change a workload":
        return changeWorkload(cluster, token, variant);
      case "re-create":
        if (secret && variant % 3 > 0) return;
        world.tally.add("Secret created again");
        return cluster.create(slot);
      case "change a binding":
        return Object.assign(slot, { power: oneOf<Slot["power"]>(null, null, ...POWERS) });
      case "copy the value":
        return toggle(slot.copies, oneOf("settings", "settings", "backup"));
      case "remind": {
        const message = { type: "remind", clusters: oneOf(1, 1, 2) } as const;
        // The queue may hand one message to two functions at once.
        if (variant % 2 === 0) this.#actors.unshift(() => this.#deliver(message));
        return this.#deliver(message, variant % 5 === 0 ? 12 : undefined);
      }
    }

    if (!secret) return;
    switch (type) {
      case "use":
        return this.#use(secret);
      case "audited use":
        // The server's stamp can fail, which leaves the audit log as the only witness.
        return secret.invalidSince === null && jobs.audit(secret);
      case "unlabel by hand":
        return cluster.relabel(secret, null);
      case "label by hand":
        return cluster.relabel(secret, oneOf(inDays(0), inDays(-2), inDays(-400), inDays(5), "true"));
      case "edit last-used":
        return cluster.patch(secret, {
          isLastUsedForged: true,
          lastUsed: oneOf(null, inDays(-400), inDays(20), "2026-02-30"),
        });
      case "touch":
        return cluster.patch(secret, { finalizer: false });
      case "annotate":
        return cluster.patch(secret, { keepUntil: keepUntil() });
      case "annotate to retire":
        return cluster.patch(secret, { retire: !secret.retire });
      case "manage":
        return cluster.patch(secret, { managed: !secret.managed });
      case "delete by hand":
        return cluster.remove(secret);
    }
  }

  #use(secret: Secret): void {
    const { cluster, oracle } = this.world;
    const { ourWrite } = oracle.memoryOf(secret);
    if (!cluster.use(secret) && ourWrite) ourWrite.refusedOn = dateLabel(cluster.now);
  }

  async #deliver(message: Message, calls?: number): Promise<void> {
    if (!this.#sent.includes(message)) this.#sent.push(message);
    await this.jobs.message(message, calls);
    for (const rest of this.world.queue.splice(0)) {
      this.world.tally.add(
        `${rest.type === "remind" ? "campaign's task" : "pass"} cut short by its deadline`,
      );
      this.#actors.push(() => this.#deliver(rest, calls));
    }
  }
}
