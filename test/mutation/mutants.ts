import { readdirSync } from "node:fs";
import { SLIPS } from "./slips.ts";
import { WIDER_MODEL } from "./wider-model.ts";

export interface Mutant {
  group: string;
  /** Under functions/. */
  file: string;
  /** Must occur once. Any run of white space matches any other. */
  from: string;
  to: string;
  /** The test file that should notice, and part of the test's name where the file is slow. */
  test: [file: string, name?: string];
}

export type Change = [file: string, from: string, to: string, test?: Mutant["test"]];

const DECIDE: Mutant["test"] = ["unit/tokens/decide"];
const BUDGET: Mutant["test"] = ["unit/fleet/budget"];
const MODEL: Mutant["test"] = ["model/model.test"];
const REGRESSIONS: Mutant["test"] = ["model/regressions"];
const SAFEGUARDS: Mutant["test"] = ["model/safeguards"];

const KEEP_RULES: Change[] = [
  ["domain/tokens/rules/keep-rules.ts", "if (secret.terminating)", "if (false)"],
  ["domain/tokens/rules/keep-rules.ts", "secret.lastUsed !== null && !isDay(secret.lastUsed)", "false"],
  ["domain/tokens/rules/keep-rules.ts", "if (isLockedOut(record, policy, now))", "if (false)"],
  ["domain/tokens/rules/keep-rules.ts", "if (now < noticeFrom)", "if (false)"],
  ["domain/tokens/rules/keep-rules.ts", 'keep("tracking-unavailable",', "void ("],
  ["domain/tokens/rules/keep-rules.ts", "if (now < trusted)", "if (false)"],
  ["domain/tokens/rules/keep-rules.ts", "if (!honoursInvalidation(facts))", "if (false)"],
  ["domain/tokens/rules/keep-rules.ts", 'context.account === "missing"', "false"],
  ["domain/tokens/rules/keep-rules.ts", 'keep("exempt",', "void ("],
  ["domain/tokens/rules/keep-rules.ts", "references.by.length > 0", "false"],
  ["domain/tokens/rules/keep-rules.ts", "context.unread !== null", "false"],
  ["domain/tokens/rules/keep-rules.ts", 'references.status === "failed"', "false"],
  ["domain/tokens/rules/keep-rules.ts", 'references.status === "not-needed"', "false"],
  ["domain/tokens/rules/keep-rules.ts", "!policy.kinds.includes(context.kind)", "false"],
  ["domain/tokens/rules/exemptions.ts", "...exemptEntries(policy, record)", "...[]"],
  ["domain/tokens/rules/exemptions.ts", "value: secret.keepUntil", "value: null"],
  ["domain/tokens/rules/exemptions.ts", "value: context.namespaceKeepUntil", "value: null"],
  ["domain/tokens/rules/exemptions.ts", "const granted = record.exemption", "const granted = null"],
  ["domain/tokens/rules/decide.ts", 'record.invalidation?.cause === "revoked"', "false"],
  ["domain/tokens/rules/decide.ts", "if (record.secret.manager !== null)", "if (false)"],
  ["domain/tokens/rules/decide.ts", "policy.noticeForDays > 0 && deliveredAt === null", "false"],
  ["domain/tokens/context.ts", "serviceAccountUid === named?.uid", "true", ["keep-rules", "each rule keeps"]],
  ["jobs/tokens/notices.ts", "if (why)", "if (false)", ["lifecycle", "a keep rule voids"]],
  [
    "jobs/tokens/notices.ts",
    "({ failedRead }) => !failedRead",
    "() => true",
    ["scan-safety", "failing read of pods"],
  ],
  ["domain/tokens/label.ts", 'invalidation?.cause === "disuse" &&', "invalidation !== null &&", SAFEGUARDS],
  [
    "domain/tokens/label.ts",
    "secret.invalidSince === (invalidation.label ?? invalidation.since)",
    "true",
    SAFEGUARDS,
  ],
];

