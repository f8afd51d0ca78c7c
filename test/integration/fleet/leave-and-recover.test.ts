import { PutItemCommand } from "@aws-sdk/client-dynamodb";
import { afterEach, describe, expect, test } from "vitest";
import { HOME_ACCOUNT } from "../../sandbox/aws.ts";
import { tokenReaper } from "../../sandbox/command.ts";
import { handlerOutput } from "../../sandbox/deployment.ts";
import {
  cluster,
  deployment,
  deployWith,
  passOn,
  plane,
  proxy,
  seed,
  useEksCluster,
} from "../../sandbox/setup.ts";
import { day, labels, setLabel, unusedToken } from "../../sandbox/tokens.ts";

useEksCluster({ proxy: true, tags: { env: "prod" }, audit: false, auditLogging: false });
afterEach(() => {
  cluster.tags = { env: "prod" };
});

const AT_ONCE = "mode: enforce\nnoticeFor: 0d\n";
const TAGGED = `${AT_ONCE}fleet: [{ account: "${HOME_ACCOUNT}", tags: { env: prod } }]`;
const get = async (url: string) => (await deployment.request("GET", url)).body.items;
const post = (url: string, body = {}) => deployment.request("POST", url, body);
const run = (...args: string[]) => tokenReaper([...args, "--api", deployment.apiUrl]);
const told = (type: string) =>
  deployment.events().flatMap(({ detail }) => (detail.type === type ? [detail] : []));

async function invalidateTwo() {
  const tokens = await seed.tokens([unusedToken("ci/tried"), unusedToken("ci/quiet")]);
  await deployWith(TAGGED);
  await passOn(0);
  expect(await labels(plane)).toEqual({ "ci/quiet": day(0), "ci/tried": day(0) });
  return tokens;
}

describe("a cluster that leaves the fleet", () => {
  test("is announced, stays a blind spot with lockout alerts, and is closed once its tokens work again", async () => {
    const [tried] = await invalidateTwo();
    cluster.tags = { env: "staging" };
    await seed.token(unusedToken("ci/late"));
    handlerOutput.length = 0;
    await passOn(0);
    await plane.statusFor(tried.token);
    await passOn(0);

    expect(told("departure")).toMatchObject([{ evidence: { invalidated: "2" } }]);
    expect(told("lockout")).toMatchObject([{ token: { name: "tried" } }]);
    expect(JSON.stringify(handlerOutput)).not.toContain("BlindPasses");
    expect(await run("status", "--fail-on", "blind")).toMatchObject({
      code: 3,
      stdout: expect.stringMatching(/prod: left.*holds 2 tokens/s),
    });

    expect((await run("restore", "ci/tried")).code).toBe(0);
    expect((await run("restore", "--all")).stdout).toContain("Restored 1 token");
    await passOn(0);
    expect(await labels(plane)).toEqual({ "ci/late": null, "ci/quiet": null, "ci/tried": null });
    expect([await get("/clusters"), told("departure").length]).toEqual([[], 1]);
    expect((await post("/tokens/ci/late/revoke", { cluster: "prod", reason: "a test" })).status).toBe(404);
  });

  test("is left as it is by a scan of one team", async () => {
    const [tried] = await invalidateTwo();
    cluster.tags = { env: "staging" };
    await plane.statusFor(tried.token);
    const before = await deployment.items();
    await post("/scans", { namespace: "other" });
    await deployment.drain();
    expect([...told("departure"), ...told("lockout")]).toEqual([]);
    expect(await deployment.items()).toEqual(expect.arrayContaining(before));
  });

  test("with its account takes no further step, and is scanned again when it returns", async () => {
    await invalidateTwo();
    deployment.setPolicy(`${AT_ONCE}fleet: [{ account: "${HOME_ACCOUNT}", regions: [eu-west-3] }]`);
    await setLabel(plane, "ci/tried", null);
    await passOn(40);
    expect(await labels(plane)).toEqual({ "ci/quiet": day(0), "ci/tried": null });
    expect(await get("/clusters")).toMatchObject([{ departure: { how: "left", invalidated: 1 } }]);

    deployment.setPolicy(TAGGED);
    await passOn(40);
    expect(await labels(plane)).toEqual({ "ci/tried": null });
    expect((await get("/clusters")).map(({ status, departure }) => [status, departure])).toEqual([
      ["complete", undefined],
    ]);
  });

  test("comes back into view if an earlier release closed it with tokens that we had invalidated", async () => {
    await invalidateTwo();
    cluster.tags = {};
    for (const item of await deployment.items()) {
      const change = { listing: { closed: true }, cluster: { closedAt: new Date().toISOString() } }[
        item.sk.S.split("#")[0]
      ];
      const Item = {
        ...item,
        format: { N: "2" },
        data: { S: JSON.stringify({ ...JSON.parse(item.data.S), ...change }) },
      };
      if (change)
        await deployment.dynamo.send(
          new PutItemCommand({ TableName: deployment.variables.TABLE_NAME, Item }),
        );
    }
    deployment.setPolicy(`fleet: [{ account: "${HOME_ACCOUNT}", regions: [eu-west-3] }]`);
    expect(await get("/clusters")).toEqual([]);
    await passOn(0);
    expect(await get("/clusters")).toMatchObject([{ departure: { invalidated: 2 } }]);
  });
});

