import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { unzipSync } from "fflate";
import { afterAll, beforeAll, expect, test } from "vitest";
import { DEFAULT_ACCESS_ROLE } from "../../../functions/adapters/eks/accounts.ts";
import { readPolicy } from "../../../functions/adapters/files/read-policy.ts";
import { mergePolicy } from "../../../functions/domain/policy/merge.ts";
import { ROUTES } from "../../../functions/domain/report/routes.ts";
import { HOME_ACCOUNT, startAws } from "../../sandbox/aws.ts";
import type { TemporaryFolder } from "../../sandbox/process/leftovers.ts";
import { copyCheckout, runIn, succeedIn } from "../../sandbox/stack/checkout.ts";
import { allows, isLike, service, trusts } from "../../sandbox/stack/iam.ts";
import { packagedTemplate } from "../../sandbox/stack/packaged.ts";
import {
  accessRole,
  type Described,
  describeStack,
  rolesAllowed,
  rolesWhere,
} from "../../sandbox/stack/provision.ts";
import { readTemplate } from "../../sandbox/stack/template.ts";
import { cfnLint } from "../../sandbox/tools/cfn-lint.ts";
import { needs } from "../../sandbox/tools/needs.ts";

const STREAM = `arn:aws:kinesis:us-east-1:${HOME_ACCOUNT}:stream/audit`;
const PERSON = `arn:aws:iam::${HOME_ACCOUNT}:role/platform`;
const AWAY = "444455556666";
const OTHER_POLICY = "mode: report\nunusedFor: 200d\n";
const EVERY_PARAMETER = {
  policy: "island.yml",
  email: "platform@example.com",
  schedule: "rate(6 hours)",
  lateAfterHours: 14,
  subnets: "subnet-0a1b2c3d,subnet-1a2b3c4d",
  securityGroups: "sg-0a1b2c3d",
  stream: STREAM,
  accessRole: "island-access",
  table: "recovered",
  concurrency: 25,
  auditConcurrency: 5,
  memory: 2048,
};

let plain: TemporaryFolder;
let full: TemporaryFolder;
let stack: Described;
let island: Described;

const withCfnLint = await needs(cfnLint());

beforeAll(async () => {
  [plain, full] = [copyCheckout(), copyCheckout()];
  writeFileSync(join(full.path, "island.yml"), OTHER_POLICY);
  const flags = Object.entries(EVERY_PARAMETER).flatMap(([name, value]) => ["--param", `${name}=${value}`]);
  await succeedIn(plain.path, "npm", ["run", "package"]);
  await succeedIn(full.path, "npm", ["run", "package", "--", "--stage", "island", ...flags]);
  [stack, island] = [plain, full].map(({ path }) => describeStack(packagedTemplate(path), ""));
}, 600_000);
afterAll(() => [plain, full].map((folder) => folder.remove()));

const all = ({ idsOf, properties }: Described, type: string) => idsOf(type).map(properties);
const packaged = ({ path }: TemporaryFolder, name: string) =>
  unzipSync(readFileSync(join(path, ".build", `${name}.zip`)));

test(
  "cfn-lint passes every template, with the default parameters and with all of them set",
  withCfnLint,
  async () => {
    const inFolder = (folder: string, pattern: RegExp) =>
      readdirSync(folder)
        .filter((name) => pattern.test(name))
        .map((name) => join(folder, name));
    const templates = [
      ...[plain, full].flatMap(({ path }) => inFolder(join(path, ".serverless"), /^cloudformation-/)),
      ...inFolder(join(plain.path, "infra"), /(?<!^policy)\.yml$/),
    ];
    expect(templates).toHaveLength(6);
    const { program, args } = await cfnLint();
    // W3005 is about a DependsOn that osls writes and does not need.
    const lint = [...args, "--ignore-checks", "W3005"];
    expect(await runIn(plain.path, program, [...lint, "--template", ...templates])).toMatchObject({
      code: 0,
      stdout: "",
    });
  },
);

test("the shipped policy only reports, and each stage's own goes into its packages", () => {
  expect(mergePolicy(readPolicy(join(plain.path, "infra/policy.yml"))).mode).toBe("report");
  for (const name of ["schedule", "reconcile", "api"])
    expect(Buffer.from(packaged(full, name)["policy.yml"]).toString()).toBe(OTHER_POLICY);
});

