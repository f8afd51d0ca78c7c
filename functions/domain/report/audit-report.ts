import { identity, memoize, uniq } from "es-toolkit";
import {
  type AuditBlindSpot,
  type LastUsedPatch,
  type SecretUse,
  WARNING_THRESHOLD_SECONDS,
} from "../audit/event.ts";
import type { SkipReason } from "../audit/logged-uses.ts";
import { latestRefusedStamps, RefusedUses } from "../audit/refused-uses.ts";
import type { LastCall } from "../audit/secret-callers.ts";
import { addStaleUse, type Sender } from "../audit/stale-senders.ts";
import type { TokenName } from "../base/names.ts";
import { instant, later } from "../base/time.ts";
import { spellHours } from "../policy/policy.ts";
import { adviceFor } from "../stale/client-advice.ts";
import { describeTokenAge, type TokenAge, UPGRADE_WARNING } from "../stale/token-age.ts";
import { deadlineOf } from "../stale/workload.ts";
import type { FileEvent, StaleSubject } from "./file-event.ts";
import { UnnamedRefusals } from "./unnamed-refusals.ts";

export interface AuditReport {
  events: number;
  unreadable: number;
  assumedMaxTokenAge: string;
  stale: StaleRow[];
  legacy: LegacyRow[];
  refused: RefusedRow[];
  /** The Secrets that were used or tried, but that the API server failed to stamp. Absent where there is none. */
  refusedStamps?: Pick<RefusedRow, "namespace" | "secret" | "lastSeen">[];
  blindSpots: AuditBlindSpot[];
  unnamedRefusals: UnnamedRefusalRow[];
}

/** All that `audit` prints. */
export interface AuditResult extends AuditReport {
  /** Why `assumedMaxTokenAge` was assumed, in sentences. */
  assumption: string;
  /** Null where no state was given, or it could not be written. */
  recorded: Recorded | null;
}

/** What was stored in the state. */
export interface Recorded {
  cluster: { id: string; name: string };
  secrets: (TokenName & { callers: LastCall[] })[];
  /** The Secrets with a use that had no ServiceAccount UID, so that nothing shows which cluster it was in. */
  byNameOnly: string[];
  /** The Secrets with a use that was not stored. Where the log names no Secret, the ServiceAccount stands for it. */
  skipped: { reason: SkipReason; names: string[] }[];
  /** The input seems to be of another cluster, wholly or in part. */
  otherCluster: boolean;
  /** The policy says `audit: off`, under which stored callers are ignored. */
  auditOff: boolean;
}

/** `hasVersion` is false where no server has said what it is. */
export function assumptionOf(age: TokenAge, hasVersion: boolean): string {
  const sentences = [describeTokenAge(age)];
  if (age.shrinksOnUpgrade) sentences.push(UPGRADE_WARNING);
  if (!hasVersion && age.hours > 24) {
    const advice =
      age.source === "policy" ? "" : "; where --context reaches the cluster, its version decides";
    sentences.push(`EKS 1.34 and later give only 24 hours${advice}.`);
  }
  return sentences.join(" ");
}

export interface StaleRow {
  namespace: string;
  serviceAccount: string;
  workload: string | null;
  userAgent: string | null;
  pods: string[];
  /** Null where the input names only the account. */
  secondsPastWarning: number | null;
  issuedAt: string | null;
  expiresAt: string | null;
  lastSeen: string | null;
  advice: string;
}

export interface LegacyRow {
  namespace: string;
  serviceAccount: string;
  secret: string | null;
  userAgent: string | null;
  lastSeen: string | null;
}

/** The caller is probable, not certain: a 401 does not name its token. */
export interface RefusedRow {
  namespace: string;
  secret: string;
  userAgent: string | null;
  sourceIp: string | null;
  lastSeen: string | null;
}

/** A caller that got 401 with no Secret to name, as after a deletion. */
export interface UnnamedRefusalRow {
  userAgent: string | null;
  sourceIp: string | null;
  count: number;
  firstSeen: string | null;
  lastSeen: string | null;
  detail: string;
}

export interface SeenPod {
  namespace: string;
  name: string;
  uid: string | null;
}

export type WorkloadLookup = (
  namespace: string,
  podName: string,
  podUid: string | null,
) => { workload: string; images: string[] } | null;

/** Folds events into a report. The order of the events, and any repeats, change no row. */
export class AuditSummary {
  #events = 0;
  readonly #subjects = new Map<string, StaleSubject>();
  readonly #unnamed = new UnnamedRefusals();
  readonly #senders = new Map<string, Sender>();
  readonly #secretUses = new Map<string, Omit<LegacyRow, "lastSeen"> & { at: number | null }>();
  readonly #refused = new RefusedUses();
  readonly #refusedStamps = new Map<string, LastUsedPatch>();

