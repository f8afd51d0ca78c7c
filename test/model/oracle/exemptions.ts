import type { Transition } from "../../../functions/domain/history/transition.ts";
import { dayIn, dayNumber } from "../world/calendar.ts";
import type { Job } from "../world/job.ts";
import { type Episode, tell } from "./episodes.ts";

type Must = (holds: boolean, broken: string) => void;

/** What a token's history says of its exemptions. */
export interface Exemptions {
  /** For "secret", "namespace" and "command", the end of the exemption that was last told. */
  told: Record<string, string | null>;
  /** Those that were said to have run out, each as its source and its end. */
  ranOut: string[];
  /** Those that had yet to run out at the last undisturbed pass. */
  running: Episode[];
}

export function noExemptions(): Exemptions {
  return { told: { secret: null, namespace: null, command: null }, ranOut: [], running: [] };
}

const requestsTold = new WeakSet<Job>();

/** Judges an `exemption` or an `exemption-lifted` as it is first stored. */
export function judgeExemption(
  job: Job,
  { type, evidence }: Transition,
  { told, ranOut, running }: Exemptions,
  episodes: Episode[],
  must: Must,
): void {
  const { cluster, tally } = job.world;
  const until = evidence.until ?? null;
  if (evidence.ranOut) {
    const fact = `${evidence.ranOut} ${until}`;
    tally.add("exemption that ran out");
    must(dayNumber(cluster.now) > (dayIn(until) ?? Number.NaN), "its end has not come");
    must(!ranOut.includes(fact), "that had been told");
    // Nobody is told when the policy drops an entry, so its end is still news.
    const stood = episodes.some((one) => one.fact === fact && (evidence.ranOut === "policy" || !one.isOver));
    must(stood || told[evidence.ranOut] === until, "it had been lifted or replaced before it could run out");
    ranOut.push(fact);
    return;
  }

  const source = evidence.on?.toLowerCase() ?? "command";
  const next = type === "exemption" ? until : null;
  if (next === null) must(told[source] === until, "no such exemption had been told");
  if (source === "command") {
    must(job.kind === "exempt" && !requestsTold.has(job), "no request asked for it");
    requestsTold.add(job);
    for (const episode of running) episode.isOver ||= episode.fact.startsWith("command");
  } else must(told[source] !== next && tell(episodes, `${source} ${next}`), "the annotation had not changed");
  told[source] = next;
}

/** After an undisturbed pass, the history agrees with the annotations, and has each end that has come. */
export function judgeExemptionsTold(
  known: Exemptions,
  episodes: Episode[],
  [now, endedAt]: [number, number],
  must: Must,
): void {
  const { told, ranOut } = known;
  const open = episodes.filter(({ isOver }) => !isOver);
  const daysLeft = ({ fact }: Episode, at = now): number =>
    (dayIn(fact.slice(-10)) ?? Number.NaN) - dayNumber(at);
  for (const source of ["secret", "namespace"])
    must(
      open.some(({ fact }) => fact === `${source} ${told[source]}`),
      `a change to the annotation on its ${source}`,
    );
  for (const episode of known.running)
    if (!episode.isOver && daysLeft(episode) < 0)
      must(ranOut.includes(episode.fact), `the end of its exemption by ${episode.fact}`);
  const given = { fact: `command ${told.command}`, from: now, isOver: false, isTold: true };
  // A pass that runs across midnight may first see an exemption when it is already over.
  const seenBy = (episode: Episode): number =>
    known.running.some(({ fact }) => fact === episode.fact) ? now : endedAt;
  known.running = [...open, given].filter((episode) => daysLeft(episode, seenBy(episode)) >= 0);
}
