import { expect, test } from "vitest";
import { ROUTES } from "../../../functions/domain/report/routes.ts";
import { OPERATOR } from "../../sandbox/deployment.ts";
import { statusReply } from "../../sandbox/proxy.ts";
import { ENFORCE_AT_ONCE } from "../../sandbox/scanner.ts";
import { aws, cluster, deployment, passOn, proxy, useEksCluster } from "../../sandbox/setup.ts";
import { day, labels, secretPath, setLabel, unusedToken } from "../../sandbox/tokens.ts";

useEksCluster({ proxy: true, deploy: ENFORCE_AT_ONCE });

const get = async (url: string) => (await deployment.request("GET", url)).body;
const post = (url: string, body?: unknown) => deployment.request("POST", url, body);
const now = () => labels(cluster.controlPlane);
const told = () => deployment.events().map(({ detailType }) => detailType);
async function everyPage(url: string) {
  const pages = [await get(url)];
  while (pages.at(-1).next) pages.push(await get(`${url}&cursor=${pages.at(-1).next}`));
  return pages.map(({ items }) => items);
}

test("every route refuses a request with no IAM identity, and none is a DELETE", async () => {
  for (const { method, path } of [...Object.values(ROUTES), { method: "GET", path: "/openapi.json" }]) {
    expect(["GET", "POST"]).toContain(method);
    expect(await deployment.request(method, path.replace(/[{}]/g, ""), undefined, null)).toMatchObject({
      status: 403,
      type: "application/problem+json",
    });
  }
  expect(await deployment.items()).toEqual([]);
});

test("the OpenAPI document is the one in docs/, and has every route", async () => {
  const document = await get("/openapi.json");
  for (const [name, { method, path }] of Object.entries(ROUTES))
    expect(document.paths[path][method.toLowerCase()].operationId).toBe(name);
  expect(
    document.paths["/tokens/{namespace}/{name}/revoke"].post.requestBody.content["application/json"].schema
      .required,
  ).toEqual(["reason"]);
  await expect(`${JSON.stringify(document, null, 2)}\n`).toMatchFileSnapshot("../../../docs/openapi.json");
});

test.each([
  ["GET", "/tokens?state=gone", undefined, "state"],
  ["GET", "/tokens?limit=0", undefined, "limit"],
  ["GET", "/tokens?cursor=junk", undefined, "cursor"],
  ["GET", "/tokens?namespce=ci", undefined, "namespce"],
  ["GET", "/history?from=2027-02-30", undefined, "from"],
  ["GET", "/history?from=2027-02-02&to=2027-02-01", undefined, "to"],
  ["GET", "/tokens/ci/a%2F..", undefined, "name"],
  ["POST", "/tokens/ci/x/revoke", {}, "reason"],
  ["POST", "/tokens/ci/x/exempt", { until: "2020-01-01" }, "until"],
  ["POST", "/scans", { dryrun: true }, "dryrun"],
  ["POST", "/scans", { dryRun: "yes" }, "dryRun"],
  ["POST", "/pause", "{", "body"],
  ["POST", "/pause", "[]", "body"],
])("%s %s with %j is a 400 that names %s", async (method, url, body, field) => {
  await passOn(0);
  expect(await deployment.request(method, url, body)).toMatchObject({
    status: 400,
    type: "application/problem+json",
    body: { status: 400, errors: [{ field }] },
  });
  expect(await deployment.drain()).toMatchObject({ messages: 0 });
});

test("what is not there is 404, a body too large 413, another UID 409, and the cluster's refusal 502", async () => {
  await cluster.seed.token(unusedToken("ci/old"));
  await passOn(0);
  const statusOf = async (method, url, body?) => (await deployment.request(method, url, body)).status;
  for (const url of [
    "/nowhere",
    "/tokens/ci/none",
    "/tokens?cluster=nowhere",
    `/runs/${crypto.randomUUID()}`,
  ])
    expect(await statusOf("GET", url)).toBe(404);
  expect(await statusOf("DELETE", "/tokens/ci/old")).toBe(404);
  expect(await statusOf("POST", "/tokens/ci/none/restore")).toBe(404);
  expect((await post("/pause", { cluster: "prdo" })).body.detail).toContain("did you mean prod?");
  expect(await statusOf("POST", "/pause", { reason: "x".repeat(20_000) })).toBe(413);
  expect(await statusOf("POST", "/tokens/ci/old/restore", { uid: "another" })).toBe(409);

  proxy.intercept(({ method }) =>
    method === "PATCH" ? statusReply(403, "Forbidden", "frozen for the holidays") : undefined,
  );
  expect(await post("/tokens/ci/old/restore")).toMatchObject({
    status: 502,
    body: { detail: expect.stringContaining("frozen for the holidays (403)") },
  });
  expect(await now()).toEqual({ "ci/old": day(0) });
});

