import type { Change } from "../mutants.ts";

const PERIOD: Change[3] = ["evidence/evidence", "the evidence of a period"];
const QUIET: Change[3] = ["evidence/evidence", "a quiet pass"];
const LISTED: Change[3] = ["evidence/leftovers", "only a bound account"];
const COMMAND: Change[3] = ["evidence/leftovers", "takes out only"];

export default [
  ["domain/evidence/token-evidence.ts", "untilEnd(record.standings)", "record.standings ?? []", PERIOD],
  ["domain/evidence/token-evidence.ts", "successors.reduce(earlier, goneAt)", "goneAt", PERIOD],
  ["domain/evidence/at-end.ts", "unseenSince === null ||", "true ||", PERIOD],
  ["jobs/evidence/read-evidence.ts", "now, !isNarrowed(query))", "now, true)", PERIOD],
  ["jobs/evidence/read-evidence.ts", "history.length < ARCHIVE_SIZE", "true", QUIET],
  ["domain/fleet/policy-in-force.ts", "record.notedPolicy === policy.hash", "false", QUIET],
  ["domain/tokens/standings.ts", "if (last && isEqual", "if (false && isEqual", QUIET],
  ["domain/tokens/leftovers.ts", "isKubernetesOwn(subject, grant)", "false", LISTED],
  ["domain/tokens/leftovers.ts", "isNamedByRole()(account)", "false", LISTED],
  ["domain/tokens/leftovers.ts", "!last?.goneAt ||", "!last ||", LISTED],
  ["jobs/pass/find-leftovers.ts", "!isUsed(account)", "true", LISTED],
  ["jobs/pass/find-leftovers.ts", "doubt ?? one.doubt", "one.doubt", LISTED],
  ["render/leftovers.ts", '"$found" = ', '"x" != ', COMMAND],
  ["render/leftovers.ts", 'name === "default" ||', "", COMMAND],
] satisfies Change[];
