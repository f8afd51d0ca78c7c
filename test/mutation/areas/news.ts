import type { Change, Mutant } from "../mutants.ts";

const named = (name: string): Mutant["test"] => ["model/news", name];
const NEWS = "domain/tokens/news.ts";
const AWAKENING = "domain/tokens/awakening.ts";
const FINISH = "jobs/pass/finish.ts";
const CHANNELS = "domain/policy/channels.ts";

export default [
  [NEWS, "if (!sight.isWatched) return", "if (false) return", named("one summary and no flood")],
  [NEWS, "withoutNewExemptions(next, sight.stored)", "next", named("one summary and no flood")],
  [NEWS, "if (isNew) next", "if (false) next", named("is one creation")],
  [NEWS, '["announced", "isUnannounced"]', '["announced"]', named("is one creation")],
  [NEWS, "sight.worstGrant !== null &&", "", named("hides no escalation")],
  [NEWS, '&& record.context.account !== "unknown"', "", named("is no change of powers")],
  [NEWS, 'isNew || !sight.isWatched ? "unknown"', 'false ? "unknown"', named("is no change of powers")],
  [NEWS, 'was !== "unknown" &&', "", named("is no change of powers")],
  [NEWS, "comparePowers(power, was) < 0", "power !== was", named("only a worse power")],
  [NEWS, "!before.places?.includes(describePlace(copy))", "true", named("is one exposure")],
  [NEWS, "...(copies.length > 0 &&", "...(false &&", named("a quiet pass")],
  [NEWS, "const end = endOf(until);", "const end = Infinity;", named("runs out is told once")],
  [NEWS, 'return from === "policy" ||', "return true ||", named("lifted on its last day")],
  [NEWS, 'return from === "policy" ||', "return", named("an entry of the policy")],
  [NEWS, ".some((one) => one.from === from))", ".some(() => false))", named("an entry of the policy")],
  ["domain/tokens/context.ts", "found.powers ?? before?.powers", "found.powers", named("keeps the powers")],
  [
    "jobs/tokens/inventory.ts",
    "const [records, uses, tracking] =",
    "const early = api.grants(); api.grants = () => early; const [records, uses, tracking] =",
    named("slow to read the records"),
  ],

  [AWAKENING, 'if (state === "unused")', "if (true)", named("tracking is too young")],
  [AWAKENING, "record.retirement ? { ...record, retirement: null } : record", "record", named("of a mark")],
  [AWAKENING, "record.secret.invalidSince === null &&", "", named("a refused try")],
  [AWAKENING, "&& end > unusedAt(withoutMark(before), policy)", "", named("was not unused")],
  [AWAKENING, "&& evidence.usedOn === usedOn", "&& false", named("off and on again")],
  [
    AWAKENING,
    "if (idleSince === undefined || !isSeenUnused(before)) return record;",
    "if (idleSince === undefined) return record;",
    named("after a restore"),
  ],
  [
    AWAKENING,
    "const { unusedSince: idleSince } = before;",
    "const idleSince = lastActivity(before).day; before = { ...before, unusedSince: idleSince };",
    named("a gap between two passes"),
  ],
  ["jobs/audit/ingest.ts", "if (live.some(isSeenUnused))", "if (false)", named("a pushed log")],

  [FINISH, "pass.apply && !inventory", "!inventory", named("neither a look")],
  [FINISH, "&& !inventory.live.some(isUnsaved)", "", named("could not store a token")],
  [FINISH, "record.version < known.version", "false", named("outlives its table")],
  [FINISH, "hasNews || next !== record", "hasNews", named("only news is its summary")],
  ["domain/report/first-summary.ts", "record.watchedSince !== undefined", "false", named("one summary")],

  [CHANNELS, "(types?.includes(event.type) ?? true)", "true", named("filters notices out")],
  [CHANNELS, "isAtLeast(event.severity, minSeverity)", "true", named("filters notices out")],
  ["domain/events/severity.ts", "least) <= 0", "least) < 0", named("just its least")],
] satisfies Change[];