const DATES: Change[] = [
  ["domain/base/time.ts", "startOf(day) + DAY", "startOf(day)"],
  ["domain/base/time.ts", "dayOf(time) === text", "true"],
  ["domain/kubernetes/cluster.ts", "minor >= 29", "minor > 29"],
  ["domain/kubernetes/cluster.ts", "minor >= 29", "minor >= 28"],
  ["domain/tokens/rules/activity.ts", "end: time + 1", "end: time"],
  [
    "domain/tokens/rules/last-used.ts",
    "asDay(secret.lastUsed), lastUsedSeen",
    "asDay(secret.lastUsed), null",
  ],
  ["domain/tokens/rules/activity.ts", "record.context.callers[0]?.lastSeen.slice(0, 10) ?? null", "null"],
  ["domain/tokens/rules/activity.ts", "used >= createdAt.slice(0, 10)", "true"],
  ["domain/tokens/rules/activity.ts", "record.restoredAt === null", "true"],
  ["domain/tokens/rules/activity.ts", "restored.day >= latest.day", "true"],
  ["domain/tokens/rules/activity.ts", "Math.max(restored.end, latest.end)", "restored.end"],
  [
    "domain/tokens/rules/last-used.ts",
    "lastUsed >= record.invalidation.since",
    "lastUsed > record.invalidation.since",
  ],
  ["domain/tokens/rules/last-used.ts", "lastUsed >= record.invalidation.since", "true"],
  ["domain/tokens/rules/activity.ts", "now < unusedAt(record, policy)", "now <= unusedAt(record, policy)"],
  ["domain/tokens/rules/keep-rules.ts", "now < noticeFrom", "now <= noticeFrom"],
  ["domain/tokens/rules/keep-rules.ts", "now < trusted", "now <= trusted"],
  ["domain/tokens/rules/keep-rules.ts", "endOf(since)", "Date.parse(since)"],
  ["domain/tokens/rules/exemptions.ts", "now < end", "now <= end"],
  ["domain/tokens/rules/exemptions.ts", "until ? endOf(until)", "until ? Date.parse(until)"],
  ["domain/tokens/rules/decide.ts", "if (!noticeHasRun || !isUnused)", "if (!isUnused)"],
  ["domain/tokens/rules/decide.ts", "if (!noticeHasRun || !isUnused)", "if (!noticeHasRun)"],
  ["domain/tokens/rules/decide.ts", "now >= Date.parse(deliveredAt)", "now > Date.parse(deliveredAt)"],
  ["domain/tokens/rules/decide.ts", "if (now < invalidPeriodEnd(invalidFrom, policy))", "if (false)"],
  ["domain/tokens/rules/decide.ts", "now < invalidPeriodEnd(", "now <= invalidPeriodEnd("],
  ["domain/tokens/rules/decide.ts", "later(label, invalidation?.waitFrom ?? null)", "label"],
  ["domain/tokens/rules/decide.ts", "later(label, invalidation?.waitFrom ?? null)", "invalidation?.waitFrom"],
  ["domain/tokens/observe.ts", "earlier(used, dayOf(actor.now))", "used"],
  [
    "domain/tokens/label.ts",
    "record.version === 0 ? earlier(dated, today) : today",
    "since",
    ["scan-safety", "backdated by hand"],
  ],
  [
    "domain/tokens/notice.ts",
    "activityMark(record) <= record.notice.activity",
    "true",
    ["lifecycle", "a use during the notice"],
  ],
  ["domain/tokens/intent.ts", "askedAt < Date.parse(intent.at) + INTENT_LIFE", "false"],
  ["domain/tokens/intent.ts", "waitFrom: dayOf(now)", "waitFrom: since", REGRESSIONS],
  [
    "domain/tokens/context.ts",
    "callers.filter((call) => call.lastSeen >= since)",
    "callers",
    ["audit-trigger", "an accepted use"],
  ],
  ["domain/stale/eviction.ts", "now >= deadline - lead", "true", ["stale-findings", "one at a time"]],
  ["domain/stale/eviction.ts", "!isFlowing(coverage, now)", "false", ["stale/passes", "is evicted only"]],
  [
    "domain/stale/eviction.ts",
    "seenUntil + longestPause > Math.min(now, deadline)",
    "true",
    ["stale/passes", "is evicted only"],
  ],
  ["domain/stale/eviction.ts", "pod.pod.startedAt < seenUntil", "true", ["stale/passes", "is evicted only"]],
  ["domain/stale/eviction.ts", "Math.min(lead, SHORT_LIFE_LEAD)", "lead", ["stale/passes", "once a day"]],
  ["jobs/pass/audit-hold.ts", "isCatchingUp(coverage, now())", "false", ["stale/polling", "outruns"]],
  ["domain/stale/eviction.ts", "now < lastAt + SPACING", "false", ["model/evictions", "10 minutes apart"]],
];

