import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { accounts, DEFAULT_ACCESS_ROLE } from "../../../functions/adapters/eks/accounts.ts";
import { eksFleet } from "../../../functions/adapters/eks/fleet.ts";
import { MINUTE } from "../../../functions/domain/base/time.ts";
import { mergePolicy } from "../../../functions/domain/policy/merge.ts";
import { type Aws, AwsError, DEFAULT_ROLE, HOME_ACCOUNT, type RunningCluster } from "../../sandbox/aws.ts";
import { scratchPath, tokenReaper } from "../../sandbox/command.ts";
import { accessRoleIn, handlerOutput, startOnboardedCluster } from "../../sandbox/deployment.ts";
import { startHangingServer } from "../../sandbox/proxy.ts";
import { aws, deployment, deployWith, useAws } from "../../sandbox/setup.ts";
import { day, labels, removeTokens, unusedToken } from "../../sandbox/tokens.ts";

const SECOND = "444455556666";
const REFUSING = "777788889999";
const TWO_ACCOUNTS = `
fleet:
  - { account: "${HOME_ACCOUNT}", regions: [us-east-1, eu-west-1] }
  - { account: "${SECOND}", regions: [eu-west-1] }`;
const THREE_ACCOUNTS = `${TWO_ACCOUNTS}\n  - { account: "${REFUSING}", regions: [eu-west-1] }`;
const AT_ONCE = "mode: enforce\nnoticeFor: 0d\n";

let us: RunningCluster;
let eu: RunningCluster;
/** In the second account, under the name that `eu` has in the first. */
let abroad: RunningCluster;
let hanging: Awaited<ReturnType<typeof startHangingServer>>;
let atStart: Aws["eks"]["clusters"];

useAws();
beforeAll(async () => {
  const quiet = { tokenController: false, audit: false, auditLogging: false };
  [us, eu, abroad, hanging] = await Promise.all([
    startOnboardedCluster(aws, { ...quiet, name: "prod-us", tags: { env: "prod" } }),
    startOnboardedCluster(aws, { ...quiet, name: "prod-eu", region: "eu-west-1" }),
    startOnboardedCluster(aws, { ...quiet, name: "prod-eu", region: "eu-west-1", account: SECOND }),
    startHangingServer(),
  ]);
  atStart = new Map(aws.eks.clusters);
});
afterEach(async () => {
  vi.useRealTimers();
  aws.eks.clusters.clear();
  for (const [arn, cluster] of atStart) aws.eks.clusters.set(arn, cluster);
  aws.sts.removeRole(accessRoleIn(REFUSING));
  aws.sts.addRole(accessRoleIn(SECOND));
  for (const { controlPlane } of [us, eu, abroad]) await removeTokens(controlPlane);
});
afterAll(() => hanging.stop());

const get = async (url: string) => (await deployment.request("GET", url)).body.items;
const statuses = (clusters) => Object.fromEntries(clusters.map(({ id, status }) => [id, status]));
const causeFor = (clusters, name: string) => clusters.find((one) => one.name === name).errors[0].message;
const unlisted = (account: string) => `arn:aws:eks:eu-west-1:${account}:cluster/*`;
const addPrivate = () =>
  aws.eks.addCluster({
    name: "private",
    account: SECOND,
    region: "eu-west-1",
    endpoint: hanging.url,
    network: { endpointPublicAccess: false, endpointPrivateAccess: true },
    ca: us.ca,
    auditLogging: false,
  });

async function pass(): Promise<Record<string, string>> {
  expect((await deployment.cron()).failed).toEqual([]);
  return statuses(await get("/clusters"));
}

async function scanEks(policy: string, ...flags: string[]) {
  const where = ["--policy", await scratchPath(policy), "--state", await scratchPath()];
  return tokenReaper(["scan", "--eks", ...where, "--output", "json", ...flags]);
}

test("three clusters in two accounts are done, each by its own policy, beside one that hangs and an account that refuses", async () => {
  for (const { seed } of [us, eu, abroad]) await seed.token(unusedToken("ci/old"));
  const hung = addPrivate();
  const overrides = `overrides: [{ match: { account: "${HOME_ACCOUNT}", region: "eu-*" }, mode: report }]`;
  await deployWith(`${AT_ONCE}${overrides}${THREE_ACCOUNTS}`);
  const before = aws.calls.length;

  expect(await pass()).toEqual({
    [us.arn]: "complete",
    [eu.arn]: "complete",
    [abroad.arn]: "complete",
    [hung.arn]: "failed",
    [unlisted(REFUSING)]: "failed",
  });
  expect(await Promise.all([us, eu, abroad].map(({ controlPlane }) => labels(controlPlane)))).toEqual([
    { "ci/old": day(0) },
    { "ci/old": null },
    { "ci/old": day(0) },
  ]);
  const clusters = await get("/clusters");
  expect(causeFor(clusters, "private")).toContain("a private endpoint answers only inside its network");
  expect(causeFor(clusters, `${REFUSING}/eu-west-1`)).toContain(
    `deploy infra/access-role.yml in that account, with HomeAccount=${HOME_ACCOUNT}`,
  );
  expect(deployment.events().filter(({ detailType }) => detailType === "blind")).toHaveLength(2);

  const callers = aws.calls
    .slice(before)
    .flatMap(({ service, caller }) => (service === "eks" ? caller.roleArn : []));
  expect(new Set(callers)).toEqual(new Set([accessRoleIn(HOME_ACCOUNT), accessRoleIn(SECOND)]));
});

