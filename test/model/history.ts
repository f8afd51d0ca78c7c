import { memoize } from "es-toolkit";
import fc from "fast-check";
import type { PolicyFile, Settings } from "../../functions/domain/policy/file-schema.ts";
import { POWERS } from "./oracle/severity.ts";
import { NAMESPACES, type Slot } from "./world/cluster.ts";
import type { Weather } from "./world/scheduler.ts";
import type { WorkloadStart } from "./world/workload.ts";

/** How often each event comes, against the others. */
const EVENTS = {
  scan: 14,
  "scan with a deadline": 5,
  "look under another policy": 2,
  "message again": 4,
  check: 2,
  restore: 4,
  "restore all": 1,
  revoke: 3,
  exempt: 3,
  "lift exemption": 1,
  retire: 2,
  "lift retirement": 1,
  pause: 1,
  resume: 2,
  use: 5,
  "audited use": 1,
  "unlabel by hand": 4,
  "label by hand": 4,
  "edit last-used": 1,
  touch: 1,
  annotate: 1,
  "annotate namespace": 1,
  "annotate to retire": 2,
  "change a binding": 2,
  "copy the value": 1,
  manage: 1,
  reference: 3,
  "change account": 1,
  "delete by hand": 1,
  "re-create": 3,
  forbid: 1,
  "change tracking": 1,
  "change policy": 2,
  "lose the table": 1,
  "set the clock": 1,
};

/** A history has only some of these parts, which keeps it short. Each brings events of its own. */
const PARTS = {
  pods: { "change a workload": 14, scan: 30, pause: 3 },
  tenants: { "change a tenant's rights": 6 },
  teams: { "narrowed scan": 24 },
  channels: { "change a destination's health": 10 },
  admission: { "change an admission rule": 10, use: 20 },
  news: {
    "change a binding": 14,
    "copy the value": 6,
    use: 14,
    "audited use": 5,
    annotate: 6,
    "annotate namespace": 3,
    exempt: 6,
    "lift exemption": 4,
    "re-create": 6,
  },
  campaign: { remind: 24 },
  "restored table": { resume: 8 },
  "clock jumps": {},
  "second cluster": { pause: 4 },
  "second state": { revoke: 6 },
};
export type Part = keyof typeof PARTS;

export const TENANTS = ["janitor", "sweeper"];

export interface Event {
  type: keyof typeof EVENTS | { [P in Part]: keyof (typeof PARTS)[P] }[Part];
  /** In which cluster, or through which state, where there are two. */
  side: number;
  /** Which token, and which variant of the event. Both are taken modulo what there is to choose from. */
  token: number;
  variant: number;
}

/** How long passes before a round. A period's name goes to the end of that period, give or take a day. */
const WAITS = [
  "seconds",
  "minutes",
  "hour",
  "midnight",
  "day",
  "notice",
  "invalid",
  "unused",
  "year",
] as const;

export interface Round {
  wait: (typeof WAITS)[number];
  /** With none, the round is one undisturbed pass. */
  events: Event[];
  weather: Weather;
  seed: number;
}

export interface TokenStart {
  namespace: number;
  /** In days before the history begins. */
  lastUsed: number | null;
  invalidSince: number | "true" | null;
  finalizer: boolean;
  team: string | null;
  power: Slot["power"];
  isCopied: boolean;
  isExempt: boolean;
}

export interface History {
  parts: Part[];
  /** The first is in force at the start. A second state starts with the other. */
  policies: PolicyFile[];
  tokens: TokenStart[];
  workloads: WorkloadStart[];
  /** The tenants that cannot write at the start, each as NAMESPACE/NAME. */
  powerless: string[];
  /** The round before which a 1.28 server is upgraded. With 0 it is new enough from the start. */
  upgradeAt: number;
  /** The round after which a table that is to be restored is copied, and how many rounds the copy then lacks. */
  backup: { after: number; lacks: number } | null;
  rounds: Round[];
}

function weighted<T extends string>(weights: Record<T, number>): fc.Arbitrary<T> {
  const names = Object.keys(weights) as T[];
  return fc.constantFrom(...names.flatMap((name) => Array<T>(weights[name]).fill(name)));
}

