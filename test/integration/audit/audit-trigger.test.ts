import { gzipSync } from "node:zlib";
import { afterEach, expect, test } from "vitest";
import { AUDIT_FILTER_PATTERN } from "../../../functions/adapters/audit-log/filter-pattern.ts";
import { parseMessage } from "../../../functions/adapters/audit-log/parse-event.ts";
import { auditEvent, pushAuditLog, secretUseEvent, staleEvent } from "../../sandbox/audit-events.ts";
import { AUDIT_STREAM, AwsError, kinesisEvent, matchesFilter, subscriptionEvent } from "../../sandbox/aws.ts";
import { tokenReaper } from "../../sandbox/command.ts";
import { type Deployment, handlerOutput, startDeployment } from "../../sandbox/deployment.ts";
import { ENFORCE_AT_ONCE } from "../../sandbox/scanner.ts";
import { aws, cluster, deployment, useEksCluster } from "../../sandbox/setup.ts";
import { day, daysAgo, labels, unusedToken } from "../../sandbox/tokens.ts";

const HOUR = 3_600_000;

// After-hooks run last to first, so this also ships the events of removing the tokens, which the next test must not get.
afterEach(() => void cluster.shipAuditLog());
useEksCluster({ deploy: `${ENFORCE_AT_ONCE}audit: push` });

const call = async (token: string, agent: string) =>
  (await cluster.controlPlane.request("GET", "/api", undefined, { token, headers: { "user-agent": agent } }))
    .status;
const deliver = (events: string[]) =>
  deployment.audit(subscriptionEvent({ logGroup: cluster.logGroup, events }));
const get = async (url: string) => (await deployment.request("GET", url)).body;
const contents = async (of: Deployment) =>
  (await of.items()).map(({ pk, sk, data }) => `${pk.S} ${sk.S} ${data.S}`).sort();
const callsSince = (from: number, action: string) =>
  aws.calls.slice(from).filter((one) => one.action === action);

async function staleCall(namespace: string) {
  const image = "fluent/fluent-bit:1.8.15";
  await cluster.seed.deployment({
    namespace,
    name: "shipper",
    serviceAccount: "logs",
    image,
    pods: ["shipper-a", "shipper-b"],
    createdAt: daysAgo(60),
  });
  for (const [pod, age] of [
    ["shipper-a", 60],
    ["shipper-b", 20],
  ] as const) {
    expect(
      await call(
        await cluster.seed.staleToken({ namespace, serviceAccount: "logs", pod, issuedAt: daysAgo(age) }),
        "Fluent-Bit",
      ),
    ).toBe(200);
  }
}

test("the filter passes the four kinds of real event and our heartbeat, and little else", async () => {
  const [valid, invalid] = await cluster.seed.tokens([
    unusedToken("f/valid", { lastUsed: day(-1) }),
    unusedToken("f/invalid", { invalidSince: day(-1) }),
  ]);
  await deployment.cron();
  await staleCall("filtered");
  await call(valid.token, "jenkins");
  await call(invalid.token, "jenkins");

  const all = cluster.shipAuditLog().map(({ message }) => ({
    message,
    type: parseMessage(message)?.type,
    passes: matchesFilter(AUDIT_FILTER_PATTERN, message),
  }));
  const types = (passes: boolean) =>
    [...new Set(all.filter((one) => one.passes === passes).map(({ type }) => type))].sort();
  expect(types(false)).toEqual(["other"]);
  expect(types(true)).toEqual(["last-used-patch", "other", "refusal", "secret-use", "stale-use"]);
  const others = all.filter(({ passes, type }) => passes && type === "other");
  expect(others.some(({ message }) => message.includes("token-reaper:scanner"))).toBe(true);
  expect(others.length).toBeLessThan(all.length / 20);
});

