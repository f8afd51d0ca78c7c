import { createServer } from "node:http";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import type { Check } from "../../../functions/domain/access/doctor/check.ts";
import { DEFAULT_ROLE } from "../../sandbox/aws.ts";
import { scratchPath, tokenReaper } from "../../sandbox/command.ts";
import { accessRoleIn, startDeployment } from "../../sandbox/deployment.ts";
import { LOOPBACK, listenOnLoopback } from "../../sandbox/loopback.ts";
import { addTenant, applyPrintedRbac, memberToken, mintToken, ours } from "../../sandbox/printed-rbac.ts";
import { eventually } from "../../sandbox/process/eventually.ts";
import { startProxy } from "../../sandbox/proxy.ts";
import { createUser } from "../../sandbox/seed/rbac.ts";
import { aws, cluster, plane, useEksCluster } from "../../sandbox/setup.ts";
import { day, daysAgo, unusedToken } from "../../sandbox/tokens.ts";

const RBAC = "/apis/rbac.authorization.k8s.io/v1";
const ADMISSION = "/apis/admissionregistration.k8s.io/v1";
const POLICY = 'mode: enforce\nimpersonate: { "team-*": janitor }';

let asAdmin: string[];
let asMember: string[];
let enforcing: string[];

useEksCluster({ bare: true, keepTokens: true, access: { [DEFAULT_ROLE]: ["system:masters"] } });
beforeAll(async () => {
  asAdmin = ["--kubeconfig", plane.kubeconfig()];
  asMember = [
    "--service-accounts",
    "--kubeconfig",
    plane.kubeconfig({ token: await memberToken(aws, cluster) }),
  ];
  enforcing = ["--policy", await scratchPath(POLICY)];
});

async function doctor(args: string[], days = 0) {
  const result = await tokenReaper(["doctor", "-o", "json", ...args], { day: days });
  const { checks, passed }: { checks: Check[]; passed: boolean } = result.json();
  const having = (wanted: string) => checks.filter(({ status }) => status === wanted);
  const failed = having("failed");
  expect([result.code, passed]).toEqual(failed.length > 0 ? [1, false] : [0, true]);
  expect(failed.filter(({ fix }) => !fix)).toEqual([]);
  const namesOf = (wanted: string) => having(wanted).map(({ check }) => check);
  return { checks, failed, warnings: having("warning"), namesOf };
}

const containing = (text: string) => expect.stringContaining(text);

/** The authoriser follows a change a moment later. */
function untilServerSays(allowed: boolean, user: string, resourceAttributes: object) {
  return eventually(`the rights of ${user}`, async () => {
    const path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
    const review = await plane.create<{ status: { allowed: boolean } }>(path, {
      spec: { user, resourceAttributes },
    });
    return review.status.allowed === allowed;
  });
}

describe("with nothing installed", () => {
  test("an admin passes, and is told what a deployment would need, within 100 columns", async () => {
    const { code, stdout } = await tokenReaper(["doctor", ...asAdmin]);
    expect(code).toBe(0);
    expect(stdout).toMatch(/^ok +own-rights .*\nskipped +identities +none is installed/m);
    expect(stdout).toMatch(/token-reaper rbac \|\n +kubectl --kubeconfig \S+ --context sandbox apply -f -$/m);
    expect(stdout.split("\n").filter((line) => line.length > 100 && !line.includes("kubectl"))).toEqual([]);
  });

  test("a caller who may only read fails under a policy that enforces, over their own rights", async () => {
    const token = await createUser(plane, "reader", [
      { apiGroups: ["*"], resources: ["*"], verbs: ["get", "list"] },
    ]);
    const { failed } = await doctor(["--kubeconfig", plane.kubeconfig({ token }), ...enforcing]);
    expect(failed).toMatchObject([
      { check: "own-rights", detail: "you may not patch secrets, delete secrets" },
    ]);
  });

  test("through EKS, as a deployment goes, the missing scanner fails", async () => {
    expect((await doctor(["--cluster", "prod"])).namesOf("failed")).toEqual(["scanner", "group"]);
  });

  test("a member of the group is told what could not be checked", async () => {
    const { failed, namesOf } = await doctor([...asMember, ...enforcing]);
    expect(failed.at(-1)).toMatchObject({
      check: "identities",
      command: containing("rbac --enforce --policy"),
    });
    expect(namesOf("ok")).toEqual(["reachable", "version"]);
    expect(namesOf("unknown")).toEqual([
      "tracking",
      "group",
      "admission-policy",
      "impersonation",
      "guard",
      "stamps",
      "audit-logging",
    ]);
  });

  test("credentials that the server refuses pass no check", async () => {
    const { failed, namesOf } = await doctor(["--kubeconfig", plane.kubeconfig({ token: "wrong" })]);
    expect(failed).toMatchObject([{ check: "reachable", detail: containing("401") }]);
    expect(namesOf("ok")).toEqual([]);
  });
});

