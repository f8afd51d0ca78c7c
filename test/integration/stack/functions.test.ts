import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { AUDIT_FILTER_PATTERN } from "../../../functions/adapters/audit-log/filter-pattern.ts";
import { DAY, MINUTE } from "../../../functions/domain/base/time.ts";
import { subscriptionFilterName } from "../../../functions/domain/kubernetes/eks-address.ts";
import manifest from "../../../package.json" with { type: "json" };
import { kinesisEvent, matchesFilter, type RunningCluster, subscriptionEvent } from "../../sandbox/aws.ts";
import { OPERATOR, startOnboardedCluster } from "../../sandbox/deployment.ts";
import { aws, useAws } from "../../sandbox/setup.ts";
import { runIn, succeedIn } from "../../sandbox/stack/checkout.ts";
import { allows, enforceRoles, grantsOf, isLike } from "../../sandbox/stack/iam.ts";
import { type PackagedStack, startPackagedStack } from "../../sandbox/stack/packaged.ts";
import { installedProject, type Project } from "../../sandbox/stack/project.ts";
import { accessRole } from "../../sandbox/stack/provision.ts";
import { day, daysAgo, labels, removeTokens, unusedToken } from "../../sandbox/tokens.ts";
import { needs } from "../../sandbox/tools/needs.ts";
import { nodeProgram } from "../../sandbox/tools/node.ts";

// The tests of this file are one story, in order. The last three judge all that the others made the functions do.

const ACCOUNT = "444455556666";
const UNIT = "ou-abcd-11111111";
const POLICY = `
mode: enforce
stale: { evictBefore: 20d }
fleet:
  - { organization: true, listedBy: "${ACCOUNT}", regions: [eu-west-1] }
  - { units: [${UNIT}], listedBy: "${ACCOUNT}", regions: [eu-west-1] }
  - { account: "${ACCOUNT}", regions: [eu-west-1], tags: { Env: mistyped } }
`;

let cluster: RunningCluster;
let project: Project;
let stack: PackagedStack;
let iam: ReturnType<typeof enforceRoles>;

const roles = () => ({
  ...Object.fromEntries(stack.idsOf("AWS::IAM::Role").map((id) => [id, stack.role(id)])),
  AccessRole: accessRole(ACCOUNT),
});

const withNode = await needs(nodeProgram());