test("scan --eks finds the same fleet: as the caller at home, and through the access role elsewhere", async () => {
  for (const { seed } of [us, abroad]) await seed.token(unusedToken("ci/old"));
  const hung = addPrivate();
  aws.eks.addAccessEntry(us, DEFAULT_ROLE, ["system:masters"]);
  const result = await scanEks(THREE_ACCOUNTS);
  us.accessEntries.delete(DEFAULT_ROLE);

  const { clusters } = result.json();
  expect(statuses(clusters)).toEqual({
    [us.arn]: "complete",
    [eu.arn]: "failed",
    [abroad.arn]: "complete",
    [hung.arn]: "failed",
    [unlisted(REFUSING)]: "failed",
  });
  expect(result.code).toBe(1);
  expect(clusters.flatMap(({ tokens }) => tokens)).toMatchObject([{ state: "unused" }, { state: "unused" }]);
  expect(clusters.find(({ id }) => id === eu.arn).errors[0].message).toContain("add --service-accounts");
  expect(causeFor(clusters, `${REFUSING}/eu-west-1`)).toContain("your role in People");
});

test("scan --eks --service-accounts goes as a deployment does, and --cluster picks one", async () => {
  const result = await scanEks(TWO_ACCOUNTS, "--service-accounts", "--cluster", eu.arn);
  expect([result.code, result.stderr, statuses(result.json().clusters)]).toEqual([
    0,
    "",
    { [eu.arn]: "complete" },
  ]);
});

test("scan --eks never gives a clean answer for what it did not look at", async () => {
  const tagged = `fleet: [{ account: "${HOME_ACCOUNT}", tags: { env: test } }]`;
  expect(await scanEks(tagged, "--cluster", "prod-us")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("prod-us is not in the policy's fleet"),
  });

  const stop = aws.intercept(({ action }) => {
    if (action !== "ListClusters") return;
    stop();
    throw new AwsError("AccessDeniedException", "just this once", 403);
  });
  const result = await scanEks("");
  expect([result.code, result.json().clusters[0].status]).toEqual([1, "failed"]);
});

test("scan --api is blind after a listing that failed once, and the next pass ends that", async () => {
  await deployWith();
  const stop = aws.intercept(({ action }) => {
    if (action !== "ListClusters") return;
    stop();
    throw new AwsError("AccessDeniedException", "just this once", 403);
  });
  expect(await tokenReaper(["scan", "--api", deployment.apiUrl])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("just this once"),
  });
  expect(await pass()).toEqual({ [us.arn]: "complete" });
});

test("only clusters with all of an entry's tags are in the fleet, and one that loses them leaves it", async () => {
  const both = us.alias({ name: "both", tags: { env: "prod", tier: "1", more: "x" }, auditLogging: false });
  await deployWith(`fleet: [{ account: "${HOME_ACCOUNT}", tags: { env: prod, tier: "1" } }]`);
  expect(await pass()).toEqual({ [both.arn]: "complete" });
  both.tags = { env: "prod", tier: "2" };
  expect(await pass()).toEqual({});
  expect(await get("/history")).toMatchObject([
    { type: "policy" },
    { type: "summary" },
    { type: "departure" },
    { type: "closed", why: "it is no longer in the fleet" },
  ]);
});

