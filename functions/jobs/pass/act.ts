import { groupBy } from "../../domain/base/collections.ts";
import { ClusterError, orClusterError } from "../../domain/base/errors.ts";
import type { ClusterRecord } from "../../domain/fleet/cluster-record.ts";
import { isNarrowed } from "../../domain/fleet/scope.ts";
import { withReminders } from "../../domain/tokens/reminders.ts";
import { pollAudit } from "../audit/poll.ts";
import { Deadline } from "../base/deadline.ts";
import { decisionInputOf, type Pass, type PassOptions, startPass } from "../base/pass.ts";
import { actorOf, type Session } from "../base/session.ts";
import { openCluster, register } from "../fleet/cluster-record.ts";
import { type Outbox, pendingIn } from "../history/outbox.ts";
import { updateStaleFindings } from "../stale/update-findings.ts";
import { saveConfigMapCopies } from "../tokens/copies.ts";
import { STEPS } from "../tokens/due.ts";
import { type LiveEntry, saveAll, withOutcomes } from "../tokens/entry.ts";
import { readServer } from "../tokens/inventory.ts";
import { liftLockouts } from "../tokens/lift-lockouts.ts";
import { inGroups, updateNotice } from "../tokens/notices.ts";
import { retire } from "../tokens/retire.ts";
import { revokeAgain } from "../tokens/revoke-again.ts";
import { lostAuditLog } from "./audit-hold.ts";
import { finishPass } from "./finish.ts";
import { type Judgement, judge } from "./judge.ts";
import { reopenEvictionNotices } from "./reopen-notices.ts";
import type { ScanResult } from "./scan-result.ts";
import type { StepsTaken } from "./steps-taken.ts";

/** A pass that stores what it finds. If `deadline.wasReached` afterwards, it must be run again from `checkpoint`. */
export async function judgeAndAct(
  session: Session,
  options: Required<PassOptions>,
  isFirstSlice: boolean,
  steps?: StepsTaken,
): Promise<ScanResult | ClusterError> {
  const known = await openCluster(session, session.cluster);
  const server = await orClusterError(readServer(session));
  // The log is read even if the server does not answer, so that its events are not lost.
  if (isFirstSlice)
    options.checkpoint.auditFailure =
      (await pollAudit(session, options.deadline)) ?? (await lostAuditLog(session));
  const judgement = await judge(session, known, server, options);
  if (judgement instanceof ClusterError) return judgement;
  const pass = startPass(session, judgement.facts, options);
  return act(steps?.watch(pass) ?? pass, known, judgement);
}

/** The second step of a pass: it changes the cluster, stores the records, and gives the outbox to deliver. */
async function act(pass: Pass, known: ClusterRecord, judgement: Judgement): Promise<ScanResult> {
  const { cluster, facts, scope, deadline, checkpoint } = pass;
  const { references, stamps } = judgement;
  const registered = await register(pass, known, facts, pass.apply);
  // If reading used up the time, what was read is stored all the same, or no slice would get further than the last.
  const storing = deadline.isNear ? { ...pass, deadline: new Deadline() } : pass;

  let { live } = judgement;
  for (const step of [revokeAgain, liftLockouts]) live = withOutcomes(live, await step(storing, live));
  live = withOutcomes(live, await saveReferences(storing, live, judgement.namespacesRead));
  await saveConfigMapCopies(pass, judgement.copies?.configMaps);
  const absent = await saveAll(storing, judgement.absent);
  for (const step of STEPS)
    if (!deadline.wasReached) live = withOutcomes(live, await retire(pass, live, step, references, stamps));
  if (!deadline.wasReached) live = await saveTheRest(pass, live);

  if (!deadline.wasReached) await reopenEvictionNotices(pass);
  const stale = deadline.wasReached ? null : await updateStaleFindings(pass, registered.seenTokenAges);
  const findings = stale?.findings ?? [];
  const outboxWith = (clusterRecord: ClusterRecord): Outbox => ({
    cluster,
    tokens: [...live, ...absent].flatMap((entry) => entry.stored ?? []),
    findings,
    ...(!isNarrowed(scope) && { clusterRecord }),
    withNotices: !facts.holds && pass.enforcesIn,
  });
  const mustDeliver = pendingIn(pass, outboxWith(registered)).length > 0;
  const record =
    stale && !deadline.wasReached
      ? await finishPass(pass, registered, { ...judgement, live }, stale, mustDeliver)
      : registered;

  const deleted = absent.filter((entry) => entry.record.applied?.pass === checkpoint.pass);
  const tokens = [...live, ...deleted].map((entry) => entry.record);
  const gone = absent.map((entry) => entry.record);
  return { record, tokens, gone, findings, outbox: outboxWith(record), checkpoint, wasStored: true };
}

/** Stores the tokens of the namespaces whose references were read, with the notices that are due there. */
async function saveReferences(pass: Pass, entries: LiveEntry[], namespaces: string[]): Promise<LiveEntry[]> {
  const { deadline, checkpoint } = pass;
  const entriesIn = groupBy(entries, ({ record }) => record.namespace);
  const saved: LiveEntry[][] = [];
  for (const some of inGroups(namespaces)) {
    const here = some.flatMap((namespace) => entriesIn.get(namespace) ?? []);
    saved.push(
      await saveAll(
        pass,
        here.map((one) => updateNotice(pass, one)),
      ),
    );
    if (deadline.wasReached) break;
    checkpoint.referencesReadTo = some.at(-1) ?? checkpoint.referencesReadTo;
    deadline.progress();
  }
  return saved.flat();
}

/** Brings the notices and reminders of the other tokens up to date, and stores all that has changed. */
function saveTheRest(pass: Pass, entries: LiveEntry[]): Promise<LiveEntry[]> {
  const mayRemind = pass.apply && !pass.facts.holds;
  const update = (before: LiveEntry): LiveEntry => {
    const entry = updateNotice(pass, before);
    return mayRemind
      ? { ...entry, record: withReminders(entry.record, decisionInputOf(pass), actorOf(pass)) }
      : entry;
  };
  return saveAll(pass, entries.map(update));
}
