import type { Notification } from "../../../functions/domain/history/history-entry.ts";
import type { Transition } from "../../../functions/domain/history/transition.ts";
import type { PolicyFile } from "../../../functions/domain/policy/file-schema.ts";
import { FLEET } from "../../../functions/ports/state.ts";
import type { Job } from "../world/job.ts";
import { EVENT_BUS } from "../world/notifiers.ts";
import type { World } from "../world/world.ts";
import { type Audience, channelsAmong, entriesFor } from "./channels.ts";
import { isWhole, isWithin } from "./policy.ts";
import { type Rated, severityOf } from "./severity.ts";

/** A stored history. `noticeId` is that of a notice, which only an enforcing pass sends. */
interface Journal extends Audience {
  history: Transition[];
  noticeId: string | undefined;
}

/** The transitions that the manual's table of events leaves out, and a notice, which may be withdrawn unsent. */
const MAY_BE_SILENT = [
  "notice",
  "notice-voided",
  "retirement",
  "retirement-lifted",
  "gone",
  "blind-ended",
  "policy",
  "unseen",
];

function audienceOf({ token, workload, owner }: Notification): Audience {
  return { namespace: (token ?? workload)?.namespace ?? null, owner };
}

/** Watches which destination gets which notification of one cluster, by the rules of docs/reference/notifications.md. */
export class Deliveries {
  readonly #world: World;
  readonly #journals = new Map<string, Journal>();
  /** For each notification, when each destination first took it. */
  readonly #taken = new Map<string, Map<string, number>>();
  /** When undisturbed passes ran. What was taken then was recorded, and must not be sent again. */
  readonly #undisturbed: { from: number; to: number }[] = [];
  /** The jobs that have found someone who listens to the event bus. */
  readonly #withListeners = new WeakSet<Job>();
  /** Each `notify` that has been in force. */
  readonly #notifies = new Set<string>();

  constructor(world: World) {
    this.#world = world;
  }

  #channelsFor(audience: Audience, event: Rated, settings: PolicyFile = this.#world.settings): string[] {
    return channelsAmong(entriesFor(settings, this.#world.cluster.name, audience), event);
  }

  /** A restored table sends again what it does not know to have been accepted. */
  loseTable(): void {
    this.#undisturbed.length = 0;
  }

  /**
   * A notice runs from its acceptance by every channel that matches and lets it through, or with none, by the event bus.
   * One that its channels have started goes on if the policy drops them all.
   */
  noticeRunsFrom(id: string, audience: Audience, settings?: PolicyFile): number {
    const notice = this.#world.oracle.delivered.get(id);
    const channelsUnder = (file?: PolicyFile): string[] =>
      notice ? this.#channelsFor(audience, notice, file) : [];
    const takenBy = (all: string[]): number =>
      Math.max(...all.map((one) => this.#taken.get(id)?.get(one) ?? Number.POSITIVE_INFINITY));
    const channels = channelsUnder(settings);
    if (channels.length > 0) return takenBy(channels);
    const earlier = [...this.#notifies].map((notify) => channelsUnder({ notify: JSON.parse(notify) }));
    return Math.min(...[[EVENT_BUS], ...earlier.filter(({ length }) => length > 0)].map(takenBy));
  }

  sawListeners(job: Job): void {
    this.#withListeners.add(job);
  }

  sawStored(key: string, journal: Journal): void {
    this.#notifies.add(JSON.stringify(this.#world.settings.notify ?? []));
    // What is sent while the owner cannot be read goes only to the channels that ask for none.
    const owner = this.#journals.get(key)?.owner === null ? null : journal.owner;
    this.#journals.set(key, { ...journal, owner });
  }

  sawSent(job: Job, destination: string, notifications: Notification[]): void {
    const { oracle, cluster } = this.#world;
    this.#notifies.add(JSON.stringify(job.settings.notify ?? []));
    if (destination !== EVENT_BUS && job.told.failedDestinations.has(destination))
      oracle.require(false, `a ${job.kind} sent more to ${destination} after it had failed`);
    for (const notification of notifications) {
      const must = (holds: boolean, broken: string): void =>
        oracle.require(holds, `a ${notification.type} was sent to ${destination}, but ${broken}`);
      // The campaign has rules of its own, and the fleet's pause is no one cluster's.
      if (notification.cluster.id === FLEET) continue;
      const audience = audienceOf(notification);
      const takenAt = this.#taken.get(notification.id)?.get(destination) ?? Number.NaN;
      must(notification.cluster.id === cluster.id, "it names another cluster");
      must(notification.severity === severityOf(notification), "it has another severity");
      const channels = this.#channelsFor(audience, notification, job.settings);
      must(destination === EVENT_BUS || channels.includes(destination), "no entry matches");
      const hasListeners = this.#withListeners.has(job);
      const isFirstNotice = notification.type === "notice" && !this.#taken.has(notification.id);
      must(!isFirstNotice || channels.length > 0 || hasListeners, "nobody was known to listen");
      if (isFirstNotice && entriesFor(job.settings, cluster.name, audience).length > channels.length)
        this.#world.tally.add("notice that a channel filters out");
      // A notice that has lost its channels goes to the event bus again, now that someone is known to listen.
      must(
        (this.#notifies.size > 1 && channels.length === 0 && hasListeners) ||
          !this.#undisturbed.some(({ from, to }) => from <= takenAt && takenAt <= to),
        "it had accepted that",
      );
      // A token's record can be from a pass that could not read its owner.
      const owner = audience.owner ?? (notification.token && job.scope.owner) ?? "";
      must(
        isWhole(job.scope) || isWithin(job.scope, audience.namespace ?? "", owner),
        "it lies outside the scope of the pass",
      );
    }
  }

  sawTaken(destination: string, { id }: Notification): void {
    const taken = this.#taken.get(id) ?? new Map<string, number>();
    if (taken.has(destination)) return;
    this.#taken.set(id, taken.set(destination, this.#world.cluster.now));
    if (destination !== EVENT_BUS) this.#world.tally.add("notification taken by a channel");
  }

  /** An undisturbed pass has just ended, so each destination that is up must have all that is meant for it. */
  afterCalmPass(startedAt: number): void {
    const { oracle, cluster, installation } = this.#world;
    this.#undisturbed.push({ from: startedAt, to: cluster.now });
    for (const [key, journal] of this.#journals) {
      for (const event of journal.history) {
        const { id, type } = event;
        if (id === journal.noticeId || MAY_BE_SILENT.includes(type) || oracle.news.isSilent(id)) continue;
        // A policy that lacks a channel uses up its news, though never its notices.
        const channels = this.#notifies.size > 1 ? [] : this.#channelsFor(journal, event);
        for (const destination of [EVENT_BUS, ...channels])
          if (!installation.down.has(destination) && !this.#taken.get(id)?.has(destination))
            oracle.require(
              false,
              `promise 7: ${destination} is up, and was not told of the ${type} of ${key}`,
            );
      }
    }
  }

  /** Every destination has been up for an enforcing pass, so nothing may be left to send. */
  atTheEnd(): void {
    for (const [key, { history }] of this.#journals)
      for (const { type, pending } of history)
        if (pending)
          this.#world.oracle.require(false, `promise 7: in the end, the ${type} of ${key} is unsent`);
  }
}