function oneIn(chances: number): fc.Arbitrary<boolean> {
  return fc.constantFrom(...Array<boolean>(chances - 1).fill(false), true);
}

const policy: fc.Arbitrary<Settings> = fc
  .record({
    mode: weighted({ enforce: 7, report: 1 }),
    unusedFor: fc.constantFrom(8, 30, 100),
    noticeFor: fc.constantFrom(7, 7, 7, 7, 7, 0, 0, 1),
    deleteAfter: fc.constantFrom(1, 1, 3, 3, 30, 30, null),
    kinds: fc.constantFrom<Settings["kinds"]>(["auto-generated"], ["auto-generated", "manual"]),
    perDay: fc.constantFrom(1, 1, 2, 50),
    onLockout: weighted({ alert: 1, restore: 1 }),
    exempt: fc.constantFrom<Settings["exempt"]>(
      ...Array(6).fill([]),
      [{ name: "token-0" }],
      [{ name: "token-1", until: "2026-02-01" }],
    ),
    audit: weighted({ auto: 1, off: 1 }),
    overrides: fc.constantFrom(
      ...Array(5).fill([]),
      ...[{ mode: "report" }, { mode: "enforce", unusedFor: 60 }, { noticeFor: 3, deleteAfter: 10 }].map(
        (settings) => [{ match: { namespace: ["web"] }, ...settings }],
      ),
    ),
  })
  .map(({ perDay, ...rest }) => ({
    ...rest,
    budget: { invalidationsPerDay: perDay, deletionsPerDay: perDay, evictionsPerDay: perDay },
  }));

const token: fc.Arbitrary<TokenStart> = fc.record({
  namespace: fc.nat(1),
  lastUsed: fc.constantFrom(200, 300, 400, null, 99, 29, 7),
  invalidSince: fc.constantFrom<TokenStart["invalidSince"]>(null, null, null, null, 60, 2, "true"),
  finalizer: fc.constantFrom(false, false, false, true),
  team: fc.constantFrom(null, null, "blue"),
  power: fc.constantFrom<Slot["power"]>(null, null, null, ...POWERS),
  isCopied: oneIn(16),
  isExempt: oneIn(16),
});

const workload: fc.Arbitrary<WorkloadStart> = fc.record({
  namespace: fc.constantFrom(...NAMESPACES),
  kind: fc.constantFrom("Deployment", "Deployment", "StatefulSet", "StatefulSet", "DaemonSet", "Node", null),
  ages: fc.array(fc.constantFrom(2, 17, 19, 23, 30, 47, 85 * 24), { minLength: 1, maxLength: 3 }),
  isProtected: fc.constantFrom(false, false, false, false, true),
  tokenLife: fc.constantFrom(24, 90 * 24, 90 * 24),
  replacement: fc.constantFrom(
    "ready at once",
    "ready at once",
    "old pod lingers",
    "not ready",
    "not created",
  ),
});

/** Periods under `stale` are in hours. */
const evicting: fc.Arbitrary<Settings> = fc.record({
  audit: weighted({ auto: 9, off: 1 }),
  stale: fc.constantFrom(
    ...Array(3).fill({ maxTokenAge: 48, evictBefore: 36 }),
    { maxTokenAge: 24, evictBefore: 12 },
    { evictBefore: 7 * 24 },
    { evictBefore: 7 * 24 },
    { evictBefore: null },
  ),
});

const impersonating: fc.Arbitrary<Settings> = fc.record({
  impersonate: fc.constantFrom<Settings["impersonate"]>(
    { ci: "janitor" },
    { "*": "janitor" },
    { "*": "janitor", "w*": "sweeper" },
    { "ci*": "sweeper", ci: "janitor" },
  ),
});

const notify: fc.Arbitrary<PolicyFile["notify"]> = fc.subarray(
  [
    { owner: ["ci"], slack: "env:CI" },
    { owner: ["blue"], slack: "env:CI" },
    { namespace: ["web"], webhook: "env:WEB", signingKey: "env:KEY" },
    { cluster: ["prod"], slack: "env:PLATFORM" },
    { minSeverity: "high", slack: "env:SECURITY" },
    { owner: ["ci"], types: ["lockout", "awakening", "campaign-reminder"], slack: "env:PAGER" },
    { namespace: ["web"], minSeverity: "medium", slack: "env:PAGER" },
  ],
  { minLength: 1 },
);