test("tokens are filtered and paged, and a name that two clusters share needs the ARN", async ({
  onTestFinished,
}) => {
  deployment.setPolicy('fleet: [{ account: "111122223333", regions: [us-east-1, eu-west-1] }]');
  const twin = cluster.alias({ name: "prod", region: "eu-west-1" });
  onTestFinished(() => aws.eks.removeCluster(twin));
  await cluster.seed.tokens([
    ...[1, 2, 3].map((i) => unusedToken(`ci/t${i}`)),
    unusedToken("ci-2/busy", { lastUsed: day(0), labels: { team: "web" } }),
    unusedToken("ci-2/off", { invalidSince: day(-1) }),
  ]);
  await passOn(0);

  const pages = await everyPage("/tokens?limit=3");
  expect(pages.map((items) => items.length)).toEqual([3, 3, 3, 1]);
  expect(new Set(pages.flat().map(({ cluster, name }) => `${cluster.id} ${name}`)).size).toBe(10);
  const names = async (filter: string) =>
    (await everyPage(`/tokens?cluster=${twin.arn}&limit=1&${filter}`)).flat().map(({ name }) => name);
  expect(await names("namespace=ci")).toEqual(["t1", "t2", "t3"]);
  expect(await names("state=invalidated")).toEqual(["off"]);
  expect(await names("owner=web")).toEqual(["busy"]);
  expect(await names("reason=recently-used")).toEqual(["busy"]);
  expect((await everyPage("/clusters?limit=1")).flat()).toMatchObject([
    { id: twin.arn, lastPassAt: expect.any(String) },
    { id: cluster.arn },
  ]);

  for (const query of ["", "?cluster=prod"])
    expect((await get(`/tokens/ci/t1${query}`)).errors).toMatchObject([{ field: "cluster" }]);
});

test("a scan answers 202 with a run to poll, and a dry run changes nothing", async () => {
  await cluster.seed.token(unusedToken("ci/old"));
  for (const [body, changed, label] of [
    [{ dryRun: true }, 0, null],
    [{ cluster: "prod" }, 1, day(0)],
  ]) {
    const { status, body: run } = await post("/scans", body);
    expect({ status, run: await get(`/runs/${run.id}`) }).toMatchObject({
      status: 202,
      run: { status: "running", by: OPERATOR },
    });
    await deployment.drain();
    expect(await get(`/runs/${run.id}`)).toMatchObject({
      status: "finished",
      clusters: [{ cluster: { name: "prod" }, status: "complete", changed }],
    });
    expect((await get(`/tokens?run=${run.id}`)).items).toMatchObject([
      { action: "invalidate", applied: changed === 1 },
    ]);
    expect(await now()).toEqual({ "ci/old": label });
  }
  expect((await get("/tokens/ci/old")).history).toMatchObject([{ type: "invalidation", by: OPERATOR }]);
});

test("a revoked token stays at 401 however often it is tried, and is never deleted", async () => {
  deployment.setPolicy("mode: enforce\nonLockout: restore\nexempt: [{ name: leaked, until: 2000-01-01 }]");
  const { token } = await cluster.seed.token(unusedToken("ci/leaked", { lastUsed: day(-1) }));
  await passOn(0);
  await post("/pause");
  expect((await post("/tokens/ci/leaked/revoke", { reason: "in a build log" })).body).toMatchObject({
    changed: true,
    token: { state: "invalidated", cause: "revoked" },
  });
  await post("/resume");
  expect((await post("/tokens/ci/leaked/revoke", { reason: "again" })).body.changed).toBe(false);

  for (const days of [0, 0, 40, 400, 440]) {
    expect(await cluster.controlPlane.statusFor(token)).toBe(401);
    await passOn(days);
    await post("/restores");
    await deployment.drain();
  }
  expect(await now()).toEqual({ "ci/leaked": `revoked-${day(0)}` });
  expect(deployment.events().filter(({ detail }) => detail.token)).toMatchObject([
    { detailType: "revocation", detail: { by: OPERATOR, why: "in a build log" } },
    { detailType: "revoked-token-tried" },
  ]);
  const alert = deployment.messages().at(-1).message.replace(/\s+/g, " ");
  expect(alert).toContain("Only re-creating the ServiceAccount ci/leaked ends it for good");
  expect(alert).not.toMatch(/restore|kubectl/);
});

