import { uniq } from "es-toolkit";
import { groupBy } from "../../domain/base/collections.ts";
import { ClusterError, orClusterError } from "../../domain/base/errors.ts";
import { dayOf, MINUTE } from "../../domain/base/time.ts";
import { SEND_WITHIN } from "../../domain/base/write-window.ts";
import {
  type Admission,
  ownLabels,
  type StampTrial,
  type Subject,
} from "../../domain/kubernetes/admission.ts";
import type { Namespace, TokenSecret } from "../../domain/kubernetes/token-secret.ts";
import {
  type Cover,
  coverOf,
  judgeStamps,
  latestStamp,
  unreadRules,
  unreadStamps,
  type Witness,
  witnessDays,
} from "../../domain/tokens/rules/stamp-proofs.ts";
import { type StampFacts, withStamps } from "../../domain/tokens/rules/stamps.ts";
import type { ClusterReads } from "../../ports/cluster-api.ts";
import type { Deadline } from "../base/deadline.ts";
import { inBatches } from "../base/in-batches.ts";
import type { Reader } from "../base/session.ts";
import type { LiveEntry } from "./entry.ts";

/** How old the admission rules may be for a report or a notice, and before a write. */
const RULES_LIFE = 4 * MINUTE;
const RULES_LIFE_AT_WRITE = 5_000;

const OUT_OF_TIME: StampTrial = { outcome: "untried", cause: "the pass ran out of time", lacksRight: false };

interface Source extends Pick<Reader, "policy" | "now"> {
  api: Pick<ClusterReads, "admission" | "tryStamp" | "stampedSecrets" | "namespaces">;
}

/** A whole cluster's token Secrets and Namespaces, where the caller has listed them already. */
export interface Listed {
  secrets: TokenSecret[];
  namespaces: Namespace[];
}

export interface Question {
  secret: TokenSecret;
  before: StampFacts | undefined;
  /** It needs a dry run of its own. The others share one with their like in the namespace, unless that fails. */
  isAlone: boolean;
}

export interface Asking {
  /** A notice or a write may follow, so an identity that cannot make the dry run proves nothing. */
  isEnforcing: boolean;
  isBeforeWrite?: boolean;
  deadline?: Deadline;
}

/** Finds out whether the API server can stamp Secrets. It asks the cluster nothing until it is asked itself. */
export class StampProver {
  /** Why a dry run was left out, where this identity may not make one. */
  withoutRight: string | null = null;
  readonly #source: Source;
  readonly #listed: Listed | undefined;
  readonly #namespaces: Map<string, Namespace | undefined>;
  readonly #barred = new Set<string>();
  readonly #witnesses = new Map<string | undefined, Witness[] | ClusterError>();
  readonly #latestStamps = new Map<string, string | null>();
  #read: { at: number; admission: Admission | ClusterError } | undefined;

  constructor(source: Source, listed?: Listed) {
    this.#source = source;
    this.#listed = listed;
    this.#namespaces = new Map(listed?.namespaces.map((one) => [one.name, one]));
  }

