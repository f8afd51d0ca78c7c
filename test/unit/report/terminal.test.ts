import { describe, expect, test } from "vitest";
import { historyEntry, WHOLE_CLUSTER } from "../../../functions/domain/history/history-entry.ts";
import { mergeEscalations } from "../../../functions/domain/history/merge-escalations.ts";
import { statusOf } from "../../../functions/domain/report/token-urgency.ts";
import { historyCsv, reportCsv } from "../../../functions/render/csv.ts";
import { renderHtml } from "../../../functions/render/html/report.ts";
import { shellFor } from "../../../functions/render/shell-commands.ts";
import { scanTable } from "../../../functions/render/terminal/scan.ts";
import { historyTable, statusTable } from "../../../functions/render/terminal/status.ts";
import { noColour } from "../../../functions/render/terminal/style.ts";
import { remedies } from "../../../functions/render/token-guide.ts";
import {
  cluster,
  day,
  invalidated,
  JUSTIFIED,
  kept,
  LOCKED_OUT,
  reportOf,
  token,
} from "../../fixtures/sample-report.ts";

const style = { paint: noColour, origin: {} };
const printed = (changes, more = {}) =>
  scanTable(reportOf(cluster("prod", changes)), true, { ...style, ...more });
const NOTIFIED = { applied: true, disposition: "retiring" } as const;
const ADMIN = { powers: ["cluster-admin"] };

function event(type, why, evidence = {}, name = "bot") {
  const about = name
    ? { ...WHOLE_CLUSTER, token: { namespace: "ci", name, uid: name, serviceAccount: name } }
    : WHOLE_CLUSTER;
  const transition = {
    id: type + name,
    at: `${day(0)}T08:00:00.000Z`,
    type,
    by: "ann",
    why,
    evidence,
    policy: "",
  };
  return historyEntry(transition, { id: cluster("prod").id, name: "prod" }, about);
}

test.each([
  ["locked out", 0, LOCKED_OUT],
  ["revoked, works again", 0, { ...JUSTIFIED, revocationLifted: true }],
  ["unused", 200, {}],
  ["unused", 200, kept("exempt", "with no reason")],
  ["to be removed", 200, { ...invalidated(40), reason: "managed" }],
  ["use unknown", 200, { ...kept("stamps-unproven", "a webhook"), state: "active" }],
  ["use unknown", 200, { ...JUSTIFIED, ...kept("tracking-too-young", "since May"), state: "active" }],
  ["unjustified", 0, {}],
  ["under notice", 200, NOTIFIED],
  ["retiring", 0, { disposition: "retiring" }],
  ["justified", 200, { ...JUSTIFIED, ...kept("exempt", "drill") }],
])("the terminal and the page both say %j", (status, idle, changes) => {
  const tokens = [token("bot", idle, changes)];
  expect(statusOf(tokens[0])).toBe(status);
  expect(printed({ tokens })).toMatch(new RegExp(`^ci/bot +platform +low +${status} `, "m"));
  const cell = /<td data-title="Status">(.*?)<\/td>/.exec(renderHtml(reportOf(cluster("a", { tokens }))))[1];
  expect([...cell.matchAll(/class="(?:bad|warn|good|info)">(.*?)</g)].map(([, badge]) => badge)).toEqual([
    status,
  ]);
});