test("revocation works in report mode, takes a use earlier that day for no try, and alerts when its label is removed", async () => {
  deployment.setPolicy("mode: report");
  await cluster.seed.tokens([
    unusedToken("ci/leaked", { lastUsed: day(0) }),
    unusedToken("ci/labelled", { invalidSince: day(-60) }),
  ]);
  await passOn(0);
  for (const name of ["leaked", "labelled"]) await post(`/tokens/ci/${name}/revoke`, { reason: "leaked" });
  deployment.setPolicy(ENFORCE_AT_ONCE);
  await passOn(0);
  expect(await now()).toEqual({ "ci/leaked": `revoked-${day(0)}`, "ci/labelled": `revoked-${day(0)}` });

  await setLabel(cluster.controlPlane, "ci/leaked", null);
  await cluster.controlPlane.remove(secretPath("ci/labelled"));
  await passOn(0);
  expect(told()).toEqual(["summary", "adoption", "revocation", "revocation", "revocation-lifted"]);
  expect(deployment.messages().at(-1)).toMatchObject({ attributes: { type: "revocation-lifted" } });
  expect(await now()).toEqual({ "ci/leaked": null });
  expect(await post("/tokens/ci/labelled/restore")).toMatchObject({
    status: 404,
    body: { detail: expect.stringContaining("it was revoked") },
  });
});

test("an exemption holds through its last day, and can be lifted", async () => {
  await passOn(0);
  await cluster.seed.tokens([unusedToken("ci/dated"), unusedToken("ci/lifted")]);
  for (const name of ["dated", "lifted"]) {
    expect(
      (await post(`/tokens/ci/${name}/exempt`, { until: day(5), reason: "drill" })).body.token,
    ).toMatchObject({ reason: "exempt", invalidateOn: day(6) });
  }
  expect((await post("/tokens/ci/lifted/lift-exemption")).body.changed).toBe(true);
  await passOn(5);
  await passOn(6);
  expect(await now()).toEqual({ "ci/dated": day(6), "ci/lifted": day(5) });
});

test("an exemption that gets in before a deletion's intent wins, and one that comes after gets 409", async ({
  onTestFinished,
}) => {
  await passOn(0);
  await cluster.seed.token(unusedToken("ci/early", { invalidSince: day(-60) }));
  const answers = [];
  const exempt = async (name: string) =>
    void answers.push((await post(`/tokens/ci/${name}/exempt`, { until: day(30) })).status);
  const stop = aws.intercept(async ({ action, input }) => {
    if (action !== "PutItem" || !input.Item.data.S.includes('"intent":{')) return;
    stop();
    await exempt("early");
  });
  onTestFinished(stop);
  await passOn(0);

  await cluster.seed.token(unusedToken("ci/late", { invalidSince: day(-60) }));
  proxy.intercept(({ method }) => (method === "DELETE" ? exempt("late") : undefined));
  await passOn(0);
  expect(answers).toEqual([200, 409]);
  expect(await now()).toEqual({ "ci/early": day(-60) });
});

test("a restore beats a deletion that is on its way", async () => {
  await cluster.seed.token(unusedToken("ci/close-call", { invalidSince: day(-60) }));
  proxy.intercept(
    async ({ method }) => void (method === "DELETE" && (await post("/tokens/ci/close-call/restore"))),
  );
  await passOn(0);
  await passOn(0);
  expect(await now()).toEqual({ "ci/close-call": null });
  expect((await get("/tokens/ci/close-call")).history).toMatchObject([
    { type: "adoption" },
    { type: "restore", by: OPERATOR },
  ]);
});

test("restoring all takes only what we invalidated for disuse, since the date given", async () => {
  await cluster.seed.tokens([unusedToken("ci/before"), unusedToken("ci/adopted", { invalidSince: day(0) })]);
  await passOn(-3);
  await cluster.seed.token(unusedToken("ci/after"));
  await passOn(0);
  const restoreAll = async (body) => {
    const { status, body: run } = await post("/restores", body);
    await deployment.drain();
    expect({ status, run: await get(`/runs/${run.id}`) }).toMatchObject({
      status: 202,
      run: { status: "finished", clusters: [{ changed: 1 }] },
    });
    return now();
  };
  expect(await restoreAll({ since: day(0) })).toEqual({
    "ci/before": day(-3),
    "ci/after": null,
    "ci/adopted": day(0),
  });
  expect(await restoreAll({ cluster: "prod" })).toEqual({
    "ci/before": null,
    "ci/after": null,
    "ci/adopted": day(0),
  });
  expect(deployment.events().at(-1)).toMatchObject({ detailType: "restore", detail: { by: OPERATOR } });
});