const TRIED: Mutant["test"] = ["scan-safety", "is tried between"];
const EVICTED: Mutant["test"] = ["stale-findings", "no pod is evicted"];

const PRECONDITIONS: Change[] = [
  ["adapters/kubernetes/cluster-api.ts", "metadata: { uid, resourceVersion,", "metadata: { uid,", TRIED],
  [
    "adapters/kubernetes/cluster-api.ts",
    "preconditions: { uid, resourceVersion }",
    "preconditions: { uid }",
    TRIED,
  ],
  [
    "adapters/kubernetes/cluster-api.ts",
    "metadata: { uid, resourceVersion,",
    "metadata: { resourceVersion,",
    ["scan-safety", "deleted and created again"],
  ],
  [
    "adapters/kubernetes/cluster-api.ts",
    "preconditions: { uid, resourceVersion }",
    "preconditions: { resourceVersion }",
    ["scan-safety", "deleted and created again"],
  ],
  [
    "adapters/kubernetes/cluster-api.ts",
    "preconditions: { uid } }",
    "}",
    ["stale-findings", "replaced under its name"],
  ],
  ["adapters/state/dynamo-table.ts", "version = :before AND", "version >= :before AND", ["state-format"]],
  [
    "adapters/state/dynamo-table.ts",
    "#format <= :format",
    "(#format <= :format OR #format > :format)",
    ["state-format"],
  ],
  [
    "adapters/state/dynamo-table.ts",
    '"attribute_not_exists(pk)"',
    '"attribute_not_exists(nothing)"',
    ["state-format"],
  ],
  ["adapters/state/dynamo-table.ts", '"version = :version"', '"version >= :version"', ["state-format"]],
  ["adapters/state/records.ts", "item.format > FORMAT", "false", ["state-format"]],
  [
    "jobs/base/pass.ts",
    'apply && policyIn(session.policy, namespace).mode === "enforce"',
    "apply",
    ["scan-safety", "send the cluster no write"],
  ],
  [
    "jobs/base/pass.ts",
    'apply && policyIn(session.policy, namespace).mode === "enforce"',
    'policyIn(session.policy, namespace).mode === "enforce"',
    ["scan-safety", "send the cluster no write"],
  ],
  ["jobs/base/pass.ts", 'policyIn(session.policy, namespace).mode === "enforce"', "true", SAFEGUARDS],
  ["jobs/tokens/lift-lockouts.ts", "pass.enforcesIn(record.namespace) &&", "", SAFEGUARDS],
  [
    "jobs/base/write-with-intent.ts",
    "if (!begun) return null;",
    "if (!begun) return void (await write.send(() => true, instant(begunAt)));",
    ["handlers/api", "before a deletion's intent"],
  ],
  ["jobs/base/write-with-intent.ts", "now() < begunAt + SEND_WITHIN &&", "", SAFEGUARDS],
  ["jobs/tokens/retire.ts", "Math.min(readLapsesAt, lapsesAt)", "lapsesAt", REGRESSIONS],
  ["jobs/tokens/due.ts", "mayBegin(record, step) &&", "", SAFEGUARDS],
  ["jobs/tokens/retire.ts", "batch.map(read.applyTo)", "batch", ["scan-safety", "read again just before"]],
  [
    "jobs/tokens/retire.ts",
    "if (paused) return [...kept,",
    "if (false) return [...kept,",
    ["handlers/api", "pause of one cluster"],
  ],
  ["jobs/fleet/pause.ts", "fleet.pause ?? own", "own", ["handlers/api", "pause of everything"]],
  [
    "jobs/requests/mark-token.ts",
    "if (record.intent) throw inFlight(record); if (record.secret.terminating)",
    "if (record.secret.terminating)",
    ["handlers/api", "before a deletion's intent"],
  ],
  [
    "jobs/requests/change.ts",
    "request.uid !== live.record.uid",
    "false",
    ["handlers/api", "another UID 409"],
  ],
  ["jobs/history/outbox.ts", "pending && maySend(id)", "pending", SAFEGUARDS],
  [
    "jobs/stale/evict.ts",
    "if (!pass.enforcesIn(finding.namespace))",
    "if (false)",
    ["stale-findings", "nor by a dry run"],
  ],
  ["jobs/stale/evict.ts", "if (pause)", "if (false)", EVICTED],
  ["domain/stale/eviction.ts", "!finding.notice?.deliveredAt", "false", ["stale-findings", "one at a time"]],
  [
    "domain/stale/eviction.ts",
    "pod?.controller && pod.controller.kind",
    "pod?.controller?.kind",
    ["stale-findings", "no controller would replace"],
  ],
];

