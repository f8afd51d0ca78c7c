import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { builtCommand, scratchPath } from "../../sandbox/command.ts";
import { command, plane, seed, useControlPlane } from "../../sandbox/setup.ts";
import { day, daysAgo, setLabel, unusedToken } from "../../sandbox/tokens.ts";

useControlPlane();

const ENFORCE = "mode: enforce\n";
const gate = async (verb: string, finding: string, options = {}) =>
  (await command.run([verb, "--fail-on", finding], options)).code;

test("a gate does not pass on a state that has seen nothing, or nothing lately, and says what it cannot see", async () => {
  expect([await gate("status", "lockout"), await gate("status", "blind")]).toEqual([1, 3]);
  expect(await command.run(["scan", "--fail-on", "stale"])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("it goes only by one API server's count"),
  });
  expect(await gate("status", "blind", { day: 2 })).toBe(0);
  expect(await gate("status", "lockout", { day: 60 })).toBe(1);
  expect(await command.run(["status", "--fail-on", "blind"], { day: 60 })).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(/^As of 60 days ago.*blind spot: The last pass ended 60 days ago/s),
  });
});

test("a gate that cannot see what it looks for does not pass", async () => {
  expect(await gate("scan", "unused")).toBe(0);
  await seed.token(unusedToken("ci/unknown", { lastUsed: "never" }));
  expect(await command.run(["scan", "--fail-on", "unused"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/--fail-on unused cannot be judged .* 1 token is unknown. For ci\/unknown/),
  });
  const gates = async (finding: string) => [await gate("scan", finding), await gate("status", finding)];
  expect(await gates("awakening")).toEqual([1, 1]);
  await command.run(["exempt", "ci/unknown", "--until", day(9)]);
  expect(await gates("unused,awakening")).toEqual([0, 0]);

  const changes = ["creation", "exposure", "escalation"];
  for (const verb of ["scan", "status"]) {
    const { code, stderr } = await command.run([verb, "--fail-on", changes.join(",")]);
    expect([code, stderr.match(/\w+(?= cannot be judged)/g)]).toEqual([1, changes]);
  }
  await command.apply("mode: report");
  expect(await gates(changes.join(","))).toEqual([0, 0]);

  // The server's count is about the whole cluster, so one team's scan does not read it.
  expect(await command.run(["scan", "-n", "ci", "--fail-on", "stale"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("--fail-on stale cannot be judged"),
  });
});

test("with no audit log, the stale gate fires on the server's own count", async () => {
  const account = { namespace: "logging", serviceAccount: "shipper" };
  await seed.deployment({ ...account, name: "shipper", pods: ["shipper-1"] });
  await plane.statusFor(await seed.staleToken({ ...account, pod: "shipper-1", issuedAt: daysAgo(2) }));
  expect(await gate("scan", "stale")).toBe(3);
});

test("status finds a lockout since the last scan, and restore --all names the labels that it leaves", async () => {
  const [ours] = await seed.tokens([unusedToken("ci/ours"), unusedToken("ci/theirs", { lastUsed: day(-1) })]);
  await command.apply();
  await plane.statusFor(ours.token);
  await setLabel(plane, "ci/theirs", day(0));

  const live = await command.run(["status", "--fail-on", "lockout"]);
  expect(live).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(/read live.*restore ci\/ours.*ci\/theirs/s),
  });
  const offline = await command.run(["status", "-o", "json"], { kubeconfig: await scratchPath() });
  expect(offline.json()).toMatchObject({
    clusters: [{ liveError: expect.stringContaining("kubeconfig") }],
    tokens: [{ name: "ours", lastTried: null }],
  });

  expect((await command.run(["restore", "--all"])).stdout).toMatch(
    /^Restored 1 token in sandbox.*1 token is still invalidated.*ci\/theirs +someone else/s,
  );
  // Neither command printed the lockout's alert, so it is still to be delivered.
  const { alerts } = (await command.apply("mode: report")).cluster;
  expect(alerts.map(({ type }) => type)).toEqual(["lockout", "restore", "adoption"]);
  expect((await command.scan()).cluster.alerts).toEqual([]);
});

test("news of a revoked token comes first, and --fail-on revoked fires until someone deals with it", async () => {
  const { token } = await seed.token(unusedToken("ci/leaked", { lastUsed: day(-1) }));
  const revoke = () => command.run(["revoke", "ci/leaked", "--reason", "in a log"]);
  await revoke();
  expect(await gate("scan", "revoked")).toBe(0);

  await plane.statusFor(token);
  await command.run(["exempt", "ci/leaked", "--until", day(9)]);
  // The cluster cannot be read in this scan, and the stored alert is printed all the same.
  const blind = await command.run(["scan", "-o", "csv"], {
    kubeconfig: plane.kubeconfig({ token: "wrong" }),
  });
  expect(blind.stdout.split("\r\n")[1]).toMatch(
    /^sandbox,failed,alert,ci,leaked,.*a revoked token was tried/,
  );

  await setLabel(plane, "ci/leaked", null);
  expect(await gate("status", "revoked")).toBe(3);
  expect(await command.run(["scan", "--fail-on", "revoked"])).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(
      /^Alerts \(1\)\n.*\nrevocation-lifted +sandbox +ci\/leaked.*\n +a revoked token works again/,
    ),
  });
  expect(await gate("scan", "revoked")).toBe(3);
  await revoke();
  expect(await gate("scan", "revoked")).toBe(0);

  await setLabel(plane, "ci/leaked", null);
  expect(await gate("scan", "revoked")).toBe(3);
  await command.run(["restore", "ci/leaked"]);
  expect(await gate("scan", "revoked")).toBe(0);
});

test("output that is cut short or discarded fails and starts no notice, and the first notices come with a warning", async () => {
  await seed.token(unusedToken("ci/old"));
  const where = ["--kubeconfig", plane.kubeconfig(), "--state", command.state];
  const scan = [
    process.execPath,
    (await builtCommand()).bin,
    "scan",
    "--apply",
    "-o",
    "json",
    ...where,
    "--policy",
    await scratchPath(ENFORCE),
  ];
  // The limit on a file's size holds for the state too, so the output starts in a file that has almost reached it.
  const almostFull = await scratchPath(Buffer.alloc(2048 * 512 - 100));
  const scripts = [
    `ulimit -f 2048; exec "$@" >> "$0"`,
    'exec "$@"',
    'exec "$@" > /dev/null',
    ...(existsSync("/dev/full") ? ['exec "$@" > /dev/full'] : []),
  ];
  for (const script of scripts) {
    const child = spawn("sh", ["-c", script, almostFull, ...scan]);
    child.stdout.destroy();
    const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, "close")]);
    expect({ script, code, stderr }).toEqual({
      script,
      code: 1,
      stderr: expect.stringMatching(/no notice has started|1 notice .* did not start.*\/dev\/null/),
    });
  }

  const first = await command.apply(ENFORCE, { day: 8 });
  expect(first.tokens["ci/old"]).toMatchObject({ action: "notify", applied: true });
  expect(first.stderr).toContain("count only if the next run uses the same state");
  expect(await command.apply(ENFORCE, { day: 9 })).toMatchObject({
    stderr: "",
    reasons: { "ci/old": "notice-running" },
  });
});