const campaigning: fc.Arbitrary<PolicyFile> = fc.record({
  campaign: fc.record({
    justifyBy: fc.constant("2026-03-31"),
    remindEvery: fc.constantFrom(undefined, undefined, 1, 30),
  }),
});

function roundWith(parts: Part[]): fc.Arbitrary<Round> {
  const type = weighted<Event["type"]>(Object.assign({}, EVENTS, ...parts.map((part) => PARTS[part])));
  // A pod's deadline and the spacing of evictions are matters of minutes and hours.
  const soon = parts.includes("pods") ? Array(4).fill(["seconds", "minutes", "hour"]).flat() : [];
  return fc.record({
    wait: fc.constantFrom(...WAITS, "seconds", "notice", "invalid", ...soon),
    events: fc.array(fc.record({ type, side: fc.nat(1), token: fc.nat(11), variant: fc.nat(59) }), {
      maxLength: 5,
    }),
    weather: fc.record({
      fault: fc.constantFrom(0, 0.1, 0.4),
      crash: fc.constantFrom(0, 0.05, 0.25),
      stall: fc.constantFrom(0, 0.1, 0.5),
      jump: parts.includes("clock jumps") ? fc.constantFrom(0, 0.05, 0.2) : fc.constant(0),
    }),
    seed: fc.noShrink(fc.integer()),
  });
}

/** The histories that have exactly these parts. */
export const historyWith = memoize(
  (parts: Part[]): fc.Arbitrary<History> => {
    const given = <T>(part: Part, some: fc.Arbitrary<T>, none: T): fc.Arbitrary<T> =>
      parts.includes(part) ? some : fc.constant(none);
    const layers = fc.tuple(
      policy,
      given("pods", evicting, {}),
      given("tenants", impersonating, {}),
      given("campaign", campaigning, {}),
    );
    const tenants = NAMESPACES.flatMap((namespace) => TENANTS.map((name) => `${namespace}/${name}`));
    const all = fc.record({
      parts: fc.constant(parts),
      // The second policy has the same channels as the first, or none.
      policies: fc
        .tuple(layers, layers, given("channels", notify, undefined), fc.boolean())
        .map(([first, second, notify, isShared]) => [
          Object.assign({ notify }, ...first),
          Object.assign({ notify: isShared ? notify : undefined }, ...second),
        ]),
      tokens: fc.array(token, { minLength: 1, maxLength: parts.includes("pods") ? 2 : 4 }),
      workloads: given("pods", fc.array(workload, { minLength: 1, maxLength: 2 }), []),
      powerless: given("tenants", fc.subarray(tenants, { maxLength: 2 }), []),
      upgradeAt: fc.constantFrom(...Array<number>(14).fill(0), 1, 3),
      backup: given("restored table", fc.record({ after: fc.nat(3), lacks: fc.nat(3) }), null),
      rounds: fc.array(roundWith(parts), { minLength: 1, maxLength: 10 }),
    });
    return fc.noBias(all);
  },
  { getCacheKey: String },
);

function inTwenty(chances: number, ...parts: Part[]): Part[][] {
  const some = parts.flatMap((part) => Array<Part[]>(chances).fill([part]));
  return [...Array<Part[]>(20 - some.length).fill([]), ...some];
}

export const history: fc.Arbitrary<History> = fc
  .noShrink(
    fc.noBias(
      fc.tuple(
        ...[
          inTwenty(5, "pods"),
          inTwenty(4, "tenants"),
          inTwenty(4, "teams"),
          inTwenty(4, "channels"),
          inTwenty(3, "admission"),
          inTwenty(6, "news"),
          inTwenty(4, "campaign"),
          inTwenty(2, "restored table"),
          inTwenty(4, "clock jumps"),
          inTwenty(2, "second cluster", "second state"),
        ].map((choices) => fc.constantFrom(...choices)),
      ),
    ),
  )
  .chain((parts) => historyWith(parts.flat()));
