import type { Item } from "../../../functions/adapters/state/item-table.ts";
import { isCampaignMessage } from "../../../functions/domain/campaign/messages.ts";
import type { ClusterRecord } from "../../../functions/domain/fleet/cluster-record.ts";
import type { Notification } from "../../../functions/domain/history/history-entry.ts";
import type { StaleFinding } from "../../../functions/domain/stale/finding.ts";
import type { TokenRecord } from "../../../functions/domain/tokens/record.ts";
import { FLEET } from "../../../functions/ports/state.ts";
import { dateLabel, MINUTE } from "../world/calendar.ts";
import { type Cluster, ownerOf } from "../world/cluster.ts";
import { MARKER } from "../world/cluster-api.ts";
import type { Landing } from "../world/cluster-writes.ts";
import type { Job } from "../world/job.ts";
import type { World } from "../world/world.ts";
import { Budgets } from "./budgets.ts";
import { Deliveries } from "./deliveries.ts";
import { Evictions } from "./evictions.ts";
import { Memory } from "./memory.ts";
import { News, noNews } from "./news.ts";
import { isEnforcing, isWhole, isWithin } from "./policy.ts";
import { judgeRestore, judgeRevocationAgain, judgeTokenStep } from "./token-writes.ts";
import { judgeWrite, WINDOW } from "./writes.ts";

/** Watches what one state does to one cluster, and notes each broken promise. It never asks `decide`. */
export class Oracle {
  /** Those of every world in the history. */
  readonly violations: string[];
  readonly delivered = new Map<string, Notification>();
  readonly records = new Map<string, TokenRecord>();
  readonly budgets = new Budgets();
  readonly deliveries: Deliveries;
  readonly evictions: Evictions;
  readonly news: News;
  /** From then on only the first five promises hold. */
  tableWasLost = false;
  /** When an applying pass first stored the cluster's record in this table. */
  appliedAt: number | null = null;
  /** When a round with faults or races last ended. */
  disturbedAt = Number.NEGATIVE_INFINITY;
  readonly #memories = new Map<string, Memory>();
  readonly #world: World;
  readonly #cluster: Cluster;
  /** What the cluster's record says of its last whole pass. */
  #status = JSON.stringify([null, null, null]);

  constructor(world: World) {
    const { cluster } = world;
    this.#world = world;
    this.#cluster = cluster;
    this.violations = cluster.timeline.violations;
    this.deliveries = new Deliveries(world);
    this.evictions = new Evictions(world);
    this.news = new News(world);
    // What another state writes is, to this one, what a person might have written.
    cluster.onRelabel.push((secret, before, job) => {
      const memory = this.memoryOf(secret);
      memory.hasLabelOfAnotherState = job !== null && job.world !== world;
      if (job?.world === world) return;
      memory.ourWrite = null;
      this.news.of(secret).idleness.seen = null;
      if (job && secret.invalidSince?.startsWith("revoked")) {
        memory.mayBeRevoked = true;
        world.tally.add("revocation through another state");
      }
      if (secret.invalidSince === null) memory.unlabelled(cluster.now);
      else if (before === null && cluster.honoursLabel) memory.labelled(cluster.now, "hand");
    });
  }

  memoryOf({ uid }: { uid: string }): Memory {
    const memory = this.#memories.get(uid) ?? new Memory();
    this.#memories.set(uid, memory);
    return memory;
  }

  loseTable(): void {
    this.tableWasLost = true;
    this.appliedAt = null;
    this.news.state = noNews();
    this.deliveries.loseTable();
    for (const memory of this.#memories.values()) memory.quietForDays = null;
  }

  require(holds: boolean, broken: string): void {
    this.#cluster.timeline.require(holds, broken);
  }

  /** Clusters share only what belongs to the fleet or to a run, and only a campaign reads them all. */
  sawPartition({ kind }: Job, partition: string): void {
    if (kind === "remind") return;
    if (partition !== this.#cluster.id && partition !== FLEET && !partition.startsWith("run#"))
      this.require(false, `a ${kind} of ${this.#cluster.name} reached into the records of ${partition}`);
  }

  sawStored(job: Job, kind: string, { pk, sk, data }: Item): void {
    const { installation } = this.#world;
    installation.holdsOldWrites ||= job.startedAt <= installation.lostAt;
    if (job.kind === "remind") {
      const isItsOwn = pk === FLEET && (kind === "campaign" || kind === "reminder");
      this.require(isItsOwn, `a campaign's task stored ${sk}`);
      if (isItsOwn) installation.campaign.sawStored(job, kind, data);
    } else if (pk === FLEET)
      this.require(["pause", "listing", "applied"].includes(kind), `${sk} was stored for the fleet`);
    if (!pk.startsWith("run#")) this.#requireNoLook(job, `stored ${sk}`);
    // A pass that began on a table that was then lost may be cut short before it marks the new one.
    const isMarked = kind === "cluster" && (!this.tableWasLost || JSON.parse(data).isApplied);
    if (isMarked && job.kind === "scan") this.appliedAt ??= this.#cluster.now;
    if (kind === "token") this.#sawToken(job, sk, data);
    else if (kind === "stale") this.#sawFinding(job, sk, JSON.parse(data));
    else if (kind === "cluster") this.#sawClusterRecord(job, sk, JSON.parse(data));
  }

  #requireNoLook({ kind, startedAt }: Job, what: string): void {
    const isAfterApply = this.appliedAt !== null && startedAt > this.appliedAt;
    this.require(kind !== "explain" && !(kind === "dry-run" && isAfterApply), `promise 8: a ${kind} ${what}`);
  }

  #sawClusterRecord(job: Job, key: string, record: ClusterRecord): void {
    const { lastPass, lastCompleteAt, blindSince, history } = record;
    const status = JSON.stringify([lastPass, lastCompleteAt, blindSince]);
    this.require(
      this.tableWasLost || isWhole(job.scope) || status === this.#status,
      "a narrowed pass changed the cluster's status",
    );
    this.#status = status;
    this.news.sawClusterRecord(job, history);
    this.deliveries.sawStored(key, { namespace: null, owner: null, history, noticeId: undefined });
  }