test("a bad policy stops a deployment before it bundles or changes anything", async () => {
  const [aws, checkout] = [await startAws(), copyCheckout()];
  writeFileSync(join(checkout.path, "infra/policy.yml"), "mode: enforce\nunusedfor: 5d\n");
  const { code, stdout, stderr } = await runIn(checkout.path, "npm", ["run", "deploy"], aws.environment());
  expect(code).not.toBe(0);
  expect(stdout + stderr).toContain('line 2: unknown key "unusedfor"; did you mean unusedFor?');
  expect(stdout + stderr).not.toMatch(/^\s+at /m);
  // osls asks who it is as it starts, and does not wait for the answer.
  expect(aws.calls.filter(({ action }) => action !== "GetCallerIdentity")).toEqual([]);
  expect(existsSync(join(checkout.path, ".build"))).toBe(false);
  checkout.remove();
  await aws.stop();
});

test("each parameter reaches its resources, and by default none of them is made", async () => {
  const network = { SubnetIds: ["subnet-0a1b2c3d", "subnet-1a2b3c4d"], SecurityGroupIds: ["sg-0a1b2c3d"] };
  for (const name of ["Reconcile", "Api"]) {
    expect(island.properties(`${name}LambdaFunction`)).toMatchObject({
      VpcConfig: network,
      MemorySize: 2048,
    });
    expect(island.properties(`${name}Role`).ManagedPolicyArns).toEqual(["networkpolicy"]);
    expect(stack.properties(`${name}LambdaFunction`).VpcConfig).toBeUndefined();
    expect(stack.properties(`${name}Role`).ManagedPolicyArns).toBeUndefined();
  }
  expect(all(island, "AWS::Events::Rule")).toMatchObject([{ ScheduleExpression: "rate(6 hours)" }]);
  expect(island.properties("ApiLambdaFunction").Environment.Variables).toMatchObject({
    SCHEDULE: "rate(6 hours)",
    LATE_AFTER_HOURS: "14",
  });
  expect(island.properties("NoCompletePassAlarm").EvaluationPeriods).toBe("14");
  expect(stack.properties("NoCompletePassAlarm").EvaluationPeriods).toBe(3);
  expect(all(island, "AWS::SNS::Subscription")).toMatchObject([{ Endpoint: "platform@example.com" }]);
  expect(all(stack, "AWS::SNS::Subscription")).toEqual([]);
  expect(all(island, "AWS::Lambda::EventSourceMapping")).toMatchObject([
    { ScalingConfig: { MaximumConcurrency: 25 } },
    { EventSourceArn: STREAM, FunctionResponseTypes: ["ReportBatchItemFailures"] },
  ]);
  expect(all(stack, "AWS::Lambda::EventSourceMapping")).toHaveLength(1);
  const readStream = { action: "kinesis:GetRecords", resource: STREAM };
  expect([await rolesAllowed(island, readStream), await rolesAllowed(stack, readStream)]).toEqual([
    ["AuditRole"],
    [],
  ]);
  expect(
    [island, stack].map(({ properties }) => properties("AuditLambdaFunction").ReservedConcurrentExecutions),
  ).toEqual(["5", undefined]);
  expect([island, stack].map(({ output }) => output("AccessRoleName"))).toEqual([
    "island-access",
    DEFAULT_ACCESS_ROLE,
  ]);
});

test("with the parameter table, the stack has none of its own, and its functions use that one alone", async () => {
  expect([island, stack].map(({ idsOf }) => idsOf("AWS::DynamoDB::Table"))).toEqual([[], ["Table"]]);
  const own = stack.attributesOf("Table").Ref;
  for (const [one, used, other] of [
    [island, "recovered", own],
    [stack, own, "recovered"],
  ] as const) {
    const names = all(one, "AWS::Lambda::Function").map(
      ({ Environment }) => Environment.Variables.TABLE_NAME,
    );
    expect(new Set([...names, one.output("TableName")])).toEqual(new Set([used]));
    const may = (action: string, name: string) =>
      rolesAllowed(one, {
        action: `dynamodb:${action}`,
        resource: `arn:aws:dynamodb:us-east-1:${HOME_ACCOUNT}:table/${name}`,
      });
    for (const action of ["GetItem", "Query", "PutItem"])
      expect(await may(action, used)).toEqual(["ScheduleRole", "ReconcileRole", "AuditRole", "ApiRole"]);
    expect(await may("DeleteItem", used)).toEqual(["ReconcileRole", "ApiRole"]);
    expect([await may("Query", other), await may("DeleteTable", used)]).toEqual([[], []]);
  }
});

