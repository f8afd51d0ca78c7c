import { readFileSync } from "node:fs";
import { join } from "node:path";
import { range } from "es-toolkit";
import { expect, test } from "vitest";
import { BATCH_SIZE } from "../../../functions/jobs/base/in-batches.ts";
import { writeKubeconfig } from "../../sandbox/control-plane/kubeconfig.ts";
import { type ControlPlane, startControlPlane } from "../../sandbox/control-plane.ts";
import { freePort } from "../../sandbox/loopback.ts";
import { statusReply } from "../../sandbox/proxy.ts";
import { commandOn, ENFORCE_AT_ONCE } from "../../sandbox/scanner.ts";
import { createSeed } from "../../sandbox/seed.ts";
import { command, plane, proxy, seed, useControlPlane } from "../../sandbox/setup.ts";
import { day, daysAgo, labels, secretPath, setLabel, unusedToken } from "../../sandbox/tokens.ts";
import { kubernetesBinaries } from "../../sandbox/tools/kubernetes.ts";
import { needs } from "../../sandbox/tools/needs.ts";

useControlPlane({ proxy: true });

const READ_ALL_BUT_PODS = [
  {
    resources: ["secrets", "serviceaccounts", "namespaces", "configmaps", "replicationcontrollers"],
    verbs: ["get", "list"],
  },
  {
    apiGroups: ["apps", "batch", "rbac.authorization.k8s.io", "admissionregistration.k8s.io"],
    resources: ["*"],
    verbs: ["list"],
  },
];
const LIST_PODS = { resources: ["pods"], verbs: ["list"] };
const WRITE_SECRETS = { resources: ["secrets"], verbs: ["patch", "delete"] };
const userOf = (name: string) => ({ kind: "User", name: `system:serviceaccount:default:${name}` }) as const;
const writesBy = (server: ControlPlane, from = 0) =>
  server
    .auditEvents()
    .slice(from)
    .filter(({ userAgent, verb }) => userAgent === "token-reaper" && verb !== "get" && verb !== "list");

test("a forbidden pod list changes nothing in that namespace, and gives partial, the server's reason and exit 1", async () => {
  await seed.tokens([
    unusedToken("open/old"),
    unusedToken("shut/old"),
    unusedToken("shut/older", { invalidSince: day(-60) }),
  ]);
  const token = await seed.user("no-pods", [...READ_ALL_BUT_PODS, WRITE_SECRETS]);
  await seed.grant(userOf("no-pods"), [LIST_PODS], { namespace: "open" });

  const { cluster, reasons, code, stderr } = await command.apply(
    `${ENFORCE_AT_ONCE}references: { skip: [Pod.] }`,
    {
      kubeconfig: plane.kubeconfig({ token }),
    },
  );
  expect(await labels(plane)).toEqual({ "open/old": day(0), "shut/old": null, "shut/older": day(-60) });
  expect(reasons).toMatchObject({ "shut/old": "references-unknown", "shut/older": "references-unknown" });
  expect(cluster).toMatchObject({
    status: "partial",
    errors: [
      {
        message: expect.stringContaining(
          'cannot list resource "pods" in API group "" in the namespace "shut"',
        ),
      },
    ],
  });
  expect(stderr).toContain("pods is forbidden");
  expect(code).toBe(1);
});

test.each([
  ["pods", "/api/v1/namespaces/a/pods", "references-unknown"],
  ["CronJobs", "/apis/batch/v1/namespaces/a/cronjobs", "references-unknown"],
  ["ServiceAccounts", "/api/v1/serviceaccounts", "references-unknown"],
  ["Namespaces", "/api/v1/namespaces", "references-unknown"],
  [
    "the tracking ConfigMap",
    "/api/v1/namespaces/kube-system/configmaps/kube-apiserver-legacy-service-account-token-tracking",
    "tracking-unavailable",
  ],
])(
  "a failing read of %s keeps the token, and holds its notice without voiding it",
  async (_, failing, reason) => {
    await seed.token(unusedToken("a/old"));
    await command.apply("mode: enforce");
    const mend = proxy.intercept(({ path }) =>
      path === failing ? statusReply(500, "InternalError", "etcd is down") : undefined,
    );
    const { cluster, reasons, code } = await command.apply("mode: enforce", { day: 7 });
    expect({ status: cluster.status, reasons, code }).toEqual({
      status: "partial",
      reasons: { "a/old": reason },
      code: 1,
    });
    expect(cluster.errors[0].message).toContain("etcd is down (500)");
    expect(await labels(plane)).toEqual({ "a/old": null });

    mend();
    await command.apply("mode: enforce", { day: 7 });
    expect(await labels(plane)).toEqual({ "a/old": day(7) });
  },
);