  #sawFinding(job: Job, key: string, finding: StaleFinding): void {
    const { namespace, facts, history, notice } = finding;
    this.require(
      isWithin(job.scope, namespace, namespace),
      `a narrowed pass changed ${key}, outside its scope`,
    );
    this.deliveries.sawStored(key, { namespace, owner: facts.owner, history, noticeId: notice?.id });
    this.evictions.sawStored(job, key, finding);
  }

  #sawToken(job: Job, key: string, data: string): void {
    const record: TokenRecord = JSON.parse(data);
    const { namespace, name, uid, intent, history, goneAt, notice } = record;
    const before = this.records.get(uid);
    this.records.set(uid, record);
    this.require(!data.includes(MARKER), `promise 5: the record of ${uid} holds more than it needs`);
    this.require(
      this.tableWasLost || (before?.history ?? []).every(({ id }, i) => history[i]?.id === id),
      `promise 7: the history of ${uid} lost a transition`,
    );
    if (intent && intent.attempt !== before?.intent?.attempt && intent.earlierWrite)
      this.#world.tally.add("take-over");
    // A pass may take a token for revoked if an earlier Secret of its name was.
    if (record.revokeAgainFor) this.memoryOf(record).mayBeRevoked ||= this.#hasRevokedNamesake(record);
    if (intent) job.intents.add(`${uid} ${intent.resourceVersion}`);
    this.deliveries.sawStored(key, { namespace, owner: record.context.owner, history, noticeId: notice?.id });

    const slot = this.#cluster.slots.find((one) => one.name === name);
    const secret = slot?.secret?.uid === uid ? slot.secret : null;
    this.require(
      slot !== undefined && isWithin(job.scope, namespace, ownerOf(slot)),
      `a narrowed pass changed the record of ${uid}, outside its scope`,
    );
    this.require(goneAt === null || !secret || secret.terminating, `${uid} was taken for gone`);
    this.require(
      !record.exemption || this.memoryOf(record).mayBeExempt,
      `${uid} has an exemption that nobody asked for in this cluster and state`,
    );
    const latest = Date.parse(intent?.at ?? history.at(-1)?.at ?? "");
    this.require(
      !(latest > this.#cluster.now + 5 * MINUTE),
      `the record of ${uid} has a date that the server has not reached`,
    );
    this.news.sawToken(job, record);
    this.#world.installation.campaign.sawToken(this.#world, record);
    if (secret) this.memoryOf(secret).stored(record, secret, job, this.#cluster);
  }

  #hasRevokedNamesake({ name }: TokenRecord): boolean {
    return [...this.records.values()].some((one) => one.name === name && this.memoryOf(one).mayBeRevoked);
  }

  sawDelivered(job: Job, destination: string, notification: Notification): void {
    const { id, type, token, at } = notification;
    this.require(!JSON.stringify(notification).includes(MARKER), `promise 5: a ${type} says too much`);
    this.#requireNoLook(job, `delivered a ${type}`);
    const { campaign, recovery } = this.#world.installation;
    if (isCampaignMessage(notification)) {
      campaign.sawDelivered(job, destination, notification);
      return;
    }
    const isNew = !this.delivered.has(id);
    if (isNew) this.#world.tally.add(`${type} delivered`);
    this.delivered.set(id, notification);
    this.deliveries.sawTaken(destination, notification);
    this.evictions.sawDelivered(job, notification);
    if (type !== "notice" || !token) return;
    this.require(job.skew === 0, "a notice went out from a job whose clock was wrong");
    this.require(
      isEnforcing(job, token.namespace),
      `promise 2: a notice went out from a ${job.kind} that was not enforcing`,
    );
    const key = `${this.#cluster.id} ${token.uid}`;
    if (recovery && !recovery.noticedAt.has(key)) recovery.noticedAt.set(key, this.#cluster.now);
    if (isNew) this.memoryOf(token).notices.push({ id, givenAt: Date.parse(at) });
  }

  sawLanding(landing: Landing): void {
    const { job, secret, label } = landing;
    const { now } = this.#cluster;
    const memory = this.memoryOf(secret);
    this.require(
      job.intents.has(`${secret.uid} ${secret.resourceVersion}`),
      `promises 4 and 7: ${secret.uid} was written with no intent for that UID and resourceVersion`,
    );
    judgeWrite(landing, secret.slot.namespace, ownerOf(secret.slot));

    if (label === null) {
      judgeRestore(landing);
      memory.unlabelled(now);
      memory.ourWrite = null;
    } else if (label === undefined) {
      judgeTokenStep(landing, "deletion");
      memory.deletedByUs = true;
    } else {
      const isRevocation = label.startsWith("revoked");
      if (isRevocation && job.kind !== "revoke") judgeRevocationAgain(landing);
      if (isRevocation) this.require(this.#cluster.honoursLabel, "a revocation that blocks nothing");
      else judgeTokenStep(landing, "invalidation");
      if (isRevocation)
        this.require(
          label === `revoked-${dateLabel(landing.sentAt)}` ||
            label === `revoked-${dateLabel(landing.sentAt - WINDOW)}`,
          `a revocation was labelled ${label}`,
        );
      if (secret.invalidSince === null) memory.labelled(now, "us");
      memory.isRevoked ||= isRevocation;
      memory.ourWrite = { type: isRevocation ? "revocation" : "invalidation", refusedOn: null };
    }
  }
}
