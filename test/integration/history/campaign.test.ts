import { execFile } from "node:child_process";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { beforeAll, expect, test } from "vitest";
import { scratchPath, tokenReaper } from "../../sandbox/command.ts";
import { writeKubeconfig } from "../../sandbox/control-plane/kubeconfig.ts";
import { startOnboardedCluster } from "../../sandbox/deployment.ts";
import { userName } from "../../sandbox/seed.ts";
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
import { day, LAST_USED, labels, removeTokens, setLabel, unusedToken } from "../../sandbox/tokens.ts";
import { kubectlProgram } from "../../sandbox/tools/kubernetes.ts";
import { needs } from "../../sandbox/tools/needs.ts";
import { startReceiver } from "./receiver.ts";

const WITH_KUBECTL = await needs(kubectlProgram());
const NO_LOG = { audit: false, auditLogging: false };
useEksCluster(NO_LOG);

const KEY = `whsec_${Buffer.from("a key that only the receiver has").toString("base64")}`;
const TEAMS = { delivery: "ci", shop: "shop", platform: "kube-public" };
let staging: typeof cluster;
beforeAll(async () => {
  staging = await startOnboardedCluster(aws, { name: "staging", ...NO_LOG });
  for (const one of [cluster, staging])
    for (const team of ["delivery", "shop"]) await one.seed.namespace(TEAMS[team], { labels: { team } });
});

const inUse = (name, more = {}) => unusedToken(name, { kind: "manual", lastUsed: day(0), ...more });

/** Runs a line of a message in a shell, as someone who has rights on the Secrets of one namespace, and no others. */
async function shellOf(team: string) {
  const rules = [{ resources: ["secrets"], verbs: ["get", "patch", "create", "delete"] }];
  const entries = [];
  for (const { seed, controlPlane, arn } of [cluster, staging]) {
    const token = await seed.user(team, rules, { namespace: TEAMS[team] });
    entries.push({ server: controlPlane.url, ca: controlPlane.ca, token, context: arn });
  }
  const HOME = dirname(await scratchPath());
  const env = {
    HOME,
    KUBECONFIG: writeKubeconfig(HOME, entries),
    PATH: `${dirname(await kubectlProgram())}:${process.env.PATH}`,
  };
  return (line: string) => promisify(execFile)("sh", ["-c", line], { env });
}

