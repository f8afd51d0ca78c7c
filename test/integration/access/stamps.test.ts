import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { json } from "node:stream/consumers";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { pushAuditLog } from "../../sandbox/audit-events.ts";
import { scratchPath, tokenReaper } from "../../sandbox/command.ts";
import { LOOPBACK, listenOnLoopback } from "../../sandbox/loopback.ts";
import { addTenant, applyPrintedRbac, memberToken, ours } from "../../sandbox/printed-rbac.ts";
import { eventually } from "../../sandbox/process/eventually.ts";
import { commandOn, ENFORCE_AT_ONCE } from "../../sandbox/scanner.ts";
import { aws, cluster, deployWith, passOn, plane, seed, useEksCluster } from "../../sandbox/setup.ts";
import { day, LAST_USED, labels, secretPath, unusedToken } from "../../sandbox/tokens.ts";

const API = "admissionregistration.k8s.io/v1";
const UPDATES = { apiGroups: [""], apiVersions: ["v1"], resources: ["secrets"], operations: ["UPDATE"] };
const NEEDS_TEAM = "'team' in object.metadata.?labels.orValue({})";
const NOT_THE_SERVER = "request.userInfo.username != 'system:apiserver'";
const POLICY = `${ENFORCE_AT_ONCE}impersonate: { tenant-good: janitor, tenant-bad: janitor }\n`;
const messages = (notes) => notes.map(({ message }) => message);
const within = (...values: string[]) => ({
  matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "In", values }],
});

useEksCluster({ bare: true });
afterEach(() => void cluster.shipAuditLog());

let hook: Awaited<ReturnType<typeof listenOnLoopback>>;
let member: string;

function policy(name: string, namespaces: string[], expression: string, spec = {}, binding = {}) {
  const validations = [{ expression, messageExpression: "'refused: ' + object.data.token" }];
  const matchResources = { namespaceSelector: within(...namespaces) };
  return Promise.all([
    plane.apply({
      apiVersion: API,
      kind: "ValidatingAdmissionPolicy",
      metadata: { name },
      spec: { matchConstraints: { resourceRules: [UPDATES] }, validations, ...spec },
    }),
    plane.apply({
      apiVersion: API,
      kind: "ValidatingAdmissionPolicyBinding",
      metadata: { name },
      spec: { policyName: name, validationActions: ["Deny"], matchResources, ...binding },
    }),
  ]);
}

function webhook(kind: string, name: string, namespaces: string[]) {
  const clientConfig = { url: `https://${LOOPBACK}:${hook.port}/${name}`, caBundle: btoa(plane.ca) };
  const rules = [
    { apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: ["*"], scope: "Namespaced" },
  ];
  const common = { sideEffects: "None", admissionReviewVersions: ["v1"] };
  return plane.apply({
    apiVersion: API,
    kind: `${kind}WebhookConfiguration`,
    metadata: { name },
    webhooks: [
      {
        name: `${name}.example.com`,
        clientConfig,
        rules,
        namespaceSelector: within(...namespaces),
        ...common,
      },
    ],
  });
}

/** The status of a dry run of the stamp, as the admin, on a Secret that is there for this. */
async function probe(namespace: string) {
  const path = `${secretPath(`${namespace}/probe`)}?dryRun=All`;
  return (await plane.request("PATCH", path, { metadata: { labels: { [LAST_USED]: day() } } })).status;
}

beforeAll(async () => {
  const [cert, key] = [plane.certificate.certPath, plane.certificate.keyPath].map((path) =>
    readFileSync(path),
  );
  hook = await listenOnLoopback(
    createServer({ cert, key }, async (from, to) => {
      const { request } = await json(from);
      const isStamp = request.operation === "UPDATE" && request.object.metadata.labels?.[LAST_USED] === day();
      const strip = [{ op: "remove", path: `/metadata/labels/${LAST_USED.replace("/", "~1")}` }];
      const response = {
        uid: request.uid,
        allowed: !(from.url.startsWith("/denies") && isStamp),
        ...(from.url.startsWith("/strips") &&
          isStamp && { patchType: "JSONPatch", patch: btoa(JSON.stringify(strip)) }),
      };
      to.setHeader("content-type", "application/json");
      to.end(JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response }));
    }),
  );
  member = plane.kubeconfig({ token: await memberToken(aws, cluster) });
  for (const namespace of ["tenant-good", "tenant-bad"])
    await addTenant(cluster, namespace, ["patch", "delete"]);
  for (const namespace of ["object", "denied", "healed", "params"]) {
    await seed.namespace(namespace);
    await plane.apply({ apiVersion: "v1", kind: "Secret", metadata: { namespace, name: "probe" } });
  }
  await plane.apply({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { namespace: "params", name: "limits" },
    data: { on: "yes" },
  });
  await applyPrintedRbac(plane, "--enforce", "--guard", "warn", "--policy", await scratchPath(POLICY));

  await webhook("Validating", "allows", ["open", "open-too", "tenant-good"]);
  await webhook("Mutating", "strips", ["stripped"]);
  await webhook("Validating", "denies", ["denied"]);
  await policy("writer", ["writer"], NOT_THE_SERVER);
  await policy("checked", ["checked"], "true");
  await policy("warns", ["warned"], "false", {}, { validationActions: ["Warn"] });
  await policy("by-place", ["place-a", "place-b"], `request.namespace != 'place-a' || ${NOT_THE_SERVER}`);
  await policy(
    "params",
    ["params"],
    "params.data.on != 'yes'",
    { paramKind: { apiVersion: "v1", kind: "ConfigMap" } },
    { paramRef: { name: "limits", namespace: "params", parameterNotFoundAction: "Deny" } },
  );
  await policy("healed", ["healed"], NEEDS_TEAM);
  await policy("team-label", ["object", "tenant-bad"], NEEDS_TEAM);
  await eventually(
    "the rules",
    async () => (await Promise.all(["object", "denied", "params"].map(probe))).join() === "422,400,422",
  );
});
afterAll(() => hook.stop());

