import { expect, test } from "vitest";
import { applyPrintedRbac } from "../../sandbox/printed-rbac.ts";
import { eventually } from "../../sandbox/process/eventually.ts";
import { ENFORCE_AT_ONCE } from "../../sandbox/scanner.ts";
import { command, plane, seed, useControlPlane } from "../../sandbox/setup.ts";
import { day, LAST_USED, labels, secretPath, setLabel, unusedToken } from "../../sandbox/tokens.ts";

useControlPlane();

const alertsOf = ({ cluster }) =>
  cluster.alerts.map(({ type, token, evidence }) => [type, token.name, evidence.was]);

/** As a tool, or `kubectl replace --force`, does. Gives the token that Kubernetes fills in. */
async function createAgain(name: string): Promise<string> {
  await plane.remove(secretPath(`ci/${name}`));
  await plane.apply({
    apiVersion: "v1",
    kind: "Secret",
    type: "kubernetes.io/service-account-token",
    metadata: { namespace: "ci", name, annotations: { "kubernetes.io/service-account.name": name } },
  });
  const data = await eventually(
    "the token",
    async () => (await plane.get(secretPath(`ci/${name}`))).data?.token,
  );
  return Buffer.from(data, "base64").toString();
}

test("an invalidated token that its tool applies again raises an alert, whoever deleted it", async () => {
  await seed.token(unusedToken("ci/managed", { annotations: { "meta.helm.sh/release-name": "ci" } }));
  await command.apply();
  await createAgain("managed");
  const again = await command.apply();
  expect(alertsOf(again)).toEqual([
    ["re-creation", "managed", "invalidated"],
    ["creation", "managed", undefined],
  ]);
  expect(again.tokens["ci/managed"]).toMatchObject({ state: "active", recreated: true });
});

test("a revoked token that comes back is revoked again in report mode, unless it is another token", async () => {
  const [leaked] = await seed.tokens(
    ["ci/leaked", "ci/renewed"].map((name) => unusedToken(name, { kind: "manual" })),
  );
  for (const name of ["ci/leaked", "ci/renewed"]) await command.run(["revoke", name, "--reason", "leaked"]);
  await plane.remove("/api/v1/namespaces/ci/serviceaccounts/renewed");
  await eventually(
    "the Secret to go",
    async () => (await plane.request("GET", secretPath("ci/renewed"))).status === 404,
  );
  await seed.token(unusedToken("ci/renewed", { kind: "manual" }));
  await createAgain("leaked");

  const recreations = alertsOf(await command.scan()).filter(([type]) => type === "re-creation");
  expect(recreations).toEqual([["re-creation", "leaked", "revoked"]]);
  expect((await labels(plane))["ci/leaked"]).toBeNull();
  await command.apply("");
  expect(await labels(plane)).toEqual({ "ci/leaked": `revoked-${day()}`, "ci/renewed": null });
  expect((await plane.request("GET", "/api", undefined, { token: leaked.token })).status).toBe(401);

  await setLabel(plane, "ci/leaked", null);
  expect(alertsOf(await command.apply("")).map(([type]) => type)).toEqual(["revocation-lifted"]);
  await createAgain("leaked");
  await command.apply("");
  expect((await labels(plane))["ci/leaked"]).toBeNull();
});

test("with --service-accounts it is revoked again too, and the gate says so", async () => {
  await applyPrintedRbac(plane, "--enforce");
  await seed.token(unusedToken("ci/leaked", { kind: "manual" }));
  await command.run(["revoke", "ci/leaked", "--reason", "leaked", "--service-accounts"]);
  await createAgain("leaked");
  expect(await command.run(["scan", "--apply", "--service-accounts", "--fail-on", "revoked"])).toMatchObject({
    code: 3,
    stdout: expect.stringContaining("its Secret came back"),
  });
  expect(await labels(plane)).toEqual({ "ci/leaked": `revoked-${day()}` });
});

test("a deleted Secret that a snapshot brings back, with its UID and label, gets a new notice", async () => {
  const planted = unusedToken("ci/old", { kind: "manual", invalidSince: day(-60) });
  const { uid } = await seed.token(planted);
  const policy = "mode: enforce\nkinds: [manual]";
  for (const days of [0, 7]) await command.apply(policy, { day: days });
  expect(await labels(plane)).toEqual({});

  await seed.token({ ...planted, metadata: { uid } });
  const back = await command.apply(policy, { day: 8 });
  expect(alertsOf(back)).toEqual([["re-creation", "old", "deleted"]]);
  expect(back.tokens["ci/old"]).toMatchObject({ action: "notify", applied: true, deleteOn: day(15) });
});

test("a lockout of a marked token holds for unusedFor, and lifting the mark says that it stays invalidated", async () => {
  await seed.token(unusedToken("ci/monthly", { lastUsed: day(-10) }));
  await command.run(["retire", "ci/monthly", "--reason", "replaced"], { policy: ENFORCE_AT_ONCE });
  await command.apply();
  await setLabel(plane, "ci/monthly", day(18), LAST_USED);
  expect((await command.apply(undefined, { day: 40 })).tokens["ci/monthly"]).toMatchObject({
    reason: "locked-out",
    deleteOn: day(119),
  });
  const { stdout } = await command.run(["retire", "ci/monthly", "--lift"], { day: 40 });
  expect(stdout.replace(/\s+/g, " ")).toContain("It is invalidated, and gets 401 until it is restored.");
});