test("in a quarter, owners finish the job with the commands in their messages", {
  ...WITH_KUBECTL,
  timeout: 300_000,
}, async () => {
  const helm = { annotations: { "meta.helm.sh/release-name": "cart" }, kind: "manual" };
  await seed.tokens([
    inUse("ci/deploy"),
    inUse("ci/admin"),
    inUse("shop/feed"),
    unusedToken("shop/cart", helm),
    unusedToken("shop/yearly"),
    inUse("kube-public/probe"),
  ]);
  await staging.seed.tokens([inUse("ci/old-runner"), unusedToken("ci/idle"), inUse("default/stray")]);
  await seed.grant({ kind: "User", name: "system:serviceaccount:ci:admin" }, [
    { apiGroups: ["*"], resources: ["*"], verbs: ["*"] },
  ]);

  const { accepted, url } = await startReceiver();
  for (const name of [...Object.keys(TEAMS), "security"])
    aws.ssm.parameters.set(`/token-reaper/${name}`, `${url}/${name}`);
  aws.ssm.parameters.set("/token-reaper/key", KEY);
  const hook = (name) => `webhook: "ssm:/token-reaper/${name}", signingKey: "ssm:/token-reaper/key"`;
  const policy = `mode: enforce
kinds: [auto-generated, manual]
audit: off
campaign: { justifyBy: ${day(30)}, remindEvery: 7d }
justify: { reasonPattern: "SEC-\\\\d+", reviewFrom: critical }
notify:
  - { owner: delivery, slack: "ssm:/token-reaper/delivery" }
  - { owner: shop, ${hook("shop")} }
  - { owner: platform, ${hook("platform")} }
  - { types: campaign-progress, ${hook("security")} }
owners: { "kube-*": platform }
`;
  await deployWith(policy);
  const [delivery, shop, platform] = [
    await shellOf("delivery"),
    await shellOf("shop"),
    await shellOf("platform"),
  ];

  let used = [
    [plane, "ci/deploy"],
    [plane, "ci/admin"],
    [plane, "shop/feed"],
    [plane, "kube-public/probe"],
    [staging.controlPlane, "ci/old-runner"],
    [staging.controlPlane, "default/stray"],
  ];
  let posts = [];
  const week = async (n: number) => {
    for (const [where, name] of used) await setLabel(where, name, day(7 * n), LAST_USED);
    const from = accepted.length;
    await passOn(7 * n);
    posts = accepted
      .slice(from)
      .map(({ path, body }) => ({ to: path.slice(1), text: body, ...JSON.parse(body) }));
  };
  const commandsTo = (team) =>
    posts
      .filter(({ to }) => to === team)
      .flatMap(
        ({ commands, blocks }) =>
          commands ?? blocks.flatMap(({ text }) => /^```(.*)```$/.exec(text.text)?.[1] ?? []),
      );
  const command = (team, pattern: RegExp, reason = "SEC-12") =>
    commandsTo(team)
      .find((line) => pattern.test(line))
      .replace("=TEXT", `=${reason}`);
  const eventTo = (team, type = "campaign-reminder") =>
    posts.find((post) => post.to === team && post.type === type);

  await week(0);
  const [reminder, ...again] = posts.filter(
    ({ to, text }) => to === "delivery" && text.includes("unjustified"),
  );
  expect(again).toEqual([]);
  expect(JSON.stringify(reminder.blocks)).toMatch(
    new RegExp(
      `answer by ${day(30)}.*ci/admin in prod \\(critical, cluster-admin\\).*ask the platform team.*ci/deploy in prod.*ci/old-runner in staging`,
    ),
  );
  expect(eventTo("security", "campaign-progress")).toMatchObject({
    owners: [
      { owner: "delivery", unjustified: 3, retiring: 1, overdue: false },
      { owner: null },
      { owner: "platform" },
      { owner: "shop" },
    ],
    tokens: [{ name: "stray" }],
  });
  await delivery(command("delivery", /secret deploy .*keep-until/, "because"));
  await delivery(command("delivery", /secret old-runner .*retire/));
  await platform(command("platform", /secret probe .*keep-until/));
  await expect(platform(command("delivery", /secret deploy .*keep-until/))).rejects.toThrow(
    userName("platform"),
  );

  await week(1);
  expect(eventTo("platform")).toBeUndefined();
  expect(await labels(staging.controlPlane)).toMatchObject({ "ci/old-runner": null, "ci/idle": day(7) });
  await delivery(command("delivery", /secret deploy .*keep-until/));
  used = used.filter(([, name]) => name !== "ci/old-runner");
  const reviewed = [
    ["ci", "admin"],
    ["default", "stray"],
  ].map(([namespace, name]) => ({ namespace, name, until: day(200), reason: "SEC-7" }));
  deployment.setPolicy(`${policy}exempt: ${JSON.stringify(reviewed)}`);

  for (const n of [2, 3, 4, 5]) await week(n);
  expect(posts.filter(({ to, text }) => to === "delivery" && text.includes("unjustified"))).toEqual([]);
  expect(eventTo("security", "campaign-progress").owners.filter(({ overdue }) => overdue)).toMatchObject([
    { owner: "shop", unjustified: 1 },
  ]);
  await shop(command("shop", /secret feed .*keep-until/));

  await week(6);
  expect(eventTo("shop").tokens).toMatchObject([
    { name: "cart", task: "remove", managedBy: "Helm release cart" },
  ]);
  await shop(eventTo("shop", "deletion").commands[0]);
  // This stands for the release's next upgrade.
  await shop(`kubectl --context ${cluster.arn} -n shop delete secret cart`);

  await week(7);
  await shop(command("shop", /secret yearly .*keep-until/));
  for (const n of [8, 9, 11, 13]) await week(n);

  expect({ ...(await labels(plane)), ...(await labels(staging.controlPlane)) }).toEqual({
    "ci/admin": null,
    "ci/deploy": null,
    "default/stray": null,
    "kube-public/probe": null,
    "shop/feed": null,
    "shop/yearly": null,
  });
  expect(posts.map(({ to, why }) => [to, why])).toEqual([["security", "0 unjustified tokens"]]);
  const toOwners = accepted.filter(({ path }) => path !== "/security");
  expect(JSON.stringify(toOwners)).not.toMatch(/token-reaper (restore|exempt|retire|revoke) \w+\//);
  const run = (...args) => tokenReaper([...args, "--api", deployment.apiUrl], { day: 91 });
  expect((await run("status", "--fail-on", "unjustified,blind")).code).toBe(0);
  const { sums, clusters } = (await run("evidence", "--from", day(0), "--to", day(91), "-o", "json")).json();
  expect(sums).toEqual({ liveAtStart: 9, created: 1, removed: 4, liveAtEnd: 6, reconciles: true });
  expect(clusters.flatMap(({ tokens }) => tokens.flatMap(({ atEnd }) => atEnd?.status ?? []))).toEqual(
    Array(6).fill("justified"),
  );
  await removeTokens(staging.controlPlane);
});

test("in report mode, parallel tasks send one reminder in a period, which names the blind cluster", async () => {
  await seed.tokens(
    Array.from({ length: 120 }, (_, i) => inUse(`ci/${"long-name-".repeat(20)}${i}`)),
    { sign: false },
  );
  const { accepted, url } = await startReceiver();
  aws.ssm.parameters.set("/token-reaper/delivery", url);
  await deployWith(
    `audit: off\ncampaign: { justifyBy: ${day(30)} }\nnotify: [{ owner: delivery, types: campaign-reminder, slack: "ssm:/token-reaper/delivery" }]`,
  );
  const { endpoint } = staging;
  staging.endpoint = "https://127.0.0.1:1";
  const round = async (days: number) => {
    deployment.setDay(days);
    await deployment.schedule();
    const { Records } = aws.sqs.take(deployment.variables.QUEUE_URL);
    const task = { Records: Records.filter(({ body }) => body.includes('"remind"')) };
    // A task that comes before the first passes must not use the period up.
    if (days === 0) await deployment.reconcile(task);
    await deployment.reconcile({ Records: Records.filter((one) => !task.Records.includes(one)) });
    await Promise.all([1, 2, 3].map(() => deployment.reconcile(task)));
    return accepted.length;
  };
  try {
    expect([await round(0), await round(6), await round(7)]).toEqual([1, 1, 2]);
  } finally {
    staging.endpoint = endpoint;
  }
  const { blocks } = JSON.parse(accepted[0].body);
  expect(JSON.stringify(blocks)).toMatch(/120 unjustified tokens.* more\..*could not be seen.*: staging/);
  expect([accepted[0].body.length < 12_000, blocks.length <= 50]).toEqual([true, true]);
  expect(
    deployment
      .messages()
      .filter(({ attributes }) => attributes.type.startsWith("campaign"))
      .map(({ attributes }) => attributes.owner),
  ).toEqual(["delivery", "(none)", "delivery", "(none)"]);
  expect(Object.values(await labels(plane)).filter(Boolean)).toEqual([]);
});

test("the command sends the reminders after an applying scan, and sends again what a channel refused", async () => {
  await seed.tokens([inUse("ci/deploy"), inUse("shop/feed")]);
  let isDown = true;
  const { accepted, url } = await startReceiver(() => (isDown ? [500, ""] : undefined));
  const policy = await scratchPath(
    `campaign: { justifyBy: ${day(30)} }\nnotify: [{ namespace: ci, slack: "env:CI_TEAM" }]`,
  );
  const flags = ["--policy", policy, "--kubeconfig", plane.kubeconfig(), "--state", await scratchPath()];
  const scan = () => tokenReaper(["scan", "--apply", ...flags], { env: { CI_TEAM: url } });
  const first = await scan();
  expect([first.code, first.stderr.replace(/\s+/g, " ")]).toEqual([
    1,
    expect.stringMatching(/no channel gets the reminder for shop.*could not notify slack env:CI_TEAM/),
  ]);
  isDown = false;
  expect([(await scan()).code, (await scan()).code]).toEqual([0, 0]);
  expect(accepted).toMatchObject([{ body: expect.stringContaining("delivery: 1 unjustified token") }]);
});

test("while EventBridge refuses a reminder, SNS does not get it again with each pass", async () => {
  await seed.token(inUse("ci/deploy"));
  await deployWith(`audit: off\ncampaign: { justifyBy: ${day(30)} }`);
  aws.eventBridge.failEntries(({ detail }) => detail.type === "campaign-reminder");
  await passOn(0);
  aws.eventBridge.failEntries();
  await passOn(0);
  expect(
    deployment.messages().filter(({ attributes }) => attributes.type === "campaign-reminder"),
  ).toHaveLength(1);
});