test("something in the way that answers 200 with no list is not taken for an empty one", async () => {
  await seed.token(unusedToken("a/old"));
  proxy.intercept(({ path }) => (path.endsWith("/pods") ? { status: 200, body: "{}" } : undefined));
  expect((await command.apply()).reasons).toEqual({ "a/old": "references-unknown" });
});

test("explain reads the references as they are now, not as the last scan saw them", async () => {
  await seed.token(unusedToken("explained/old"));
  await command.scan();
  await seed.pods([{ namespace: "explained", name: "p", spec: { imagePullSecrets: [{ name: "old" }] } }]);
  expect((await command.run(["explain", "explained/old", "-o", "json"])).json().token.reason).toBe(
    "referenced",
  );
});

test("references are read only in namespaces that hold a candidate", async () => {
  await seed.tokens([unusedToken("due/old"), unusedToken("quiet/busy", { lastUsed: day(0) })]);
  await command.scan();
  expect(proxy.requests.map(({ path }) => path).filter((path) => /namespaces.*pods$/.test(path))).toEqual([
    "/api/v1/namespaces/due/pods",
  ]);
});

test("a cluster whose Secrets cannot be listed is blind, never clean", async () => {
  const token = await seed.user("no-secrets", [{ resources: ["namespaces"], verbs: ["get"] }]);
  const options = { kubeconfig: plane.kubeconfig({ token }) };
  const { cluster, code } = await command.scan(options);
  expect(cluster).toMatchObject({
    status: "failed",
    errors: [{ message: expect.stringContaining("secrets is forbidden") }],
  });
  expect(code).toBe(1);
  const { stdout } = await command.run(["scan"], options);
  expect(stdout).toContain("failed (blind)");
  expect(stdout).not.toMatch(/no token Secrets|0 unused/);
});

test("one unreachable cluster does not stop the others", async () => {
  await seed.token(unusedToken("a/old"));
  const kubeconfig = writeKubeconfig(plane.folder, [
    { context: "dead", server: `https://127.0.0.1:${await freePort()}`, token: "x" },
    { context: "live", server: plane.url, ca: plane.ca, token: plane.adminToken },
    { context: "locked", server: plane.url, ca: plane.ca, token: "expired" },
  ]);
  const run = await command.run(["scan", "--all-contexts", "--apply", "-o", "json"], {
    kubeconfig,
    policy: ENFORCE_AT_ONCE,
  });
  expect(run.json().clusters).toMatchObject([
    {
      name: "dead",
      id: null,
      status: "failed",
      errors: [{ message: expect.stringContaining("ECONNREFUSED") }],
      tokens: [],
    },
    {
      name: "live",
      id: (await plane.get("/api/v1/namespaces/kube-system")).metadata.uid,
      status: "complete",
    },
    { name: "locked", status: "failed", errors: [{ message: expect.stringContaining("(401)") }] },
  ]);
  expect(run.code).toBe(1);
  expect(await labels(plane)).toEqual({ "a/old": day(0) });
});

