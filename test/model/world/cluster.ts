import type { AdmissionRules } from "./admission.ts";
import { DAY, dateLabel } from "./calendar.ts";
import type { Job } from "./job.ts";
import { Timeline } from "./timeline.ts";
import type { Workload } from "./workload.ts";

export interface Secret {
  slot: Slot;
  uid: string;
  resourceVersion: number;
  createdAt: number;
  lastUsed: string | null;
  invalidSince: string | null;
  /** A person has edited the last-used label, which then says nothing certain. */
  isLastUsedForged: boolean;
  keepUntil: string | null;
  /** It has the annotation that marks it for retirement. */
  retire: boolean;
  managed: boolean;
  finalizer: boolean;
  terminating: boolean;
}

/** A name, which Secrets hold one after another, and what surrounds it. */
export interface Slot {
  namespace: string;
  name: string;
  secret: Secret | null;
  /** The owner that a label on its Secrets names. Without one, the Namespace's label names its own name. */
  team: string | null;
  /** Whether its ServiceAccount lists it, which makes it auto-generated. */
  account: "lists-it" | "omits-it" | "missing" | "re-created";
  referenced: false | "by a workload" | "by a link" | "by a custom resource";
  /** What a binding gives its ServiceAccount. */
  power: "reads-secrets" | "mints-tokens" | "cluster-admin" | null;
  /** The ConfigMaps that hold its value, which every Secret of this name shares. */
  copies: Set<string>;
}

export type Marks = Partial<Omit<Secret, "slot" | "uid" | "resourceVersion">>;

export const NAMESPACES = ["ci", "web"] as const;

export const ARN = "arn:aws:eks:us-east-1:111122223333:cluster/prod";
export const OTHER_ARN = "arn:aws:eks:us-east-1:111122223333:cluster/lab";

/** The field manager of every Secret. */
export const CREATOR = "kubectl-create";

export function bindingOf(account: string, power: string | null | undefined): string {
  return `ClusterRoleBinding ${account}-${power}`;
}

export function ownerOf({ team, namespace }: Slot): string {
  return team ?? namespace;
}

/** What is true in a simulated cluster, and what its API server and its people can do to it. */
export class Cluster {
  readonly id: string;
  readonly name: string;
  readonly timeline: Timeline;
  minor = 34;
  /** How far ahead of the server the clock of a job that starts now is. */
  skew = 0;
  trackingSince: string | null = "2020-01-01";
  /** Null in a history that has no admission rules. */
  admission: AdmissionRules | null = null;
  readonly slots: Slot[] = [];
  readonly workloads: Workload[] = [];
  readonly namespaceKeepUntil = new Map<string, string | null>();
  /** The namespaces in which our writes are forbidden. */
  readonly forbidden = new Set<string>();
  /** The tenants that are missing or lack the right to write, each as NAMESPACE/NAME. */
  readonly powerless = new Set<string>();
  /** Each is called after a change to an invalid-since label, with the job that made it, or null for a person. */
  readonly onRelabel: ((secret: Secret, before: string | null, job: Job | null) => void)[] = [];
  #revision = 0;

  constructor(id = ARN, timeline = new Timeline()) {
    this.id = id;
    this.name = id.slice(id.indexOf("/") + 1);
    this.timeline = timeline;
  }

  get now(): number {
    return this.timeline.now;
  }

  advance(ms: number): void {
    this.timeline.advance(ms);
  }

  /** `tenant` is the ServiceAccount that the write goes as, if any. */
  allowsWrite(namespace: string, tenant: string | null): boolean {
    return !this.forbidden.has(namespace) && !this.powerless.has(`${namespace}/${tenant}`);
  }

  daysFromNow(days: number): string {
    return dateLabel(this.now + days * DAY);
  }

  addSlot(namespace: string, marks: Marks = {}, team: string | null = null): Slot {
    const name = `token-${this.slots.length}`;
    const slot: Slot = {
      namespace,
      name,
      secret: null,
      team,
      account: "lists-it",
      referenced: false,
      power: null,
      copies: new Set(),
    };
    this.slots.push(slot);
    this.create(slot, marks);
    return slot;
  }

  create(slot: Slot, marks: Marks = {}): void {
    const resourceVersion = ++this.#revision;
    slot.secret = {
      slot,
      uid: `uid-${resourceVersion}`,
      resourceVersion,
      createdAt: this.now,
      lastUsed: null,
      invalidSince: null,
      isLastUsedForged: false,
      keepUntil: null,
      retire: false,
      managed: false,
      finalizer: false,
      terminating: false,
      ...marks,
    };
  }

  patch(secret: Secret, marks: Marks): void {
    Object.assign(secret, marks, { resourceVersion: ++this.#revision });
    if (secret.terminating && !secret.finalizer) secret.slot.secret = null;
  }

  remove(secret: Secret): void {
    if (!secret.terminating) this.patch(secret, { terminating: true });
  }

  /** As `kubectl label` does, or a job's patch. */
  relabel(secret: Secret, label: string | null, job: Job | null = null): void {
    const before = secret.invalidSince;
    if (label === before && !job) return;
    this.patch(secret, { invalidSince: label });
    for (const listener of this.onRelabel) listener(secret, before, job);
  }

  /** Gives whether the token was accepted. A refused try is stamped too, and no Secret twice in a day. */
  use(secret: Secret): boolean {
    const today = dateLabel(this.now);
    const isBlocked = this.admission?.blocksStamp(secret.slot.namespace);
    if (isBlocked) this.timeline.tally.add("use whose stamp was blocked");
    if (secret.lastUsed !== today && !isBlocked) this.patch(secret, { lastUsed: today });
    return secret.invalidSince === null || !this.honoursLabel;
  }

  get honoursLabel(): boolean {
    return this.minor >= 29;
  }

  secrets(): Secret[] {
    return this.slots.flatMap(({ secret }) => secret ?? []);
  }
}
