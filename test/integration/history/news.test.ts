import { afterEach, beforeEach, expect, onTestFinished, test } from "vitest";
import { pushAuditLog } from "../../sandbox/audit-events.ts";
import { AwsError } from "../../sandbox/aws.ts";
import { scratchPath, tokenReaper } from "../../sandbox/command.ts";
import { statusReply } from "../../sandbox/proxy.ts";
import {
  aws,
  cluster,
  deployment,
  deployWith,
  passOn,
  plane,
  proxy,
  seed,
  useEksCluster,
} from "../../sandbox/setup.ts";
import { day, labels, secretPath, setLabel, unusedToken } from "../../sandbox/tokens.ts";
import { startReceiver } from "./receiver.ts";

afterEach(() => void cluster.shipAuditLog());
useEksCluster({ proxy: true });
beforeEach(async () => {
  for (const team of ["ci", "shop"]) await seed.namespace(team, { labels: { team } });
});

const RBAC = "rbac.authorization.k8s.io";
const KEY = `whsec_${Buffer.from("a key that only the receiver has").toString("base64")}`;
const inUse = (name, more = {}) => unusedToken(name, { lastUsed: day(0), ...more });
const call = (token) =>
  plane.request("GET", "/api", undefined, { token, headers: { "user-agent": "jenkins" } });
const told = (...types) =>
  deployment
    .events()
    .flatMap(({ detail }) => (types.length === 0 || types.includes(detail.type) ? [detail] : []));
const briefly = (events) =>
  events.map(({ type, token, severity }) => `${type} ${token?.name ?? "-"} ${severity}`).sort();

async function add(object, path) {
  await plane.apply(object);
  onTestFinished(() => plane.remove(path));
}
const bindAdmin = (name, subject) =>
  add(
    {
      apiVersion: `${RBAC}/v1`,
      kind: "ClusterRoleBinding",
      metadata: { name },
      roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: "cluster-admin" },
      subjects: [subject ?? { kind: "ServiceAccount", namespace: "ci", name }],
    },
    `/apis/${RBAC}/v1/clusterrolebindings/${name}`,
  );

/** A cluster in which nothing has changed yet, and the step that changes one thing of each kind. */
async function quietCluster() {
  const keep = { "token-reaper/keep-until": day(3), "token-reaper/keep-reason": "a drill" };
  const [sleeper, leaked] = await seed.tokens([
    unusedToken("ci/sleeper", { lastUsed: day(-355) }),
    inUse("shop/leaked"),
    inUse("ci/climber"),
    inUse("shop/kept", { annotations: keep }),
  ]);
  await bindAdmin("sleeper");
  const change = async () => {
    await plane.apply({
      apiVersion: "v1",
      kind: "ServiceAccount",
      metadata: { namespace: "ci", name: "fresh" },
    });
    await bindAdmin("fresh");
    await plane.create("/api/v1/namespaces/ci/secrets?fieldManager=terraform", {
      type: "kubernetes.io/service-account-token",
      metadata: { name: "fresh", annotations: { "kubernetes.io/service-account.name": "fresh" } },
    });
    await bindAdmin("climber");
    const metadata = { namespace: "ci", name: "settings" };
    await add(
      { apiVersion: "v1", kind: "ConfigMap", metadata, data: { auth: leaked.token } },
      "/api/v1/namespaces/ci/configmaps/settings",
    );
    await plane.patch(secretPath("ci/climber"), {
      metadata: { annotations: { "token-reaper/keep-until": "9999-12-31" } },
    });
    expect((await call(sleeper.token)).status).toBe(200);
  };
  return { change, values: [sleeper.token, leaked.token].map((token) => token.split(".")[2]) };
}

const CHANGES = [
  "awakening sleeper critical",
  "creation fresh critical",
  "escalation climber critical",
  "exemption climber high",
  "exposure leaked medium",
];