test.each([
  ["an invalidation", "PATCH", undefined],
  ["a deletion", "DELETE", day(-60)],
])("a Secret that is tried between our read and %s is left alone", async (_, write, invalidSince) => {
  const { token } = await seed.token(unusedToken(`a/raced-${write.toLowerCase()}`, { invalidSince }));
  const before = await labels(plane);
  proxy.intercept(async ({ method }) => void (method === write && (await plane.statusFor(token))));

  const { cluster, code } = await command.apply();
  expect(cluster.tokens).toMatchObject([{ applied: false, reason: "changed" }]);
  expect(code).toBe(0);
  expect((await command.apply()).cluster.tokens).toMatchObject([
    { reason: invalidSince ? "locked-out" : "recently-used" },
  ]);
  expect(await labels(plane)).toEqual(before);
});

test.each([
  ["an invalidation", "PATCH", undefined],
  ["a deletion", "DELETE", day(-60)],
])("a Secret that is deleted and created again before %s is left alone", async (_, write, invalidSince) => {
  await seed.token(unusedToken("a/reborn", { invalidSince }));
  const { metadata, data, type } = await plane.get(secretPath("a/reborn"));
  proxy.intercept(async ({ method, body }) => {
    if (method !== write) return;
    expect(body).toContain(`"uid":"${metadata.uid}"`);
    await plane.remove(secretPath("a/reborn"));
    await plane.create("/api/v1/namespaces/a/secrets", {
      type,
      data,
      metadata: { name: "reborn", annotations: metadata.annotations },
    });
  });
  expect((await command.apply()).cluster).toMatchObject({
    status: "complete",
    tokens: [{ applied: false, reason: "changed" }],
  });
  expect((await command.apply()).reasons).toEqual({ "a/reborn": "recently-created" });
  expect(await labels(plane)).toEqual({ "a/reborn": null });
});

test("references and the Namespace's exemption are read again just before the write", async () => {
  const first = range(BATCH_SIZE).map((i) => `z/old-${i}`);
  await seed.tokens([
    unusedToken("late-pod/old"),
    unusedToken("late-note/old"),
    ...first.map((name) => unusedToken(name, { lastUsed: day(-400) })),
  ]);
  // The tokens in z are the longest unused, so they are the first batch, after every namespace has been read once.
  const stop = proxy.intercept(async ({ method }) => {
    if (method !== "PATCH") return;
    stop();
    await seed.pods([{ namespace: "late-pod", name: "p", spec: { imagePullSecrets: [{ name: "old" }] } }]);
    await plane.patch("/api/v1/namespaces/late-note", {
      metadata: { annotations: { "token-reaper/keep-until": "forever" } },
    });
  });
  expect(
    (await command.apply("mode: enforce\nnoticeFor: 0d\nbudget: { invalidationsPerDay: 30 }")).reasons,
  ).toMatchObject({
    "late-pod/old": "referenced",
    "late-note/old": "exempt",
  });
  expect(await labels(plane)).toEqual({
    "late-pod/old": null,
    "late-note/old": null,
    ...Object.fromEntries(first.map((name) => [name, day(0)])),
  });
});

test("tokens that we are forbidden to write do not use up the budget", async () => {
  const forbidden = [1, 2, 3].map((i) => unusedToken(`theirs/t${i}`, { lastUsed: day(-400) }));
  await seed.tokens([...forbidden, ...[1, 2, 3].map((i) => unusedToken(`ours/t${i}`))]);
  const token = await seed.user("half", [...READ_ALL_BUT_PODS, LIST_PODS]);
  await seed.grant(userOf("half"), [WRITE_SECRETS], { namespace: "ours" });

  const { tokens, reasons, code } = await command.apply(
    `${ENFORCE_AT_ONCE}budget: { invalidationsPerDay: 2 }`,
    { kubeconfig: plane.kubeconfig({ token }) },
  );
  expect(Object.values(reasons)).toEqual([
    "unused",
    "unused",
    "over-budget",
    "write-refused",
    "write-refused",
    "write-refused",
  ]);
  expect(tokens["theirs/t1"]).toMatchObject({
    applied: false,
    detail: expect.stringContaining('cannot patch resource "secrets"'),
  });
  expect(Object.values(await labels(plane))).toEqual([day(0), day(0), null, null, null, null]);
  expect(code).toBe(1);
});

