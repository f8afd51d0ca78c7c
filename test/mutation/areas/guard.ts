import type { Change } from "../mutants.ts";

const GUARD = "domain/access/guard.ts";
// Its tests share one cluster and run in order, so none can be picked out.
const TESTS: Change[3] = ["access/guard"];

export default [
  [GUARD, '["CREATE", "UPDATE"]', '["CREATE"]', TESTS],
  [GUARD, "variables.tokenHours * 3600", "variables.tokenHours * 3601", TESTS],
  [GUARD, "'system:nodes' in", "'system:masters' in", TESTS],
  [GUARD, "asked: 3607", "asked: 3608", TESTS],
  [GUARD, "variables.keepDays * 24", "variables.keepDays * 48", TESTS],
  [GUARD, "Math.max(justifyForDays, KEEP_DAYS)", "justifyForDays", ["access/rbac-command", "always passes"]],
  ["adapters/kubernetes/admission/objects.ts", "[IS_ACCOUNT, CHANGES_KEEP_UNTIL]", "[IS_ACCOUNT]", TESTS],
] satisfies Change[];
