import { type Coverage, NO_COVERAGE } from "../../domain/audit/coverage.ts";
import type { Sighting } from "../../domain/audit/sighting.ts";
import { collect, distinctSorted, groupBy } from "../../domain/base/collections.ts";
import { ClusterError, orClusterError } from "../../domain/base/errors.ts";
import { DAY } from "../../domain/base/time.ts";
import type { SeenAges } from "../../domain/fleet/cluster-record.ts";
import { isInScope, type Scope } from "../../domain/fleet/scope.ts";
import { settleEviction } from "../../domain/stale/eviction.ts";
import { staleFacts } from "../../domain/stale/facts.ts";
import { findingKey, resolved, type StaleFinding } from "../../domain/stale/finding.ts";
import { isOnProbation, newFinding, withFacts } from "../../domain/stale/reminders.ts";
import { assumedTokenAge, lengthened, type TokenAge, withSeenAges } from "../../domain/stale/token-age.ts";
import {
  attribute,
  indexNamespace,
  type NamespaceIndex,
  type NamespaceSnapshot,
  resolution,
  type StaleWorkload,
  staleWorkload,
} from "../../domain/stale/workload.ts";
import { SINGLETON_KEY } from "../../ports/state.ts";
import { addError, type Judging } from "../base/pass.ts";
import { actorOf } from "../base/session.ts";

/** A sighting is kept this long after its pod is gone, so that a batch that is delivered again opens no new finding. */
const SIGHTING_RETENTION = 7 * DAY;

export interface JudgedWorkload {
  key: string;
  live: StaleWorkload;
  /** Its finding as it should be now. Null where it needs none, or is another team's. */
  next: StaleFinding | null;
  /** The sightings that are no longer needed. */
  spent: Sighting[];
}

interface JudgedNamespace {
  namespace: string;
  /** When the read of its pods began. */
  askedAt: number;
  /** The sightings whose workloads have just been found. */
  attributed: Sighting[];
  workloads: JudgedWorkload[];
}

export interface StaleJudgement {
  coverage: Coverage;
  /** The stored findings, by `findingKey`. */
  findings: Map<string, StaleFinding>;
  /** For the cluster's record, which outlasts the sightings. */
  seenAges: SeenAges;
  /** Each namespace is read only when it is asked for, because an eviction must follow its read closely. */
  namespaces: AsyncIterable<JudgedNamespace>;
}

export interface StaleResult {
  findings: StaleFinding[];
  seenAges: SeenAges;
}

export function staleResultOf({ findings, seenAges }: StaleJudgement, scope: Scope): StaleResult {
  const isShown = ({ namespace, facts }: StaleFinding): boolean =>
    isInScope(scope, { namespace, owner: facts.owner });
  return { findings: [...findings.values()].filter(isShown), seenAges };
}

/** Folds the audit log's sightings into one finding for each workload, and stores nothing. */
export async function judgeFindings(
  pass: Judging,
  seenBefore: SeenAges | undefined,
): Promise<StaleJudgement> {
  const { state, cluster, policy } = pass;
  // Coverage is read first, so that the sightings of every hour that it shows are in the list that follows.
  const coverage = (await state.coverage.get(cluster.id, SINGLETON_KEY)) ?? NO_COVERAGE;
  const stored = coverage.version === 0 ? [] : await collect(state.findings.list(cluster.id));
  const hasLog = coverage.version > 0 && policy.audit !== "off";
  const sightings = hasLog ? await collect(state.sightings.list(cluster.id)) : [];
  const assumed = assumedTokenAge(policy, cluster, pass.facts.version);
  const seenAges = withSeenAges(seenBefore, assumed, sightings, pass.now());
  const findings = new Map(stored.map((one) => [findingKey(one), one]));
  const open = stored.filter(({ resolvedAt }) => hasLog && resolvedAt === null);
  const evidence = { coverage, findings, age: lengthened(assumed, seenAges.longestHours) };
  return { coverage, findings, seenAges, namespaces: judgeNamespaces(pass, sightings, open, evidence) };
}

/** What is the same for every workload of a cluster. */
interface Evidence extends Pick<StaleJudgement, "coverage" | "findings"> {
  age: TokenAge;
}