test.each([
  ["removed", null],
  ["emptied", ""],
])("a label %s with kubectl stays so on the next pass", async (_, value) => {
  await seed.token(unusedToken("a/old"));
  await command.apply();
  await setLabel(plane, "a/old", value);
  for (const days of [0, 99]) {
    expect((await command.apply(ENFORCE_AT_ONCE, { day: days })).tokens["a/old"]).toMatchObject({
      state: "active",
      reason: "restored",
    });
  }
  expect(await labels(plane)).toEqual({ "a/old": value });
});

test("restore works with no policy, and the token stays restored", async () => {
  const { token } = await seed.token(unusedToken("a/needed"));
  await command.apply();
  expect(await plane.statusFor(token)).toBe(401);
  expect(await command.run(["restore", "a/needed"])).toMatchObject({
    code: 0,
    stderr: "",
    stdout: expect.stringContaining("Restored a/needed"),
  });
  expect(await plane.statusFor(token)).toBe(200);
  expect((await command.apply()).reasons).toEqual({ "a/needed": "restored" });
  expect((await command.run(["restore", "a/needed", "-o", "json"])).json()).toMatchObject({
    changed: false,
    manifest: null,
  });
});

test("with no policy, restore gives its date by the policy of the last scan", async () => {
  await seed.token(unusedToken("a/old"));
  await command.apply(`${ENFORCE_AT_ONCE}unusedFor: 30d`);
  expect((await command.run(["restore", "a/old", "-o", "json"])).json().token.invalidateOn).toBe(day(30));
});

test("restore needs no earlier scan, and touches no other kind of Secret", async () => {
  await seed.token(unusedToken("a/theirs", { invalidSince: day(-5) }));
  const metadata = {
    namespace: "a",
    name: "opaque",
    labels: { "kubernetes.io/legacy-token-invalid-since": day(0) },
  };
  await plane.apply({ apiVersion: "v1", kind: "Secret", metadata });
  expect((await command.run(["restore", "a/theirs"])).code).toBe(0);
  expect(await labels(plane)).toEqual({ "a/theirs": null });
  expect(await command.run(["restore", "a/opaque"])).toMatchObject({
    code: 1,
    stderr: "token-reaper: sandbox has no token Secret a/opaque\n",
  });
  expect((await plane.get(secretPath("a/opaque"))).metadata.labels).toEqual(metadata.labels);
});

test("for a deleted token, restore prints a manifest that brings the same token back", async () => {
  const { token } = await seed.token(unusedToken("a/deleted", { invalidSince: day(-60) }));
  await command.apply();
  await plane.apply((await command.run(["restore", "a/deleted"])).stdout);
  await expect.poll(() => plane.statusFor(token), { timeout: 60_000 }).toBe(200);
});

test("a label backdated by hand does not shorten our wait", async () => {
  await seed.tokens([unusedToken("a/ours"), unusedToken("a/theirs", { lastUsed: day(-150) })]);
  await command.apply(`${ENFORCE_AT_ONCE}budget: { invalidationsPerDay: 1 }`);
  for (const name of ["a/ours", "a/theirs"]) await setLabel(plane, name, day(-90));
  for (const days of [0, 30]) {
    const { cluster } = await command.apply(ENFORCE_AT_ONCE, { day: days });
    expect(cluster.tokens).toMatchObject(
      Array(2).fill({ reason: "invalid-period-running", deleteOn: day(31) }),
    );
  }
  await command.apply(ENFORCE_AT_ONCE, { day: 31 });
  expect(await labels(plane)).toEqual({});
});

test("a label moved forward by hand lengthens it", async () => {
  await seed.token(unusedToken("a/old"));
  await command.apply();
  await setLabel(plane, "a/old", day(10));
  expect((await command.apply(ENFORCE_AT_ONCE, { day: 31 })).tokens["a/old"]).toMatchObject({
    action: "keep",
    deleteOn: day(41),
  });
});

