import { expect, test } from "vitest";
import { evidenceDocument } from "../../../functions/domain/evidence/document.ts";
import { tokenReaper } from "../../sandbox/command.ts";
import { OPERATOR } from "../../sandbox/deployment.ts";
import {
  aws,
  cluster,
  deployment,
  deployWith,
  passOn,
  plane,
  seed,
  useEksCluster,
} from "../../sandbox/setup.ts";
import { day, daysAgo, labels, secretPath, unusedToken } from "../../sandbox/tokens.ts";

useEksCluster();

const ENFORCE = "mode: enforce\nnoticeFor: 1d\ndeleteAfter: 1d\n";
const inUse = (name: string, more = {}) => unusedToken(name, { kind: "manual", lastUsed: day(-3), ...more });
const keep = (reason: string, until = day(90)) => ({
  annotations: { "token-reaper/keep-until": until, "token-reaper/keep-reason": reason },
});

/** Reads the evidence between two days from today through the API, in pages of `limit` rows. */
async function evidence(first: number, last: number, { limit = 1000, ...more } = {}) {
  const query = { from: day(first), to: day(last), ...more };
  const rows = [];
  for (let cursor = ""; cursor !== null; ) {
    const search = new URLSearchParams({ ...query, limit: String(limit), ...(cursor && { cursor }) });
    const { status, body } = await deployment.request("GET", `/evidence?${search}`);
    expect(status, JSON.stringify(body)).toBe(200);
    rows.push(...body.items);
    cursor = body.next;
  }
  const document = evidenceDocument(rows, query);
  const [prod] = document.clusters;
  return { ...document, prod, tokens: Object.fromEntries(prod.tokens.map((token) => [token.name, token])) };
}

const spans = (gaps) => gaps.map(({ kind, from, to }) => [kind, from?.slice(0, 10), to?.slice(0, 10)]);