test("in report mode the handlers tell each change once, across a crash and a repeated message", async () => {
  const { change, values } = await quietCluster();
  await deployWith("audit: push");
  await passOn(0);
  expect(told().filter(({ type }) => type !== "exemption-ending")).toMatchObject([
    {
      type: "summary",
      severity: "high",
      evidence: { tokens: "4", critical: "1", unused: "1", unjustified: "3" },
    },
  ]);

  await change();
  await pushAuditLog(cluster, deployment);
  const [awakening] = told("awakening");
  expect(awakening.evidence).toMatchObject({
    idleDays: "355",
    power: "cluster-admin",
    caller: "jenkins from 127.0.0.1",
  });
  expect(awakening.commands[0]).toContain(
    `token-reaper revoke ci/sleeper --reason 'unexpected use' --api ${deployment.apiUrl}`,
  );
  expect(deployment.messages().at(-1)).toMatchObject({
    attributes: { type: "awakening", severity: "critical" },
    message: expect.stringMatching(/idle for 355\s+days.*token-reaper revoke.*critical, cluster-admin/s),
  });

  await deployment.schedule();
  const message = aws.sqs.take(deployment.variables.QUEUE_URL);
  const stop = aws.intercept(({ action, input }) => {
    if (action === "PutItem" && input.Item.sk.S.startsWith("token#shop/"))
      throw new AwsError("AccessDeniedException", "no");
  });
  expect((await deployment.reconcile(message)).batchItemFailures).toHaveLength(1);
  stop();
  for (const _ of [1, 2]) expect((await deployment.reconcile(message)).batchItemFailures).toEqual([]);

  const types = ["awakening", "creation", "escalation", "exemption", "exposure"];
  expect(briefly(told(...types))).toEqual(CHANGES);
  expect(
    [...told("creation"), ...told("escalation"), ...told("exposure")].map(({ evidence }) => evidence),
  ).toMatchObject([
    { fieldManager: "terraform" },
    { binding: "ClusterRoleBinding/climber", was: "none" },
    { place: "ConfigMap ci/settings (data.auth)" },
  ]);
  const history = async (query = "") => (await deployment.request("GET", `/history${query}`)).body.items;
  expect(briefly((await history()).filter(({ type }) => types.includes(type)))).toEqual(
    [...CHANGES, "exemption kept low"].sort(),
  );
  expect(JSON.stringify(await history("?owner=shop"))).not.toContain("ci/settings");
  const gate = () =>
    tokenReaper(["status", "--api", deployment.apiUrl, "--fail-on", "awakening,exemption-lifted"]);

  const from = aws.calls.length;
  await passOn(0);
  expect(
    aws.calls
      .slice(from)
      .filter(({ action, input }) => action === "PutItem" && input.Item.sk.S.startsWith("token#")),
  ).toEqual([]);
  expect((await gate()).code).toBe(0);

  await passOn(4);
  expect(
    await tokenReaper(["status", "--api", deployment.apiUrl, "--fail-on", "exemption-lifted"], { day: 4 }),
  ).toMatchObject({ code: 3 });
  await passOn(4);
  expect(told("exemption-lifted")).toMatchObject([
    { token: { name: "kept" }, evidence: { until: day(3), ranOut: "secret" } },
  ]);
  const written = JSON.stringify([deployment.events(), deployment.messages(), await deployment.items()]);
  for (const value of values) expect(written).not.toContain(value);
});

test("the command gives security what is high, each owner its own, and fails the gate once", async () => {
  const { change, values } = await quietCluster();
  let isDown = false;
  const { accepted, url } = await startReceiver(({ path }) =>
    isDown && path === "/security" ? [503, ""] : undefined,
  );
  const policy = await scratchPath(`notify:
  - { minSeverity: high, webhook: "env:SECURITY", signingKey: "env:KEY" }
  - { owner: ci, types: [awakening, Creation], slack: "env:CI_TEAM" }`);
  const env = { SECURITY: `${url}/security`, CI_TEAM: `${url}/ci`, KEY };
  const flags = ["--policy", policy, "--kubeconfig", plane.kubeconfig(), "--state", await scratchPath()];
  const scan = (...more) =>
    tokenReaper(["scan", "--fail-on", "creation,awakening,exposure,escalation", ...flags, ...more], { env });
  const bodies = (path) => accepted.filter((post) => post.path === path).map(({ body }) => body);

  expect((await scan("--apply")).code).toBe(0);
  await change();
  expect((await scan()).stderr).toContain(
    "found what --fail-on names: creation, awakening, exposure, escalation",
  );
  isDown = true;
  const second = await scan("--apply");
  expect(second.stderr).toContain("found what --fail-on names: creation, awakening, exposure, escalation");
  isDown = false;
  expect((await scan("--apply")).code).toBe(0);

  expect(briefly(bodies("/security").map((body) => JSON.parse(body)))).toEqual([
    ...CHANGES.slice(0, 4),
    "summary - high",
  ]);
  const [woke, made, ...more] = bodies("/ci");
  expect([woke, made, more]).toEqual([
    expect.stringContaining(
      `-n ci label --overwrite secret sleeper kubernetes.io/legacy-token-invalid-since=revoked-${day(0)}`,
    ),
    expect.stringContaining("ci/fresh (critical, cluster-admin)"),
    [],
  ]);
  expect(woke).not.toContain("token-reaper revoke");
  for (const value of values) expect(JSON.stringify(accepted) + second.stdout).not.toContain(value);
});