test("a pod-bound token past its warning becomes a finding on the right Deployment", async () => {
  await cluster.seed.namespace("logging", { labels: { team: "observability" } });
  await cluster.seed.deployment({
    namespace: "logging",
    name: "bystander",
    serviceAccount: "logs",
    pods: ["bystander-a"],
  });
  await staleCall("logging");
  await pushAuditLog(cluster, deployment);
  await deployment.cron();
  await deployment.cron();

  expect((await get("/stale")).items).toMatchObject([
    {
      namespace: "logging",
      workload: "Deployment/shipper",
      state: "stale",
      owner: "observability",
      pods: ["shipper-a", "shipper-b"],
      images: ["fluent/fluent-bit:1.8.15"],
      userAgent: "Fluent-Bit",
      issuedAt: expect.stringContaining(day(-60)),
      expiresAt: expect.stringContaining(day(30)),
      assumedMaxTokenAge: "90d",
      advice: expect.stringContaining("1.9.4"),
    },
  ]);
  expect(deployment.events().map(({ detailType }) => detailType)).toEqual(["summary", "stale-finding"]);
  expect(deployment.messages()).toMatchObject([
    { attributes: { owner: "(none)" } },
    {
      attributes: { owner: "observability" },
      message: expect.stringContaining("logging/Deployment/shipper"),
    },
  ]);
  expect((await get("/clusters")).items[0].audit).toMatchObject({ logging: "on", via: "push", fresh: true });
});

test("the audit command reads the same log, and names the workload when given a kubeconfig", async () => {
  await staleCall("from-file");
  const { auditLogPath, kubeconfig } = cluster.controlPlane;
  const rowsOf = async (...flags: string[]) =>
    (await tokenReaper(["audit", auditLogPath, "-o", "json", ...flags]))
      .json()
      .stale.filter(({ namespace }) => namespace === "from-file");
  expect(await rowsOf()).toMatchObject([
    {
      serviceAccount: "logs",
      workload: null,
      pods: ["shipper-a", "shipper-b"],
      expiresAt: expect.stringContaining(day(30)),
    },
  ]);
  expect(await rowsOf("--kubeconfig", kubeconfig())).toMatchObject([{ workload: "Deployment/shipper" }]);
});

test("a refused use raises one lockout within its delivery, with the probable caller", async () => {
  const { token } = await cluster.seed.token(unusedToken("ci/deployer"));
  await deployment.cron();
  expect(await call(token, "jenkins/2.4")).toBe(401);
  const events = cluster.shipAuditLog().map(({ message }) => message);
  for (const _ of ["delivered", "and again"]) {
    await deliver(events);
    expect(await deployment.drain()).toEqual({ messages: 1, failed: [] });
  }

  expect(deployment.events().filter(({ detailType }) => detailType === "lockout")).toMatchObject([
    {
      detail: {
        token: { name: "deployer" },
        evidence: { triedOn: day(0), probableCaller: "jenkins/2.4 from 127.0.0.1" },
      },
    },
  ]);
  expect(deployment.messages().at(-1)?.message.replace(/\s+/g, " ")).toContain(
    "The caller is probably jenkins/2.4 from 127.0.0.1",
  );
  deployment.setDay(31);
  await deployment.cron();
  expect(await labels(cluster.controlPlane)).toEqual({ "ci/deployer": day(0) });
});

test("a caller whose 401 comes in a later batch than the patch is still found", async () => {
  const { token } = await cluster.seed.token(unusedToken("ci/deployer"));
  await deployment.cron();
  expect(await call(token, "jenkins/2.4")).toBe(401);
  const events = cluster.shipAuditLog().map(({ message }) => message);
  for (const type of ["last-used-patch", "refusal"]) {
    await deliver(events.filter((event) => parseMessage(event)?.type === type));
    expect(await deployment.drain()).toEqual({ messages: 1, failed: [] });
  }
  expect((await get("/tokens/ci/deployer")).evidence.probableRefusedCaller.userAgent).toBe("jenkins/2.4");
  expect(deployment.events().filter(({ detailType }) => detailType === "lockout")).toHaveLength(1);
});

test("with onLockout: restore the client gets 200 again, unless someone else invalidated the token", async () => {
  deployment.setPolicy(`${ENFORCE_AT_ONCE}onLockout: restore\naudit: push`);
  const [ours, theirs] = await cluster.seed.tokens([
    unusedToken("ci/ours"),
    unusedToken("ci/theirs", { invalidSince: day(-2) }),
  ]);
  await deployment.cron();
  await deployment.request("POST", "/pause");
  expect([await call(ours.token, "a"), await call(theirs.token, "b")]).toEqual([401, 401]);
  await pushAuditLog(cluster, deployment);
  expect([await call(ours.token, "a"), await call(theirs.token, "b")]).toEqual([200, 401]);
  expect((await get("/tokens/ci/ours")).history.map(({ type }) => type)).toEqual([
    "invalidation",
    "lockout",
    "restore",
  ]);
  expect((await get("/tokens/ci/theirs")).history.map(({ type }) => type)).toEqual(["adoption", "lockout"]);
});