test("an account joins with its unit, is blind while the organisation cannot be listed, and leaves with a word", async () => {
  const [unit, inner] = ["ou-abcd-11111111", "ou-abcd-22222222"];
  const policy = `${AT_ONCE}fleet: [{ units: [${unit}], regions: [eu-west-1] }]`;
  const passLater = () => {
    // New handlers, which remember no listing.
    deployment.setPolicy(policy);
    return pass();
  };
  const departures = () => deployment.events().filter(({ detailType }) => detailType === "departure");
  aws.organizations.addUnit(unit);
  aws.organizations.addUnit(inner, unit);
  aws.organizations.place(SECOND);
  await abroad.seed.token(unusedToken("ci/old"));
  await deployWith(policy);
  expect(await pass()).toEqual({});
  expect(await get("/tokens")).toEqual([]);

  aws.organizations.place(SECOND, inner);
  expect(await passLater()).toEqual({ [abroad.arn]: "complete" });
  expect(await labels(abroad.controlPlane)).toEqual({ "ci/old": day(0) });

  aws.organizations.administrators.delete(HOME_ACCOUNT);
  const blind = await passLater().finally(() => aws.organizations.administrators.add(HOME_ACCOUNT));
  expect(blind).toEqual({
    [abroad.arn]: "failed",
    [`arn:aws:eks:organization:${HOME_ACCOUNT}:cluster/*`]: "failed",
  });
  expect(causeFor(await get("/clusters"), `${HOME_ACCOUNT}/organization`)).toContain("set listedBy");
  expect(await passLater()).toEqual({ [abroad.arn]: "complete" });
  expect(departures()).toEqual([]);

  aws.organizations.place(SECOND);
  await passLater();
  expect(departures()).toHaveLength(1);
  expect(await get("/clusters")).toMatchObject([{ departure: { how: "left", invalidated: 1 } }]);
});

test("what is excluded raises no alarm, and an entry that matches nothing is quoted by status and doctor", async () => {
  addPrivate().accessEntries.clear();
  await deployWith(`fleet:
  - { account: "${HOME_ACCOUNT}", tags: { Env: prod } }
  - { account: "${SECOND}", regions: [eu-west-1] }
  - { account: "${REFUSING}", regions: [eu-west-1] }
  - exclude: { accounts: ["${REFUSING}"], clusters: ["priv*"] }`);
  handlerOutput.length = 0;
  const before = aws.calls.length;
  expect(await pass()).toEqual({ [abroad.arn]: "complete" });
  expect(handlerOutput.join("").match(/"BlindPasses":\d+/g)).toEqual(['"BlindPasses":0']);
  expect(JSON.stringify(aws.calls.slice(before).filter(({ service }) => service !== "dynamodb"))).not.toMatch(
    new RegExp(`${REFUSING}|private`),
  );

  for (const command of ["status", "doctor"]) {
    const { stdout, stderr } = await tokenReaper([command, "--api", deployment.apiUrl]);
    expect((stdout + stderr).replace(/\s+/g, " ")).toMatch(
      /\{ account: "111122223333", tags: \{ Env: prod \} \} matches no cluster.*did you mean \{ env: prod \}\?/,
    );
  }
});

test("a cluster that a misspelt exclusion misses is only reported, by a deployment and by the command", async () => {
  await us.seed.token(unusedToken("ci/old"));
  const excluding = (name: string) => `${AT_ONCE}fleet: [{ exclude: { clusters: [${name}] } }]`;
  const held = [
    { mode: "report", warnings: [{ message: expect.stringContaining("pord-us nearly matches prod-us") }] },
  ];
  await deployWith(excluding("pord-us"));
  await pass();
  expect(await get("/clusters")).toMatchObject(held);
  expect(
    (await scanEks(excluding("pord-us"), "--apply", "--service-accounts")).json().clusters,
  ).toMatchObject(held);
  expect(await labels(us.controlPlane)).toEqual({ "ci/old": null });

  await deployWith(excluding("prod-eu"));
  await pass();
  expect(await labels(us.controlPlane)).toEqual({ "ci/old": day(0) });
});

test("each of more than a page of clusters is queued once", async () => {
  const added = Array.from({ length: 230 }, (_, i) => aws.eks.addCluster({ name: `cell-${i}` }).arn);
  await deployWith();
  expect(await deployment.schedule()).toEqual({ queued: 231 });
  const queued = aws.sqs
    .take(deployment.variables.QUEUE_URL)
    .Records.map(({ body }) => JSON.parse(body).cluster);
  expect(queued.sort()).toEqual([...added, us.arn].sort());
});

test("a cluster that is being updated counts, one being created waits, and one that failed is blind", async () => {
  const updating = us.alias({ name: "updating", status: "UPDATING", auditLogging: false });
  const creating = us.alias({ name: "creating", status: "CREATING", auditLogging: false });
  const failed = aws.eks.addCluster({ name: "failed", status: "FAILED" });
  await deployWith();
  expect(await pass()).toEqual({ [us.arn]: "complete", [updating.arn]: "complete", [failed.arn]: "failed" });
  creating.status = "ACTIVE";
  expect(await pass()).toMatchObject({ [creating.arn]: "complete" });
});

test("a cluster that has not been onboarded is blind, with the command that fixes it", async () => {
  us.alias({ name: "new" }).accessEntries.clear();
  await deployWith();
  await pass();
  expect(causeFor(await get("/clusters"), "new")).toContain("token-reaper onboard new");
});

