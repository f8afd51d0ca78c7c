import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { afterEach, beforeEach, expect, test } from "vitest";
import { scratchPath, tokenReaper } from "../../sandbox/command.ts";
import { handlerOutput } from "../../sandbox/deployment.ts";
import { type Listener, LOOPBACK, listenOnLoopback } from "../../sandbox/loopback.ts";
import { aws, cluster, deployWith, passOn, plane, seed, useEksCluster } from "../../sandbox/setup.ts";
import { day, labels, unusedToken } from "../../sandbox/tokens.ts";

useEksCluster();

const KEY = `whsec_${Buffer.from("a key that only the receiver has").toString("base64")}`;
const MARK = "s3cr3t-path";

let listener: Listener;
let posts: { channel: string; body: string; headers: Record<string, string> }[];
/** What each channel answers next. With nothing left, it accepts. */
let replies: Record<string, [status: number, headers?: object][]>;

beforeEach(async () => {
  [posts, replies] = [[], {}];
  listener = await listenOnLoopback(
    createServer(async (request, response) => {
      const [channel, body] = [request.url.split("/")[2], await text(request)];
      const [status, headers] = replies[channel]?.shift() ?? [200];
      if (status === 200) posts.push({ channel, body, headers: request.headers });
      response.writeHead(status, headers).end(status === 200 ? "ok" : `nothing at ${request.url}`);
    }),
  );
  for (const team of ["delivery", "shop"]) await seed.namespace(team, { labels: { team } });
});
afterEach(() => listener.stop());

const urlOf = (channel: string) => `http://${LOOPBACK}:${listener.port}/${MARK}/${channel}`;
const postsTo = (channel: string) => posts.filter((one) => one.channel === channel);
const eventsAt = (channel: string) =>
  postsTo(channel).map(({ body, headers }) => new Webhook(KEY).verify(body, headers));

const POLICY = `mode: enforce
notify:
  - { owner: delivery, slack: "env:DELIVERY" }
  - { owner: shop, slack: "env:SHOP" }
  - { namespace: [delivery, shop], webhook: "env:HOOK", signingKey: "env:HOOK_KEY" }`;

async function commandWith(policy: string) {
  const flags = ["--policy", await scratchPath(policy), "--kubeconfig", plane.kubeconfig()];
  const env = { DELIVERY: urlOf("delivery"), SHOP: urlOf("shop"), HOOK: urlOf("hook"), HOOK_KEY: KEY };
  const state = await scratchPath();
  return {
    state,
    scan: (days: number, ...more: string[]) =>
      tokenReaper(["scan", "-o", "json", "--state", state, ...flags, ...more], { env, day: days }),
    doctor: (changed: object, ...more: string[]) =>
      tokenReaper(["doctor", "-o", "json", ...flags, ...more], { env: { ...env, ...changed } }),
  };
}

test("a channel that fails holds only its owner's steps, and nothing is repeated to the others", async () => {
  await seed.tokens(["delivery/old", "shop/old", "nobody/old"].map((name) => unusedToken(name)));
  const command = await commandWith(POLICY);
  await command.scan(0);
  expect(posts).toEqual([]);

  replies = { delivery: [[500]], hook: [[429, { "retry-after": "1" }]] };
  const first = await command.scan(0, "--apply");
  expect([first.code, first.json().clusters[0]]).toMatchObject([
    1,
    {
      status: "partial",
      tokensWithoutChannel: 1,
      errors: [{ message: expect.stringContaining("could not notify slack env:DELIVERY: it answered 500") }],
    },
  ]);
  expect(eventsAt("hook")).toMatchObject([
    { version: 1, type: "notice", owner: "delivery" },
    { type: "notice", owner: "shop" },
  ]);
  expect(postsTo("shop")[0].body).toContain(`It will be invalidated on ${day(7)}`);
  expect(postsTo("shop")[0].body).toContain(
    "-n shop annotate --overwrite secret old token-reaper/keep-until=20",
  );

  expect((await command.scan(2, "--apply")).code).toBe(0);
  expect(["delivery", "shop", "hook"].map((channel) => postsTo(channel).length)).toEqual([1, 1, 2]);
  await command.scan(7, "--apply");
  expect(await labels(plane)).toEqual({ "delivery/old": null, "shop/old": day(7), "nobody/old": day(7) });
  await command.scan(9, "--apply");
  expect((await labels(plane))["delivery/old"]).toBe(day(9));
  expect(first.stdout + first.stderr + readFileSync(join(command.state, "items"), "utf8")).not.toContain(
    MARK,
  );
});

test("a deployment reads its channels from SSM, tells EventBridge too, and leaks no secret", async () => {
  await seed.token(unusedToken("shop/old"));
  for (const [name, value] of Object.entries({ slack: urlOf("slack"), hook: urlOf("hook"), key: KEY }))
    aws.ssm.parameters.set(`/token-reaper/${name}`, value);
  const deployment = await deployWith(`mode: enforce
notify: [{ slack: "ssm:/token-reaper/slack" }, { webhook: "ssm:/token-reaper/hook", signingKey: "ssm:/token-reaper/key" }]`);
  replies = { hook: [[302, { location: urlOf("elsewhere") }]], slack: [[429, { "retry-after": "3600" }]] };
  await passOn(0);
  expect((await deployment.request("GET", "/clusters")).body.items).toMatchObject([
    {
      status: "partial",
      errors: [
        { message: expect.stringContaining("a wait of 3600 s") },
        { message: expect.stringContaining("a redirect is never followed") },
      ],
    },
  ]);
  expect(posts).toEqual([]);

  await passOn(1);
  await passOn(7);
  expect(await labels(plane)).toEqual({ "shop/old": null });
  await passOn(8);
  expect(eventsAt("hook")).toMatchObject([{ type: "summary" }, { type: "notice" }, { type: "invalidation" }]);
  expect(deployment.events().map(({ detailType }) => detailType)).toEqual([
    "summary",
    "notice",
    "invalidation",
  ]);
  expect(postsTo("slack").at(-1).body).toContain(`kubectl --context ${cluster.arn} -n shop label secret old`);

  const doctor = await tokenReaper(["doctor", "--api", deployment.apiUrl, "--send-test", "-o", "json"]);
  expect(doctor.json().checks.filter(({ check }) => check === "channel")).toMatchObject([
    { status: "ok" },
    { status: "ok" },
  ]);
  expect(eventsAt("hook").at(-1).type).toBe("test");
  const written = JSON.stringify([
    await deployment.items(),
    handlerOutput,
    deployment.messages(),
    doctor.stdout,
  ]);
  for (const secret of [MARK, KEY.slice(6)]) expect(written).not.toContain(secret);
});

test("doctor names each secret that does not resolve, and posts only when asked", async () => {
  const command = await commandWith(POLICY);
  const channelsIn = (result) =>
    result
      .json()
      .checks.filter(({ check }) => check === "channel")
      .map(({ detail }) => detail);
  expect(
    channelsIn(await command.doctor({ DELIVERY: "", SHOP: "http://chat.example.test/x", HOOK_KEY: "short" })),
  ).toEqual([
    "env:DELIVERY is not set",
    "env:SHOP does not hold an https URL",
    expect.stringContaining("env:HOOK_KEY does not hold a key"),
  ]);
  expect(posts).toEqual([]);
  expect(channelsIn(await command.doctor({}, "--send-test"))).toEqual(
    Array(3).fill("it accepted a test message"),
  );
  expect(posts).toHaveLength(3);
});
