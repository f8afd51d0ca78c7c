import { beforeAll, describe, expect, test } from "vitest";
import { scratchPath, tokenReaper } from "../../sandbox/command.ts";
import { TRACKING_CONFIG_MAP } from "../../sandbox/control-plane/api-server.ts";
import { statusReply } from "../../sandbox/proxy.ts";
import { commandOn, ENFORCE_AT_ONCE } from "../../sandbox/scanner.ts";
import { userName } from "../../sandbox/seed.ts";
import { deployment, deployWith, passOn, plane, proxy, seed, useEksCluster } from "../../sandbox/setup.ts";
import { day, labels, secretPath, unusedToken } from "../../sandbox/tokens.ts";

useEksCluster({ proxy: true });

const POLICY = `${ENFORCE_AT_ONCE}ownerFrom: [team]\n`;
const namesIn = ({ clusters }) => clusters[0].tokens.map(({ namespace, name }) => `${namespace}/${name}`);

/** Everything of the other team has "rival" in its name, so one search shows that none of it leaks. */
const plantTeams = () =>
  seed.tokens([
    unusedToken("shop/cart", { annotations: { team: "retail" } }),
    unusedToken("shop/rival-guest", { labels: { team: "rival" } }),
    unusedToken("rival-ns/rival-old", {
      labels: { team: "rival" },
      annotations: { "token-reaper/keep-until": "rival-typo" },
    }),
    unusedToken("rival-ns/rival-due", { labels: { team: "rival" } }),
  ]);

test("--apply with a scope touches nothing outside it, takes nothing for gone, and shows nothing of others", async () => {
  await plantTeams();
  const command = await commandOn(plane.kubeconfig());
  const run = (line: string, options = {}) => command.run(line.split(" "), { policy: POLICY, ...options });
  expect((await run("scan")).stdout).toContain("rival-typo");
  await run("revoke rival-ns/rival-old --reason rival-leak");
  expect((await run("status -o csv --owner retail")).stdout).not.toContain("rival");
  await plane.remove(secretPath("rival-ns/rival-old"));

  const byOwner = await run("scan --apply --owner retail");
  expect(byOwner).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Narrowed to the owner retail.*shop\/cart +retail +low +invalidated/s),
  });
  expect(byOwner.stdout + byOwner.stderr).not.toContain("rival");
  expect(await labels(plane)).toEqual({
    "shop/cart": day(),
    "shop/rival-guest": null,
    "rival-ns/rival-due": null,
  });
  await run("scan --apply -n shop");
  expect(await labels(plane)).toEqual({
    "shop/cart": day(),
    "shop/rival-guest": day(),
    "rival-ns/rival-due": null,
  });

  const stored = (await run("status -o csv", { kubeconfig: await scratchPath() })).stdout;
  expect(stored).toMatch(/token,rival-ns,rival-old,.*,invalidated,/);
  for (const line of ["status -o html", "history -o csv"]) {
    const { stdout } = await run(`${line} --owner retail`);
    expect(stdout).toContain("Narrowed to the owner retail");
    expect(stdout).toContain("cart");
    expect(stdout).not.toContain("rival");
  }
  // The other team's alert waits for a scan that covers it.
  expect((await run("scan -n rival-ns -o json")).json()).toMatchObject({
    scope: { namespace: "rival-ns" },
    clusters: [{ alerts: expect.arrayContaining([expect.objectContaining({ type: "revocation" })]) }],
  });
});