test("an account that starts to refuse is blind, keeps its records, and is closed as a blind spot when it recovers", async () => {
  await abroad.seed.token(unusedToken("ci/old"));
  const policy = `fleet: [{ account: "${SECOND}", regions: [eu-west-1] }]`;
  await deployWith(policy);
  await pass();

  aws.sts.removeRole(accessRoleIn(SECOND));
  // New handlers, which hold no session.
  deployment.setPolicy(policy);
  expect(await pass()).toEqual({ [abroad.arn]: "failed", [unlisted(SECOND)]: "failed" });
  expect(await get("/tokens")).toMatchObject([{ name: "old", state: "unused" }]);

  aws.sts.addRole(accessRoleIn(SECOND));
  expect(await pass()).toEqual({ [abroad.arn]: "complete" });
  expect((await get("/history")).map(({ cluster, type }) => `${cluster.name} ${type}`).sort()).toEqual([
    `${SECOND}/eu-west-1 blind`,
    `${SECOND}/eu-west-1 closed`,
    "prod-eu blind",
    "prod-eu blind-ended",
    "prod-eu policy",
    "prod-eu summary",
  ]);
  expect(await deployment.cron()).toEqual({ messages: 1, failed: [] });
});

test("a deleted cluster's records are closed and set to expire, and it is not visited again", async () => {
  await us.seed.token(unusedToken("ci/old"));
  await deployWith(AT_ONCE);
  await pass();
  aws.eks.removeCluster(us);

  expect(await pass()).toEqual({});
  expect(await get("/tokens")).toEqual([]);
  const history = await get("/history");
  expect(history.map(({ type }) => type).sort()).toEqual([
    "closed",
    "gone",
    "invalidation",
    "policy",
    "summary",
  ]);
  expect(history.find(({ type }) => type === "closed").why).toBe("the cluster was deleted");
  expect((await deployment.items()).find(({ sk }) => sk.S.startsWith("token#"))).toHaveProperty("expiresAt");
  expect(await deployment.cron()).toEqual({ messages: 0, failed: [] });
  expect(await tokenReaper(["doctor", "--api", deployment.apiUrl, "--cluster", "prod-us"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("The cluster was deleted"),
  });
});

test.each([
  ["after a pass has seen it gone", true],
  ["between two passes", false],
])("a cluster created again %s inherits no budget, pause, exemption or revocation", async (_, isSeenGone) => {
  const names = ["ci/exempt", "ci/revoked", "ci/spent"];
  await us.seed.tokens(
    names.map((name) => unusedToken(name, name === "ci/spent" ? {} : { lastUsed: day(0) })),
  );
  await deployWith(`${AT_ONCE}budget: { invalidationsPerDay: 3 }`);
  await pass();
  for (const [path, body] of [
    ["/tokens/ci/exempt/exempt", { until: day(300) }],
    ["/tokens/ci/revoked/revoke", { reason: "leaked" }],
    ["/pause", { cluster: "prod-us" }],
  ] as const)
    expect((await deployment.request("POST", path, body)).status).toBe(200);

  aws.eks.removeCluster(us);
  if (isSeenGone) await pass();
  await eu.seed.tokens(names.map((name) => unusedToken(name)));
  eu.alias({ name: "prod-us", createdAt: new Date(), auditLogging: false });

  expect(await pass()).toEqual({ [us.arn]: "complete" });
  expect(await labels(eu.controlPlane)).toEqual(Object.fromEntries(names.map((name) => [name, day(0)])));
  expect(await get("/tokens")).toMatchObject(
    names.map(() => ({ reason: "invalid-period-running", recreated: false })),
  );
  expect(deployment.events().map(({ detailType }) => detailType)).not.toContain("re-creation");
});

test("over three hours on one connection, no EKS token or role session is used after it has expired", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  const access = accounts({ accessRole: DEFAULT_ACCESS_ROLE, assumeAtHome: true });
  const found = await eksFleet(access, [], { serviceAccounts: true }).find(us.arn);
  const api = found.status === "found" && found.connect(mergePolicy());
  const [calls, refusals] = [aws.calls.length, aws.refusedTokens.length];

  // Each step is longer than we keep a ServiceAccount's token, so each shows EKS a token of ours.
  for (let minutes = 0; minutes < 180; minutes += 6) {
    expect((await api.version()).minor).toBe(34);
    vi.setSystemTime(Date.now() + 6 * MINUTE);
  }
  api.close();
  // A refusal would be hidden by the one retry that follows a 401.
  expect(aws.refusedTokens.slice(refusals)).toEqual([]);
  expect(aws.calls.slice(calls).filter(({ action }) => action === "AssumeRole")).toHaveLength(4);
});