useAws();
beforeAll(async () => {
  // The whole story must fall on one UTC day.
  const untilMidnight = DAY - (Date.now() % DAY);
  if (untilMidnight < 5 * MINUTE) await sleep(untilMidnight);
  project = await installedProject();
  writeFileSync(join(project.path, "policy.yml"), POLICY);
  const parameters = join(project.path, "parameters.yml");
  writeFileSync(
    parameters,
    readFileSync(parameters, "utf8").replace(/# schedule: .*/, "schedule: rate(6 hours)"),
  );
  await succeedIn(project.path, "npm", ["run", "package"]);
  cluster = await startOnboardedCluster(aws, {
    name: "prod",
    account: ACCOUNT,
    region: "eu-west-1",
    policy: POLICY,
  });
  aws.organizations.administrators.add(ACCOUNT);
  aws.organizations.addUnit(UNIT);
  aws.organizations.place(ACCOUNT, UNIT);
  stack = await startPackagedStack(aws, project.path);
  iam = enforceRoles(aws, Object.values(roles()));
}, 900_000);
afterAll(() => {
  stack?.stop();
  project?.remove();
});

const typesOf = async (name: string) =>
  (await stack.request("GET", `/tokens/${name}`)).body.history.map(({ type }) => type);
const deadLetters = () => aws.sqs.take(stack.attributesOf("DeadLetters").Ref).Records.map(({ body }) => body);
/** Each value that the functions have written to a metric. */
const counted = (metric: string) => stack.log().flatMap((line) => JSON.parse(line)[metric] ?? []);

async function passOn(days: number, remainingMs?: number) {
  stack.setDay(days);
  const messages = await stack.cron(remainingMs);
  expect(deadLetters()).toEqual([]);
  return messages;
}

/** What the subscription filter lets through, once the log holds each of `texts`. */
async function delivery(...texts: string[]) {
  const events = [];
  const ship = () => {
    events.push(
      ...cluster.shipAuditLog().filter(({ message }) => matchesFilter(AUDIT_FILTER_PATTERN, message)),
    );
    return texts.every((text) => events.some(({ message }) => message.includes(text)));
  };
  await expect.poll(ship, { timeout: 30_000 }).toBe(true);
  return {
    account: ACCOUNT,
    logGroup: cluster.logGroup,
    filterName: subscriptionFilterName(cluster.region),
    events,
  };
}

let tokens: Record<string, string>;

test(
  "the schedule gives notice, then invalidates, in slices where the deadline is near",
  withNode,
  async () => {
    const names = ["ci/old", "ci/quarterly", "web/old"];
    const planted = await cluster.seed.tokens([
      ...names.map((name) => unusedToken(name)),
      unusedToken("ci/leaked", { lastUsed: day(-8) }),
    ]);
    tokens = Object.fromEntries([...names, "ci/leaked"].map((name, i) => [name, planted[i].token]));

    // So that the metrics of what is critical are written too.
    await cluster.controlPlane.apply({
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "ClusterRoleBinding",
      metadata: { name: "leaked" },
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
      subjects: [{ kind: "ServiceAccount", namespace: "ci", name: "leaked" }],
    });

    // The topic's one subscriber does not get the notices, and a rule does.
    aws.sns.unsubscribeAll(stack.output("TopicArn"));
    aws.sns.subscribe(stack.output("TopicArn"), "on-call@example.com", { filter: { type: ["lockout"] } });
    aws.eventBridge.putRule(stack.output("EventBusName"), { source: ["token-reaper"] });

    expect(await passOn(-7)).toBe(1);
    expect(await typesOf("ci/old")).toEqual(["notice"]);
    expect(await passOn(0, 2 * MINUTE)).toBeGreaterThan(1);
    expect(await labels(cluster.controlPlane)).toEqual({
      "ci/old": day(0),
      "ci/quarterly": day(0),
      "web/old": day(0),
      "ci/leaked": null,
    });
  },
);

test("the installed command works, and has the files that it and the policy point to", withNode, async () => {
  const args = [
    "scan",
    "--kubeconfig",
    cluster.controlPlane.kubeconfig(),
    "--state",
    "state",
    "--output",
    "json",
  ];
  const { code, stdout, stderr } = await runIn(project.path, project.bin, args);
  expect([code, stderr]).toEqual([0, ""]);
  expect(JSON.parse(stdout).clusters).toMatchObject([{ status: "complete", tokens: { length: 4 } }]);

  const installed = join(project.path, "node_modules/token-reaper");
  const command = readFileSync(join(installed, "dist/token-reaper.js"), "utf8");
  const pointedTo = command.match(
    /\binfra\/([-\w]+-[-\w]+\.yml|terraform\/[-\w]+)|dist\/policy\.schema\.json/g,
  );
  expect(pointedTo).toEqual(
    expect.arrayContaining([
      "infra/access-role.yml",
      "infra/audit-destination.yml",
      "dist/policy.schema.json",
    ]),
  );
  expect(pointedTo.filter((file) => !existsSync(join(installed, file)))).toEqual([]);
  expect(existsSync(join(project.path, "node_modules/@aws-sdk"))).toBe(false);
});

test("the API gives its version, the entry that matches nothing, and a plan", withNode, async () => {
  expect((await stack.request("GET", "/version")).body.version).toBe(manifest.version);
  expect((await stack.request("GET", "/fleet")).body.warnings).toEqual([
    { message: expect.stringContaining("mistyped") },
  ]);
  const plan = await stack.request("POST", "/plan", { policy: `${POLICY}deleteAfter: never` });
  expect(plan.status).toBe(200);
  expect(JSON.stringify(plan.body)).toContain("quarterly");
});

test("a result is too old after two of the stack's own intervals and an hour", withNode, async () => {
  const after = async (hours: number) => {
    stack.setDay(hours / 24);
    const [{ passIntervalMinutes, blindSpots }] = (await stack.request("GET", "/clusters")).body.items;
    expect(passIntervalMinutes).toBe(360);
    return blindSpots.filter(({ kind }) => kind === "too-old");
  };
  expect(stack.properties("NoCompletePassAlarm").EvaluationPeriods).toBe(13);
  expect(await after(12)).toEqual([]);
  expect(await after(14)).toMatchObject([{ message: expect.stringContaining("the limit is 13 hours") }]);
});

test("a pass without the audit log is partial, and one without the cluster is blind", withNode, async () => {
  const status = async () => (await stack.request("GET", "/clusters")).body.items[0].status;
  const { logGroup, endpoint } = cluster;
  aws.logs.removeGroup(ACCOUNT, cluster.region, logGroup);
  await passOn(0);
  expect(await status()).toBe("partial");
  Object.assign(cluster, { status: "FAILED", endpoint: undefined });
  await passOn(0);
  expect(await status()).toBe("failed");
  // Each pass writes all three, so that an alarm never has to look further back for data.
  expect(["CompletePasses", "PartialPasses", "BlindPasses"].map((name) => counted(name).slice(-3))).toEqual([
    [1, 0, 0],
    [0, 1, 0],
    [0, 0, 1],
  ]);
  Object.assign(cluster, { status: "ACTIVE", endpoint });
  aws.logs.createGroup(ACCOUNT, cluster.region, logGroup);
});

test(
  "a refused use in the audit log raises a lockout, and the API brings the token back",
  withNode,
  async () => {
    expect(await cluster.controlPlane.statusFor(tokens["ci/quarterly"])).toBe(401);
    await stack.invoke(
      stack.output("AuditDestination"),
      subscriptionEvent(await delivery('"code":401', '"verb":"patch","user":{"username":"system:apiserver"')),
    );
    expect(await stack.drain()).toBe(1);
    const alert = aws.sns.published.at(-1);
    expect(alert).toMatchObject({ topicArn: stack.output("TopicArn"), attributes: { type: "lockout" } });
    expect(alert.message).toContain(`token-reaper restore ci/quarterly --api ${stack.output("ApiUrl")}`);

    expect((await stack.request("POST", "/tokens/ci/quarterly/restore")).status).toBe(200);
    await expect
      .poll(() => cluster.controlPlane.statusFor(tokens["ci/quarterly"]), { timeout: 30_000 })
      .toBe(200);
    expect(counted("Restores")).toEqual([1]);
    expect(aws.eventBridge.events.at(-1)).toMatchObject({
      bus: stack.output("EventBusName"),
      detailType: "restore",
      detail: { by: OPERATOR },
    });
  },
);

test("the API revokes, restores in bulk, starts a scan and reports", withNode, async () => {
  expect((await stack.request("POST", "/tokens/ci/leaked/revoke", { reason: "in a gist" })).status).toBe(200);
  expect(await cluster.controlPlane.statusFor(tokens["ci/leaked"])).toBe(401);
  await stack.request("POST", "/tokens/web/old/revoke", { reason: "to keep it out of the restore" });
  const { body: run } = await stack.request("POST", "/restores");
  await stack.drain();
  expect((await stack.request("GET", `/runs/${run.id}`)).body).toMatchObject({ clusters: [{ changed: 1 }] });

  expect((await stack.request("POST", "/scans")).status).toBe(202);
  await stack.drain();
  expect(await typesOf("ci/leaked")).toEqual(["revocation", "revoked-token-tried"]);
  expect((await stack.request("GET", "/report")).body).toContain("quarterly");
  expect((await stack.request("GET", "/notifications")).body).toEqual({
    topic: stack.output("TopicArn"),
    subscribers: 1,
    listeners: { getEveryNotice: true, doubt: null },
    channels: [],
  });
});

test(
  "a stale token that comes through Kinesis is found, and its pod is evicted after notice",
  withNode,
  async () => {
    const pod = { namespace: "logging", serviceAccount: "shipper" };
    await cluster.seed.deployment({ ...pod, name: "shipper", pods: ["shipper-1"], createdAt: daysAgo(78) });
    const stale = await cluster.seed.staleToken({ ...pod, pod: "shipper-1", issuedAt: daysAgo(78) });
    expect(await cluster.controlPlane.statusFor(stale)).toBe(200);
    const event = kinesisEvent([await delivery("stale-token")]);
    expect(await stack.invoke(stack.output("AuditDestination"), event)).toEqual({ batchItemFailures: [] });

    await passOn(0);
    expect((await stack.request("GET", "/stale")).body.items).toMatchObject([
      { workload: "Deployment/shipper", cluster: { id: cluster.arn } },
    ]);
    await passOn(0);
    expect(aws.eventBridge.events.map(({ detailType }) => detailType)).toContain("eviction");
  },
);

test("a token that stays unused is deleted", withNode, async () => {
  for (const days of [101, 108, 139]) await passOn(days);
  const revoked = `revoked-${day(0)}`;
  expect(await labels(cluster.controlPlane)).toEqual({ "ci/leaked": revoked, "web/old": revoked });
  expect((await typesOf("ci/old")).slice(-3)).toEqual(["notice", "invalidation", "deletion"]);
});

test("the API does not take a cluster created again for the old one", withNode, async () => {
  cluster.createdAt = new Date();
  await removeTokens(cluster.controlPlane);
  const { uid } = await cluster.seed.token(unusedToken("ci/leaked"));
  const { body } = await stack.request("POST", "/tokens/ci/leaked/exempt", { until: day(200) });
  expect(body.token).toMatchObject({ uid, reason: "exempt", recreated: false });
});

test("the API offboards a cluster", withNode, async () => {
  expect(await stack.request("POST", "/offboard", { cluster: "prod" })).toMatchObject({
    status: 200,
    body: { changed: true },
  });
});

test("a message that keeps failing ends in the dead-letter queue", withNode, async () => {
  aws.sqs.put(stack.attributesOf("Queue").Ref, "{");
  await stack.drain();
  expect(deadLetters()).toEqual(["{"]);
});

test("every call was allowed by its caller's role", withNode, () => {
  const ours = Object.values(roles()).map(({ arn }) => arn);
  expect(new Set(aws.calls.map(({ caller }) => caller.roleArn))).toEqual(new Set(ours));
  expect(iam.asked.filter(({ allowed }) => !allowed)).toEqual([]);
});

test("every right was used, but those that Lambda itself uses in a function's name", withNode, async () => {
  const unused = [];
  for (const [id, { arn, statements }] of Object.entries(roles())) {
    const made = iam.asked.filter(({ role }) => role === arn);
    // This policy names no channel, and the sandbox has no KMS. rights.test.ts checks those rights.
    for (const { action, resource } of grantsOf({ statements }).filter(
      (one) => !/^(ssm|kms):/.test(one.action),
    )) {
      const alone = { arn, statements: [{ Effect: "Allow", Action: action, Resource: resource }] };
      const uses = made
        .filter((request) => isLike(action, request.action))
        .map((request) => allows(alone, request));
      if (!(await Promise.all(uses)).includes(true)) unused.push(`${id} ${action} ${resource}`);
    }
  }
  const on = (role: string, id: string, ...actions: string[]) =>
    actions.map((action) => `${role} ${action} ${stack.attributesOf(id).Arn}`);
  const toWriteItsLog = ["Schedule", "Reconcile", "Audit", "Api"].flatMap((name) =>
    on(`${name}Role`, `${name}LogGroup`, "logs:CreateLogStream", "logs:PutLogEvents"),
  );
  const toPollTheQueue = on(
    "ReconcileRole",
    "Queue",
    "sqs:ReceiveMessage",
    "sqs:DeleteMessage",
    "sqs:GetQueueAttributes",
  );
  const toKeepFailedEvents = ["ScheduleRole", "AuditRole"].flatMap((role) =>
    on(role, "FailedEvents", "sqs:SendMessage"),
  );
  expect(unused.sort()).toEqual([...toWriteItsLog, ...toPollTheQueue, ...toKeepFailedEvents].sort());
});

test("the alarms and the dashboard read exactly the metrics that the functions wrote", withNode, () => {
  // Any line that is not JSON, such as a warning of Node's, fails here too.
  const written = stack
    .log()
    .map((line) => JSON.parse(line))
    .flatMap((line) =>
      (line._aws?.CloudWatchMetrics ?? []).flatMap(({ Namespace, Dimensions, Metrics }) =>
        // The one cluster here is counted from its first pass.
        Metrics.filter(({ Name }) => line[Name] > 0 || Name === "UncountedClusters").map(({ Name }) =>
          [Namespace, Name, ...Dimensions.flat().flatMap((key) => [key, line[key]])].join(" "),
        ),
      ),
    );
  const isOurs = (metric: string) => !metric.startsWith("AWS/");
  const { widgets } = JSON.parse(stack.properties("Dashboard").DashboardBody);
  const drawn = widgets.flatMap(({ properties }) => properties.metrics ?? []).map((words) => words.join(" "));
  expect(new Set(drawn.filter(isOurs))).toEqual(new Set(written));

  const alarms = stack.idsOf("AWS::CloudWatch::Alarm");
  expect(new Set(widgets[0].properties.alarms)).toEqual(
    new Set(alarms.map((id) => stack.attributesOf(id).Arn)),
  );
  for (const { Metrics, AlarmActions, ...plain } of alarms.map(stack.properties)) {
    const { Namespace, MetricName, Dimensions } = Metrics?.at(-1).MetricStat.Metric ?? plain;
    expect(drawn).toContain([Namespace, MetricName, ...Dimensions.flatMap(Object.values)].join(" "));
    expect(AlarmActions).toEqual([stack.output("TopicArn")]);
  }
});
