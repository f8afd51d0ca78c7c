import { expect, test } from "vitest";
import { openState } from "../../../functions/adapters/state/state.ts";
import { mergePolicy } from "../../../functions/domain/policy/merge.ts";
import { parsePolicy } from "../../../functions/domain/policy/parse.ts";
import { startPass } from "../../../functions/jobs/base/pass.ts";
import { summarize } from "../../../functions/jobs/pass/summarize.ts";
import { memoryTable } from "../../model/world/memory-table.ts";

test.each([
  ["1.33", 2, 0, "Fix the 2 workloads with a stale token before you upgrade"],
  ["1.33", 0, 5, "Fix the clients with a stale token before you upgrade"],
  ["1.33", 0, 0, null],
  ["1.32", 2, 5, null],
  ["1.34", 2, 5, null],
])("the summary on EKS %s, with %i findings and a counter of %i", async (version, open, count, warning) => {
  const cluster = { id: "id", name: "prod", account: null, region: null, tags: null, auditLogging: null };
  const session = {
    state: openState(memoryTable()),
    api: { staleCounter: async () => ({ count, since: "2027-01-01T00:00:00.000Z" }) },
    cluster,
    policyFile: parsePolicy("", "p.yml"),
    policy: mergePolicy(),
    now: () => Date.parse("2027-01-04"),
    attempt: "a",
    by: "test",
  };
  const pass = startPass(session, { version: `v${version}.0-eks-1` }, { apply: false });
  const inventory = {
    live: [],
    absent: [],
    stamps: {},
    grants: null,
    accounts: new Map(),
    namespaces: new Map(),
  };
  const findings = [{ resolvedAt: "2027-01-02" }, ...Array(open).fill({ resolvedAt: null })];
  const { summary } = await summarize(pass, {}, inventory, { findings });
  expect(summary.warnings).toEqual(warning ? [expect.stringContaining(warning)] : []);
});
