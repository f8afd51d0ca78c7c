import type { TokenRecord } from "../../../functions/domain/tokens/record.ts";
import { dayIn, dayNumber } from "../world/calendar.ts";
import type { Cluster, Secret } from "../world/cluster.ts";
import type { Job } from "../world/job.ts";

const NEVER = Number.NEGATIVE_INFINITY;

/**
 * What token-reaper can be held to know of one Secret. It is less than what happened: a label that is
 * removed and put back between two looks leaves no trace.
 */
export class Memory {
  /** The latest day in a last-used label that reached the table. */
  usedOn = NEVER;
  /** The accepted uses that reached the table from the audit log. */
  readonly audited: { day: number; storedAt: number }[] = [];
  /** The days of all the uses that the audit log has offered to the table. */
  readonly loggedOn = new Set<number>();
  /** The invalid period cannot have begun before this day, whatever the label says. */
  invalidFrom = NEVER;
  /** Notices given before this instant are void. */
  voidedAt = NEVER;
  readonly notices: { id: string; givenAt: number }[] = [];
  /** The last day of an exemption that an operator was told is in force. */
  exemptThrough = NEVER;
  mayBeExempt = false;
  /** The quiet period of the mark for retirement that an operator's request has stored. */
  quietForDays: number | null = null;
  /** A request to retire it may have set aside the copies that were known then. */
  mayHaveCopiesSetAside = false;
  /** The same as each job stored its intent. The table may be lost before its write lands. */
  readonly quietAtIntent = new Map<Job, number | null>();
  isRevoked = false;
  mayBeRevoked = false;
  /** The labels that a pass set out to write. */
  readonly intended = new Set<string>();
  /** Set while the label is as one of our writes left it. */
  ourWrite: { type: "invalidation" | "revocation"; refusedOn: string | null } | null = null;
  hasLabelOfAnotherState = false;
  deletedByUs = false;
  /** When the label was last removed, by anyone. */
  bareAt = NEVER;

  #restoredAt = NEVER;
  #unseenRestoreAt = NEVER;
  #labelledAt = NEVER;
  #labelIsKnown = false;
  #wasStoredValid = false;

  get restoredAt(): number {
    return Math.max(this.#restoredAt, this.#unseenRestoreAt);
  }

  /** The token has begun to get 401. */
  labelled(now: number, by: "us" | "hand"): void {
    this.#labelledAt = now;
    if (this.#wasStoredValid || by === "us") this.invalidFrom = dayNumber(now);
    if (by === "hand") this.#unseenRestoreAt = NEVER;
    this.#wasStoredValid = false;
    this.#labelIsKnown = by === "us";
  }

  unlabelled(now: number): void {
    if (this.#labelIsKnown) this.#unseenRestoreAt = now;
    this.#labelIsKnown = false;
    this.bareAt = now;
    this.isRevoked = false;
  }

  stored(
    { secret: seen, intent, retirement }: TokenRecord,
    secret: Secret,
    job: Job,
    cluster: Cluster,
  ): void {
    // A job that outlives the table may store the mark again.
    if (job.kind === "retire" || job.world.oracle.tableWasLost)
      this.quietForDays = retirement && retirement.from !== "annotation" ? retirement.quietForDays : null;
    if (intent) this.quietAtIntent.set(job, this.quietForDays);
    const used = dayIn(seen.lastUsed);
    if (used !== null && used <= dayNumber(job.startedAt)) this.usedOn = Math.max(this.usedOn, used);
    if (intent?.action === "invalidate") this.intended.add(intent.at.slice(0, 10));
    if (seen.invalidSince !== null && cluster.honoursLabel) return;
    if (secret.invalidSince !== null && cluster.honoursLabel) this.invalidFrom = dayNumber(this.#labelledAt);
    else this.#wasStoredValid = true;
  }

  /** A whole pass has looked at it with nothing in its way. */
  witnessed(secret: Secret, cluster: Cluster): void {
    this.#restoredAt = this.restoredAt;
    this.#labelIsKnown = secret.invalidSince !== null && cluster.honoursLabel;
  }
}