describe("a tenant with rights in one namespace", () => {
  let token: string;
  beforeAll(async () => {
    await seed.namespace("shop");
    const rules = [{ apiGroups: ["*"], resources: ["*"], verbs: ["get", "list", "patch"] }];
    token = await seed.user("tenant", rules, { namespace: "shop" });
  });

  test("can scan, explain, revoke and restore, and is told what could not be read", async () => {
    await plantTeams();
    const command = await commandOn(plane.kubeconfig({ token }));
    const run = (line: string) => command.run(line.split(" "), { policy: POLICY });
    expect(await run("scan")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("scan -n NAMESPACE"),
    });

    const scan = await run("scan -n shop --apply -o json");
    const [cluster] = scan.json().clusters;
    expect([scan.code, cluster.status]).toEqual([1, "partial"]);
    expect(scan.stderr).toContain("kube-system");
    expect(cluster.tokens).toMatchObject([
      { name: "cart", state: "active", action: "keep", reason: "tracking-unavailable" },
      { name: "rival-guest", state: "active", action: "keep", reason: "tracking-unavailable" },
    ]);
    expect((await run("explain shop/cart")).stdout).toContain("tracking-unavailable");

    expect((await run("revoke shop/cart --reason leaked")).code).toBe(0);
    expect((await labels(plane))["shop/cart"]).toBe(`revoked-${day()}`);
    expect((await run("status -n shop -o csv")).stdout).toMatch(/token,shop,rival-guest.*token,shop,cart/s);
    expect((await run("restore shop/cart --yes")).code).toBe(0);
    expect(Object.values(await labels(plane))).toEqual([null, null, null, null]);
    const dateOfTracking = {
      resources: ["configmaps"],
      verbs: ["get"],
      resourceNames: [TRACKING_CONFIG_MAP],
    };
    await seed.grant({ kind: "User", name: userName("tenant") }, [dateOfTracking], {
      namespace: "kube-system",
    });
    const admission = { apiGroups: ["admissionregistration.k8s.io"], resources: ["*"], verbs: ["list"] };
    await seed.grant({ kind: "User", name: userName("tenant") }, [admission]);
    const informed = await run("scan -n shop --apply");
    expect(informed.stdout).toMatch(/mode report.*2 token Secrets in 1 cluster: 1 unused/s);
    expect(Object.values(await labels(plane))).toEqual([null, null, null, null]);
    expect(await run("scan -n shpo")).toMatchObject({ code: 1, stderr: expect.stringContaining("shpo") });
  });
});

test("through a deployment, a scope reaches the pass and every route, and a failed pass is not hidden", async () => {
  await plantTeams();
  await deployWith("ownerFrom: [team]\n");
  await passOn(0);
  deployment.setPolicy(POLICY);
  for (const url of ["/report?format=html", "/report?format=csv", "/report?format=json", "/clusters?"]) {
    const whole = JSON.stringify((await deployment.request("GET", url)).body);
    const narrowed = await deployment.request("GET", `${url}&owner=retail`);
    expect([narrowed.status, whole.includes("rival")]).toEqual([200, true]);
    expect(JSON.stringify(narrowed.body)).not.toContain("rival");
  }

  const scan = (...more: string[]) =>
    tokenReaper([
      "scan",
      "--api",
      deployment.apiUrl,
      "-n",
      "shop",
      "--owner",
      "retail",
      "-o",
      "json",
      ...more,
    ]);
  expect(namesIn((await scan("--apply")).json())).toEqual(["shop/cart"]);
  expect(Object.entries(await labels(plane)).filter(([, label]) => label)).toEqual([["shop/cart", day()]]);
  const items = async (url: string) => (await deployment.request("GET", url)).body.items;
  expect(await items("/tokens?disposition=retiring")).toMatchObject([{ name: "cart" }]);
  expect(await items("/history?namespace=shop")).not.toEqual([]);
  expect(await items("/history?namespace=rival-ns&owner=retail")).toEqual([]);

  proxy.intercept(() => statusReply(403, "Forbidden"));
  const failed = await scan();
  expect([failed.code, failed.json().clusters[0].status]).toEqual([1, "failed"]);
  expect(await items("/clusters")).toMatchObject([{ status: "complete" }]);
});

test("two commands at once on one --table hold the budget and take no step twice", async () => {
  await seed.tokens(Array.from({ length: 30 }, (_, i) => unusedToken(`ci/old-${i}`)));
  const { variables } = await deployWith();
  const policy = await scratchPath(`${ENFORCE_AT_ONCE}budget: { invalidationsPerDay: 12 }\n`);
  const run = (table: string, ...args: string[]) =>
    tokenReaper([
      ...args,
      "--table",
      table,
      "--kubeconfig",
      plane.kubeconfig(),
      "--policy",
      policy,
      "-o",
      "json",
    ]);
  const apply = () => run(variables.TABLE_NAME, "scan", "--apply");
  const scans = await Promise.all([apply(), apply()]);
  // A share of the budget that one of the two lost in a race is spent by the next scan.
  scans.push(await apply());

  const invalidated = Object.entries(await labels(plane)).flatMap(([name, label]) => (label ? name : []));
  expect(invalidated).toHaveLength(12);
  const { history } = (await run(variables.TABLE_NAME, "history")).json();
  const steps = history.flatMap(({ type, token }) => (type === "invalidation" ? `ci/${token.name}` : []));
  expect(steps.sort()).toEqual(invalidated.sort());

  expect(await run("absent", "scan")).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/there is no table absent.*aws dynamodb create-table/),
  });
});