test("a report installation passes under a report policy, and fails under one that enforces", async () => {
  await addTenant(cluster, "team-a", ["patch", "delete"]);
  await applyPrintedRbac(plane);
  expect((await doctor(asMember)).namesOf("ok")).toEqual([
    "reachable",
    "version",
    "tracking",
    "scanner",
    "group",
    "stamps",
  ]);
  const { namesOf } = await doctor([...asMember, ...enforcing]);
  expect(namesOf("failed")).toEqual(["invalidator", "deleter", "group", "admission-policy"]);
  expect(namesOf("unknown")).toContain("impersonation");
});

describe("with an --enforce installation", () => {
  const repair = () => applyPrintedRbac(plane, "--enforce", ...enforcing);
  beforeAll(repair);

  test("with no Secret to try it on, the admission policy is not said to be in force", async () => {
    const { checks } = await doctor([...asAdmin, ...enforcing]);
    expect(checks.filter(({ status }) => status !== "ok")).toMatchObject([
      { check: "admission-policy", status: "unknown", detail: containing("no Secret") },
      { check: "guard", status: "skipped", detail: containing("not installed") },
      { check: "audit-logging", status: "unknown", fix: containing("--cluster") },
    ]);
  });

  test("every check passes through EKS, for an admin and for the group, and nothing is changed", async () => {
    const { path } = await cluster.seed.token(unusedToken("ci/old"));
    const [before, mark] = [await plane.get(path), plane.auditEvents().length];
    for (const flags of [
      ["--cluster", "prod"],
      ["--cluster", cluster.arn, "--service-accounts"],
    ]) {
      const { checks, namesOf } = await doctor([...flags, ...enforcing]);
      expect(checks.filter(({ status }) => status !== "ok")).toMatchObject([
        { check: "guard", status: "skipped" },
      ]);
      expect(namesOf("ok")).toHaveLength(11);
    }
    const writes = plane
      .auditEvents()
      .slice(mark)
      .filter(({ userAgent, verb }) => userAgent === "token-reaper" && verb !== "get" && verb !== "list");
    expect(writes.filter(({ requestURI }) => !/(reviews|\/token|\?dryRun=All)$/.test(requestURI))).toEqual(
      [],
    );
    expect(await plane.get(path)).toEqual(before);
  });

  test("a report policy gives warnings, and one that evicts needs the evictor", async () => {
    const { failed, namesOf } = await doctor(asMember);
    expect([failed, namesOf("warning")]).toEqual([[], ["invalidator", "deleter"]]);
    const evicting = await scratchPath(`${POLICY}\nstale: { evictBefore: 7d }`);
    expect((await doctor([...asMember, "--policy", evicting])).namesOf("failed")).toEqual([
      "evictor",
      "group",
    ]);
  });

  test("young tracking warns, and audit logging that is off fails", async () => {
    await cluster.seed.trackingSince(daysAgo(10));
    cluster.auditLogging = false;
    onTestFinished(async () => {
      cluster.auditLogging = true;
      await cluster.seed.trackingSince(daysAgo(900));
    });
    const { warnings, failed } = await doctor(["--cluster", "prod", ...enforcing]);
    expect(warnings).toMatchObject([{ check: "tracking", detail: containing(`until ${day(91)}`) }]);
    expect(failed).toMatchObject([{ check: "audit-logging", command: containing("update-cluster-config") }]);
  });

  test("a cluster that EKS does not have is not reachable", async () => {
    const { failed } = await doctor(["--cluster", "absent"]);
    expect(failed).toMatchObject([{ check: "reachable", detail: containing("EKS has no cluster") }]);
  });

  test("missing and excess rights are named, with the binding that gives the excess", async () => {
    const bindings = {
      "too-much": { kind: "Group", name: "token-reaper" },
      writes: { kind: "User", name: ours("scanner") },
    };
    await plane.create(`${RBAC}/namespaces/ci/roles`, {
      metadata: { name: "patcher" },
      rules: [{ apiGroups: [""], resources: ["secrets"], verbs: ["patch"] }],
    });
    for (const [name, subject] of Object.entries(bindings)) {
      const binding = { metadata: { name }, roleRef: { kind: "Role", name: "patcher" }, subjects: [subject] };
      await plane.create(`${RBAC}/namespaces/ci/rolebindings`, binding);
    }
    await plane.remove(`${RBAC}/clusterrolebindings/token-reaper-deleter`);
    await untilServerSays(false, ours("deleter"), { verb: "delete", resource: "secrets" });
    onTestFinished(async () => {
      await plane.remove(`${RBAC}/namespaces/ci/rolebindings`);
      await repair();
      await untilServerSays(true, ours("deleter"), { verb: "delete", resource: "secrets" });
    });

    for (const caller of [asAdmin, asMember]) {
      expect((await doctor([...caller, ...enforcing])).failed).toMatchObject([
        { check: "scanner", detail: "may also patch secrets in ci, through RoleBinding/ci/writes" },
        { check: "deleter", detail: "may not delete secrets", command: containing("rbac --enforce") },
        { check: "group", command: containing("-n ci edit rolebinding too-much") },
      ]);
    }
  });

  test("an access role with rights from outside the group fails", async () => {
    aws.eks.addAccessEntry(cluster, accessRoleIn(), ["token-reaper", "system:masters"]);
    onTestFinished(() => void aws.eks.addAccessEntry(cluster, accessRoleIn(), ["token-reaper"]));
    const { failed } = await doctor(["--cluster", "prod", "--service-accounts", ...enforcing]);
    expect(failed).toMatchObject([
      { check: "group", detail: containing("the caller may also list secrets") },
    ]);
  });

  test("a caller who may read nothing does not pass", async () => {
    const kubeconfig = plane.kubeconfig({ token: await mintToken(plane, "ci/old") });
    const { failed } = await doctor(["--kubeconfig", kubeconfig]);
    expect(failed.at(-1)).toMatchObject({ check: "identities", fix: containing("--service-accounts") });
  });

  test("an admission policy that the server does not apply fails", async () => {
    const proxy = await startProxy(plane);
    onTestFinished(proxy.stop);
    proxy.intercept(({ method }) => (method === "PATCH" ? { status: 200, body: "{}" } : undefined));
    const { failed } = await doctor(["--kubeconfig", proxy.kubeconfig(), ...enforcing]);
    expect(failed).toMatchObject([{ check: "admission-policy", detail: containing("allowed a dry run") }]);
  });

  test.each([
    ["only warns", "validatingadmissionpolicybindings", { validationActions: ["Warn"] }, "does not deny"],
    [
      "has lost a rule",
      "validatingadmissionpolicies",
      { validations: [{ expression: "request.operation == 'DELETE'" }] },
      "not the one",
    ],
  ])("an admission policy that %s fails", async (_, resource, spec, detail) => {
    await plane.patch(`${ADMISSION}/${resource}/token-reaper`, { spec });
    onTestFinished(async () => {
      await plane.remove(`${ADMISSION}/${resource}/token-reaper`);
      await repair();
    });
    const { failed } = await doctor([...asMember, ...enforcing]);
    expect(failed).toMatchObject([{ check: "admission-policy", detail: containing(detail) }]);
  });

  test("each tenant must exist, be open to impersonation, and be able to patch and delete", async () => {
    await addTenant(cluster, "team-gone", ["patch", "delete"]);
    await addTenant(cluster, "team-weak", ["patch"]);
    await repair();
    await plane.remove("/api/v1/namespaces/team-gone/serviceaccounts/janitor");
    await addTenant(cluster, "team-late", ["patch", "delete"]);
    const { failed } = await doctor([...asMember, ...enforcing]);
    expect(failed.filter(({ check }) => check === "impersonation")).toMatchObject([
      { subject: "team-gone/janitor", command: containing("create serviceaccount janitor") },
      { subject: "team-late/janitor", detail: "may not be impersonated by the invalidator or deleter" },
      { subject: "team-weak/janitor", detail: "may not delete secrets" },
    ]);
  });

  test("a tenant that has left the policy, and kept its binding, fails", async () => {
    const policy = ["--policy", await scratchPath("mode: enforce")];
    await applyPrintedRbac(plane, "--enforce", ...policy);
    const { failed } = await doctor([...asAdmin, ...policy]);
    expect(failed[0]).toMatchObject({ command: containing("-n team-a delete rolebinding,role") });
    expect(failed.map(({ check }) => check)).not.toContain("admission-policy");
  });
});

