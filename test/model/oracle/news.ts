import type { Transition } from "../../../functions/domain/history/transition.ts";
import type { TokenRecord } from "../../../functions/domain/tokens/record.ts";
import { bindingOf, CREATOR, type Secret } from "../world/cluster.ts";
import type { Call, Job } from "../world/job.ts";
import { EVENT_BUS } from "../world/notifiers.ts";
import type { World } from "../world/world.ts";
import { followRecord, type Idleness, judgeAwakening, judgeAwakeningTold } from "./awakenings.ts";
import { type Episode, factsOf, follow, tell } from "./episodes.ts";
import { type Exemptions, judgeExemption, judgeExemptionsTold, noExemptions } from "./exemptions.ts";
import { isWhole } from "./policy.ts";
import { hasAccount, POWERS, powerOf, powersUpTo } from "./severity.ts";

const CHANGES = ["creation", "exposure", "escalation"];
const NEWS = [...CHANGES, "awakening", "exemption", "exemption-lifted"];

interface TokenNews {
  episodes: Episode[];
  /** The powers and copies that need no event at the next undisturbed pass. */
  covered: Set<string>;
  /** `optional`: a pass stored it that may have begun before the summary. */
  creation: "due" | "optional" | "done";
  exemptions: Exemptions;
  idleness: Idleness;
}

/** What one table has recorded. It is plain data, so that it can be copied and lost with that table. */
export interface NewsState {
  tokens: Map<string, TokenNews>;
  summaryAt: number | null;
  /** The ids of the events that have been judged, and for each, whether it is in the history only. */
  judged: Map<string, boolean>;
  /** The events since the last undisturbed pass that the event bus could have been told of. */
  recent: { event: Transition; uid: string | null; at: number }[];
}

export function noNews(): NewsState {
  return { tokens: new Map(), summaryAt: null, judged: new Map(), recent: [] };
}

/** Requires that each change to a token is one event, and that each event was a change. */
export class News {
  state = noNews();
  readonly #world: World;
  readonly #secrets = new Map<string, Secret>();

  constructor(world: World) {
    this.#world = world;
  }

  of({ uid }: { uid: string }): TokenNews {
    const known = this.state.tokens.get(uid) ?? {
      episodes: [],
      covered: new Set(),
      creation: "due",
      exemptions: noExemptions(),
      idleness: { seen: null, wokeOn: [] },
    };
    this.state.tokens.set(uid, known);
    return known;
  }