test("report mode, and scan without --apply, send the cluster no write", async () => {
  const { token } = await seed.token(unusedToken("a/tried"));
  await command.apply();
  await plane.statusFor(token);
  await seed.tokens([
    unusedToken("a/old"),
    unusedToken("a/older", { invalidSince: day(-60) }),
    unusedToken("a/garbled", { invalidSince: "x" }),
  ]);
  const from = plane.auditEvents().length;

  const rest = "noticeFor: 0d\nonLockout: restore";
  const runs = [
    await command.scan({ policy: `mode: enforce\n${rest}` }),
    // In a state that has had no applying scan, this one stores what it sees.
    await (await commandOn(plane.kubeconfig())).scan({ policy: `mode: enforce\n${rest}` }),
    await command.apply(`mode: report\n${rest}`),
    await command.apply(`mode: enforce\n${rest}\noverrides: [{ match: { cluster: "sand*" }, mode: report }]`),
  ];
  for (const { tokens } of runs) {
    expect(tokens).toMatchObject({
      "a/old": { action: "invalidate", applied: false },
      "a/older": { action: "delete", applied: false },
      "a/tried": { reason: "locked-out" },
    });
  }
  expect(
    plane
      .auditEvents()
      .slice(from)
      .some(({ userAgent }) => userAgent === "token-reaper"),
  ).toBe(true);
  expect(writesBy(plane, from)).toEqual([]);
});

test("an override that a kubeconfig cannot rule out keeps the cluster in report mode", async () => {
  await seed.token(unusedToken("a/old"));
  const { cluster } = await command.apply(
    `${ENFORCE_AT_ONCE}overrides: [{ match: { tags: { env: prod } }, mode: report }]`,
  );
  expect(cluster).toMatchObject({
    mode: "report",
    warnings: [{ message: expect.stringContaining("use --eks") }],
  });
  expect(await labels(plane)).toEqual({ "a/old": null });
});

const withOldServer = await needs(kubernetesBinaries("1.25.3"));

test("Kubernetes 1.25 is reported and never written to", withOldServer, async ({ onTestFinished }) => {
  const old = await startControlPlane({ version: "1.25.3" });
  onTestFinished(() => old.stop());
  await createSeed(old).tokens([unusedToken("a/old"), unusedToken("a/older", { invalidSince: day(-60) })]);
  const there = await commandOn(old.kubeconfig());

  expect(await there.apply()).toMatchObject({
    code: 0,
    reasons: { "a/old": "tracking-unavailable" },
    cluster: { version: expect.stringContaining("1.25") },
  });
  await createSeed(old).trackingSince(daysAgo(900));
  expect((await there.apply()).reasons).toEqual({ "a/old": "server-too-old", "a/older": "server-too-old" });
  expect(await there.run(["revoke", "a/old", "--reason", "leaked"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("needs 1.29"),
  });
  expect(writesBy(old)).toEqual([]);
});

test("a token's value is never asked for, and a marker in its data and annotations is in no output or state", async () => {
  const marker = "MARKER-51d0aa";
  const annotations = { "kubectl.kubernetes.io/last-applied-configuration": marker };
  await seed.token(
    unusedToken("a/marked", {
      data: { extra: marker },
      annotations,
      metadata: { finalizers: ["example.com/hold"] },
    }),
  );
  const replies: string[] = [];
  proxy.intercept(async (_, forward) => void replies.push(String((await forward()).body)));

  const runs = [
    await command.apply(),
    await command.run(["restore", "a/marked"]),
    await command.apply(ENFORCE_AT_ONCE, { day: 101 }),
  ];
  runs.push(await command.apply(ENFORCE_AT_ONCE, { day: 132 }), await command.run(["explain", "a/marked"]));
  for (const format of ["table", "csv", "html"]) runs.push(await command.run(["scan", "-o", format]));
  expect(proxy.requests.map(({ method }) => method).filter((method) => method !== "GET")).toEqual([
    "PATCH",
    "PATCH",
    "PATCH",
    "DELETE",
  ]);
  expect(replies.join()).not.toContain(btoa(marker));

  const stored = readFileSync(join(command.state, "items"), "utf8");
  expect(stored).toContain("token#a/marked");
  expect(JSON.stringify(runs) + stored).not.toContain(marker);
});
