import type { CampaignMessage } from "../../../functions/domain/campaign/messages.ts";
import type { Round } from "../../../functions/domain/campaign/round.ts";
import type { PolicyFile } from "../../../functions/domain/policy/file-schema.ts";
import type { TokenRecord } from "../../../functions/domain/tokens/record.ts";
import { dayIn, dayNumber, MINUTE } from "../world/calendar.ts";
import type { Installation } from "../world/installation.ts";
import type { Job } from "../world/job.ts";
import { EVENT_BUS } from "../world/notifiers.ts";
import type { World } from "../world/world.ts";
import { type Audience, channelsAmong, entriesFor } from "./channels.ts";

/** As long as a function can run. */
const LONGEST_TASK = 15 * MINUTE;
const NEVER = Number.POSITIVE_INFINITY;

/** What a token's stored record asks of its owner. */
interface Task extends Audience {
  cluster: string;
  power: string;
  /** Since when nothing has begun to retire it. The model's exemptions justify nothing. */
  openSince: number;
  /** Since when it has been gone, or invalidated with nothing that would create it again. */
  doneSince: number;
}

interface Sending {
  id: string;
  job: Job;
  isRecorded: boolean;
  tokens: string[];
}

/** What one table has recorded. An entry of its maps changes only while its job runs. */
export interface CampaignState {
  tasks: Map<string, Task>;
  /** By period, type, owner and destination. */
  sent: Map<string, Sending>;
  round: Round | null;
  beganAt: number;
}

export function noCampaign(): CampaignState {
  return { tasks: new Map(), sent: new Map(), round: null, beganAt: NEVER };
}

function periodDays({ campaign }: PolicyFile): number {
  return campaign?.remindEvery ?? 7;
}

function teamChannels(settings: PolicyFile, cluster: string, token: Audience & { power: string }): string[] {
  const entries = entriesFor(settings, cluster, token).filter(({ owner, namespace }) => owner ?? namespace);
  return channelsAmong(entries, { type: "campaign-reminder", evidence: token });
}

/** Watches the reminders of one state, for all its clusters. */
export class Campaign {
  state = noCampaign();
  readonly #installation: Installation;
  readonly #periodOf = new WeakMap<Job, string | null>();
  readonly #lastSending = new WeakMap<Job, Sending>();
  readonly #notifies = new Set<string>();
  /** The periods that met a task which ran for longer than a function can. */
  readonly #overrun = new Set<unknown>();
  /** A task asks no server for the time, so one with a wrong clock can begin a period early. */
  #hadWrongClock = false;

  constructor(installation: Installation) {
    this.#installation = installation;
  }

  sawToken({ cluster }: World, record: TokenRecord): void {
    const { uid, namespace, context, invalidation, notice, retirement } = record;
    const key = `${cluster.name} ${uid}`;
    const before = this.state.tasks.get(key);
    const { owner } = context;
    const power = context.powers[0] ?? (context.powersUnknown ? "unknown" : "none");
    const isLive = record.goneAt === null && !record.deleted;
    const isOpen = isLive && !invalidation && !notice && !retirement;
    const isDone = !isLive || invalidation?.cause === "revoked" || (invalidation && !record.secret.manager);
    const isSame = before?.owner === owner && before.power === power;
    this.state.tasks.set(key, {
      cluster: cluster.name,
      namespace,
      owner,
      power,
      openSince: isOpen ? Math.min(cluster.now, isSame ? before.openSince : NEVER) : NEVER,
      doneSince: isDone ? Math.min(cluster.now, before ? before.doneSince : 0) : NEVER,
    });
  }

