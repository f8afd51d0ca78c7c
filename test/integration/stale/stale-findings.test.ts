import { beforeEach, expect, test } from "vitest";
import { auditEvent, staleEvent } from "../../sandbox/audit-events.ts";
import { subscriptionEvent } from "../../sandbox/aws.ts";
import { scratchPath } from "../../sandbox/command.ts";
import { addTenant, applyPrintedRbac } from "../../sandbox/printed-rbac.ts";
import { aws, cluster, deployment, useEksCluster } from "../../sandbox/setup.ts";
import { day, daysAgo } from "../../sandbox/tokens.ts";

const EVICT = "mode: enforce\naudit: push\nstale: { evictBefore: 10d }\n";
const HOUR = 1 / 24;
let namespace: string;
let tests = 0;

useEksCluster({ rbacFor: EVICT, deploy: "audit: push", keepTokens: true });
beforeEach(() => {
  namespace = `ns-${++tests}`;
});

const deliver = (...events: string[]) =>
  deployment.audit(subscriptionEvent({ logGroup: cluster.logGroup, events }));
const flag = (pod, issuedDaysAgo: number) =>
  deliver(
    staleEvent(deployment.now(), {
      namespace,
      serviceAccount: "app",
      pod,
      issuedAt: daysAgo(issuedDaysAgo).getTime(),
    }),
  );
const deploy = (name: string, pods: string[]) =>
  cluster.seed.deployment({ namespace, name, serviceAccount: "app", pods, createdAt: daysAgo(88) });
const removePod = (name: string) =>
  cluster.controlPlane.remove(`/api/v1/namespaces/${namespace}/pods/${name}`);
const podsLeft = async () =>
  (await cluster.controlPlane.get(`/api/v1/namespaces/${namespace}/pods`)).items.map(
    ({ metadata }) => metadata.name,
  );
const told = () => deployment.events().flatMap(({ detail }) => (detail.workload ? [detail.type] : []));

async function passOn(days: number, query = "") {
  deployment.setDay(days);
  expect((await deployment.cron()).failed).toEqual([]);
  return (await deployment.request("GET", `/stale${query}`)).body.items;
}
async function heartbeat(...days: number[]) {
  for (const when of days) {
    deployment.setDay(when);
    await deliver(auditEvent(deployment.now()));
  }
}

test("its owner is told when it is first seen, 14 days and 1 day before the deadline, and when it goes silent after", async () => {
  const { pods } = await deploy("app", ["app-1"]);
  await flag(pods[0], 60);
  const counts = [];
  for (const days of [0, 15.9, 16.1, 20, 28.9, 29.1, 29.9]) {
    expect(await passOn(days)).toMatchObject([{ state: "stale" }]);
    counts.push(told().length);
  }
  expect(counts).toEqual([1, 1, 2, 2, 2, 3, 3]);
  expect(await passOn(30.5)).toMatchObject([
    { state: "expired", detail: expect.stringContaining("probably getting 401") },
  ]);
  await passOn(31);
  expect(told()).toEqual(["stale-finding", "stale-reminder", "stale-reminder", "stale-expired"]);
});

test("a pod that is still accepted past its deadline is not expired: the assumed age is wrong", async () => {
  deployment.setPolicy("audit: push\nstale: { maxTokenAge: 90d }");
  await flag((await deploy("app", ["app-1"])).pods[0], 95);
  expect(await passOn(0)).toMatchObject([
    { state: "stale", detail: expect.stringContaining("last more than 90d") },
  ]);
});

test("a restart is not a fix: the new pods must outlive the threshold, unflagged, while audit flows", async () => {
  const { pods, replicaSet } = await deploy("app", ["app-1"]);
  await flag(pods[0], 60);
  await passOn(0);
  await removePod("app-1");
  await heartbeat(2 * HOUR, 3 * HOUR);
  expect(await passOn(3 * HOUR)).toMatchObject([{ state: "restarted", pods: [], expiresAt: null }]);

  await cluster.seed.pods([
    { namespace, name: "app-2", serviceAccount: "app", owner: replicaSet, createdAt: daysAgo(-1) },
  ]);
  await heartbeat(1, 1 + HOUR);
  expect(await passOn(1 + HOUR)).toMatchObject([{ state: "restarted" }]);
  // Two silent days prove nothing.
  expect(await passOn(3)).toMatchObject([{ state: "restarted" }]);
  await heartbeat(3, 3 + HOUR);
  expect(await passOn(3 + HOUR)).toEqual([]);

  // The old batch, delivered again, does not open it again.
  deployment.setDay(0);
  await flag(pods[0], 60);
  expect(await passOn(4, "?state=resolved")).toMatchObject([{ workload: "Deployment/app" }]);
  expect(told()).toEqual(["stale-finding", "stale-resolved"]);
});