test("offboarding waits for the restores, and lasts until the cluster is resumed", async () => {
  await invalidateTwo();
  expect((await post("/offboard", { cluster: "prod" })).status).toBe(409);
  await post("/restores");
  await deployment.drain();
  expect((await post("/offboard", { cluster: "prod" })).body.changed).toBe(true);

  await passOn(200);
  expect([await get("/clusters"), told("departure").length, told("pause-reminder")]).toEqual([[], 1, []]);
  expect(await get("/clusters?cluster=prod")).toMatchObject([{ departure: { how: "offboarded" } }]);
  await post("/resume", { cluster: "prod" });
  await passOn(200);
  expect(await labels(plane)).toEqual({ "ci/quiet": day(200), "ci/tried": day(200) });
});

test.each([
  ["the fleet", {}],
  ["prod", { cluster: "prod" }],
])("a pause of %s is told at once, and then weekly until it ends", async (name, scope) => {
  await deployWith();
  await passOn(0);
  await post("/pause", { ...scope, reason: "a migration" });
  expect(told("pause")).toMatchObject([{ cluster: { name }, why: "a migration" }]);
  expect(deployment.messages().at(-1)?.subject).toMatch(/ is paused$/);
  for (const days of [6, 7, 7, 13, 14]) await passOn(days);
  await post("/resume", scope);
  await passOn(30);
  expect(told("pause-reminder").map(({ at }) => at.slice(0, 10))).toEqual([day(7), day(14)]);
  expect([told("pause").length, told("resume").length]).toEqual([1, 1]);
});

test("a copy of the table pauses the fleet, and after resume every step needs a new notice", async () => {
  await seed.token(unusedToken("ci/old"));
  await deployWith("mode: enforce");
  for (const days of [0, 7]) await passOn(days);
  await seed.token(unusedToken("ci/noticed"));
  await passOn(8);
  const snapshot = await deployment.items();
  await post("/tokens/ci/old/exempt", { until: day(300), reason: "needed" });

  const before = await labels(plane);
  await deployment.recoverFrom(snapshot);
  expect((await get("/clusters"))[0].paused.reason).toContain("is a copy of");
  for (const days of [40, 41]) await passOn(days);
  expect(told("pause")).toMatchObject([{ why: expect.stringContaining(deployment.variables.TABLE_NAME) }]);

  // This pass has already read the old notices when the pause ends.
  proxy.intercept(async ({ path }) => void (path.endsWith("/pods") && (await post("/resume"))));
  for (const days of [41, 41, 47]) await passOn(days);
  expect(await labels(plane)).toEqual(before);
  expect(told("notice").filter(({ at }) => at.startsWith(day(41)))).toHaveLength(2);
  await passOn(48);
  expect(await labels(plane)).toEqual({ "ci/noticed": day(48) });
});
