import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { build } from "esbuild";
import { describe, expect, it } from "vitest";
import type { HistoryEntry } from "../../../functions/domain/history/history-entry.ts";
import { type ClusterReport, reportSchema } from "../../../functions/domain/report/cluster-view.ts";
import { staleSteps, tokenSteps } from "../../../functions/domain/report/coming-steps.ts";
import { mostUrgentFirst } from "../../../functions/domain/report/token-urgency.ts";
import { renderHtml } from "../../../functions/render/html/report.ts";
import { BUNDLE_OPTIONS } from "../../../infra/bundle.ts";
import {
  cluster,
  day,
  invalidated,
  JUSTIFIED,
  kept,
  LOCKED_OUT,
  largeReport,
  reportOf,
  sampleReport,
  stale,
  token,
} from "../../fixtures/sample-report.ts";
import { temporaryFolder } from "../../sandbox/process/leftovers.ts";

function alert(type: HistoryEntry["type"], why: string): HistoryEntry {
  const subject = {
    owner: "platform",
    token: { namespace: "ci", name: "leaked", uid: "1", serviceAccount: "bot" },
    workload: null,
  };
  return {
    id: "1",
    at: `${day(0)}T08:00:00.000Z`,
    type,
    by: "someone",
    why,
    evidence: {},
    severity: "low",
    policy: "",
    cluster: { id: "id", name: "prod" },
    ...subject,
  };
}

const BLIND: Partial<ClusterReport> = { status: "failed", errors: [{ message: "connection refused" }] };
const NO_AUDIT: Partial<ClusterReport> = {
  audit: { logging: "off", via: "none", lastEventAt: null, fresh: false },
};
const TOO_OLD: Partial<ClusterReport> = { lastPassAt: `${day(-60)}T08:00:00.000Z` };
const PAUSE = { since: day(-1), by: "on-call", reason: "change freeze" };