test.each([
  ["one cluster", { cluster: "prod" }],
  ["everything", {}],
])("a pause of %s takes effect within a running pass, and holds no restore", async (_, scope) => {
  await cluster.seed.tokens(
    [
      ...Array.from({ length: 45 }, (_, i) => unusedToken(`ci/t${i}`)),
      unusedToken("ci/doomed", { invalidSince: day(-60) }),
    ],
    { sign: false },
  );
  const stop = proxy.intercept(async ({ method }) => {
    if (method !== "PATCH") return;
    stop();
    await post("/pause", { ...scope, reason: "incident" });
  });
  await passOn(0);
  const invalidated = async () => Object.values(await now()).filter((label) => label === day(0)).length;
  expect(await invalidated()).toBe(20);
  expect((await get("/tokens?reason=paused")).items).toHaveLength(26);
  expect((await get("/clusters")).items[0].paused).toMatchObject({ by: OPERATOR, reason: "incident" });
  expect((await post("/tokens/ci/t0/restore")).body.changed).toBe(true);

  expect((await post("/resume", scope)).body).toMatchObject({ changed: true, paused: null });
  await passOn(0);
  expect(await invalidated()).toBe(44);
  expect(await now()).not.toHaveProperty("ci/doomed");
});

test("the history between two dates has transitions, pauses, exemptions and blind periods, deleted tokens included", async () => {
  await cluster.seed.tokens([unusedToken("ci/old"), unusedToken("ci/busy", { lastUsed: day(0) })]);
  await passOn(-40);
  await passOn(-5);
  await post("/tokens/ci/busy/exempt", { until: day(9) });
  for (const route of ["/pause", "/resume"]) await post(route);
  await post("/pause", { cluster: "prod" });
  const mend = proxy.intercept(() => statusReply(403, "Forbidden"));
  await passOn(-4);
  await passOn(-4);
  mend();
  await passOn(-3);

  const between = async (from: number, to: number) =>
    (await everyPage(`/history?from=${day(from)}&to=${day(to)}&limit=2`))
      .flat()
      .map(({ type }) => type)
      .sort();
  expect(await between(-5, -3)).toEqual([
    "blind",
    "blind-ended",
    "deletion",
    "exemption",
    "exemption-ending",
    "pause",
    "pause",
    "resume",
    "unseen",
  ]);
  expect(await between(-40, -6)).toEqual(["invalidation", "policy", "summary"]);
  expect(await between(-4, -4)).toEqual(["blind"]);
  expect(told().filter((type) => type === "blind")).toHaveLength(1);
  expect((await get("/tokens?state=deleted")).items).toMatchObject([{ name: "old" }]);
});

test("a history that outgrows its record is still read whole", async () => {
  await cluster.seed.token(unusedToken("ci/fickle", { lastUsed: day(0) }));
  await passOn(0);
  for (let i = 1; i <= 90; i++) await post("/tokens/ci/fickle/exempt", { until: day(i) });
  expect((await get("/tokens/ci/fickle")).history.map(({ evidence }) => evidence.until)).toEqual(
    Array.from({ length: 90 }, (_, i) => day(i + 1)),
  );
  expect((await everyPage("/history?limit=10")).flat().filter(({ token }) => token)).toHaveLength(90);
  expect((await deployment.items()).filter(({ sk }) => sk.S.startsWith("archive#"))).toHaveLength(1);
});

test("the report comes as HTML, CSV and JSON, and the topic's subscribers are counted", async () => {
  await cluster.seed.token(unusedToken("ci/in-the-report"));
  await passOn(0);
  for (const [query, type] of [
    ["", "text/html"],
    ["?format=csv", "text/csv"],
    ["?format=json", "application/json"],
  ]) {
    const answer = await deployment.request("GET", `/report${query}`);
    expect(answer.type).toContain(type);
    expect(JSON.stringify(answer.body)).toContain("in-the-report");
  }
  expect(await get("/notifications")).toEqual({
    topic: deployment.variables.TOPIC_ARN,
    subscribers: 1,
    listeners: { getEveryNotice: true, doubt: null },
    channels: [],
  });
});