const BUDGET_CHECKS: Change[] = [
  ["domain/fleet/budget.ts", "free-- > 0", "true", BUDGET],
  ["domain/fleet/budget.ts", "free-- > 0", "free-- >= 0", BUDGET],
  ["domain/fleet/budget.ts", "limit - Object.keys(budget.reservations).length", "limit", BUDGET],
  ["domain/fleet/budget.ts", "digest(uid) in budget.reservations ||", "", BUDGET],
  ["domain/fleet/budget.ts", "reservations[digest(uid)] === claim", "true", BUDGET],
  [
    "jobs/fleet/budget.ts",
    "affordable(current, dailyLimit(policy, action), wanting)",
    "wanting",
    REGRESSIONS,
  ],
  ["jobs/fleet/budget.ts", "withReservations(current, granted, attempt)", "current", MODEL],
  [
    "jobs/tokens/retire.ts",
    "await withinBudget(pass, step, waiting)",
    "waiting",
    ["keep-rules", "the budget goes"],
  ],
  ["jobs/tokens/due.ts", "a.idleSince - b.idleSince ||", "", ["keep-rules", "the budget goes"]],
  ["jobs/tokens/retire.ts", "await giveBack(refused);", "", ["scan-safety", "do not use up the budget"]],
  ["jobs/tokens/retire.ts", "result.isFinal &&", "", SAFEGUARDS],
  ["jobs/tokens/retire.ts", "&& !hasUsedReservation(entry, step, lapsesAt)", "", REGRESSIONS],
  ["jobs/tokens/retire.ts", "Math.min(readLapsesAt, lapsesAt)", "readLapsesAt", REGRESSIONS],
  ["jobs/tokens/write-secret.ts", "intent?.earlierWrite === null &&", "", SAFEGUARDS],
  ["jobs/stale/evict.ts", "granted.length === 0", "false", ["stale-findings", "a disruption budget stops"]],
  ["jobs/stale/evict.ts", "await giveBack([pod])", "void 0", ["stale-findings", "a disruption budget stops"]],
];

/** Each file in areas/ exports the changes for one more group, which has the file's name. */
const AREAS = await Promise.all(
  readdirSync(new URL("areas", import.meta.url)).map(async (file) => [
    file.replace(".ts", ""),
    (await import(`./areas/${file.replace(".ts", "")}.ts`)).default,
  ]),
);

const GROUPS: Record<string, Change[]> = {
  "keep rules": KEEP_RULES,
  "date comparisons": DATES,
  preconditions: PRECONDITIONS,
  "budget checks": BUDGET_CHECKS,
  "references and slips": SLIPS,
  "wider model": WIDER_MODEL,
  ...Object.fromEntries(AREAS),
};

/** Each takes out or weakens one safeguard. */
export const MUTANTS: Mutant[] = Object.entries(GROUPS).flatMap(([group, changes]) =>
  changes.map(([file, from, to, test = DECIDE]) => ({ group, file, from, to, test })),
);
