import type { Scope } from "../../../functions/domain/fleet/scope.ts";
import type { PolicyFile } from "../../../functions/domain/policy/file-schema.ts";
import type { Policy } from "../../../functions/domain/policy/policy.ts";
import type { Rule } from "./admission.ts";
import type { Slot } from "./cluster.ts";
import type { Pod } from "./workload.ts";
import type { World } from "./world.ts";

/** Every call that a job can make on a port. A write to the cluster is two: it is sent, and later answered. */
export type Call =
  | "version"
  | "tracking"
  | "secrets"
  | "accounts"
  | "namespaces"
  | "workloads"
  | "links"
  | "custom kinds"
  | "audit log"
  | "grants"
  | "admission"
  | "dry run"
  | "send"
  | "answer"
  | "read table"
  | "put token"
  | "put finding"
  | "put budget"
  | "put other"
  | "publish"
  | "enqueue";

/** `lost`: it takes effect and the reply does not come. `late`: no reply comes, and it takes effect afterwards. */
export type Fate = "ok" | "failed" | "lost" | "late";

/** Holds a call until its turn. For a job that was killed, that never comes. */
export type Gate = (job: Job, call: Call) => Promise<Fate>;

/** What the cluster last answered a job. A failed read leaves nothing. */
export interface Told {
  minor?: number;
  trackingSince?: string | null;
  accounts?: Map<Slot, Slot["account"]>;
  keepUntil: Map<string, { at: number; value: string | null }>;
  referenced: Map<string, { at: number; slots: Slot[] }>;
  links: Map<string, { at: number; slots: Slot[] }>;
  custom?: { at: number; slots: Slot[]; copied: Slot[] };
  /** Copies of each namespace's pods. */
  pods: Map<string, { at: number; pods: Pod[] }>;
  admission?: { at: number; rule: Rule | null };
  /** When a dry run of the stamp last passed, by UID. */
  trials: Map<string, number>;
  /** Every last-used label that it was shown. */
  stamps: { namespace: string; lastUsed: string | null }[];
  failures: Call[];
  /** When each kind of read first worked. */
  readAt: Map<Call, number>;
  /** The destinations that did not accept a message. */
  failedDestinations: Set<string>;
}

/** What has gone wrong for a pass, in this invocation or an earlier one. */
export interface Setbacks {
  lacksAuditLog?: boolean;
  /** The cluster refused a write for want of a right. */
  wasForbidden?: boolean;
}

/** One invocation. */
export interface Job {
  kind:
    | "scan"
    | "dry-run"
    | "explain"
    | "check"
    | "restore-all"
    | "restore"
    | "revoke"
    | "exempt"
    | "retire"
    | "pause"
    | "audit"
    | "remind";
  world: World;
  settings: PolicyFile;
  policy: Policy;
  scope: Scope;
  /** How far its clock was ahead of the server's when it started. */
  skew: number;
  /** How far its clock has been set forward since. */
  jump: number;
  hasJumped: boolean;
  startedAt: number;
  told: Told;
  setbacks: Setbacks;
  /** What it has stored an intent for: the UID and resourceVersion of a Secret, or the UID of a pod. */
  intents: Set<string>;
  calls: number;
  /** One of its calls failed, or got no reply. */
  hasMetFault: boolean;
  isDead: boolean;
  kill(): void;
}

/** A fault that the model put in. Any other exception is the product's. */
export class InjectedFault extends Error {}
