import { beforeEach, describe, expect, test } from "vitest";
import { pushAuditLog } from "../../sandbox/audit-events.ts";
import { tokenReaper } from "../../sandbox/command.ts";
import { commandOn, ENFORCE_AT_ONCE } from "../../sandbox/scanner.ts";
import { aws, cluster, deployment, useEksCluster } from "../../sandbox/setup.ts";
import { day, labels, unusedToken } from "../../sandbox/tokens.ts";

useEksCluster({ deploy: ENFORCE_AT_ONCE });

const now = () => labels(cluster.controlPlane);

test("one alert says why a pipeline got 401, and the command in it fixes that", async () => {
  const { token } = await cluster.seed.token(unusedToken("ci/deployer"));
  await deployment.cron();
  expect(await cluster.controlPlane.statusFor(token)).toBe(401);
  await pushAuditLog(cluster, deployment);

  const [, words] = /^ +token-reaper (.*)$/m.exec(deployment.messages().at(-1).message);
  const run = await tokenReaper(words.split(" "), {
    env: aws.environment("arn:aws:iam::111122223333:role/on-call"),
  });
  expect(run).toMatchObject({
    code: 0,
    stderr: "",
    stdout: expect.stringContaining("Restored ci/deployer in prod"),
  });
  expect(await cluster.controlPlane.statusFor(token)).toBe(200);
  expect(deployment.events().at(-1)).toMatchObject({
    detailType: "restore",
    detail: { by: "arn:aws:sts::111122223333:assumed-role/on-call/sandbox" },
  });
});

test("a wrong signature is refused, and the API's problems reach the user", async () => {
  await deployment.cron();
  const through = (args: string[], env = {}) => tokenReaper([...args, "--api", deployment.apiUrl], { env });
  expect(await through(["pause"], { AWS_SECRET_ACCESS_KEY: "wrong" })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("403: Forbidden"),
  });
  expect((await deployment.request("GET", "/clusters")).body.items[0].paused).toBeNull();
  expect(await through(["explain", "ci/none"])).toMatchObject({
    code: 1,
    stderr: "token-reaper: no scan of prod has seen a token Secret ci/none\n",
  });
  expect(await through(["exempt", "ci/none", "--until", "2020-01-01"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("is in the past"),
  });
  await deployment.stop();
  expect(await through(["status"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("ECONNREFUSED"),
  });
});

describe.each(["through a deployment", "from here"])("%s", (where) => {
  let run: (...args: string[]) => ReturnType<typeof tokenReaper>;
  beforeEach(async () => {
    const local = await commandOn(cluster.controlPlane.kubeconfig({ context: "prod" }));
    run = (...args) =>
      where === "from here"
        ? local.run(args, { policy: ENFORCE_AT_ONCE })
        : tokenReaper([...args, "--api", deployment.apiUrl]);
  });
  const json = async (...args: string[]) => (await run(...args, "-o", "json")).json();

  test("scan, status, explain and restore --all tell one story", async () => {
    const [, tried] = await cluster.seed.tokens([
      unusedToken("ci/a-quiet"),
      unusedToken("ci/b-tried"),
      unusedToken("ci/c-busy", { lastUsed: day(0), kind: "manual" }),
    ]);
    expect((await json("scan")).clusters[0].tokens).toMatchObject([
      { action: "invalidate", applied: false },
      { applied: false },
      { action: "keep" },
    ]);
    expect((await json("scan", "--apply")).clusters[0].tokens).toMatchObject([
      { action: "invalidate", applied: true, state: "invalidated" },
      { applied: true },
      { applied: false },
    ]);
    await cluster.controlPlane.statusFor(tried.token);
    expect((await run("scan", "--apply", "--fail-on", "lockout")).code).toBe(3);

    expect((await json("status")).tokens).toMatchObject([
      { name: "b-tried", lastTried: day(0), cluster: { name: "prod" } },
      { name: "a-quiet", lastTried: null },
    ]);
    expect((await run("status")).stdout).toMatch(
      /b-tried.*token-reaper restore ci\/b-tried.*a-quiet.*2 invalidated tokens in 1 cluster/s,
    );
    expect((await run("status", "-o", "html")).stdout).toContain("c-busy");

    const { stdout } = await run("explain", "ci/b-tried");
    for (const part of [
      "is invalidated: requests with it get 401",
      `locked-out: a client tried it on ${day(0)}`,
      "recently-used",
      `deleted on ${day(101)}`,
      "token-reaper restore ci/b-tried",
      "invalidation: no activity",
    ]) {
      expect(stdout).toContain(part);
    }
    expect((await json("explain", "ci/c-busy")).reasons.map(({ reason }) => reason)).toEqual([
      "recently-used",
      "kind-not-enforced",
    ]);

    expect(await run("restore", "--all")).toMatchObject({ code: 0, stdout: "Restored 2 tokens in prod.\n" });
    expect(Object.values(await now())).toEqual([null, null, null]);
  });

  test("pause, exempt and revoke bind the next scan, and the history has them", async () => {
    await cluster.seed.tokens([
      unusedToken("ci/exempt"),
      unusedToken("ci/leaked", { lastUsed: day(-1) }),
      unusedToken("ci/old"),
    ]);
    expect((await run("pause", "--reason", "=freeze")).stdout).toContain("Paused the fleet");
    expect((await run("scan", "--apply")).stdout).toContain("paused by");
    expect(Object.values(await now())).toEqual([null, null, null]);

    expect((await run("exempt", "ci/exempt", "--until", day(9))).stdout).toContain(day(10));
    expect((await run("revoke", "ci/leaked", "--reason", "in a log")).stdout.replace(/\s+/g, " ")).toContain(
      "Only re-creating the ServiceAccount ci/leaked ends it for good",
    );
    await run("resume");
    // The flag narrows neither the pass nor the list of what it did.
    const narrowed = await run("scan", "--apply", "--min-severity", "critical");
    expect(narrowed.stdout).toMatch(/ci\/old +low +invalidated.*Not listed: 2 tokens below critical/s);
    expect((await run("status", "--min-severity", "high", "-o", "csv")).code).toBe(2);
    expect(await now()).toEqual({ "ci/exempt": null, "ci/leaked": `revoked-${day(0)}`, "ci/old": day(0) });
    expect((await json("exempt", "ci/exempt", "--lift")).changed).toBe(true);

    const { history } = await json("history", "--from", day(0));
    expect(history.map(({ type }) => type).filter((type) => type !== "policy")).toEqual([
      "pause",
      "summary",
      "exemption",
      "revocation",
      "resume",
      "invalidation",
      "exemption-ending",
      "exemption-lifted",
    ]);
    expect((await run("history", "-o", "csv")).stdout).toContain(",'=freeze,");
    expect((await run("history", "--to", day(-1))).stdout).toBe("Nothing happened in that time.\n");
  });
});
