import { chunk, partition, uniq } from "es-toolkit";
import { groupBy } from "../../domain/base/collections.ts";
import { qualified } from "../../domain/base/names.ts";
import { DAY } from "../../domain/base/time.ts";
import { decide } from "../../domain/tokens/rules/decide.ts";
import { BATCH_SIZE, inBatches } from "../base/in-batches.ts";
import type { Pass } from "../base/pass.ts";
import { addError, decisionInputOf } from "../base/pass.ts";
import { reserve, withinBudget } from "../fleet/budget.ts";
import { dueFor, hold, isDue, overBudget, pauseHold, type Step } from "./due.ts";
import type { LiveEntry } from "./entry.ts";
import { saveEntry } from "./entry.ts";
import { updateNotice } from "./notices.ts";
import type { ReferenceReader } from "./references.ts";
import { type StampProver, withProofs } from "./stamps.ts";
import { writeSecret } from "./write-secret.ts";

/** References are read again before a write once they are this old. */
const FRESH_FOR = 5_000;

/** Takes one step on every token that is due for it, the longest unused first, as far as the budget goes. */
export async function retire(
  pass: Pass,
  entries: LiveEntry[],
  step: Step,
  references: ReferenceReader,
  stamps: StampProver,
): Promise<LiveEntry[]> {
  // Tokens that are only reported must not use up the budget of those that are enforced.
  const enforced = entries.filter(({ record }) => pass.enforcesIn(record.namespace));
  let waiting = dueFor(pass, enforced, step);
  const outcomes: LiveEntry[] = [];
  // A token that turns out to be kept, or whose write is refused, leaves room for another round.
  while (waiting.length > 0) {
    const paused = await pauseHold(pass, waiting);
    if (paused) return [...outcomes, ...hold(waiting, paused)];
    const chosen = new Set(await withinBudget(pass, step, waiting));
    waiting = waiting.filter((entry) => !chosen.has(entry));
    if (chosen.size === 0) return [...outcomes, ...hold(waiting, overBudget(pass, step))];

    const byNamespace = groupBy(chosen, ({ record }) => record.namespace);
    const readReferences = references.survey([...byNamespace.keys()], FRESH_FOR);
    const batches = chunk([...byNamespace.values()].flat(), BATCH_SIZE);
    for (let batch = batches.shift(); batch; batch = batches.shift()) {
      if (pass.deadline.saysStop()) return outcomes;
      const namespaces = uniq(batch.map(({ record }) => record.namespace));
      const read = await readReferences(namespaces);
      // While a slow namespace is read, the lists of the others grow old. Half as many take less time.
      if (namespaces.length > 1 && pass.now() - read.at >= FRESH_FOR) {
        batches.unshift(...chunk(batch, Math.ceil(batch.length / 2)));
        continue;
      }
      for (const failure of read.failures) addError(pass.checkpoint.errors, failure);
      const proven = await withProofs(stamps, batch.map(read.applyTo), {
        isEnforcing: true,
        isBeforeWrite: true,
      });
      outcomes.push(...(await takeStep(pass, proven, step, Math.min(read.lapsesAt, stamps.lapsesAt))));
      pass.deadline.progress();
    }
  }
  return outcomes;
}

async function takeStep(
  pass: Pass,
  batch: LiveEntry[],
  step: Step,
  readLapsesAt: number,
): Promise<LiveEntry[]> {
  const [due, notDue] = partition(batch, (entry) => isDue(pass, entry, step));
  const kept = await inBatches(notDue, (entry) => saveEntry(pass, updateNotice(pass, entry)));
  if (due.length === 0) return kept;
  const paused = await pauseHold(pass, due);
  if (paused) return [...kept, ...hold(due, paused)];

  const { granted, lapsesAt, giveBack } = await reserve(pass, step, due);
  // A throttled table can hold a pass for minutes between reading the references and writing.
  const sendBy = Math.min(readLapsesAt, lapsesAt);
  const written = await inBatches(granted, (entry) => {
    const { detail, deleteOn } = decide(entry.record, decisionInputOf(pass));
    return writeSecret(pass, entry, {
      action: step,
      why: detail,
      evidence: { deleteOn },
      pass: pass.checkpoint.pass,
      sendBy,
    });
  });

  const refused: LiveEntry[] = [];
  for (const { entry, result } of written) {
    if (result.outcome === "done" || result.outcome === "conflict") continue;
    addError(pass.checkpoint.errors, `could not ${step} ${qualified(entry.record)}: ${result.detail}`);
    if (result.isFinal && !hasUsedReservation(entry, step, lapsesAt)) refused.push(entry);
  }
  await giveBack(refused);
  const left = due.filter((entry) => !granted.includes(entry));
  return [...kept, ...hold(left, overBudget(pass, step)), ...written.map(({ entry }) => entry)];
}

/** A token falls due twice in a day if someone turns our label into one that is not a date. */
function hasUsedReservation({ record }: LiveEntry, step: Step, lapsesAt: number): boolean {
  const isToday = (at: string): boolean => Date.parse(at) >= lapsesAt - DAY;
  return (
    step === "invalidate" && record.history.some(({ type, at }) => type === "invalidation" && isToday(at))
  );
}