test("the evidence of a period adds up, matches the server, and stays as it was", async () => {
  await deployWith(
    `${ENFORCE}exempt: [{ namespace: dr, name: by-policy, until: ${day(90)}, reason: reviewed }]\n` +
      "overrides: [{ match: { namespace: secret-team }, mode: report }]",
  );
  await seed.namespace("dr", { labels: { team: "recovery" } });
  await seed.tokens([
    unusedToken("ci/old"),
    inUse("dr/annotated", keep("=drill <b>")),
    inUse("dr/short", keep("a few days", day(2))),
    ...["dr/by-policy", "ci/by-api", "ci/plain", "ci/again", "ci/vanishes"].map((name) => inUse(name)),
  ]);
  const live: Record<number, number> = {};
  const pass = async (days: number) => {
    await passOn(days);
    live[days] = Object.keys(await labels(plane)).length;
  };
  await pass(0);
  await pass(1);
  await seed.token(inUse("ci/brief", { createdAt: daysAgo(-2), lastUsed: undefined }));
  await pass(2);
  await plane.remove(secretPath("ci/brief"));
  for (const days of [3, 4, 5]) await pass(days);
  await deployment.request("POST", "/tokens/ci/by-api/exempt", { until: day(60), reason: "SEC-1" });

  deployment.setDay(6);
  const before = await evidence(1, 5);
  expect(before.sums).toEqual({ liveAtStart: 8, created: 1, removed: 2, liveAtEnd: 7, reconciles: true });
  expect(before.prod.gaps).toEqual([]);
  expect(before.warnings).toEqual([]);
  const { old, brief, ...survivors } = before.tokens;
  expect(old).toMatchObject({
    lastUsed: day(-200),
    removal: { how: "by-token-reaper", notice: { deliveredAt: expect.stringContaining(day(0)) } },
  });
  expect(old.removal.steps.map(({ type }) => type)).toEqual(["notice", "invalidation", "deletion"]);
  expect(brief).toMatchObject({ isNew: true, wasLiveAtStart: false, removal: { how: "by-others" } });
  expect(survivors).toMatchObject({
    annotated: { atEnd: { status: "justified", justification: { from: "secret", by: null } } },
    "by-policy": { atEnd: { status: "justified", justification: { from: "policy", reason: "reviewed" } } },
    "by-api": { atEnd: { status: "justified", justification: { from: "command", by: OPERATOR } } },
    short: { atEnd: { status: "unjustified", justification: null } },
    plain: { powers: [], unknown: [], atEnd: { status: "unjustified" } },
  });
  expect((await evidence(0, 0)).tokens.old.atEnd.status).toBe("under-notice");
  expect((await evidence(0, 2)).tokens).toMatchObject({
    old: { atEnd: { status: "invalidated" } },
    short: { atEnd: { status: "justified" } },
    "by-api": { atEnd: { status: "unjustified" } },
  });

  // Every justification changes, a token gains a power and another owner, and the cluster goes unseen twice.
  deployment.setPolicy(ENFORCE);
  await plane.patch(secretPath("dr/annotated"), { metadata: keep("another reason") });
  await plane.patch(secretPath("ci/plain"), { metadata: { labels: { team: "recovery" } } });
  await seed.grant({ kind: "User", name: "system:serviceaccount:ci:plain" }, [
    { resources: ["secrets"], verbs: ["get"] },
  ]);
  await deployment.request("POST", "/tokens/ci/by-api/lift-exemption", {});
  await pass(6);
  const { endpoint } = cluster;
  cluster.endpoint = aws.dynamoUrl.replace("http:", "https:");
  await passOn(7);
  await plane.remove(secretPath("ci/vanishes"));
  cluster.endpoint = endpoint;
  await pass(11);
  await plane.remove(secretPath("ci/again"));
  await seed.token(inUse("ci/again", { createdAt: daysAgo(-13), lastUsed: undefined }));
  await pass(20);

  const after = await evidence(1, 5, { limit: 2 });
  expect(after.prod.tokens).toEqual(before.prod.tokens);
  for (const [days, count] of Object.entries(live))
    expect((await evidence(-1, Number(days))).sums, `day ${days}`).toMatchObject({
      liveAtEnd: count,
      reconciles: true,
    });
  // The name had a new Secret on day 13, so the old one was gone by then.
  expect((await evidence(12, 14)).sums).toMatchObject({
    liveAtStart: 6,
    created: 1,
    removed: 1,
    liveAtEnd: 6,
  });
  expect((await evidence(13, 13)).prod.tokens.find(({ removal }) => removal).removal.unseenSince).toContain(
    day(11),
  );
  expect((await evidence(1, 10)).tokens.annotated.atEnd).toMatchObject({ status: "unknown" });
  const early = await evidence(-9, -5);
  expect(early.tokens.annotated).toMatchObject({
    unknown: ["powers", "lastUsed"],
    atEnd: { status: "unknown", justification: null },
  });
  expect([spans(early.prod.gaps), early.prod.policies]).toEqual([
    [["before-records", "2021-03-01", day(0)]],
    [],
  ]);

  const whole = await evidence(1, 99);
  expect(whole.warnings).toEqual([expect.stringContaining("not over")]);
  expect(spans(whole.prod.gaps)).toEqual([
    ["blind", day(7), day(11)],
    ["no-pass", day(11), day(20)],
  ]);
  expect(whole.prod.policies).toMatchObject([
    {
      settings: expect.stringMatching(/mode: enforce.*exempt: 1 entry/),
      to: expect.stringContaining(day(6)),
    },
    { settings: expect.stringContaining("exempt: 0 entries"), to: null },
  ]);
  expect(whole.tokens).toMatchObject({
    vanishes: { removal: { unseenSince: expect.stringContaining(day(7)) } },
    plain: { owner: "recovery", powers: ["reads-secrets"] },
    "by-policy": { atEnd: { status: "unjustified" } },
  });

  const team = await evidence(1, 20, { owner: "recovery" });
  expect(Object.keys(team.tokens).sort()).toEqual(["annotated", "by-policy", "plain", "short"]);
  expect(JSON.stringify(whole)).toMatch(/could not be read: .*secret-team|secret-team.*could not be read: /);
  expect(JSON.stringify(team)).not.toMatch(/secret-team|could not be read:/);
  expect((await deployment.request("GET", `/evidence?from=${day(21)}&to=${day(22)}`)).status).toBe(400);

  const print = (format: string, last: number) =>
    tokenReaper(["evidence", "--from", day(1), "--to", day(last), "--api", deployment.apiUrl, "-o", format]);
  const [page, table] = await Promise.all([print("html", 5), print("csv", 5)]);
  expect([page.code, table.code]).toEqual([0, 0]);
  expect(page.stdout).toContain("8 live at the start + 1 new − 2 removed = 7 live at the end.");
  expect(page.stdout).toContain("=drill &#60;b&#62;");
  expect(table.stdout).toContain(`total,,,${day(1)},${day(5)},8,1,2,7,`);
  expect(table.stdout).toContain(",'=drill <b>,");
}, 180_000);