test("by default a pass leaves half of a new account's quota of 10 to the other functions", () => {
  expect(all(stack, "AWS::Lambda::EventSourceMapping")).toMatchObject([
    { ScalingConfig: { MaximumConcurrency: 5 } },
  ]);
});

test("the table is kept and recoverable, what is stored is encrypted, and logs expire", () => {
  expect(packagedTemplate(plain.path).Resources.Table).toMatchObject({
    DeletionPolicy: "Retain",
    UpdateReplacePolicy: "Retain",
    Properties: {
      DeletionProtectionEnabled: true,
      TimeToLiveSpecification: { AttributeName: "expiresAt", Enabled: true },
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
      SSESpecification: { SSEEnabled: true },
    },
  });
  expect(all(stack, "AWS::SQS::Queue").map((queue) => queue.SqsManagedSseEnabled)).toEqual([
    true,
    true,
    true,
  ]);
  expect(all(stack, "AWS::Logs::LogGroup").map((group) => group.RetentionInDays)).toEqual([
    90, 90, 90, 90, 90,
  ]);
});

test("a message stays hidden while reconcile works on it, and reconcile may queue itself without end", () => {
  const { Timeout, RecursiveLoop } = stack.properties("ReconcileLambdaFunction");
  expect({ Timeout, RecursiveLoop }).toEqual({ Timeout: 900, RecursiveLoop: "Allow" });
  expect(stack.properties("Queue").VisibilityTimeout).toBeGreaterThan(Timeout);
  expect(all(stack, "AWS::Lambda::EventSourceMapping")).toMatchObject([{ BatchSize: 1 }]);
});

test("every asynchronous path ends in a queue that its sender may write and an alarm watches", async () => {
  const { Arn: failed } = island.attributesOf("FailedEvents");
  expect([
    all(island, "AWS::Events::Rule")[0].Targets[0].DeadLetterConfig.Arn,
    ...["ScheduleLambdaEvConf", "AuditLambdaEvConf", "AuditStreamMapping"].map(
      (id) => island.properties(id).DestinationConfig.OnFailure.Destination,
    ),
  ]).toEqual([failed, failed, failed, failed]);
  const send = { action: "sqs:SendMessage", resource: failed };
  expect(await rolesAllowed(island, send)).toEqual(["ScheduleRole", "AuditRole"]);
  const ruleMaySend = (rule: string) =>
    allows(service("events.amazonaws.com"), {
      ...send,
      context: { "aws:SourceArn": rule },
      resourcePolicy: stack.properties("FailedEventsPolicy").PolicyDocument.Statement,
    });
  expect(await ruleMaySend(stack.properties("ScheduleEventBridgeLambdaPermission1").SourceArn)).toBe(true);
  expect(await ruleMaySend(`arn:aws:events:us-east-1:${HOME_ACCOUNT}:rule/other`)).toBe(false);

  const watched = all(island, "AWS::CloudWatch::Alarm").map(({ Dimensions }) => Dimensions?.[0].Value);
  for (const id of ["DeadLetters", "FailedEvents"])
    expect(watched).toContain(island.attributesOf(id).QueueName);
});

test("the gateway has the handler's routes, each behind IAM, throttled and logged", () => {
  const expected = [...Object.values(ROUTES), { method: "GET", path: "/openapi.json" }];
  expect(
    all(stack, "AWS::ApiGatewayV2::Route")
      .map((route) => `${route.RouteKey} ${route.AuthorizationType}`)
      .sort(),
  ).toEqual(expected.map(({ method, path }) => `${method} ${path} AWS_IAM`).sort());
  const { DefaultRouteSettings, AccessLogSettings } = stack.properties("HttpApiStage");
  expect(DefaultRouteSettings.ThrottlingRateLimit).toBeGreaterThan(0);
  expect(JSON.parse(AccessLogSettings.Format)).toMatchObject({ caller: "$context.identity.userArn" });
});

