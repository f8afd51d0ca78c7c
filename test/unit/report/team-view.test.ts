import { afterEach, expect, test, vi } from "vitest";
import { judgeReport } from "../../../functions/cli/exit-status.ts";
import { type ClusterRecord, newClusterRecord } from "../../../functions/domain/fleet/cluster-record.ts";
import { clusterAt } from "../../../functions/domain/kubernetes/eks-address.ts";
import {
  liveOverTime,
  remainingByOwner,
  sumOverTime,
} from "../../../functions/domain/report/register-view.ts";
import { recordInScope } from "../../../functions/domain/report/team-view.ts";
import { reportCsv } from "../../../functions/render/csv.ts";
import { renderHtml } from "../../../functions/render/html/report.ts";
import { scanTable } from "../../../functions/render/terminal/scan.ts";
import { noColour } from "../../../functions/render/terminal/style.ts";
import { cluster, day, JUSTIFIED, MINTER, reportOf, token } from "../../fixtures/sample-report.ts";

afterEach(() => {
  process.exitCode = undefined;
  vi.restoreAllMocks();
});

const RECORD: ClusterRecord = {
  ...newClusterRecord(
    clusterAt({ partition: "aws", account: "111122223333", region: "eu-west-1", name: "a" }),
  ),
  lastPass: { at: day(-1), status: "partial", errors: ["rival"], warnings: ["rival"] },
  rbacFindings: [
    { ...MINTER, subject: "rival" },
    { ...MINTER, namespace: "rival" },
    { ...MINTER, namespace: "ci", otherBindings: ["rival"] },
  ],
};

test.each([
  ["the same scope, later", { namespace: "ci" }, 0, { namespace: "ci" }, "complete", true],
  ["the same scope, earlier", { namespace: "ci" }, -2, { namespace: "ci" }, "partial", false],
  ["a wider scope", { namespace: "ci" }, 0, { namespace: "ci", owner: "sre" }, "complete", false],
  ["a narrower scope", { namespace: "ci", owner: "sre" }, 0, { namespace: "ci" }, "partial", false],
  ["another scope", { owner: "sre" }, 0, { namespace: "ci" }, "partial", false],
])("after a narrowed pass with %s, a team sees the right pass", (_, scope, on, wanted, status, isQuoted) => {
  const lastNarrowPass = { at: day(on), status: "complete" as const, errors: [], warnings: ["own"], scope };
  const { lastPass, rbacFindings } = recordInScope({ ...RECORD, lastNarrowPass }, wanted);
  expect([lastPass?.status, lastPass?.warnings.includes("own")]).toEqual([status, isQuoted]);
  expect(rbacFindings).toHaveLength("owner" in wanted ? 0 : 1);
  expect(JSON.stringify([lastPass, rbacFindings])).not.toContain("rival");
});

test.each([
  ["unjustified", 3],
  ["justified", undefined],
  ["retiring", undefined],
] as const)("--fail-on unjustified on a token that is %s exits with %s", (disposition, code) => {
  vi.spyOn(process.stderr, "write").mockReturnValue(true);
  judgeReport(reportOf(cluster("a", { tokens: [token("t", 0, { disposition })] })), ["unjustified"]);
  expect(process.exitCode).toBe(code);
});

test("the files show the register, and the table leads with the unjustified token", () => {
  const admins = Array.from({ length: 25 }, (_, i) =>
    token(`ok-${i}`, 9, { ...JUSTIFIED, powers: ["cluster-admin"] }),
  );
  const callers = [{ userAgent: "curl/8", sourceIp: "10.0.0.7", lastSeen: day(0) }];
  const report = reportOf(
    cluster("a", { tokens: [...admins, token("left", 0, { powers: ["escalates"], callers })] }),
  );
  const table = scanTable(report, false, { paint: noColour, origin: {} });
  expect(table).toMatch(/ci\/left +platform +high +unjustified .*Justified \(25\).*and 5 more/s);
  expect(table).toContain("1 unjustified, 25 justified, 0 retiring");
  for (const text of [reportCsv(report), renderHtml(report)])
    for (const fact of ["the drill is in May", day(200), "curl/8 from 10.0.0.7", "unjustified"])
      expect(text).toContain(fact);
});

test("what remains is grouped by owner, the most powerful first", () => {
  const tokens = [
    token("a", 0, { owner: "sre" }),
    token("b", 0, { owner: "sre", powers: ["reads-secrets"] }),
    token("c", 0, { owner: null, powers: ["impersonates"] }),
    token("d", 0, { ...JUSTIFIED, powers: ["cluster-admin"] }),
  ];
  expect(remainingByOwner(tokens).map(([owner, all]) => `${owner} ${all.map(({ name }) => name)}`)).toEqual([
    "null c",
    "sre b,a",
  ]);
});

test("a token counts as live from its creation until it is gone, once, and clusters add up", () => {
  const gone = { uid: "b", createdAt: day(-5), goneAt: day(-1) };
  const days = liveOverTime([{ uid: "a", createdAt: day(-9) }, gone, gone]);
  expect(days.map(({ live }) => live)).toEqual([1, 2, 1]);
  expect(sumOverTime([days, [{ on: day(-5), live: 10 }]])).toEqual([
    { on: day(-9), live: 1 },
    { on: day(-5), live: 12 },
    { on: day(-1), live: 11 },
  ]);
});
