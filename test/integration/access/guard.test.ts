import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { delimiter, dirname } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { isDay } from "../../../functions/domain/base/time.ts";
import { DEFAULT_ROLE } from "../../sandbox/aws.ts";
import { scratchPath, tokenReaper } from "../../sandbox/command.ts";
import { memberToken } from "../../sandbox/printed-rbac.ts";
import { commandOn } from "../../sandbox/scanner.ts";
import { aws, cluster, plane, seed, useEksCluster } from "../../sandbox/setup.ts";
import { day, INVALID_SINCE, LAST_USED, secretPath, unusedToken } from "../../sandbox/tokens.ts";
import { kubectlProgram } from "../../sandbox/tools/kubernetes.ts";
import { needs } from "../../sandbox/tools/needs.ts";

const ADMISSION = "/apis/admissionregistration.k8s.io/v1";
const SCANNER_ROLE = "/apis/rbac.authorization.k8s.io/v1/clusterroles/token-reaper-scanner";
const UNTIL = "token-reaper/keep-until";
const REASON = "token-reaper/keep-reason";
const NO_END = ["forever", " Forever ", "FOREVER", "never", "", "30/06/2027", "9999-12-31", day(366)];
const HOUR = 3600;
const SOON = { timeout: 60_000 };
const withKubectl = await needs(kubectlProgram());

useEksCluster({ bare: true, keepTokens: true, access: { [DEFAULT_ROLE]: ["system:masters"] } });

const secret = (name: string, annotations = {}, type = "kubernetes.io/service-account-token") => ({
  apiVersion: "v1",
  kind: "Secret",
  type,
  metadata: {
    namespace: "ci",
    name,
    annotations: { "kubernetes.io/service-account.name": "default", ...annotations },
  },
});
const tryCreating = async (body = secret("new")) =>
  (await plane.request("POST", "/api/v1/namespaces/ci/secrets?dryRun=All", body)).status;

const ask = async (expirationSeconds: number, spec = {}, headers = {}) =>
  plane.request(
    "POST",
    "/api/v1/namespaces/ci/serviceaccounts/builder/token",
    { spec: { expirationSeconds, ...spec } },
    { headers },
  );
const annotate = async (path: string, until: string | null) =>
  (await plane.request("PATCH", `${path}?dryRun=All`, { metadata: { annotations: { [UNTIL]: until } } }))
    .status;

async function kubectl(input: string, ...args: string[]) {
  const where = ["--kubeconfig", plane.kubeconfig(), "--cache-dir", await scratchPath()];
  return spawnSync(await kubectlProgram(), [...where, ...args], { input, encoding: "utf8" });
}
const kubectlApply = (input: string, ...flags: string[]) =>
  kubectl(input, "apply", "--validate=false", "-f", "-", ...flags);

async function install(...flags: string[]) {
  expect((await kubectlApply((await tokenReaper(["rbac", ...flags])).stdout)).status).toBe(0);
}

/** The guard's check, and any other that failed or warned, as the scanner sees them. */
async function doctor() {
  const kubeconfig = plane.kubeconfig({ token: await memberToken(aws, cluster) });
  const result = await tokenReaper([
    "doctor",
    "--service-accounts",
    "--kubeconfig",
    kubeconfig,
    "-o",
    "json",
  ]);
  return result
    .json()
    .checks.filter(({ check, status }) => check === "guard" || /failed|warning/.test(status));
}
const guardIs = (status: string, text: string) => ({
  check: "guard",
  status,
  detail: expect.stringContaining(text),
});

