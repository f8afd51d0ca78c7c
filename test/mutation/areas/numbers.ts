import type { Change } from "../mutants.ts";

const GAUGES = "render/prometheus.ts";
const UNREAD: Change[3] = ["report/metrics", "namesakes"];

export default [
  [GAUGES, "mode === null ? [] :", "false ? [] :", UNREAD],
  [GAUGES, "? Number.POSITIVE_INFINITY", "? 0", UNREAD],
  [GAUGES, "cluster_id: one.id,", "", UNREAD],
  [
    "jobs/fleet/counts.ts",
    "counted.length > 0 ? tokens : null",
    "tokens",
    ["report/metrics", "fleet's counts"],
  ],
  ["handlers/wiring/metrics.ts", 'severity === "critical"', "false", ["report/metrics", "critical event"]],
] satisfies Change[];