test("audit input never invalidates or deletes, even a token that is due", async () => {
  await cluster.seed.tokens([
    unusedToken("ci/due-for-deletion", { invalidSince: day(-60) }),
    unusedToken("ci/due"),
  ]);
  deployment.setPolicy("mode: report");
  await deployment.cron();
  deployment.setPolicy(ENFORCE_AT_ONCE);
  const stamp = (name: string) =>
    auditEvent(Date.now(), {
      verb: "patch",
      user: { username: "system:apiserver" },
      objectRef: { resource: "secrets", namespace: "ci", name },
    });
  const from = aws.calls.length;
  await deliver([stamp("due-for-deletion"), stamp("due"), stamp("unknown")]);
  expect(new Set(aws.calls.slice(from).map(({ service }) => service))).toEqual(new Set(["dynamodb", "sqs"]));
  expect(await deployment.drain()).toEqual({ messages: 2, failed: [] });
  expect(await labels(cluster.controlPlane)).toEqual({ "ci/due-for-deletion": day(-60), "ci/due": null });
});

test("an accepted use records its caller and counts as activity, for a Secret that existed then", async () => {
  await cluster.seed.tokens([
    unusedToken("ci/unstamped"),
    unusedToken("ci/namesake", { createdAt: daysAgo(150), lastUsed: undefined }),
  ]);
  await deliver([
    secretUseEvent(daysAgo(3).getTime(), "ci/unstamped"),
    secretUseEvent(daysAgo(160).getTime(), "ci/namesake"),
    // Without a recent event the log would count as stopped, which holds every step.
    auditEvent(Date.now()),
  ]);
  await deployment.cron();
  expect(await get("/tokens/ci/unstamped")).toMatchObject({
    token: { reason: "recently-used", lastUsed: day(-3) },
    evidence: { callers: [{ userAgent: "jenkins", sourceIp: "192.0.2.7" }] },
  });
  expect(await get("/tokens/ci/namesake")).toMatchObject({
    token: { state: "invalidated" },
    evidence: { callers: [] },
  });
});

function busyPods(count: number): string[] {
  const start = Date.now() - 4 * HOUR;
  return Array.from({ length: count }, (_, i) =>
    staleEvent(start + (i * 3 * HOUR) / count, {
      namespace: "busy",
      serviceAccount: "app",
      pod: { name: `app-${i % 10}`, uid: `uid-${i % 10}` },
      issuedAt: start - 50 * HOUR - (i % 10) * 1000,
    }),
  );
}
const inBatches = (events: string[], size: number) =>
  Array.from({ length: events.length / size }, (_, i) => events.slice(i * size, (i + 1) * size));

test("batches delivered twice, out of order or at once leave the same state", async ({ onTestFinished }) => {
  const uses = Array.from({ length: 30 }, (_, i) =>
    secretUseEvent(Date.now() - i * HOUR, "ci/shared", { userAgent: `agent-${i % 8}` }),
  );
  const batches = inBatches([...busyPods(300), ...uses], 15);
  for (const batch of batches) await deliver(batch);

  const other = await startDeployment(aws);
  onTestFinished(() => other.stop());
  const send = (events: string[]) => other.audit(subscriptionEvent({ logGroup: cluster.logGroup, events }));
  for (const batch of batches.toReversed().slice(0, 12)) await send(batch.toReversed());
  await Promise.all(batches.map(send));
  expect(await contents(other)).toEqual(await contents(deployment));
  expect(await contents(other)).toHaveLength(12);
});

test("100,000 events from 10 pods cost tens of writes", async () => {
  const from = aws.calls.length;
  for (const batch of inBatches(busyPods(100_000), 1000)) await deliver(batch);
  expect(callsSince(from, "PutItem").length).toBeLessThan(100);
  expect((await deployment.items()).filter(({ sk }) => sk.S.startsWith("sighting#"))).toHaveLength(10);
});