test("a viewer may call the GET routes and the plan, and no other, and an operator all of them", async () => {
  for (const { method, path } of Object.values(ROUTES)) {
    const resource = `arn:aws:execute-api:us-east-1:${HOME_ACCOUNT}:httpapi/$default/${method}${path.replace(/\{\w+\}/g, "GET")}`;
    const may = (id: string) =>
      allows(
        { arn: PERSON, statements: stack.properties(id).PolicyDocument.Statement },
        { action: "execute-api:Invoke", resource },
      );
    expect([path, await may("ViewerPolicy"), await may("OperatorPolicy")]).toEqual([
      path,
      method === "GET" || path === "/plan",
      true,
    ]);
  }
});

test("one permission serves the EKS log groups of the account and region, and no other", () => {
  const fromLogs = all(stack, "AWS::Lambda::Permission").filter(({ Principal }) =>
    Principal.startsWith("logs."),
  );
  expect(fromLogs).toMatchObject([
    { FunctionName: stack.output("AuditDestination"), SourceAccount: HOME_ACCOUNT },
  ]);
  const serves = (account: string, group: string) =>
    isLike(fromLogs[0].SourceArn, `arn:aws:logs:us-east-1:${account}:log-group:${group}:*`);
  expect(serves(HOME_ACCOUNT, "/aws/eks/any-name/cluster")).toBe(true);
  expect(serves(HOME_ACCOUNT, "/aws/lambda/any-name")).toBe(false);
  expect(serves("444455556666", "/aws/eks/any-name/cluster")).toBe(false);
});

test("the access role trusts its own stage's functions but audit, which may not ask either", async () => {
  const trusted = (of: Described, parameters = {}) =>
    rolesWhere(of, ({ arn }) => trusts(accessRole(AWAY, parameters), arn));
  const three = ["ScheduleRole", "ReconcileRole", "ApiRole"];
  expect(await trusted(stack)).toEqual(three);
  expect(await trusted(island)).toEqual([]);
  expect(await trusted(island, { Stage: "*" })).toEqual(three);
  expect(await trusted(stack, { HomeAccount: "777788889999" })).toEqual([]);
  const resourcePolicy = [{ Effect: "Allow", Action: "sts:AssumeRole", Principal: { AWS: HOME_ACCOUNT } }];
  const assume = (resource: string) =>
    rolesAllowed(stack, { action: "sts:AssumeRole", resource, resourcePolicy });
  expect(await assume(accessRole(AWAY).arn)).toEqual(three);
  expect(await assume(`arn:aws:iam::${AWAY}:role/admin`)).toEqual([]);

  expect(await trusts(accessRole(HOME_ACCOUNT), PERSON)).toBe(false);
  expect(await trusts(accessRole(HOME_ACCOUNT, { People: PERSON }), PERSON)).toBe(true);
});

test("alarms take a period with no data for zero, and a lockout's looks back five minutes", () => {
  for (const name of ["NoCompletePass", "BlindCluster", "StaleNearDeadline", "Lockout", "CriticalEvent"]) {
    expect(stack.properties(`${name}Alarm`).Metrics).toMatchObject([
      { Expression: "FILL(counted, 0)", ReturnData: true },
      { Id: "counted", ReturnData: false },
    ]);
  }
  expect(stack.properties("LockoutAlarm")).toMatchObject({
    Metrics: [{}, { MetricStat: { Period: 60 } }],
    EvaluationPeriods: 5,
    DatapointsToAlarm: 1,
  });
});

test("the destination for the stream lets in the accounts that it is given", () => {
  const values = { Stream: STREAM, Accounts: "444455556666,777788889999" };
  const { properties, role } = describeStack(readTemplate("audit-destination.yml"), "", values);
  expect(JSON.parse(properties("Destination").DestinationPolicy).Statement).toMatchObject([
    { Principal: { AWS: ["444455556666", "777788889999"] } },
  ]);
  expect(role("WriterRole").trust[0].Condition.StringLike["aws:SourceArn"]).toEqual(
    [HOME_ACCOUNT, "444455556666", "777788889999"].map((account) => `arn:*:logs:*:${account}:*`),
  );
});