test("a quiet pass adds nothing, and the evidence follows a history into its archives", async () => {
  await deployWith("");
  await seed.token(inUse("ci/leaked"));
  await passOn(0);
  await deployment.request("POST", "/tokens/ci/leaked/revoke", { reason: "leaked" });
  const { tokens, clusters } = deployment.state;
  const stored = async () => {
    const { history } = await clusters.get(cluster.arn, "");
    for await (const token of tokens.list(cluster.arn)) return { history, token };
  };
  await passOn(1 / 24);
  const { history, token } = await stored();
  await passOn(1);
  expect(await stored()).toEqual({ history, token });

  const filler = (like) =>
    Array.from({ length: 80 }, (_, i) => ({ ...like, id: `filler-${i}`, type: "lockout", pending: false }));
  await tokens.save(cluster.arn, { ...token, history: [...token.history, ...filler(token.history.at(-1))] });
  const record = await clusters.get(cluster.arn, "");
  await clusters.save(cluster.arn, { ...record, history: [...history, ...filler(history.at(-1))] });
  expect((await stored()).token.history.map(({ type }) => type)).not.toContain("revocation");
  const { prod } = await evidence(1, 1);
  expect(prod).toMatchObject({
    gaps: [],
    policies: [{ to: null }],
    tokens: [{ atEnd: { status: "invalidated" } }],
  });

  // A Secret that was found gone and is there again came from a backup.
  const { token: kept } = await stored();
  const gone = { ...kept.history.at(-1), id: "gone", type: "gone" };
  await tokens.save(cluster.arn, { ...kept, history: [...kept.history, gone] });
  expect((await evidence(0, 1)).tokens.leaked).toMatchObject({ wasBroughtBack: true, removal: null });

  deployment.setDay(402);
  const late = await evidence(1, 402);
  expect(late.warnings.join()).toContain("may be missing");
  expect(spans(late.prod.gaps)).toEqual([["no-pass", day(1), undefined]]);
});

test("a cluster that has left is never shown as seen, and one that was deleted takes its tokens along", async () => {
  await deployWith("");
  await seed.token(inUse("dr/annotated", keep("drill")));
  await passOn(0);
  deployment.setPolicy("fleet: [{ exclude: { clusters: [prod] } }]");
  await passOn(1);
  deployment.setDay(5);
  const left = await evidence(2, 4);
  expect(spans(left.prod.gaps)).toEqual([["out-of-fleet", day(0), undefined]]);
  expect(left.tokens.annotated.atEnd.status).toBe("unknown");

  deployment.setPolicy("");
  await passOn(6);
  aws.eks.removeCluster(cluster);
  await passOn(7);
  deployment.setDay(30);
  const { prod, sums, tokens } = await evidence(2, 20);
  expect(spans(prod.gaps)).toEqual([["out-of-fleet", day(0), day(6)]]);
  expect(prod.deletedAt).toContain(day(7));
  expect(sums).toEqual({ liveAtStart: 1, created: 0, removed: 1, liveAtEnd: 0, reconciles: true });
  expect(tokens.annotated.removal.how).toBe("with-cluster");
  await expect(evidence(8, 20)).rejects.toThrow("no scan has seen a cluster that existed");
});