/** Plants these tokens as unused, and calls the API with those named "busy". */
async function plant(names: string[], more = {}) {
  const planted = await seed.tokens(names.map((name) => unusedToken(name, more)));
  for (const [i, { token }] of planted.entries())
    if (names[i].includes("/busy")) expect(await plane.statusFor(token)).toBe(200);
  return planted;
}

test.each([
  ["an admin", []],
  ["our ServiceAccounts", ["--service-accounts"]],
])("as %s, a token goes only where a use would have been stamped", async (_, flags) => {
  const blocked = ["object", "writer", "stripped", "denied", "params", "tenant-bad", "place-a"].map(
    (one) => `${one}/busy`,
  );
  const going = ["free", "open", "open-too", "tenant-good", "warned", "checked", "place-b"].map(
    (one) => `${one}/idle`,
  );
  const [{ token }] = await plant([...blocked, ...going, "open/busy", "place-b/busy"]);
  await plant(["object/busy-labelled", "object/labelled"], { labels: { team: "a" } });
  await plant(["object/dead", "writer/dead", "open/dead"], { invalidSince: day(-60) });

  const kubeconfig = flags.length > 0 ? member : plane.kubeconfig();
  const command = await commandOn(kubeconfig);
  const checked = "admission: { checked: [ValidatingAdmissionPolicy/checked, writer] }";
  const run = (...args: string[]) =>
    command.run([...args, "-o", "json", ...flags], { policy: POLICY + checked });
  const scan = async (...args: string[]) => {
    const { stdout, json } = await run("scan", ...args);
    expect(stdout).not.toContain(btoa(token).slice(0, 80));
    const [report] = json().clusters;
    const kept = report.tokens.filter(({ reason }) => reason === "stamps-unproven");
    return {
      ...report,
      kept: Object.fromEntries(kept.map((one) => [`${one.namespace}/${one.name}`, one.detail])),
    };
  };
  const look = await scan();
  const pass = await scan("--apply");
  expect(pass.kept).toEqual(look.kept);
  expect(Object.keys(pass.kept).sort()).toEqual([...blocked, "object/dead", "writer/dead"].sort());
  expect(pass.kept).toMatchObject({
    "object/busy": expect.stringContaining("ValidatingAdmissionPolicy/team-label refused a dry run"),
    "denied/busy": expect.stringContaining("ValidatingWebhookConfiguration/denies refused a dry run"),
    "stripped/busy": expect.stringMatching(/MutatingWebhookConfiguration\/strips.*came back without it/),
    "writer/busy": expect.stringMatching(/ValidatingAdmissionPolicy\/writer.*no token.*admission.checked/),
  });
  expect(pass.status).toBe("complete");
  expect(messages(pass.warnings).filter((one) => one.includes("matches no"))).toEqual([
    expect.stringContaining('"writer"'),
  ]);

  const after = await labels(plane);
  expect(
    Object.keys(after)
      .filter((name) => after[name] === day())
      .sort(),
  ).toEqual([...going, "object/labelled"].sort());
  expect(Object.keys(after).filter((name) => name.endsWith("/dead"))).toEqual(["object/dead", "writer/dead"]);
  expect((await plane.get(secretPath("open/idle"))).metadata.labels[LAST_USED]).toBe(day(-200));

  expect((await run("explain", "writer/busy")).stdout).toContain(pass.kept["writer/busy"]);
  expect((await run("explain", "open-too/idle")).stdout).not.toContain("stamps-unproven");
  const target = ["--kubeconfig", kubeconfig, "--policy", await scratchPath(POLICY), ...flags];
  const stamps = (await tokenReaper(["doctor", "-o", "json", ...target]))
    .json()
    .checks.filter(({ check }) => check === "stamps");
  expect(stamps).toContainEqual(
    expect.objectContaining({ status: "failed", detail: expect.stringContaining("denied/busy") }),
  );
});

