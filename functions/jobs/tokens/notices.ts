import { chunk } from "es-toolkit";
import { groupBy } from "../../domain/base/collections.ts";
import { MINUTE } from "../../domain/base/time.ts";
import { giveNotice, voidNotice } from "../../domain/tokens/notice.ts";
import type { TokenRecord } from "../../domain/tokens/record.ts";
import { decide } from "../../domain/tokens/rules/decide.ts";
import { isCandidate } from "../../domain/tokens/rules/keep-rules.ts";
import { withoutDoubt, withStamps } from "../../domain/tokens/rules/stamps.ts";
import { BATCH_SIZE } from "../base/in-batches.ts";
import type { Judging } from "../base/pass.ts";
import { addError, decisionInputOf } from "../base/pass.ts";
import { actorOf } from "../base/session.ts";
import type { LiveEntry } from "./entry.ts";
import type { ReferenceReader } from "./references.ts";
import { FEW_NAMESPACES } from "./referrer-lists.ts";
import { type StampProver, withProofs } from "./stamps.ts";

/** This is under the difference that two clocks may have, so a clock that jumps brings a new read, which notices it. */
const SURVEY_LIFE = 4 * MINUTE;

/** The namespaces that are handled together. A pass that runs out of time stops between two such groups. */
export function inGroups(namespaces: string[]): string[][] {
  return chunk(namespaces, namespaces.length < FEW_NAMESPACES ? 1 : BATCH_SIZE);
}

/** Takes the steps that touch only the record: gives a notice that is due, and voids one where a keep rule now matches. */
export function updateNotice(pass: Judging, entry: LiveEntry): LiveEntry {
  const { notice, held, context } = entry.record;
  // Most tokens are in use, so there is nothing to decide for them.
  if (notice === null && held === null && context.references.status !== "read") return entry;
  const decision = decide(entry.record, decisionInputOf(pass));
  const { action, detail } = decision;
  let { record } = entry;

  const rule = decision.rules.find(({ failedRead }) => !failedRead);
  // A team reads its history, and what refers to its token may be another team's.
  const why =
    rule?.reason === "referenced" || rule?.reason === "copied" ? `it is ${rule.reason}` : rule?.detail;
  if (why) record = voidNotice(record, why, actorOf(pass));
  if (action === "notify" && pass.enforcesIn(record.namespace)) {
    record = {
      ...giveNotice(record, decision, pass.policy, actorOf(pass)),
      applied: { pass: pass.checkpoint.pass, action, detail },
    };
  }
  const isDue = action === "invalidate" || action === "delete";
  if (record.held && !isDue && record.held.pass !== pass.checkpoint.pass) record = { ...record, held: null };
  return { ...entry, record };
}

/** A write has a dry run of its own just before it, so a pass that only waits makes few. */
function needsOwnTrial(pass: Judging, { record }: LiveEntry): boolean {
  const { stamps } = record.context;
  if (stamps?.lacks === "dry-run") return true;
  const context = withStamps(record.context, withoutDoubt(stamps));
  const { action } = decide({ ...record, context }, decisionInputOf(pass));
  return pass.apply ? action === "notify" && pass.enforcesIn(record.namespace) : action !== "keep";
}

/** Reads the references, and proves the stamps, in each namespace that holds a candidate. Gives those candidates, by namespace. */
export async function readReferences(
  pass: Judging,
  entries: LiveEntry[],
  references: ReferenceReader,
  stamps: StampProver,
): Promise<Map<string, LiveEntry[]>> {
  const { deadline, checkpoint } = pass;
  const input = decisionInputOf(pass);
  const wasRead = ({ namespace, applied }: TokenRecord): boolean =>
    namespace <= checkpoint.referencesReadTo || applied?.pass === checkpoint.pass;
  const candidates = groupBy(
    entries.filter(({ record }) => !wasRead(record) && isCandidate(record, input)),
    ({ record }) => record.namespace,
  );
  const namespaces = [...candidates.keys()].sort();
  const survey = references.survey(namespaces, SURVEY_LIFE);
  const read = new Map<string, LiveEntry[]>();
  for (const some of inGroups(namespaces)) {
    if (deadline.saysStop()) break;
    const { failures, applyTo } = await survey(some);
    for (const failure of failures) addError(checkpoint.errors, failure);
    const here = some.flatMap((namespace) => candidates.get(namespace) ?? []).map(applyTo);
    const proven: LiveEntry[][] = [];
    for (const [isEnforcing, alike] of groupBy(here, ({ record }) => pass.enforcesIn(record.namespace)))
      proven.push(
        await withProofs(stamps, alike, { isEnforcing, deadline }, (one) => needsOwnTrial(pass, one)),
      );
    const provenIn = groupBy(proven.flat(), ({ record }) => record.namespace);
    for (const namespace of some) read.set(namespace, provenIn.get(namespace) ?? []);
    deadline.progress();
  }
  return read;
}
