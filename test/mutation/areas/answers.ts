import type { Change } from "../mutants.ts";

const RETIREMENT = "domain/tokens/retirement.ts";
const JUSTIFICATION = "domain/tokens/justification.ts";
const MARK = "jobs/requests/mark-token.ts";
const MANY = "cli/commands/change-many.ts";
const answers = (name: string): Change[3] => ["tokens/answers", name];

export default [
  [RETIREMENT, "words.test(value)", "false", answers("may mean no")],
  [
    RETIREMENT,
    "{ ...record, retirement }, someone",
    "{ ...settingCopiesAside(record, true), retirement }, someone",
    answers("may mean no"),
  ],
  [RETIREMENT, "reason === null && !before", "reason === null", answers("just before the write")],
  [RETIREMENT, "before?.at ?? instant(actor.now)", "instant(actor.now)", answers("at the first pass")],
  [RETIREMENT, 'before && before.from !== "annotation"', "false", answers("stands beside")],
  [MARK, "if (isAnnotatedToRetire(record))", "if (false)", answers("stands beside")],
  [MARK, "!isApiCaller(session.by)", "true", answers("ask for a ticket")],
  [JUSTIFICATION, "!isApiCaller(by)", 'from !== "command"', answers("ask for a ticket")],
  [JUSTIFICATION, "!matchesReason(reasonPattern, reason)", "false", answers("ask for a ticket")],
  ["domain/policy/caution.ts", "reviewsMore ? reviewFrom : undefined", "reviewFrom", ["policy/justify"]],
  [MANY, "name, uid, cluster: cluster.id", "name, cluster: cluster.id", answers("needs --yes")],
  [MANY, "!flags.yes &&", "false &&", answers("needs --yes")],
  ["jobs/fleet/applied.ts", "!(await mayLookStore(state, known))", "true", answers("no applying scan")],
] satisfies Change[];
