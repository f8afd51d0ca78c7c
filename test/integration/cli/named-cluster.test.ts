import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { scratchPath, tokenReaper } from "../../sandbox/command.ts";
import { writeKubeconfig } from "../../sandbox/control-plane/kubeconfig.ts";
import { type ControlPlane, startControlPlane } from "../../sandbox/control-plane.ts";
import { commandOn, ENFORCE_AT_ONCE } from "../../sandbox/scanner.ts";
import { createSeed } from "../../sandbox/seed.ts";
import { plane, proxy, seed, useControlPlane } from "../../sandbox/setup.ts";
import { day, labels, removeTokens, unusedToken } from "../../sandbox/tokens.ts";

useControlPlane({ proxy: true, audit: false });

const SYSTEM = "/api/v1/namespaces/kube-system";
const entry = (one: ControlPlane, context: string) => ({
  context,
  server: one.url,
  ca: one.ca,
  token: one.adminToken,
});
let other: ControlPlane;
let ids: { a: string; b: string };
beforeAll(async () => {
  other = await startControlPlane({ audit: false });
  ids = { a: (await plane.get(SYSTEM)).metadata.uid, b: (await other.get(SYSTEM)).metadata.uid };
});
afterAll(() => other?.stop());
beforeEach(() => removeTokens(other));

test("of two clusters whose contexts are both called lab, each command reaches the one that it names", async () => {
  await Promise.all([seed, createSeed(other)].map((one) => one.token(unusedToken("ci/bot"))));
  const [a, b] = [plane.kubeconfig({ context: "lab" }), other.kubeconfig({ context: "lab" })];
  const command = await commandOn(a);
  const run = (line: string, kubeconfig = a) => command.run(line.split(" "), { kubeconfig });
  await run("scan");
  expect(await run("pause --context lab", b)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no scan has seen"),
  });
  await run("scan", b);

  for (const line of ["revoke ci/bot --reason leak", "replace ci/bot"])
    expect(await run(`${line} --cluster ${ids.a}`, b)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("the context lab now leads to another cluster"),
    });
  const both = writeKubeconfig(plane.folder, [entry(other, "lab"), entry(plane, "first")]);
  expect((await run(`replace ci/bot --cluster ${ids.a}`, both)).stdout).toContain(
    `--kubeconfig ${both} --context first --state ${command.state}`,
  );
  expect((await run(`revoke ci/bot --reason leak --cluster ${ids.a}`, both)).code).toBe(0);
  expect([await labels(plane), await labels(other)]).toEqual([
    { "ci/bot": `revoked-${day()}` },
    { "ci/bot": null },
  ]);

  expect((await run("pause --context lab", b)).stdout).toContain(`Paused lab (${ids.b})`);
  expect((await run("status --context lab -o json", b)).json().clusters).toMatchObject([{ id: ids.b }]);
  const history = (await run("history --context lab -o csv")).stdout;
  expect(history).toMatch(new RegExp(`,clusterId,severity\r\n.*revocation.*,${ids.a},\\w+\r\n`, "s"));
  expect(history).not.toContain(ids.b);
  expect((await run("status")).stdout).toMatch(new RegExp(`lab \\(${ids.a}\\) +ci/bot`));
  expect((await run("history")).stdout).toMatch(new RegExp(`lab \\(${ids.b}\\) +pause`));
});

test("contexts at one address are one cluster only if their servers say so", async () => {
  proxy.intercept(async ({ headers, path }) =>
    headers.authorization?.includes(other.adminToken)
      ? {
          status: 200,
          headers: { "content-type": "application/json" },
          body: JSON.stringify(await other.get(path)),
        }
      : undefined,
  );
  const policy = "mode: enforce\noverrides: [{ match: { cluster: prod }, mode: report }]";
  const modeBeside = async (prod: ControlPlane) => {
    const entries = [entry(plane, "staging"), entry(prod, "prod")];
    const kubeconfig = writeKubeconfig(
      plane.folder,
      entries.map((one) => ({ ...one, server: proxy.url, ca: proxy.ca })),
    );
    return (await (await commandOn(kubeconfig)).scan({ policy })).cluster.mode;
  };
  expect([await modeBeside(other), await modeBeside(plane)]).toEqual(["enforce", "report"]);
});

test("identify's kubectl command names the kubeconfig, even one that the environment gave", async () => {
  await seed.token(unusedToken("ci/bot", { serviceAccount: "bot" }));
  const minted = await plane.create("/api/v1/namespaces/ci/serviceaccounts/bot/token", { spec: {} });
  const KUBECONFIG = plane.kubeconfig({ context: "lab" });
  const { stdout } = await tokenReaper(["identify", "-", "--state", await scratchPath()], {
    env: { KUBECONFIG },
    input: minted.status.token,
  });
  expect(stdout).toContain(
    `kubectl --kubeconfig ${KUBECONFIG} --context lab -n ci delete serviceaccount bot`,
  );
});

describe("a tenant who may not read kube-system", () => {
  let kubeconfig: string;
  beforeAll(async () => {
    await seed.namespace("shop");
    const rules = [{ apiGroups: ["*"], resources: ["*"], verbs: ["get", "list", "patch"] }];
    kubeconfig = plane.kubeconfig({
      context: "mine",
      token: await seed.user("tenant", rules, { namespace: "shop" }),
    });
  });
  beforeEach(() => seed.token(unusedToken("shop/cart")));
  const idsIn = async ({ run }) => (await run(["status", "-o", "json"])).json().clusters.map(({ id }) => id);
  const exempt = ["exempt", "shop/cart", "--until", day(30)];

  test("exempts in the cluster that the daily job knows, or is refused", async () => {
    const daily = await commandOn(plane.kubeconfig());
    await daily.scan();
    expect((await daily.run(["explain", "shop/cart"], { kubeconfig })).code).toBe(0);
    expect((await daily.run(exempt, { kubeconfig })).stdout).toMatch(
      /^Exempted shop\/cart in sandbox.*--context mine/s,
    );
    for (const line of [["scan"], ["restore", "--all"]])
      expect(await daily.run(line, { kubeconfig })).toMatchObject({
        code: 1,
        stderr: expect.stringContaining("which of this state's clusters"),
      });
    expect(await idsIn(daily)).toEqual([ids.a]);
    expect((await daily.apply(ENFORCE_AT_ONCE)).reasons).toEqual({ "shop/cart": "exempt" });
  });

  test("keeps a cluster of their own beside another, and leaves it once the state knows the real one", async () => {
    const command = await commandOn(other.kubeconfig());
    await command.scan();
    await command.run(["scan", "-n", "shop"], { kubeconfig });
    expect(await idsIn(command)).toContainEqual(expect.stringMatching(/^address-/));
    await command.scan({ kubeconfig: plane.kubeconfig() });
    expect((await command.run([...exempt, "-o", "json"], { kubeconfig })).json().cluster.id).toBe(ids.a);
  });
});