describe("the guard", withKubectl, () => {
  let pod: { name: string; uid: string };
  beforeAll(async () => {
    await seed.namespace("ci");
    [pod] = await seed.pods([{ namespace: "ci", name: "build", serviceAccount: "builder" }]);
  });

  test("doctor fails an older release's guard, and onboard replaces it", async () => {
    await install();
    await kubectlApply(readFileSync(new URL("../../fixtures/guard-da423c2.yml", import.meta.url), "utf8"));
    expect(await doctor()).toMatchObject([guardIs("failed", "older release")]);
    await tokenReaper(["onboard", "prod", "--apply", "--guard", "deny", "--max-token-duration", "1h"]);
    await expect.poll(async () => (await ask(HOUR + 1)).status, SOON).toBe(422);
    // Kubernetes' controllers ask for this much.
    expect((await ask(HOUR)).status).toBe(201);
    expect(await doctor()).toMatchObject([guardIs("ok", "over 1h")]);
  });

  test("in mode warn, with no --enforce, a token Secret is made and its maker is told what to use instead", async () => {
    await install("--guard", "warn");
    const make = () => kubectlApply(JSON.stringify(secret("new")), "--dry-run=server");
    await expect.poll(make, SOON).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(
        /^Warning: .*projected.*EKS access entry.*keep-until.*keep-reason.*token-reaper check/,
      ),
    });
    expect(await kubectl("", "-n", "ci", "create", "token", "builder", "--duration", "87600h")).toMatchObject(
      {
        status: 0,
        stderr: expect.stringMatching(/^Warning: .*may last 48h at most/),
      },
    );
    expect(
      await kubectl("", "annotate", "namespace", "ci", `${UNTIL}=forever`, "--dry-run=server"),
    ).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(/^Warning: .*kept forever/),
    });
    expect(await doctor()).toMatchObject([guardIs("ok", "in mode warn")]);
  });

  test("onboard takes it from kubectl's warn to deny, and rbac and onboard without the flag leave it so", async () => {
    expect(await tokenReaper(["onboard", "prod", "--apply", "--guard", "deny"])).toMatchObject({
      code: 0,
      stderr: "",
    });
    await expect.poll(() => tryCreating(), SOON).toBe(422);
    await install();
    expect((await tokenReaper(["onboard", "prod", "--apply"])).code).toBe(0);
    expect(await doctor()).toMatchObject([guardIs("ok", "in mode deny")]);
  });

  test.each([
    [422, { [UNTIL]: day(30) }],
    [422, { [REASON]: "Jenkins" }],
    ...[" ", "TEXT", "why", "no reason given"].map((reason) => [422, { [UNTIL]: day(30), [REASON]: reason }]),
    ...[...NO_END, day(-1)].map((until) => [422, { [UNTIL]: until, [REASON]: "Jenkins" }]),
    ...[day(0), ` ${day(30)}\n`, day(365)].map((until) => [201, { [UNTIL]: until, [REASON]: "Jenkins" }]),
    [
      201,
      { [UNTIL]: day(-1), [REASON]: `Deleted, and brought back with token-reaper restore on ${day(-31)}` },
    ],
  ])("the server answers %i to a new token Secret with %j", async (status, annotations) => {
    expect(await tryCreating(secret("new", annotations))).toBe(status);
  });

  test("no update gives a token Secret or a Namespace a keep-until with no end", async () => {
    await plane.apply(secret("kept", { [UNTIL]: day(30), [REASON]: "Jenkins" }));
    for (const path of [secretPath("ci/kept"), "/api/v1/namespaces/ci"]) {
      for (const until of NO_END) expect([until, await annotate(path, until)]).toEqual([until, 422]);
      for (const until of [day(365), day(-1), null])
        expect([until, await annotate(path, until)]).toEqual([until, 200]);
    }
    const create = async (annotations: object) =>
      (
        await plane.request("POST", "/api/v1/namespaces?dryRun=All", {
          metadata: { name: "new", annotations },
        })
      ).status;
    expect([await create({}), await create({ [UNTIL]: "forever" })]).toEqual([201, 422]);
    await expect(plane.apply(secret("kept", { [UNTIL]: "9999-12-31" }))).rejects.toThrow("kept forever");
  });

  test("the guard and the scan agree on which dates exist", async () => {
    const days = ["02-28", "02-29", "02-30", "04-30", "04-31", "12-31", "13-01", "01-00"];
    for (const until of ["1900", "2000", "2023", "2024"].flatMap((year) =>
      days.map((one) => `${year}-${one}`),
    ))
      expect([until, await annotate("/api/v1/namespaces/ci", until)]).toEqual([
        until,
        isDay(until) ? 200 : 422,
      ]);
  });

  test("only a node gets a token that lasts longer than 48 hours", async () => {
    const bound = { boundObjectRef: { apiVersion: "v1", kind: "Pod", ...pod } };
    const asked = [
      ask(48 * HOUR),
      ask(3607),
      ask(HOUR, bound),
      ask(48 * HOUR + 1),
      ask(49 * HOUR, bound),
      ask(3607, bound),
    ];
    expect((await Promise.all(asked)).map(({ status }) => status)).toEqual([201, 201, 201, 422, 422, 422]);

    // The sandbox has no node authorizer, so the second group stands in for it.
    const node = {
      "impersonate-user": "system:node:a",
      "impersonate-group": ["system:nodes", "system:masters"],
    };
    expect((await ask(87_600 * HOUR, bound, node)).status).toBe(201);
    const { token } = (await ask(3607, bound, node)).body.status;
    const { iat, exp } = JSON.parse(Buffer.from(token.split(".")[1], "base64url").toString());
    expect(exp - iat).toBe(365 * 24 * HOUR);
  });

  test("an existing token that is kept forever can be revoked and restored, and the guard holds no other", async () => {
    const { path } = await seed.token(unusedToken("ci/forever", { annotations: { [UNTIL]: "forever" } }));
    await seed.token(unusedToken("ci/idle"));
    const command = await commandOn(plane.kubeconfig());
    const { cluster } = await command.scan();
    expect(cluster.tokens.find(({ name }) => name === "idle").reason).toBe("unused");
    expect((await command.run(["revoke", "ci/forever", "--reason", "leaked"])).code).toBe(0);
    expect((await plane.get(path)).metadata.labels[INVALID_SINCE]).toBe(`revoked-${day(0)}`);
    expect((await command.run(["restore", "ci/forever"])).code).toBe(0);
    expect((await plane.get(path)).metadata.labels).not.toHaveProperty([INVALID_SINCE]);
    expect([await annotate(path, day(30)), await annotate(path, "never")]).toEqual([200, 422]);
  });

  test("other Secrets are made, and an existing token is filled in, stamped, edited and deleted", async () => {
    expect(await tryCreating(secret("plain", { [UNTIL]: "forever" }, "Opaque"))).toBe(201);
    const { token, path } = await seed.token(unusedToken("ci/old", { annotations: { [UNTIL]: "forever" } }));
    expect(await plane.statusFor(token)).toBe(200);
    await expect.poll(async () => (await plane.get(path)).metadata.labels?.[LAST_USED], SOON).toBe(day(0));
    await plane.patch(path, { data: { namespace: null } });
    await expect.poll(async () => (await plane.get(path)).data?.namespace, SOON).toBe(btoa("ci"));
    expect((await plane.request("DELETE", path)).status).toBe(200);
  });

  test("the manifest from restore passes, and keeps the token for 30 days", async () => {
    const { token } = await seed.token(unusedToken("ci/deleted", { invalidSince: day(-60) }));
    const command = await commandOn(plane.kubeconfig());
    await command.apply();
    expect((await kubectlApply((await command.run(["restore", "ci/deleted"])).stdout)).status).toBe(0);
    await expect.poll(() => plane.statusFor(token), SOON).toBe(200);
    expect((await plane.get(secretPath("ci/deleted"))).metadata.annotations).toMatchObject({
      [UNTIL]: day(30),
      [REASON]: expect.stringContaining("token-reaper restore"),
    });
  });

  test("the manifest from replace passes", async () => {
    await seed.token(unusedToken("ci/vendor"));
    const command = await commandOn(plane.kubeconfig());
    const { stdout } = await command.run(["replace", "ci/vendor", "--with", "secret", "--reason", "Jenkins"]);
    expect(await kubectlApply(stdout)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("created"),
    });
  });

  test("the script from onboard changes the mode too", async () => {
    const { stdout } = await tokenReaper(["onboard", "prod", "--guard", "warn"]);
    const input = stdout
      .replace(/^aws .*$/gm, "")
      .replaceAll(`--context ${cluster.arn}`, "--context sandbox");
    const PATH = [dirname(await kubectlProgram()), "/usr/bin", "/bin"].join(delimiter);
    const env = { PATH, KUBECONFIG: plane.kubeconfig(), HOME: await scratchPath() };
    expect(spawnSync("sh", { input, env, encoding: "utf8" })).toMatchObject({ status: 0 });
    await expect.poll(() => tryCreating(), SOON).toBe(201);
  });

  test("doctor fails a guard that differs from the printed one", async () => {
    const policy = `${ADMISSION}/validatingadmissionpolicies/token-reaper-guard`;
    await plane.patch(policy, { spec: { validations: [{ expression: "true" }] } });
    expect(await doctor()).toMatchObject([
      { ...guardIs("failed", "not the one"), fix: expect.stringContaining("--guard warn") },
    ]);
  });

  test("a scanner that may not read the guard, the metrics or every kind gives only warnings", async () => {
    const rules = (await plane.get(SCANNER_ROLE)).rules
      .filter(({ resources }) => resources && resources[0] !== "*")
      .map((rule) => (rule.resourceNames ? { ...rule, resourceNames: ["token-reaper"] } : rule));
    await plane.patch(SCANNER_ROLE, { rules });
    const warning = (text: string) => ({
      check: "scanner",
      status: "warning",
      detail: expect.stringContaining(text),
    });
    await expect
      .poll(doctor, SOON)
      .toMatchObject([
        warning("the guard"),
        warning("every kind"),
        warning("/metrics"),
        guardIs("unknown", "not checked"),
      ]);
  });
});
