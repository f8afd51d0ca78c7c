import type { Change } from "../mutants.ts";

export default [
  ["render/terminal/token-rows.ts", "return applied || isAtLeast(", "return isAtLeast(", ["report/terminal"]],
  [
    "render/terminal/token-rows.ts",
    "return hidden.length > 0",
    "return hidden.length > 9",
    ["report/terminal"],
  ],
  ["render/token-guide.ts", "if (!token.needsReview)", "if (true)", ["report/terminal"]],
  ["render/token-guide.ts", 'if (token.cause === "revoked")', "if (false)", ["report/terminal"]],
  ["domain/report/token-urgency.ts", "NO_EVIDENCE.includes(reason)", "false", ["report/terminal"]],
  ["render/formula-guard.ts", '"$1\'$2"', '"$1$2"', ["audit/command"]],
  [
    "cli/exit-status.ts",
    "if (gap.isBlind) process",
    "if (false) process",
    ["never-clean", "cannot see what it looks for"],
  ],
  [
    "jobs/report/printed-delivery.ts",
    "isDiscarded ? all",
    "false ? all",
    ["never-clean", "cut short or discarded"],
  ],
] satisfies Change[];