async function* judgeNamespaces(
  pass: Judging,
  sightings: Sighting[],
  open: StaleFinding[],
  evidence: Evidence,
): AsyncIterable<JudgedNamespace> {
  const sightingsIn = groupBy(sightings, ({ namespace }) => namespace);
  const openIn = groupBy(open, ({ namespace }) => namespace);
  // The checkpoint names a namespace that is finished, or a finding's key where a slice stopped inside one.
  const [reached = "", ...inside] = pass.checkpoint.findingsUpdatedTo.split("/");
  for (const namespace of distinctSorted([...sightingsIn.keys(), ...openIn.keys()])) {
    const isDone = namespace < reached || (namespace === reached && inside.length === 0);
    if (isDone || namespace !== (pass.scope.namespace ?? namespace)) continue;
    if (pass.deadline.saysStop()) return;
    const askedAt = pass.now();
    const snapshot = await readNamespace(pass, namespace);
    if (!snapshot) {
      yield { namespace, askedAt, attributed: [], workloads: [] };
      continue;
    }
    const index = indexNamespace(snapshot);
    const stored = sightingsIn.get(namespace) ?? [];
    const all = attribute(stored, snapshot);
    const sightingsOf = groupBy(all, (one) => one.workload ?? "");
    const names = [...sightingsOf.keys(), ...(openIn.get(namespace) ?? []).map(({ workload }) => workload)];
    const workloads = distinctSorted(names)
      .filter((workload) => workload > (namespace === reached ? inside.join("/") : ""))
      .map((workload) =>
        judgeWorkload(pass, { namespace, workload }, sightingsOf.get(workload) ?? [], index, evidence),
      );
    yield { namespace, askedAt, attributed: all.filter((one, i) => one !== stored[i]), workloads };
  }
}

/** Null where it cannot be read, which is then among the pass's errors. */
async function readNamespace(pass: Judging, namespace: string): Promise<NamespaceSnapshot | null> {
  const { api, checkpoint, clock, scope } = pass;
  const read = await orClusterError(
    Promise.all([api.workloads(namespace), api.serviceAccounts(namespace), api.namespaces(namespace)]),
  );
  if (read instanceof ClusterError) {
    // A pass for one owner looks in every namespace, and its errors must not name those of other teams.
    const mayName = scope.owner === undefined || scope.namespace !== undefined;
    addError(checkpoint.errors, mayName ? read.message : "could not read some namespaces' workloads");
    return null;
  }
  const jump = clock.jumpSince(api.serverTime());
  if (jump) addError(checkpoint.errors, jump);
  return jump ? null : { objects: read[0], accounts: read[1], namespace: read[2][0] };
}

function judgeWorkload(
  pass: Judging,
  { namespace, workload }: { namespace: string; workload: string },
  all: Sighting[],
  index: NamespaceIndex,
  { coverage, findings, age }: Evidence,
): JudgedWorkload {
  const { policy } = pass;
  const actor = actorOf(pass);
  const key = findingKey({ namespace, workload });
  const known = findings.get(key);
  // Sightings from before a finding was resolved must not open it again.
  const sightings = known?.resolvedAt ? all.filter(({ lastSeen }) => lastSeen > known.facts.lastSeen) : all;
  const live = staleWorkload(workload, sightings, index, age);
  const flagged = new Set(live.flagged.map(({ sighting }) => sighting));
  const spent = all.filter(
    (one) => !flagged.has(one) && Date.parse(one.lastSeen) + SIGHTING_RETENTION < actor.now,
  );
  const isOpen = known?.resolvedAt === null;
  const why = live.exists && isOpen && isOnProbation(known, actor.now) ? null : resolution(live, coverage);
  if (!isOpen && (sightings.length === 0 || why !== null)) return { key, live, next: null, spent };

  const facts = staleFacts(live, sightings, known?.facts, { namespace, index, policy, age, now: actor.now });
  if (!isInScope(pass.scope, { namespace, owner: facts.owner })) return { key, live, next: null, spent: [] };
  const before = settleEviction(known ?? newFinding(namespace, workload, facts), live, actor);
  const next =
    why === null
      ? withFacts(before, facts, { policy, enforcing: pass.enforcesIn(namespace) }, actor)
      : resolved({ ...before, facts }, why, actor);
  return { key, live, next, spent };
}