test("Kinesis brings other accounts and regions, and a record that cannot be read stops no other", async () => {
  const events = [secretUseEvent(Date.now(), "ci/x")];
  const event = kinesisEvent([
    { logGroup: "", events: [], messageType: "CONTROL_MESSAGE" },
    { logGroup: "/aws/eks/broken/cluster", events },
    {
      logGroup: "/aws/eks/far/cluster",
      account: "444455556666",
      filterName: "token-reaper-ap-south-1",
      events,
    },
    { logGroup: "/aws/lambda/other", events },
  ]);
  event.Records[1].kinesis.data = btoa("not gzip");
  expect(await deployment.audit(event)).toEqual({
    batchItemFailures: [{ itemIdentifier: event.Records[1].kinesis.sequenceNumber }],
  });
  expect([...new Set((await deployment.items()).map(({ pk }) => pk.S))]).toEqual([
    "arn:aws:eks:ap-south-1:444455556666:cluster/far",
  ]);
});

test("a payload that unpacks past the limit is refused, with the limit", async () => {
  const data = gzipSync(Buffer.alloc(17 * 1024 * 1024, " ")).toString("base64");
  await expect(deployment.audit({ awslogs: { data } })).rejects.toThrow("past the limit of 16 MiB");
});

test("no request or response body is stored or logged, from a whole record or a cut one", async () => {
  const bodies = { requestObject: { data: "BODY-MARKER" }, responseObject: { status: "BODY-MARKER" } };
  const whole = [
    secretUseEvent(Date.now(), "ci/x", bodies),
    staleEvent(Date.now(), { namespace: "ci", serviceAccount: "x", issuedAt: daysAgo(2).getTime() }, bodies),
  ];
  await deliver([...whole, ...whole.map((event) => event.slice(0, -3))]);
  await deployment.cron();
  expect(handlerOutput.join()).toContain('"unreadable":2');
  expect(JSON.stringify([await deployment.items(), handlerOutput, deployment.events()])).not.toContain(
    "BODY-MARKER",
  );
});

test("with no subscription a pass polls the log: a day back at first, then from its cursor with an overlap", async () => {
  deployment.setPolicy("");
  const append = (at: number, name: string) =>
    aws.logs.append(cluster.account, cluster.region, cluster.logGroup, AUDIT_STREAM, [
      { timestamp: at, message: secretUseEvent(at, name) },
    ]);
  await cluster.seed.tokens(["ancient", "late"].map((name) => unusedToken(`polled/${name}`)));
  append(daysAgo(2).getTime(), "polled/ancient");
  await staleCall("polled");
  cluster.shipAuditLog();

  const from = aws.calls.length;
  await deployment.cron();
  expect((await get("/stale?namespace=polled")).items).toMatchObject([{ workload: "Deployment/shipper" }]);
  expect((await get("/clusters")).items[0].audit).toMatchObject({ via: "pull", fresh: true });

  append(Date.now() - 10 * 60_000, "polled/late");
  deployment.setDay(1 / 24);
  await deployment.cron();
  expect((await get("/tokens")).items).toMatchObject([
    { name: "ancient", state: "unused" },
    { name: "late", state: "active" },
  ]);
  const [latest, earlier, next] = callsSince(from, "FilterLogEvents")
    .filter(({ input }) => !input.nextToken)
    .map(({ input }) => input);
  expect([earlier.endTime, latest.endTime - earlier.startTime]).toEqual([latest.startTime, 24 * HOUR]);
  expect(latest.endTime - next.startTime).toBe(20 * 60_000);
});

test("a log that is pushed is not polled, until the subscription falls silent", async () => {
  deployment.setPolicy("");
  await deliver([auditEvent(Date.now())]);
  const from = aws.calls.length;
  await deployment.cron();
  expect(callsSince(from, "FilterLogEvents")).toEqual([]);
  deployment.setDay(0.5);
  await deployment.cron();
  expect(callsSince(from, "FilterLogEvents")).not.toEqual([]);
  expect((await get("/clusters")).items[0].audit).toMatchObject({ via: "pull", fresh: false });
});