  add(event: FileEvent): void {
    this.#events++;
    if (event.type === "refusal") this.#unnamed.add(event);
    if (event.type === "stale-subject") {
      const key = keyOf(event.namespace, event.serviceAccount);
      this.#subjects.set(key, { ...event, at: latest(event.at, this.#subjects.get(key)?.at ?? null) });
      return;
    }
    if (event.type === "stale-use") addStaleUse(this.#senders, event);
    else if (event.type !== "other") this.#refused.add(event);
    if (event.type === "last-used-patch") latestRefusedStamps([event], this.#refusedStamps);
    if (event.type === "secret-use") this.#addSecretUse(event);
  }

  #addSecretUse({ namespace, serviceAccount, secret, caller: { userAgent }, at }: SecretUse): void {
    const key = keyOf(namespace, serviceAccount, secret, userAgent);
    const known = this.#secretUses.get(key);
    if (known) known.at = latest(at, known.at);
    else this.#secretUses.set(key, { namespace, serviceAccount, secret, userAgent, at });
  }

  /** The pods that sent stale tokens, each once, for the caller to look up before `finish`. */
  pods(): SeenPod[] {
    const pods = new Map<string, SeenPod>();
    for (const { namespace, pod } of this.#senders.values()) {
      if (pod) pods.set(keyOf(namespace, pod.name, pod.uid), { namespace, ...pod });
    }
    return inKeyOrder(pods);
  }

  /** The greatest age, in hours, at which a stale token was accepted. */
  oldestTokenHours(): number {
    let seconds = 0;
    for (const { secondsPastWarning } of this.#senders.values())
      seconds = Math.max(seconds, secondsPastWarning + WARNING_THRESHOLD_SECONDS);
    return seconds / 3600;
  }

  finish(options: {
    unreadable: number;
    maxTokenAgeHours: number;
    lookup?: WorkloadLookup;
    blindSpots?: AuditBlindSpot[];
  }): AuditReport {
    return {
      events: this.#events,
      unreadable: options.unreadable,
      assumedMaxTokenAge: spellHours(options.maxTokenAgeHours),
      stale: this.#staleRows(options.maxTokenAgeHours, options.lookup),
      legacy: inKeyOrder(this.#secretUses).map(({ namespace, serviceAccount, secret, userAgent, at }) => ({
        namespace,
        serviceAccount,
        secret,
        userAgent,
        lastSeen: isoSecond(at),
      })),
      refused: this.#refusedRows(),
      ...(this.#refusedStamps.size > 0 && {
        refusedStamps: inKeyOrder(this.#refusedStamps).map(({ namespace, secret, at }) => ({
          namespace,
          secret,
          lastSeen: isoSecond(at),
        })),
      }),
      blindSpots: options.blindSpots ?? [],
      unnamedRefusals: this.#unnamed.list(this.#refused.list()).map(({ first, last, detail, ...row }) => ({
        ...row,
        firstSeen: isoSecond(first),
        lastSeen: isoSecond(last),
        detail,
      })),
    };
  }

  #staleRows(maxTokenAgeHours: number, lookup: WorkloadLookup | undefined): StaleRow[] {
    const rows = new Map<string, StaleRow>();
    // Many rows have the same advice, and keep one copy of it.
    const shared = memoize(identity<string>);
    // Oldest first, so each row is made from its oldest token and the rows come out by deadline.
    for (const sender of inKeyOrder(this.#senders).sort(byTokenAge)) {
      const { namespace, serviceAccount, userAgent, pod, secondsPastWarning, issuedAt } = sender;
      const found = pod && lookup?.(namespace, pod.name, pod.uid);
      const workload = found?.workload ?? null;
      const lastSeen = isoSecond(sender.lastSeen);
      const key = keyOf(namespace, serviceAccount, workload, workload === null ? userAgent : null);
      const known = rows.get(key);
      if (known) {
        if (pod) known.pods.push(pod.name);
        known.lastSeen = later(known.lastSeen, lastSeen);
        continue;
      }
      rows.set(key, {
        namespace,
        serviceAccount,
        workload,
        userAgent,
        pods: pod ? [pod.name] : [],
        secondsPastWarning,
        issuedAt: isoSecond(issuedAt),
        expiresAt: isoSecond(issuedAt && deadlineOf({ issuedAt: instant(issuedAt) }, { maxTokenAgeHours })),
        lastSeen,
        advice: shared(adviceFor({ userAgent, images: found?.images ?? [] })),
      });
    }
    for (const row of rows.values()) if (row.pods.length > 1) row.pods = uniq(row.pods).sort();
    return [...rows.values(), ...this.#subjectRows([...rows.values()])];
  }

  /** An account that has a row from whole events needs none that says less. */
  #subjectRows(known: StaleRow[]): StaleRow[] {
    const accounts = new Set(known.map((row) => keyOf(row.namespace, row.serviceAccount)));
    return inKeyOrder(this.#subjects)
      .filter((subject) => !accounts.has(keyOf(subject.namespace, subject.serviceAccount)))
      .map(({ namespace, serviceAccount, at }) => ({
        namespace,
        serviceAccount,
        workload: null,
        userAgent: null,
        pods: [],
        secondsPastWarning: null,
        issuedAt: null,
        expiresAt: null,
        lastSeen: isoSecond(at),
        advice: adviceFor({ userAgent: null, images: [] }),
      }));
  }

  #refusedRows(): RefusedRow[] {
    const rows = new Map<string, RefusedRow>();
    for (const { namespace, secret, at, caller } of this.#refused.list().sort((a, b) => a.at - b.at)) {
      if (caller === null) continue;
      const key = keyOf(namespace, secret, caller.userAgent, caller.sourceIp);
      rows.set(key, { namespace, secret, ...caller, lastSeen: isoSecond(at) });
    }
    return inKeyOrder(rows);
  }
}

/** A token with no known time has no deadline, and goes last. */
function byTokenAge(a: Sender, b: Sender): number {
  const difference = (a.issuedAt ?? Number.MAX_SAFE_INTEGER) - (b.issuedAt ?? Number.MAX_SAFE_INTEGER);
  return difference || b.secondsPastWarning - a.secondsPastWarning;
}

function keyOf(...parts: (string | null | undefined)[]): string {
  return JSON.stringify(parts);
}

function inKeyOrder<T>(map: Map<string, T>): T[] {
  return [...map.keys()].sort().flatMap((key) => map.get(key) ?? []);
}

function latest(a: number | null, b: number | null): number | null {
  return a === null || b === null ? (a ?? b) : Math.max(a, b);
}

function isoSecond(time: number | null): string | null {
  return time === null ? null : `${instant(time).slice(0, -".000Z".length)}Z`;
}