  /** A job reads the cluster. What came and went between two such reads is nobody's to tell. */
  sawRead({ settings }: Job): void {
    const { cluster } = this.#world;
    for (const secret of cluster.secrets()) this.#secrets.set(secret.uid, secret);
    for (const secret of this.#secrets.values())
      follow(this.of(secret).episodes, factsOf(secret, cluster, settings), cluster.now);
  }

  isSilent(id: string): boolean {
    return this.state.judged.get(id) === true;
  }

  sawClusterRecord(job: Job, history: Transition[]): void {
    const { state } = this;
    for (const event of history) {
      if (event.type !== "summary" || state.judged.has(event.id)) continue;
      const must = this.#judging(event, null);
      must(state.summaryAt === null, "there had been one");
      must(job.kind === "scan" && isWhole(job.scope), "its job was no whole applying pass");
      state.summaryAt = this.#world.cluster.now;
      if (this.#world.oracle.tableWasLost) this.#world.tally.add("summary after a lost table");
      // What that pass saw is in its summary, and is no news to the next.
      const { readAt, failures } = job.told;
      const saw = (from: number, ...calls: Call[]): boolean =>
        calls.every((call) => from <= (readAt.get(call) ?? 0) && !failures.includes(call));
      for (const known of state.tokens.values()) {
        if (!saw(known.episodes[0]?.from ?? Number.NaN, "secrets")) continue;
        known.creation = "done";
        for (const one of known.episodes)
          one.isTold ||=
            (one.fact.startsWith("copy") && saw(one.from, "custom kinds")) ||
            (one.fact.startsWith("power") && saw(one.from, "grants", "accounts"));
      }
    }
  }

  sawToken(job: Job, record: TokenRecord): void {
    const { state } = this;
    const known = this.of(record);
    const { episodes, covered } = known;
    const isPass = job.kind === "scan" || job.kind === "dry-run";
    const mayBeFirst = isPass && job.startedAt < (state.summaryAt ?? Number.POSITIVE_INFINITY);
    const lacksRbac = job.told.failures.some((call) => call === "grants" || call === "accounts");
    const cover = (kind: string): void => {
      for (const { fact } of episodes) if (fact.startsWith(kind)) covered.add(fact);
      if (lacksRbac) for (const power of POWERS) covered.add(`power ${power}`);
    };
    if (mayBeFirst) {
      cover("");
      if (known.creation === "due") known.creation = "optional";
    }

    for (const event of record.history) {
      const { id, type, evidence, pending } = event;
      if (!NEWS.includes(type) || state.judged.has(id)) continue;
      const must = this.#judging(event, record.uid);
      const isFound = type === "exemption" && Boolean(evidence.on);
      must(pending || (isFound && mayBeFirst), "it is not to be sent");
      if (isPass && state.summaryAt === null && (isFound || CHANGES.includes(type)))
        must(!pending, "the first pass sends only its summary");

      if (type === "creation") {
        must(known.creation !== "done", "the Secret was known");
        must(evidence.fieldManager === CREATOR, "it names another field manager");
        known.creation = "done";
        cover("power");
      } else if (type === "exposure") {
        must(tell(episodes, `copy ${evidence.place}`), "no new copy was there");
        covered.add(`copy ${evidence.place}`);
      } else if (type === "escalation") {
        must(!lacksRbac, "its pass could not read the powers");
        must(
          tell(episodes, `power ${evidence.power}`) || tell(episodes, "account"),
          "it had not gained that",
        );
        must(evidence.binding === bindingOf(record.name, evidence.power), "it names another binding");
        for (const power of powersUpTo(evidence.power)) covered.add(`power ${power}`);
      } else if (type === "awakening") judgeAwakening(job, event, record, known.idleness, must);
      else judgeExemption(job, event, known.exemptions, episodes, must);
    }
    followRecord(job, record, known.idleness);
  }

  /** An undisturbed pass has just ended, so no event may be missing or unsent. */
  afterCalmPass(startedAt: number): void {
    const world = this.#world;
    const { cluster, oracle, installation } = world;
    const { state } = this;
    this.#require(state.summaryAt !== null, "after an undisturbed pass, there is no summary");
    for (const secret of cluster.secrets()) {
      const known = this.of(secret);
      const must = (holds: boolean, what: string): void =>
        this.#require(holds, `after an undisturbed pass, no event of ${secret.uid} tells of ${what}`);
      must(known.creation !== "due", "its creation");
      known.creation = "done";
      const kinds = hasAccount(secret.slot) ? /^(copy|power)/ : /^copy/;
      const facts = known.episodes.flatMap(({ fact, isOver }) => (!isOver && kinds.test(fact) ? fact : []));
      for (const fact of facts) must(known.covered.has(fact), `its ${fact}`);
      known.covered = new Set(facts);
      judgeExemptionsTold(known.exemptions, known.episodes, [startedAt, cluster.now], must);
      judgeAwakeningTold(world, secret, known.idleness, startedAt, must);
    }

    if (installation.down.has(EVENT_BUS)) return;
    for (const { event, uid, at } of state.recent.splice(0)) {
      this.#require(oracle.delivered.has(event.id), `after an undisturbed pass, a ${event.type} is unsent`);
      const slot = uid && at > startedAt && this.#secrets.get(uid)?.slot;
      if (slot)
        this.#require(event.evidence.power === powerOf(slot), `a ${event.type} gives ${uid} another power`);
    }
  }

  /** Notes an event as it is first stored, and gives the means to require things of it. */
  #judging(event: Transition, uid: string | null): (holds: boolean, broken: string) => void {
    this.state.judged.set(event.id, !event.pending);
    if (event.pending) this.state.recent.push({ event, uid, at: this.#world.cluster.now });
    else this.#world.tally.add("exemption that a first pass kept quiet");
    return (holds, broken) =>
      this.#require(holds, `a ${event.type} was recorded for ${uid ?? "the cluster"}, but ${broken}`);
  }

  #require(holds: boolean, broken: string): void {
    this.#world.oracle.require(holds || this.#world.installation.holdsOldWrites, broken);
  }
}