/** What a reader sees of one section. */
function textOf(id: string, ...clusters: ClusterReport[]): string {
  const [section = ""] =
    new RegExp(`<(section|p) id="${id}".*?</\\1>`, "s").exec(renderHtml(reportOf(...clusters))) ?? [];
  return section
    .replace(/<script.*?<\/script>|<[^>]*>/gs, " ")
    .replace(/&#(\d+);/g, (_, code: string) => String.fromCharCode(Number(code)))
    .replace(/\s+/g, " ");
}

describe("blind spots", () => {
  it.each<[string, Partial<ClusterReport>]>([
    ["connection refused", BLIND],
    ["pods are forbidden", { status: "partial", errors: [{ message: "pods are forbidden" }] }],
    ["RBAC was not read", { warnings: [{ message: "RBAC was not read" }] }],
    ["change freeze", { paused: PAUSE }],
    ["Audit logging is off", { audit: { logging: "off", via: "none", lastEventAt: null, fresh: false } }],
    [`since ${day(-3)}`, { audit: { logging: "on", via: "push", lastEventAt: day(-3), fresh: false } }],
    ["log is not read", { audit: { logging: "unknown", via: "none", lastEventAt: null, fresh: false } }],
    [
      "only tracked since",
      { tokens: [token("a", 1, kept("tracking-too-young", "use is only tracked since May"))] },
    ],
  ])("name the cluster and say %j", (cause, changes) => {
    const text = textOf("blind-spots", cluster("sound"), cluster("troubled", changes));
    expect(text).toContain("troubled");
    expect(text).toContain(cause);
    expect(text).not.toContain("sound");
  });

  it("give a fleet-wide pause one line", () => {
    const text = textOf("blind-spots", cluster("a", { paused: PAUSE }), cluster("b", { paused: PAUSE }));
    expect(text).toContain("Paused a, b");
  });

  it("are none only where there are clusters, and all were read", () => {
    expect(textOf("blind-spots", cluster("a"))).toContain("None");
    expect(textOf("blind-spots")).toContain("No cluster was found");
  });

  it.each(["verdict", "totals", "timeline", "idle", "tokens", "stale", "rbac", "clusters"])(
    "leave %s unknown, not clean",
    (id) => {
      expect(textOf(id, cluster("edge", BLIND))).toMatch(/unknown/i);
      expect(textOf(id, cluster("edge", TOO_OLD))).toMatch(/unknown/i);
    },
  );

  it("show a blind cluster's tokens as last seen, and stop their idle time when sight ended", () => {
    const edge = cluster("edge", { ...BLIND, blindSince: day(-60), tokens: [token("a", 120)] });
    expect(textOf("tokens", edge)).toContain("edge as last seen");
    expect(textOf("idle", edge)).toContain("0 of 1 token idle");
  });
});

describe("what the page claims", () => {
  it.each<[string, ClusterReport[]]>([
    ["Nothing to do.", [cluster("a")]],
    [
      "Nothing to do.",
      [
        cluster("a", {
          paused: PAUSE,
          tokens: [token("a", 1, JUSTIFIED), token("b", 200, { ...kept("exempt", "drill"), ...JUSTIFIED })],
        }),
      ],
    ],
    ["To review: 1 unjustified token.", [cluster("a", { tokens: [token("a", 1)] })]],
    ["Nothing to do in what was seen. There are blind spots.", [cluster("a", NO_AUDIT)]],
    [
      "Nothing to do in what was seen. There are blind spots in 1 of 2 clusters.",
      [cluster("a"), cluster("b", TOO_OLD)],
    ],
    ["Unknown: no cluster was found.", []],
    [
      "To review: 1 unused token, 1 unjustified token, 1 stale workload.",
      [cluster("a", { tokens: [token("a", 200)], stale: [stale("Pod/a", 3)] })],
    ],
    ["Act now: 1 lockout.", [cluster("a", { tokens: [token("a", 0, LOCKED_OUT)] })]],
    [
      "Act now: 1 lockout.",
      [
        cluster("a", {
          tokens: [token("a", 0, { ...LOCKED_OUT, uid: "1" })],
          alerts: [alert("lockout", "401")],
        }),
      ],
    ],
    ["Act now: 1 alert.", [cluster("a", { alerts: [alert("lockout", "401, and was restored")] })]],
    ["Act now: 1 alert.", [cluster("a", { alerts: [alert("re-creation", "it was created again")] })]],
  ])("opens with %j", (verdict, clusters) => {
    expect(textOf("verdict", ...clusters).trim()).toBe(verdict);
  });

  it("rules out an expiry only with an audit log", () => {
    expect(textOf("timeline", cluster("a"))).toContain("No expiry ahead.");
    for (const tokens of [[], [token("due", 200)]])
      expect(textOf("timeline", cluster("a", { ...NO_AUDIT, tokens }))).toContain(
        "Unknown: the blind spots may hide any expiry",
      );
    expect(textOf("stale", cluster("a"), cluster("b", NO_AUDIT))).toContain("may hide some");
    expect(textOf("tokens", cluster("a", NO_AUDIT))).toContain("No token Secrets.");
  });

  it("counts no unused token as unknown where use is not tracked", () => {
    const untracked = cluster("a", { blindSpots: [{ kind: "use-unknown", message: "no tracking" }] });
    expect(textOf("totals", untracked)).toContain("0 token Secrets 0 manual ? unused unknown");
    expect(textOf("totals", untracked, cluster("b"))).toContain("0 unused unknown in 1 cluster");
  });

  it("says since when a cluster is blind, in its row and in its tokens' rows", () => {
    const edge = cluster("edge", {
      ...BLIND,
      blindSince: `${day(-2)}T14:00:00.000Z`,
      tokens: [token("a", 1)],
    });
    expect(textOf("clusters", edge)).toContain(`blind since ${day(-2)} 14:00`);
    expect(textOf("tokens", edge)).toContain(`blind since ${day(-2)}`);
  });

  it("says once which references were checked, where a token is under notice", () => {
    const noticed = cluster("a", {
      tokens: [token("a", 200), token("b", 200)],
      skippedKinds: ["reports.example.com"],
    });
    expect(textOf("tokens", noticed)).toContain("other than reports.example.com");
    expect(textOf("tokens", noticed).match(/Checked for references/g)).toHaveLength(1);
    expect(textOf("tokens", cluster("a", { tokens: [token("a", 1)] }))).not.toContain("Checked for");
  });

  it("shows other news with its workload, and does not call it urgent", () => {
    const workload = { namespace: "data", name: "Pod/sync", serviceAccount: "sync" };
    const prod = cluster("prod", {
      alerts: [{ ...alert("stale-resolved", "it reloads its token"), token: null, workload }],
    });
    expect(textOf("alerts", prod)).toContain("data/Pod/sync in prod");
    expect(textOf("verdict", prod)).toContain("To review: 1 change since the last scan.");
  });

  it("gives the age of a token with no use seen", () => {
    expect(textOf("tokens", cluster("a", { tokens: [token("a", 900, { lastUsed: null })] }))).toContain(
      "no use seen 900 days old",
    );
  });

  it("shows every alert before any other section, and how to revoke a token that works again", () => {
    const tried = Array.from({ length: 20 }, () => alert("revoked-token-tried", "someone tried it"));
    const prod = cluster("prod", { alerts: [alert("revocation-lifted", "its label was removed"), ...tried] });
    expect(/<section id="(.*?)"/.exec(renderHtml(reportOf(prod)))?.[1]).toBe("alerts");
    const text = textOf("alerts", prod);
    expect(text).toContain(
      "Works again ci/leaked in prod, owned by platform. A revoked token works again: its label was removed (by someone).",
    );
    expect(text.match(/someone tried it/g)).toHaveLength(20);
    expect(text.match(/token-reaper revoke ci\/leaked --reason leaked --cluster arn/g)).toHaveLength(1);
    expect(text).not.toContain("more");
  });
});

describe("lockouts", () => {
  it("give a command in which a context's name stays one word", () => {
    const name = "it's $HOME; echo `x`";
    const text = textOf("lockouts", cluster(name, { id: "some-uid", tokens: [token("bot", 0, LOCKED_OUT)] }));
    const words = /token-reaper (.*) Copy kubectl/.exec(text)?.[1];
    const parsed = execFileSync("sh", ["-c", `printf '%s\\n' ${words}`], { encoding: "utf8" });
    expect(parsed.trimEnd().split("\n")).toEqual(["restore", "ci/bot", "--context", name]);
  });

  it("tell clusters of one name apart", () => {
    const id = "arn:aws:eks:us-east-1:444455556666:cluster/prod";
    const text = textOf(
      "lockouts",
      cluster("prod"),
      cluster("prod", { id, tokens: [token("bot", 0, LOCKED_OUT)] }),
    );
    expect(text).toContain("in prod (444455556666/us-east-1)");
    expect(text).toContain(`token-reaper restore ci/bot --cluster ${id}`);
  });

  it("never advise restoring a revoked token", () => {
    const leaked = cluster("a", {
      tokens: [token("leaked", 0, { ...LOCKED_OUT, cause: "revoked", reason: "revoked" })],
    });
    expect(textOf("lockouts", leaked)).toBe("");
    expect(textOf("tokens", leaked)).toContain("revoked, and tried");
  });
});

describe("the timeline", () => {
  function stepsOf(changes: Partial<ClusterReport>) {
    const one = cluster("a", changes);
    return [
      ...one.tokens.flatMap((each) => tokenSteps(each, one, day(0))),
      ...one.stale.flatMap((each) => staleSteps(each, day(0))),
    ]
      .filter(({ inDays }) => inDays < 56)
      .sort((a, b) => a.inDays - b.inDays)
      .map(({ step, inDays, firm }) => [step, inDays, firm]);
  }

  it("holds what is ahead, and not what is done, far off or in daily use", () => {
    const tokens = [
      token("due", 200),
      token("off", 200, invalidated(30)),
      token("far", 9),
      token("busy", 0, {}, 30),
    ];
    expect(stepsOf({ tokens, stale: [stale("Pod/soon", 3), stale("Pod/past", -3)] })).toEqual([
      ["delete", 1, true],
      ["expire", 3, true],
      ["invalidate", 7, true],
      ["delete", 38, true],
    ]);
  });

  it.each<Partial<ClusterReport>>([{ mode: "report" }, { paused: PAUSE }, BLIND, TOO_OLD])(
    "promises no date under %j",
    (changes) => {
      const unenforced = { ...changes, tokens: [token("due", 200)] };
      expect(stepsOf(unenforced).map(([, , firm]) => firm)).toEqual([false, false]);
      expect(textOf("timeline", cluster("a", unenforced))).toContain("only what enforce mode would do");
      expect(textOf("tokens", cluster("a", unenforced))).toContain(`${day(7)} if enforced`);
    },
  );

  it.each([
    ["report", "enforce", "due: notify"],
    ["enforce", "report", "would notify"],
  ] as const)("in a cluster in %s mode, follows a namespace in %s mode", (mode, own, badge) => {
    const changes = { mode, tokens: [token("due", 200, { mode: own })] };
    expect(stepsOf(changes)[0]).toEqual(["invalidate", 7, own === "enforce"]);
    expect(textOf("tokens", cluster("a", changes))).toContain(badge);
    expect(textOf("totals", cluster("a", changes)).includes("changes none")).toBe(own === "report");
  });

  it("counts on Kubernetes' own cleaner in every mode", () => {
    const kubernetesCleaner = { action: "invalidate", on: day(5) } as const;
    const tokens = [token("old", 360, { ...kept("exempt", "drill"), kubernetesCleaner })];
    expect(stepsOf({ mode: "report", tokens })).toEqual([["invalidate", 5, true]]);
    expect(textOf("tokens", cluster("a", { tokens }))).toContain(
      `own cleaner will invalidate it on ${day(5)}`,
    );
    expect(textOf("tokens", cluster("a", { tokens }))).toContain(
      `360 days ago ${day(5)} in 5 days, by Kubernetes`,
    );
  });
});

describe("the report", () => {
  it("measures idle time against each cluster's own period", () => {
    const tokens = [token("tie", 30), token("over", 31)];
    const text = textOf("idle", cluster("long", { tokens }), cluster("short", { tokens, unusedForDays: 30 }));
    expect(text).toContain("0 of 2 tokens idle for more than 100 days long");
    expect(text).toContain("1 of 2 tokens idle for more than 30 days short");
  });

  it("lists what needs action first, and the most powerful unused token before older ones", () => {
    const ordered = [
      token("locked", 0, LOCKED_OUT),
      token("again", 1, { recreated: true }),
      token("admin", 110, { powers: ["cluster-admin"] }),
      token("reader", 120, { powers: ["reads-secrets"] }),
      token("oldest", 700),
      token("managed", 200, { ...invalidated(40), reason: "managed" }),
      token("busy", 0, { powers: ["cluster-admin"] }),
      token("waiting", 300, invalidated(3)),
      token("gone", 400, { state: "deleted", disposition: null, ...kept("deleted", "found gone") }),
    ];
    expect(mostUrgentFirst(ordered.toReversed())).toEqual(ordered);
  });

  it("says how to retire tokens that only their kind keeps", () => {
    const tokens = [token("a", 200, { kind: "manual", ...kept("kind-not-enforced", "") })];
    expect(textOf("totals", cluster("a", { tokens }))).toContain("add manual to kinds");
    expect(textOf("totals", cluster("a"))).not.toContain("kinds");
  });

  it("tells an owner what its words mean and how to answer, with no script", () => {
    const ownerTerms = { keepUntil: day(90), reasonPattern: "OPS-1", ownerKey: "squad" };
    const text = textOf("owners", cluster("a", { tokens: [token("a", 1)] }), cluster("b", { ownerTerms }));
    for (const words of [
      "Unjustified It",
      "Invalidate A",
      `keep-until=${day(90)}`,
      "/retire=",
      "squad=OWNER",
      "OPS-1",
    ])
      expect(text).toContain(words);
  });

  it("holds 10,000 tokens in under 2 MB", () => {
    expect(Buffer.byteLength(renderHtml(largeReport(20, 500)))).toBeLessThan(2_000_000);
  });

  it.each([false, true])("is the same from a bundle (minified: %s)", async (minify) => {
    const entryPoints = ["functions/render/html/report.ts"];
    const outfile = join(temporaryFolder("report").path, "report.mjs");
    await build({ ...BUNDLE_OPTIONS, entryPoints, minify, keepNames: true, outfile });
    const bundled: { renderHtml: typeof renderHtml } = await import(outfile);
    const report = reportSchema.parse(sampleReport());
    expect(bundled.renderHtml(report)).toBe(renderHtml(report));
  });
});