test("one binding that reaches many tokens is one message, and a failed read of RBAC is no change", async () => {
  const names = Array.from({ length: 12 }, (_, i) => `${i % 2 ? "ci" : "shop"}/t${i}`);
  await seed.tokens([...names.map((name) => inUse(name)), inUse("ci/admin")], { sign: false });
  await bindAdmin("admin");
  await deployWith("audit: off");
  const withoutRbac = async () => {
    const stop = proxy.intercept(({ path }) =>
      path.endsWith("/clusterrolebindings") ? statusReply(403, "Forbidden") : undefined,
    );
    await passOn(0);
    stop();
  };
  await withoutRbac();
  expect((await deployment.request("GET", "/tokens")).body.items[0]).toMatchObject({
    severity: "high",
    powersUnknown: true,
  });
  await passOn(0);
  await withoutRbac();
  await passOn(0);
  expect(told().map(({ type }) => type)).toEqual(["summary"]);

  await bindAdmin("everyone", { apiGroup: RBAC, kind: "Group", name: "system:serviceaccounts:ci" });
  await plane.patch(`/apis/${RBAC}/v1/clusterrolebindings/everyone`, {
    subjects: ["ci", "shop"].map((one) => ({
      apiGroup: RBAC,
      kind: "Group",
      name: `system:serviceaccounts:${one}`,
    })),
  });
  await passOn(0);
  await passOn(0);
  expect(told("escalation")).toMatchObject([
    { severity: "critical", evidence: { tokens: "12" }, tokens: { length: 12 } },
  ]);
  expect(deployment.messages().slice(1)).toMatchObject([
    { message: expect.stringContaining("12 tokens gained cluster-admin") },
  ]);
  expect(
    (await deployment.request("GET", "/history")).body.items.filter(({ type }) => type === "escalation"),
  ).toHaveLength(12);
});

test("a use after a restore, or after a gap between passes, is no awakening", async () => {
  const [restored, unwatched] = await seed.tokens([
    unusedToken("ci/restored"),
    inUse("ci/unwatched", { lastUsed: day(-200) }),
  ]);
  await setLabel(plane, "ci/unwatched", day(-150), "kubernetes.io/legacy-token-last-used");
  await deployWith("audit: off");
  await passOn(-60);
  await setLabel(plane, "ci/restored", day(-60));
  await passOn(-59);
  await setLabel(plane, "ci/restored", null);
  // The server notices a moment later that the label is gone.
  for (const { token } of [restored, unwatched])
    await expect.poll(async () => (await call(token)).status, { timeout: 30_000 }).toBe(200);
  await passOn(0);
  expect(told().map(({ type }) => type)).toEqual(["summary", "adoption", "restore"]);
});

test("a channel that filters notices out does not count as having been told", async () => {
  await seed.token(unusedToken("ci/old"));
  const { accepted, url } = await startReceiver();
  aws.ssm.parameters.set("/token-reaper/security", url);
  await deployWith(
    'mode: enforce\naudit: off\nnotify: [{ minSeverity: critical, slack: "ssm:/token-reaper/security" }]',
  );
  const stop = aws.intercept(({ action }) => {
    if (action === "Publish") throw new AwsError("AuthorizationError", "not allowed", 403);
  });
  await passOn(0);
  await passOn(8);
  stop();
  expect([await labels(plane), accepted]).toEqual([{ "ci/old": null }, []]);
  expect((await deployment.request("GET", "/clusters")).body.items).toMatchObject([
    { tokensWithoutChannel: 1 },
  ]);
});