test("a log that cannot be read makes the pass partial, and one that is off is shown as off", async ({
  onTestFinished,
}) => {
  deployment.setPolicy("");
  onTestFinished(
    aws.intercept(({ action }) => {
      if (action === "FilterLogEvents") throw new AwsError("AccessDeniedException", "not allowed");
    }),
  );
  await deployment.cron();
  expect((await get("/clusters")).items).toMatchObject([
    {
      status: "partial",
      errors: [
        {
          message: expect.stringContaining("could not read the audit log /aws/eks/prod/cluster: not allowed"),
        },
      ],
    },
  ]);

  cluster.auditLogging = false;
  onTestFinished(() => void Object.assign(cluster, { auditLogging: true }));
  await deployment.cron();
  expect((await get("/clusters")).items).toMatchObject([
    { status: "complete", audit: { logging: "off", via: "none", fresh: false } },
  ]);
});

test.each([
  ["ValidationException", "This operation is only supported on the Standard log class.", "Infrequent Access"],
  [
    "InvalidOperationException",
    "The log group is of log-group-class INFREQUENT_ACCESS.",
    "Infrequent Access",
  ],
  ["AccessDeniedException", "User is not authorized to perform: kms:Decrypt", "encrypted with a KMS key"],
])("a log group that answers %s is explained", async (name, message, cause) => {
  deployment.setPolicy("");
  const stop = aws.intercept(({ action }) => {
    if (action === "FilterLogEvents") throw new AwsError(name, message);
  });
  await deployment.cron().finally(stop);
  expect((await get("/clusters")).items[0].errors).toEqual([{ message: expect.stringContaining(cause) }]);
});

test("where no log is read, the server's own count of stale tokens is shown, and is no error if refused", async ({
  onTestFinished,
}) => {
  const view = async () => {
    await deployment.cron();
    return (await get("/clusters")).items[0];
  };
  await deliver([auditEvent(Date.now())]);
  expect((await view()).audit.staleTokenCounter).toBeUndefined();

  deployment.setPolicy("audit: off");
  const before = (await view()).audit.staleTokenCounter;
  await staleCall("counted");
  const after = await view();
  expect(after.audit.staleTokenCounter).toEqual({ ...before, count: before.count + 2 });
  expect(Date.now() - Date.parse(before.since)).toBeLessThan(HOUR);
  expect(after.blindSpots.map(({ message }) => message)).toEqual([
    "The audit log is not read, so stale tokens go unseen.",
    expect.stringContaining("Stale tokens are in use"),
  ]);

  const path = "/apis/rbac.authorization.k8s.io/v1/clusterroles/token-reaper-scanner";
  const { rules } = await cluster.controlPlane.get(path);
  onTestFinished(() => cluster.controlPlane.patch(path, { rules }));
  await cluster.controlPlane.patch(path, { rules: rules.filter((rule) => !rule.nonResourceURLs) });
  await expect.poll(async () => (await view()).audit.staleTokenCounter, { timeout: 20_000 }).toBeUndefined();
  expect(await view()).toMatchObject({ status: "complete", blindSpots: [{ kind: "audit-log" }] });
});

test("a token that Kubernetes made and .secrets no longer lists is told apart from a lookalike", async () => {
  await cluster.seed.tokens(
    [
      ["app-token-x7k2p", "manual"],
      ["app-token-b4bbb", "auto-generated"],
      ["app-token-admin", "manual"],
    ].map(([name, kind]) => unusedToken(`dropped/${name}`, { serviceAccount: "app", kind })),
  );
  await cluster.controlPlane.create("/api/v1/namespaces/dropped/secrets", {
    type: "kubernetes.io/service-account-token",
    metadata: { name: "app-token-zzzzz", annotations: { "kubernetes.io/service-account.name": "app" } },
  });
  deployment.setPolicy("audit: push");
  await deployment.cron();
  const { items } = await get("/tokens");
  expect(items).toHaveLength(4);
  expect(items.filter((token) => token.droppedFromSecrets)).toMatchObject([{ name: "app-token-x7k2p" }]);
  const { stdout } = await tokenReaper(["explain", "dropped/app-token-x7k2p", "--api", deployment.apiUrl]);
  expect(stdout).toContain("made by Kubernetes");
});