  /** A task has stored the period, or who has had a message. */
  sawStored(job: Job, kind: string, data: string): void {
    const { state } = this;
    const { cluster, tally } = job.world;
    this.#sawRunning(job);
    if (kind === "reminder") {
      const sending = this.#lastSending.get(job);
      if (sending) sending.isRecorded = true;
      return;
    }
    const round: Round = JSON.parse(data);
    const before = state.round?.startedOn ?? null;
    state.round = round;
    if (!this.#periodOf.has(job)) this.#periodOf.set(job, round.startedOn);
    if (round.startedOn === before) return;
    tally.add("period of a campaign");
    state.beganAt = cluster.now;
    const days = (dayIn(round.startedOn) ?? 0) - (dayIn(before) ?? -NEVER);
    const isToday = dayNumber(job.startedAt) <= (dayIn(round.startedOn) ?? 0);
    const isDue = isToday && days >= periodDays(job.settings);
    this.#require(job.world, isDue || this.#hadWrongClock, `a period began ${days} days after the last`);
  }

  sawDelivered(job: Job, destination: string, { id, type, owner, tokens }: CampaignMessage): void {
    const { world, settings } = job;
    const must = (holds: boolean, broken: string): void =>
      this.#require(world, holds, `a ${type} for ${owner} went to ${destination}, but ${broken}`);
    this.#sawRunning(job);
    world.tally.add(`${type} delivered`);
    must(job.kind === "remind" && Boolean(settings.campaign), "no campaign's task sent it");
    if (type === "campaign-reminder") must(tokens.length > 0, "it lists no token");
    else {
      const isForAll = (settings.notify ?? []).some(
        (one) => (one.slack ?? one.webhook) === destination && !one.owner && !one.namespace,
      );
      must(destination === EVENT_BUS || isForAll, "that is a team's channel");
    }
    for (const token of tokens) {
      const task = this.state.tasks.get(`${token.cluster.name} ${token.uid}`);
      must(token.owner === owner, `${token.uid} is another owner's`);
      // What the task read may be of a table that has since been lost.
      const isOfLostTable = job.startedAt <= this.#installation.lostAt;
      must(
        isOfLostTable || (task?.doneSince ?? 0) > job.startedAt,
        `${token.uid} needs nothing from its owner`,
      );
      if (type === "campaign-reminder" && destination !== EVENT_BUS)
        must(teamChannels(settings, token.cluster.name, token).includes(destination), "no entry matches");
    }

    const period = this.#periodOf.get(job);
    const key = `${period} ${type} ${owner} ${destination}`;
    const earlier = this.state.sent.get(key);
    const listed = tokens.map(({ cluster, uid }) => `${cluster.name} ${uid}`);
    const sending = { id, job, isRecorded: false, tokens: [...listed, ...(earlier?.tokens ?? [])] };
    // A receiver drops a repeat by its id, so no other period or owner may have it.
    for (const [other, one] of this.state.sent)
      if ((one.id === id) !== other.startsWith(`${period} ${type} ${owner} `))
        must(false, `its id is ${one.id === id ? "" : "not "}that of ${other}`);
    this.state.sent.set(key, sending);
    this.#lastSending.set(job, sending);
    if (!earlier || this.#hadWrongClock || this.#overrun.has(period)) return;
    world.tally.add("reminder repeated after a crash");
    const wasCutOff = !earlier.isRecorded && (earlier.job.isDead || earlier.job.hasMetFault);
    must(wasCutOff, "it had had one in this period");
  }

  /** Undisturbed tasks have just run, so all who had something to do when the period began have been told. */
  afterCalmTasks(world: World, startedAt: number): void {
    const { settings, down } = this.#installation;
    const { round, tasks, sent, beganAt } = this.state;
    const must = (holds: boolean, broken: string): void =>
      this.#require(world, holds, `after an undisturbed task, ${broken}`);
    const claimLeft = (round?.busyUntil ?? 0) - startedAt;
    if (claimLeft > 0 && claimLeft < 2 * LONGEST_TASK) return;
    const age = dayNumber(startedAt) - (dayIn(round?.startedOn ?? null) ?? Number.NaN);
    must(age >= -1 && age < periodDays(settings), `the campaign's period is ${age} days old`);

    const sendingTo = (type: string, owner: string | null, destination: string): Sending | undefined =>
      sent.get(`${round?.startedOn} ${type} ${owner} ${destination}`);
    if (!down.has(EVENT_BUS)) must(Boolean(sendingTo("campaign-progress", null, EVENT_BUS)), "no progress");
    for (const [key, task] of tasks) {
      if (task.openSince > beganAt) continue;
      const channels = this.#notifies.size > 1 ? [] : teamChannels(settings, task.cluster, task);
      for (const destination of [...(task.owner ? [EVENT_BUS] : []), ...channels]) {
        if (down.has(destination)) continue;
        const sending = sendingTo("campaign-reminder", task.owner, destination);
        const isListed = sending && (sending.tokens.includes(key) || this.#hadWrongClock);
        must(Boolean(isListed), `${destination} has not been reminded of ${key}`);
        world.tally.add("owner who had to be reminded");
      }
    }
  }

  #sawRunning(job: Job): void {
    const { cluster } = job.world;
    for (const { notify } of [job.settings, this.#installation.settings])
      this.#notifies.add(JSON.stringify(notify ?? []));
    this.#hadWrongClock ||= job.skew !== 0 || job.hasJumped;
    if (cluster.now - job.startedAt >= LONGEST_TASK)
      this.#overrun.add(this.#periodOf.get(job)).add(this.state.round?.startedOn);
  }

  #require({ oracle }: World, holds: boolean, broken: string): void {
    oracle.require(holds || this.#installation.holdsOldWrites, broken);
  }
}