describe("the scan's table", () => {
  test("leads with what needs a person, and gives an ordinary token one line", () => {
    const whyUnjustified = "Nobody has given a reason to keep it, and it is not being retired.";
    const text = printed({
      tokens: [
        token("fine", 0, JUSTIFIED),
        token("going", 200, invalidated(3)),
        token("plain", 0, { whyUnjustified }),
        token("admin", 0, { whyUnjustified, ...ADMIN }),
        token("locked", 0, LOCKED_OUT),
      ],
    });
    expect(text.match(/^ci\/\S+/gm)).toEqual(["ci/locked", "ci/admin", "ci/plain", "ci/going", "ci/fine"]);
    expect(text).toMatch(/\nci\/admin .*\nci\/plain .*\n\n/);
  });

  test("prints every notice with its dates, however many there are and whatever --min-severity says", () => {
    const tokens = Array.from({ length: 70 }, (_, i) => token(`t${i}`, 200, NOTIFIED));
    const rows = printed({ tokens }, { minSeverity: "critical" }).match(
      new RegExp(`under notice +${day(7)} +${day(38)}`, "g"),
    );
    expect(rows).toHaveLength(70);
    const adopted = token("adopted", 200, { ...invalidated(3), ...NOTIFIED, action: "notify" });
    expect(printed({ tokens: [adopted] })).toContain(`${day(28)}\n    this run gave notice`);
  });

  test("cuts a long list, but not in a team's own view", () => {
    const report = reportOf(
      cluster("a", { tokens: Array.from({ length: 53 }, (_, i) => token(`t${i}`, 0)) }),
    );
    expect(scanTable(report, false, style)).toContain("and 3 more");
    expect(scanTable({ ...report, scope: { namespace: "ci" } }, false, style).match(/^ci\//gm)).toHaveLength(
      53,
    );
  });

  test("says that powers are unknown, and does not rate such a token as low", () => {
    const text = printed({ tokens: [token("bot", 0, { powersUnknown: true })] }, { minSeverity: "high" });
    expect(text).toMatch(/the powers of 1 token are unknown, which counts as high.*ci\/bot/s);
  });
});

test("--min-severity says what it hides, in scan and status, and hides no alert", () => {
  const tokens = [token("locked", 0, LOCKED_OUT), token("admin", 200, { ...invalidated(3), ...ADMIN })];
  const prod = cluster("prod", { tokens });
  const status = {
    generatedAt: day(0),
    clusters: [prod],
    tokens: tokens.map((one) => ({ ...one, cluster: prod })),
  };
  const scan = printed(
    { tokens, alerts: [event("restore", "by hand", { power: "none" })] },
    { minSeverity: "high" },
  );
  for (const text of [scan, statusTable(status, { ...style, minSeverity: "high" })]) {
    expect(text).toMatch(/ci\/admin +platform +critical +invalidated/);
    expect(text).not.toContain("ci/locked");
    expect(text).toContain("Not listed: 1 token below high, of which 1 needs action now.");
  }
  expect(scan).toMatch(/restore +prod +ci\/bot +low/);
});

test("the terminal and the page word each alert with what a reader needs", () => {
  const gained = { power: "cluster-admin", binding: "ClusterRoleBinding/ops" };
  const [{ notification: many }] = mergeEscalations(
    [..."abcdefg"].map((name) => event("escalation", "", gained, name)),
  );
  const alerts = [
    many,
    event("awakening", "it was used", gained),
    event("exemption", "OPS-7", { until: day(9) }),
  ];
  const page = renderHtml(reportOf(cluster("prod", { alerts }))).replace(/<.*?>/g, "");
  expect(printed({ alerts })).toMatch(/escalation +prod +7 tokens +critical/);
  expect(page).toContain("7 tokens in prod. 7 tokens gained cluster-admin");
  for (const text of [printed({ alerts }), page]) {
    expect(text).toMatch(/token-reaper revoke ci\/bot --reason \S+unexpected use/);
    expect(text).toContain(`OPS-7 (by ann); it is kept until ${day(9)}`);
  }
  const first = renderHtml(
    reportOf(cluster("prod", { alerts: [event("summary", "it holds 0 token Secrets", {}, null)] })),
  );
  expect(first).not.toContain("since the last scan");
});

test("the history and both CSV files give the severity, after the columns that they had", () => {
  const woke = event("awakening", "it was used", { power: "cluster-admin" });
  expect(historyTable([woke], {}, [])).toMatch(/awakening +ci\/bot +critical/);
  expect(historyCsv([woke])).toMatch(/,clusterId,severity\r\n.*,critical\r\n/);
  const csv = reportCsv(
    reportOf(cluster("a", { alerts: [woke], tokens: [token("bot", 0, { powersUnknown: true })] })),
  );
  expect(csv).toMatch(
    /,copies,severity,status,powersUnknown,needsReview\r\n.*,critical,,,\r\n.*,high,unjustified,true,\r\n/,
  );
});

describe("the commands for a token", () => {
  const terms = { keepUntil: day(90), reasonPattern: "OPS-\\d+", ownerKey: "squad" };
  const offered = (changes, origin = {}) =>
    remedies(token("bot", 0, changes), {
      shell: shellFor({ id: null, name: "prod" }, origin),
      origin,
      now: Date.parse(day(0)),
      terms,
    })
      .map(({ purpose, commands }) => [purpose, ...commands].join("\n"))
      .join("\n");

  test("follow the policy's end, pattern and owner label", () => {
    expect(offered({})).toMatch(
      new RegExp(
        `matches OPS-.*keep-until=${day(90)}.*token-reaper/retire=TEXT.*label --overwrite secret bot squad=OWNER`,
        "s",
      ),
    );
  });

  test("offer no annotation as a justification where review is needed", () => {
    expect(offered({ needsReview: true })).toMatch(
      /only the policy file or the API.*\n.*leaves it unjustified\nkubectl/,
    );
    expect(offered({ needsReview: true }, { state: "folder" })).not.toContain("token-reaper exempt");
    expect(offered({ needsReview: true }, { api: "https://api" })).toContain(
      `token-reaper exempt ci/bot --until ${day(90)}`,
    );
  });

  test("never restore a revoked token", () => {
    expect(offered({ ...invalidated(1), cause: "revoked", reason: "revoked" })).toBe("");
  });
});