  /** A write that rests on the latest answers must be sent before this time. */
  get lapsesAt(): number {
    return (this.#read?.at ?? 0) + SEND_WITHIN;
  }

  async admission(life = RULES_LIFE): Promise<Admission | ClusterError> {
    const at = this.#source.now();
    if (!this.#read || at - this.#read.at >= life)
      this.#read = { at, admission: await orClusterError(this.#source.api.admission()) };
    return this.#read.admission;
  }

  /** The facts of some Secrets, in order. */
  async prove(questions: Question[], asking: Asking): Promise<StampFacts[]> {
    const { policy, now } = this.#source;
    if (questions.length === 0) return [];
    const admission = await this.admission(asking.isBeforeWrite ? RULES_LIFE_AT_WRITE : RULES_LIFE);
    if (admission instanceof ClusterError)
      return questions.map(({ before }) => unreadStamps(before, unreadRules(admission.message)));

    const { rules } = admission;
    const hasSelector = rules.some(({ matches }) => matches.some((one) => one.namespaceSelector.length > 0));
    const unread = await this.#readNamespaces(hasSelector ? namespacesOf(questions) : [], asking);
    const cases = questions.map((question) => {
      const subject = subjectOf(question.secret, this.#namespaces);
      return { ...question, subject, cover: coverOf(rules, subject, policy.checkedAdmission) };
    });
    const covered = cases.filter(
      ({ cover, secret }) => cover.unchecked.length > 0 && !unread.has(secret.namespace),
    );
    const trials = await this.#tryAll(covered, asking);
    const witnessesIn = new Map<string, Witness[] | ClusterError>();
    for (const namespace of namespacesOf(covered))
      witnessesIn.set(namespace, await this.#witnessesFor(namespace));

    return cases.map(({ secret, before, subject, cover }) => {
      const failure = unread.get(secret.namespace);
      if (failure) return unreadStamps(before, unreadRules(failure.message));
      if (cover.unchecked.length === 0)
        return judgeStamps(before, cover, { trial: null, latestStamp: null }, now());
      const trial = trials.get(secret);
      const witnesses = witnessesIn.get(secret.namespace) ?? [];
      const proofs =
        witnesses instanceof ClusterError
          ? { latestStamp: null, unread: witnesses.message }
          : { latestStamp: this.#latestStamp(cover, subject, witnesses) };
      return judgeStamps(
        before,
        cover,
        { ...proofs, trial: trial === undefined ? OUT_OF_TIME : trial },
        now(),
      );
    });
  }

  /** Reads their labels, for the rules' selectors, and gives the failures. */
  async #readNamespaces(names: string[], { isBeforeWrite }: Asking): Promise<Map<string, ClusterError>> {
    const failures = new Map<string, ClusterError>();
    await inBatches(
      names.filter((name) => isBeforeWrite || !this.#namespaces.has(name)),
      async (name) => {
        const read = await orClusterError(this.#source.api.namespaces(name));
        if (read instanceof ClusterError) failures.set(name, read);
        else this.#namespaces.set(name, read[0]);
      },
    );
    return failures;
  }

  async #tryAll(
    cases: (Question & { cover: Cover })[],
    asking: Asking,
  ): Promise<Map<TokenSecret, StampTrial | null>> {
    const trials = new Map<TokenSecret, StampTrial | null>();
    const run = (some: Question[]): Promise<unknown> =>
      inBatches(some, async ({ secret }) => trials.set(secret, await this.#try(secret, asking)), {
        ...(asking.deadline && { deadline: asking.deadline }),
      });
    const alike = [
      ...groupBy(cases, ({ secret, cover, isAlone }) =>
        isAlone ? secret.uid : JSON.stringify([secret.namespace, cover.key, ownLabels(secret)]),
      ).values(),
    ];
    await run(alike.flatMap((group) => group.slice(0, 1)));
    for (const [first, ...others] of alike)
      if (first && trials.get(first.secret)?.outcome === "stamped")
        for (const { secret } of others) trials.set(secret, { outcome: "stamped" });
    await run(cases.filter(({ secret }) => !trials.has(secret)));
    return trials;
  }

  async #try(secret: TokenSecret, { isEnforcing }: Asking): Promise<StampTrial | null> {
    const { api, now } = this.#source;
    if (!isEnforcing && this.#barred.has(secret.namespace)) return null;
    const trial = await api.tryStamp(secret, dayOf(now()));
    if (isEnforcing || trial.outcome !== "untried" || !trial.lacksRight) return trial;
    this.#barred.add(secret.namespace);
    this.withoutRight ??= trial.cause;
    return null;
  }

  /** Those of the whole cluster, or of one namespace for an identity that may see no more. */
  async #witnessesFor(namespace: string): Promise<Witness[] | ClusterError> {
    const read = async (only?: string): Promise<Witness[] | ClusterError> => {
      const witnesses = this.#witnesses.get(only) ?? (await orClusterError(this.#readWitnesses(only)));
      this.#witnesses.set(only, witnesses);
      return witnesses;
    };
    const all = await read();
    return all instanceof ClusterError && all.status === 403 ? read(namespace) : all;
  }

  async #readWitnesses(only?: string): Promise<Witness[]> {
    const { api, now } = this.#source;
    const days = witnessDays(now());
    const secrets = this.#listed?.secrets ?? (await api.stampedSecrets(days, only));
    const namespaces = new Map(
      (this.#listed?.namespaces ?? (await api.namespaces(only))).map((one) => [one.name, one]),
    );
    return secrets.flatMap((secret) => {
      const stampedOn = secret.facts.lastUsed ?? "";
      return days.includes(stampedOn) ? { ...subjectOf(secret, namespaces), stampedOn } : [];
    });
  }

  #latestStamp(cover: Cover, subject: Subject, witnesses: Witness[]): string | null {
    // A key covers the witnesses of other namespaces only where the whole cluster's were read.
    const key = cover.key + (witnesses === this.#witnesses.get(undefined) ? "" : subject.namespace);
    if (!this.#latestStamps.has(key)) this.#latestStamps.set(key, latestStamp(cover, subject, witnesses));
    return this.#latestStamps.get(key) ?? null;
  }
}

function namespacesOf(questions: Question[]): string[] {
  return uniq(questions.map(({ secret }) => secret.namespace));
}

function subjectOf(secret: TokenSecret, namespaces: Map<string, Namespace | undefined>): Subject {
  const { namespace, name } = secret;
  const home = namespaces.get(namespace);
  return { namespace, name, labels: ownLabels(secret), namespaceLabels: home && ownLabels(home) };
}

/** Puts both proofs in the records of some tokens. */
export async function withProofs(
  prover: StampProver,
  entries: LiveEntry[],
  asking: Asking,
  isAlone: (entry: LiveEntry) => boolean = () => true,
): Promise<LiveEntry[]> {
  const questions = entries.map((entry) => ({
    secret: entry.secret,
    before: entry.record.context.stamps,
    isAlone: isAlone(entry),
  }));
  const facts = await prover.prove(questions, asking);
  return entries.map(({ record, ...entry }, i) => ({
    ...entry,
    record: { ...record, context: withStamps(record.context, facts[i] ?? {}) },
  }));
}