test("a new pod that is flagged too keeps the finding open, with its own deadline", async () => {
  const { pods, replicaSet } = await deploy("app", ["app-1"]);
  await flag(pods[0], 60);
  await passOn(0);
  await removePod("app-1");
  const [replacement] = await cluster.seed.pods([
    { namespace, name: "app-2", serviceAccount: "app", owner: replicaSet },
  ]);
  await heartbeat(1, 2);
  await flag(replacement, 0);
  expect(await passOn(2)).toMatchObject([
    { state: "stale", pods: ["app-2"], expiresAt: expect.stringContaining(day(90)) },
  ]);
  expect(told()).toEqual(["stale-finding"]);
});

test("a finding is resolved when its workload is gone", async () => {
  const { pods, replicaSet } = await deploy("app", ["app-1"]);
  await flag(pods[0], 60);
  await passOn(0);
  await removePod("app-1");
  for (const path of [`replicasets/${replicaSet.name}`, "deployments/app"])
    await cluster.controlPlane.remove(`/apis/apps/v1/namespaces/${namespace}/${path}`);
  expect(await passOn(0)).toEqual([]);
  await passOn(8);
  expect((await deployment.items()).filter(({ sk }) => sk.S.startsWith("sighting#"))).toEqual([]);
  expect(told()).toEqual(["stale-finding", "stale-resolved"]);
});

test("an event with no pod, or with the name of a pod but another UID, is laid to the ServiceAccount", async () => {
  await deploy("app", ["app-1"]);
  await flag({ name: "app-1", uid: "an-earlier-pod" }, 60);
  expect(await passOn(0)).toMatchObject([{ workload: "ServiceAccount/app", state: "restarted", pods: [] }]);
  await flag(undefined, 70);
  expect(await passOn(0)).toMatchObject([
    { workload: "ServiceAccount/app", state: "stale", expiresAt: expect.stringContaining(day(20)) },
  ]);
});

test("findings come soonest deadline first", async () => {
  for (const [name, age] of [
    ["a", 10],
    ["b", 80],
    ["c", 40],
  ] as const)
    await flag((await deploy(name, [`${name}-1`])).pods[0], age);
  await passOn(0);
  const { clusters } = (await deployment.request("GET", "/report?format=json")).body;
  expect(clusters[0].stale.map(({ workload }) => workload)).toEqual([
    "Deployment/b",
    "Deployment/c",
    "Deployment/a",
  ]);
});

test("pods near their deadline are evicted one at a time, after their owner was told, by the evictor", async () => {
  deployment.setPolicy(EVICT);
  const { pods, replicaSet } = await deploy("app", ["app-1", "app-2", "app-3"]);
  for (const [i, age] of [84, 85, 79].entries()) await flag(pods[i], age);

  expect(await passOn(0)).toMatchObject([{ evictionHeld: "its owner has not been told yet" }]);
  expect(deployment.messages()[0].message.replace(/\s+/g, " ")).toContain(
    `Its pods will be evicted from ${day(-5)}`,
  );
  await Promise.all([passOn(HOUR), passOn(HOUR), passOn(HOUR)]);
  await passOn(HOUR);
  expect(await podsLeft()).toEqual(["app-1", "app-3"]);

  await cluster.seed.pods([
    {
      namespace,
      name: "app-4",
      serviceAccount: "app",
      owner: replicaSet,
      createdAt: daysAgo(-HOUR),
      ready: false,
    },
  ]);
  expect(await passOn(2 * HOUR)).toMatchObject([{ evictionHeld: "another of its pods is being replaced" }]);
  await removePod("app-4");
  await heartbeat(3 * HOUR);
  expect(await passOn(3 * HOUR)).toMatchObject([{ evictionHeld: expect.stringContaining("no new pod") }]);
  await cluster.seed.pods([
    { namespace, name: "app-5", serviceAccount: "app", owner: replicaSet, createdAt: daysAgo(-3 * HOUR) },
  ]);
  for (const hours of [3, 4]) await passOn(hours * HOUR);
  expect(await podsLeft()).toEqual(["app-3", "app-5"]);

  const evictions = cluster.controlPlane
    .auditEvents()
    .filter(({ objectRef }) => objectRef?.subresource === "eviction" && objectRef.namespace === namespace);
  expect(
    evictions.filter(({ responseStatus }) => responseStatus.code === 201).map(({ user }) => user.username),
  ).toEqual(Array(2).fill("system:serviceaccount:token-reaper:evictor"));
  expect(
    new Set(
      deployment
        .events()
        .filter(({ detailType }) => detailType === "eviction")
        .map(({ detail }) => detail.evidence.pod),
    ),
  ).toEqual(new Set(["app-1", "app-2"]));
});

