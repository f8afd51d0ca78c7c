import type { Change, Mutant } from "../mutants.ts";

const named = (name: string): Mutant["test"] => ["model/campaign", name];
const ROUND = "domain/campaign/round.ts";
const MAILINGS = "domain/campaign/mailings.ts";
const OPEN = "domain/campaign/open-tokens.ts";
const REMIND = "jobs/campaign/remind.ts";

export default [
  [ROUND, ">= remindEvery", "> remindEvery", named("one reminder in each period")],
  [ROUND, ">= remindEvery", ">= remindEvery - 1", named("one reminder in each period")],
  [ROUND, "now < busyUntil &&", "false &&", named("while another is sending")],
  [ROUND, "now < busyUntil &&", "", named("a crash between")],
  [ROUND, "&& busyUntil < now + 2 * CLAIM_TIME", "", named("far ahead")],
  [ROUND, "daysBetween(dayOf(now), startedOn) > 1", "false", named("far ahead")],
  [ROUND, "isDone ? null : startedOn", "null", named("gets its reminder later")],
  [
    "domain/campaign/messages.ts",
    "[type, owner, round]",
    "[type, owner, actor.now]",
    named("a crash between"),
  ],
  ["domain/campaign/messages.ts", "[type, owner, round]", "[type, owner]", named("one reminder in each")],
  [
    OPEN,
    "if (disposition === null) return;",
    'if (disposition === null) token.reason = "managed";',
    named("nothing to do"),
  ],
  [OPEN, 'disposition !== "unjustified" &&', 'disposition === "retiring" &&', named("nothing to do")],
  [OPEN, '&& token.reason !== "managed"', "", named("waits to be removed")],
  [MAILINGS, "if (wanted.length === 0) continue;", "", named("only its own tokens")],
  [MAILINGS, "routes.filter(isTeamRoute)", "routes", named("only its own tokens")],
  [MAILINGS, "&& passesFilters(route, message)", "", named("only its own tokens")],
  [REMIND, "if (!claimed) return result;", "", named("start together")],
  [REMIND, "reminder.sentTo.includes(destination)", "false", named("gets its reminder later")],
  [REMIND, "reminder.round === round &&", "", named("one reminder in each period")],
  [REMIND, "latest.round === round ? latest.sentTo : []", "latest.sentTo", named("a later period")],
  [REMIND, "result.failures.length === 0 &&", "", named("gets its reminder later")],
  [REMIND, "&& !deadline.wasReached", "", named("meets its deadline")],
  [REMIND, "read === 0 ||", "", named("waits for a pass")],
  [REMIND, "read < expected &&", "false &&", named("waits for a pass")],
  [REMIND, "&& !known.hasWaited))", "))", named("waits for a pass")],
] satisfies Change[];