test("once a blocking rule is gone, the unused period starts again", async () => {
  await plant(["healed/busy"]);
  const command = await commandOn(plane.kubeconfig());
  expect((await command.apply()).reasons).toEqual({ "healed/busy": "stamps-unproven" });
  await plane.remove(`/apis/${API}/validatingadmissionpolicybindings/healed`);
  expect((await command.apply()).tokens["healed/busy"]).toMatchObject({
    reason: "stamps-unproven",
    invalidateOn: day(101),
  });
  await command.apply(ENFORCE_AT_ONCE, { day: 101 });
  expect(await labels(plane)).toEqual({ "healed/busy": day(101) });
});

test("a reader sees what a pass would as far as it can, and one who cannot read the rules is told the fix", async () => {
  await plant(["open/busy", "open/idle", "writer/busy"]);
  const asUser = async (name: string, apiGroups: string[]) => {
    const token = await seed.user(name, [{ apiGroups, resources: ["*"], verbs: ["get", "list"] }]);
    const command = await commandOn(plane.kubeconfig({ token }));
    return command.scan({ policy: ENFORCE_AT_ONCE });
  };
  const reader = await asUser("reader", ["*"]);
  expect(reader.reasons).toMatchObject({ "open/idle": "unused", "writer/busy": "stamps-unproven" });
  expect(messages(reader.cluster.warnings).join()).toContain("cannot make a dry run");
  const blind = await asUser("blind", ["", "apps", "batch", "networking.k8s.io", "storage.k8s.io"]);
  expect(blind.cluster.status).toBe("partial");
  expect(messages(blind.cluster.errors).join()).toContain("the rules are unknown");
  expect(blind.tokens["open/idle"]).toMatchObject({ action: "keep", state: "active" });
});

test.each(["push", "auto"])("with audit: %s, a refused stamp is a lockout, or a use", async (audit) => {
  const [dead, used] = await seed.tokens([
    unusedToken("writer/tried", { invalidSince: day(-60) }),
    unusedToken("writer/reviewed"),
  ]);
  // The rule is wrongly listed as checked, so only the log shows these tries.
  const deployment = await deployWith(
    `audit: ${audit}\nadmission: { checked: [ValidatingAdmissionPolicy/writer] }`,
  );
  await passOn(0);
  const mark = plane.auditEvents().length;
  expect(await plane.statusFor(dead.token)).toBe(401);
  await plane.create("/apis/authentication.k8s.io/v1/tokenreviews", { spec: { token: used.token } });
  const log = plane
    .auditEvents()
    .slice(mark)
    .map((event) => JSON.stringify(event))
    .join("\n");
  if (audit === "push") await pushAuditLog(cluster, deployment);
  else cluster.shipAuditLog();
  await passOn(audit === "push" ? 0 : 1);

  const tokens = (await deployment.request("GET", "/tokens")).body.items;
  expect(Object.fromEntries(tokens.map(({ name, reason }) => [name, reason]))).toEqual({
    tried: "locked-out",
    reviewed: "recently-used",
  });
  if (audit === "auto") return;
  const command = await commandOn(plane.kubeconfig());
  const result = await command.run(["audit", await scratchPath(log), "--fail-on", "lockout", "-o", "json"]);
  expect(result.json()).toMatchObject({
    refused: [{ secret: "tried" }],
    refusedStamps: [{ secret: "reviewed" }, { secret: "tried" }],
  });
  expect((await command.scan()).reasons).toEqual({
    "writer/tried": "locked-out",
    "writer/reviewed": "recently-used",
  });
});

test("our own policy allows the last-used label only in a dry run", async () => {
  await plant(["free/idle"]);
  const headers = { "impersonate-user": ours("invalidator") };
  const patch = async (query: string) =>
    (
      await plane.request(
        "PATCH",
        secretPath("free/idle") + query,
        { metadata: { labels: { [LAST_USED]: day() } } },
        { headers },
      )
    ).status;
  expect([await patch("?dryRun=All"), await patch("")]).toEqual([200, 422]);
});

test("a policy that only bears our name is not taken for ours", async () => {
  await plant(["free/idle"]);
  await plane.patch(`/apis/${API}/validatingadmissionpolicies/token-reaper-guard`, {
    spec: { matchConditions: null },
  });
  await plane.patch(`/apis/${API}/validatingadmissionpolicybindings/token-reaper-guard`, {
    spec: { validationActions: ["Deny"] },
  });
  const { stdout } = await tokenReaper([
    "explain",
    "free/idle",
    "--kubeconfig",
    plane.kubeconfig(),
    "--state",
    await scratchPath(),
  ]);
  expect(stdout).toContain("ValidatingAdmissionPolicy/token-reaper-guard");
});