test("a disruption budget stops an eviction, and its place in our budget goes to another", async () => {
  deployment.setPolicy(`${EVICT}budget: { evictionsPerDay: 1 }`);
  for (const name of ["a-guarded", "b-free", "c-free"]) await flag((await deploy(name, [name])).pods[0], 85);
  const path = `/apis/policy/v1/namespaces/${namespace}/poddisruptionbudgets`;
  await cluster.controlPlane.create(path, {
    metadata: { name: "guard" },
    spec: { minAvailable: 1, selector: { matchLabels: { app: "a-guarded" } } },
  });
  await cluster.controlPlane.patch(`${path}/guard/status`, {
    status: {
      observedGeneration: 1,
      disruptionsAllowed: 0,
      currentHealthy: 1,
      desiredHealthy: 1,
      expectedPods: 1,
    },
  });

  await passOn(0);
  expect(await passOn(0)).toMatchObject([
    { evictionHeld: expect.stringContaining("disruption budget") },
    { evictionHeld: null },
    { evictionHeld: "the budget is 1 evictions a day" },
  ]);
  expect(await podsLeft()).toEqual(["a-guarded", "c-free"]);
  expect((await deployment.request("GET", "/clusters")).body.items[0].status).toBe("complete");
});

test.each([
  ["by default", "mode: enforce\naudit: push"],
  ["in report mode", EVICT.replace("enforce", "report")],
  ["while paused", EVICT, "/pause"],
])("no pod is evicted %s", async (_, policy, route) => {
  deployment.setPolicy(policy);
  if (route) await deployment.request("POST", route);
  await flag((await deploy("app", ["app-1"])).pods[0], 89);
  for (const days of [0, HOUR]) expect(await passOn(days)).toHaveLength(1);
  expect(await podsLeft()).toEqual(["app-1"]);
});

test("nor by a dry run, or in report mode, after its owner was told", async () => {
  deployment.setPolicy(EVICT);
  await flag((await deploy("app", ["app-1"])).pods[0], 89);
  await passOn(0);
  await deployment.request("POST", "/scans", { dryRun: true });
  await deployment.drain();
  deployment.setPolicy(EVICT.replace("enforce", "report"));
  await passOn(HOUR);
  expect(await podsLeft()).toEqual(["app-1"]);
});

test("nor on a notice from before the table was recovered", async () => {
  deployment.setPolicy(EVICT);
  await flag((await deploy("app", ["app-1"])).pods[0], 89);
  await passOn(0);
  await deployment.recoverFrom(await deployment.items());
  await deployment.request("POST", "/resume");
  expect(await passOn(0)).toMatchObject([{ evictionHeld: expect.stringContaining("needs a new one") }]);
  await passOn(0);
  expect([told().at(-1), await podsLeft()]).toEqual(["stale-reminder", ["app-1"]]);
  await passOn(0);
  expect(await podsLeft()).toEqual([]);
});

test("a pod that no controller would replace is never evicted", async () => {
  deployment.setPolicy(EVICT);
  await flag((await cluster.seed.pods([{ namespace, name: "bare", serviceAccount: "app" }]))[0], 89);
  await passOn(0);
  expect(await passOn(0.5)).toMatchObject([
    { workload: "Pod/bare", evictionHeld: "no controller would replace the pod" },
  ]);
  expect(await podsLeft()).toEqual(["bare"]);
});

test("a pod that is replaced under its name just before the eviction is left alone", async ({
  onTestFinished,
}) => {
  deployment.setPolicy(EVICT);
  const { pods, replicaSet } = await deploy("app", ["app-0"]);
  await flag(pods[0], 89);
  await passOn(0);
  const stop = aws.intercept(async ({ action, input }) => {
    if (action !== "PutItem" || !input.Item.sk.S.startsWith("budget#")) return;
    stop();
    await removePod("app-0");
    await cluster.seed.pods([{ namespace, name: "app-0", serviceAccount: "app", owner: replicaSet }]);
  });
  onTestFinished(stop);
  expect(await passOn(0)).toMatchObject([{ evictionHeld: expect.stringContaining("(409)") }]);
  expect(await podsLeft()).toEqual(["app-0"]);
  expect(told()).not.toContain("eviction");
});

test("a tenant's pod is evicted as the tenant, and only if the tenant may", async () => {
  const policy = `${EVICT}impersonate: { ${namespace}: janitor }`;
  const tenant = `system:serviceaccount:${namespace}:janitor`;
  await addTenant(cluster, namespace, ["patch", "delete"]);
  await applyPrintedRbac(cluster.controlPlane, "--enforce", "--policy", await scratchPath(policy));
  deployment.setPolicy(policy);
  await flag((await deploy("app", ["app-1"])).pods[0], 89);
  await passOn(0);
  expect(await passOn(0)).toMatchObject([{ evictionHeld: expect.stringContaining(tenant) }]);
  expect(await podsLeft()).toEqual(["app-1"]);

  const rules = [{ resources: ["pods/eviction"], verbs: ["create"] }];
  await cluster.seed.grant({ kind: "User", name: tenant }, rules, { namespace });
  await passOn(HOUR);
  expect(await podsLeft()).toEqual([]);
  const evictions = () =>
    cluster.controlPlane
      .auditEvents()
      .filter(({ objectRef }) => objectRef?.subresource === "eviction" && objectRef.namespace === namespace);
  await expect
    .poll(() => evictions().at(-1))
    .toMatchObject({
      user: { username: "system:serviceaccount:token-reaper:evictor" },
      impersonatedUser: { username: tenant },
      responseStatus: { code: 201 },
    });
});