test("a deployment needs a subscriber, a recent complete pass and a flowing audit log", async () => {
  const deployment = await startDeployment(aws);
  onTestFinished(deployment.stop);
  const api = ["--api", deployment.apiUrl];
  const { TOPIC_ARN: topic } = deployment.variables;
  aws.sns.unsubscribeAll(topic);
  aws.sns.subscribe(topic, "pending@example.com", { confirmed: false });
  expect((await doctor(api)).namesOf("failed")).toEqual(["notifications", "clusters"]);

  aws.sns.subscribe(topic, "team@example.com");
  cluster.shipAuditLog();
  await deployment.cron();
  expect((await doctor(api)).namesOf("ok")).toEqual(["api", "notifications", "pass", "audit-coverage"]);

  deployment.setDay(1);
  expect((await doctor(api, 1)).namesOf("failed")).toEqual(["pass", "audit-coverage"]);

  cluster.accessEntries.clear();
  await deployment.cron();
  expect((await doctor([...api, "--cluster", "prod"])).failed[0]).toMatchObject({
    subject: "prod",
    detail: expect.stringMatching(/^blind: .*401/),
  });
});

test("an address that is not a deployment fails", async () => {
  const { port, stop } = await listenOnLoopback(createServer((_, response) => response.end("{}")));
  onTestFinished(stop);
  const { namesOf } = await doctor(["--api", `http://${LOOPBACK}:${port}`]);
  expect([namesOf("failed"), namesOf("ok")]).toEqual([["api"], []]);
});
