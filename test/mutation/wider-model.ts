import type { Change, Mutant } from "./mutants.ts";

/** Only the random histories, so these show that the oracle's own rules bite. */
const MODEL: Mutant["test"] = ["model/model.test", "no promise is broken"];
const EVICTIONS: Mutant["test"] = ["model/evictions"];
const WIRING = (name: string): Mutant["test"] => ["pass/clock-jump", name];

const EVICTING: Change[] = [
  ["domain/stale/eviction.ts", "now >= deadline - lead", "true", MODEL],
  ["domain/stale/eviction.ts", "!finding.notice?.deliveredAt", "false", MODEL],
  ["domain/stale/eviction.ts", '&& pod.controller.kind !== "Node"', "", MODEL],
  [
    "domain/stale/eviction.ts",
    "return stillRuns ? finding : evicted(finding, actor)",
    "return finding",
    MODEL,
  ],
  ["jobs/stale/evict.ts", "if (pause)", "if (false)", MODEL],
  ["jobs/stale/evict.ts", "granted.length === 0", "false", MODEL],
  ["jobs/stale/evict.ts", "Math.min(askedAt + SEND_WITHIN, lapsesAt)", "lapsesAt", MODEL],
  ["domain/stale/eviction.ts", "replacements?.length === 0", "false", EVICTIONS],
  ["domain/stale/eviction.ts", "lastAt - CLOCK_MARGIN", "lastAt - MINUTE", EVICTIONS],
  ["jobs/stale/evict.ts", "askedAt >= Date.parse(earlier.at)", "now() >= Date.parse(earlier.at)", EVICTIONS],
  ["jobs/stale/evict.ts", "latest.eviction?.uid !== pod.uid", "false", EVICTIONS],
  ["jobs/stale/judge-findings.ts", "return jump ? null :", "return false ? null :", EVICTIONS],
];

const TENANTS_AND_TEAMS: Change[] = [
  ["jobs/base/session.ts", "impersonate: filed.impersonate", "impersonate: {}", MODEL],
  ["domain/policy/merge.ts", "glob === namespace ? Number.MAX_SAFE_INTEGER :", "", MODEL],
  ["jobs/tokens/retire.ts", "await giveBack(refused);", "", MODEL],
  ["jobs/stale/evict.ts", 'result.outcome === "refused" ||', "", MODEL],
  ["jobs/pass/judge.ts", "ownedBy(listed, scope)", "listed", MODEL],
  [
    "jobs/stale/judge-findings.ts",
    "!isInScope(pass.scope, { namespace, owner: facts.owner })",
    "false",
    MODEL,
  ],
  ["jobs/pass/finish.ts", "if (!isNarrowed(scope)) {", "if (true) {", MODEL],
];

const CLUSTERS_AND_STATES: Change[] = [
  ["jobs/fleet/pause.ts", "fleet.pause ?? own", "own", MODEL],
  [
    "jobs/fleet/pause.ts",
    "pauseOf(reading, clusterId)",
    'pauseOf(reading, clusterId.replace("lab", "prod"))',
    MODEL,
  ],
  [
    "adapters/state/records.ts",
    "encode(partition, next)",
    'encode(partition.replace("lab", "prod"), next)',
    MODEL,
  ],
  ["domain/tokens/label.ts", 'invalidation?.cause !== "revoked"', "invalidation === null", MODEL],
];

const CLOCK_JUMPS: Change[] = [
  ["jobs/base/clock.ts", "Math.abs(now - timer() - difference)", "now - timer() - difference", MODEL],
  ["jobs/base/clock.ts", "Math.abs(now - timer() - difference)", "timer() + difference - now", MODEL],
  ["handlers/reconcile.ts", "guardedClock(environment.now)", "environment.now", WIRING("a pass whose")],
  ["handlers/api.ts", "guardedClock(environment.now)", "environment.now", WIRING("a request whose")],
  [
    "cli/wiring/local-services.ts",
    "guardedClock(() => Date.now())",
    "() => Date.now()",
    WIRING("the command"),
  ],
];

const CHANNELS: Change[] = [
  [
    "domain/history/delivery.ts",
    "channels.length > 0 ? channels : [USUAL]",
    "[destination]",
    ["model/deliveries"],
  ],
  ["domain/history/delivery.ts", "(channels) => [USUAL, ...channels]", "() => [USUAL]", MODEL],
  ["jobs/history/deliver.ts", "!sentTo.includes(destination)", "true", MODEL],
  [
    "jobs/history/deliver.ts",
    "if (notifiers.channel)",
    "if (notifiers.channel && failures.length === 0)",
    MODEL,
  ],
  [
    "jobs/history/deliver.ts",
    "if (destination !== USUAL && (!isRefusal || limit.isNear)) return;",
    "",
    MODEL,
  ],
];

/** The safeguards of evictions, tenants, teams, several clusters and states, clock jumps and channels. */
export const WIDER_MODEL: Change[] = [
  ...EVICTING,
  ...TENANTS_AND_TEAMS,
  ...CLUSTERS_AND_STATES,
  ...CLOCK_JUMPS,
  ...CHANNELS,
];
