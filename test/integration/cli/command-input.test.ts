import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { basename, delimiter, join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { scratchPath, tokenReaper } from "../../sandbox/command.ts";
import { listenOnLoopback } from "../../sandbox/loopback.ts";
import { commandOn } from "../../sandbox/scanner.ts";
import { plane, seed, useControlPlane } from "../../sandbox/setup.ts";
import { day, labels, unusedToken } from "../../sandbox/tokens.ts";

useControlPlane({ keepTokens: true });
beforeAll(async () => {
  await seed.tokens([
    unusedToken("ci/idle-95", { lastUsed: day(-95) }),
    unusedToken("ci/manual", { kind: "manual" }),
    unusedToken(`a-namespace-with-a-rather-long-name/${"a-long-name-".repeat(4)}token`),
    unusedToken("ci/locked", { invalidSince: day(-3), lastUsed: day(-1) }),
    unusedToken("ci/odd", { annotations: { "token-reaper/keep-until": "\u001b[2J\u009b\u202e" } }),
  ]);
});

/** The admin's kubeconfig, changed. */
async function kubeconfigWith(change: (config) => void) {
  const config = parse(readFileSync(plane.kubeconfig(), "utf8"));
  change(config);
  return scratchPath(stringify(config));
}
const scanWith = async (kubeconfig: string) => (await commandOn(kubeconfig)).scan();

test("with no flags it reads $KUBECONFIG, keeps its state in the user's folder and says nothing on standard error", async () => {
  const home = await scratchPath();
  const env = {
    KUBECONFIG: plane.kubeconfig(),
    XDG_STATE_HOME: home,
    AWS_PROFILE: "no-such-profile",
    AWS_USE_FIPS_ENDPOINT: "true",
  };
  const { code, stdout, stderr } = await tokenReaper(["scan"], { env });
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(existsSync(join(home, "token-reaper", "items"))).toBe(true);

  expect(stdout.replace(/\s+/g, " ")).toContain(
    "Clusters made on 1.24 or later mostly hold manual tokens: to retire them, set kinds: [auto-generated, manual].",
  );
  expect(stdout).toContain("Nothing was changed");
  expect(stdout).toContain(
    `token-reaper restore ci/locked --kubeconfig ${env.KUBECONFIG} --context sandbox\n`,
  );
  expect(stdout.indexOf("ci/locked")).toBeLessThan(stdout.indexOf("ci/idle-95"));
  expect(stdout.split("\n").filter((line) => line.length > 100 && !line.includes("--context"))).toEqual([]);
});

test("a terminal gets progress and colour, and NO_COLOR turns the colour off", async () => {
  const terminal = "--import=data:text/javascript,process.stdout.isTTY=process.stderr.isTTY=true";
  const args = ["scan", "--kubeconfig", plane.kubeconfig(), "--state", await scratchPath()];
  const run = (NO_COLOR: string) =>
    tokenReaper(args, { env: { NODE_OPTIONS: terminal, TERM: "xterm", NO_COLOR } });
  const { stdout, stderr } = await run("");
  expect(stderr).toBe("\r\u001b[Klisting clusters\r\u001b[Kscanning sandbox (1 of 1)\r\u001b[K");
  expect(stdout).toContain("\u001b[1msandbox\u001b[0m");
  expect((await run("1")).stdout).not.toContain("\u001b");
});

test.each(["table", "json", "csv"])("other people's escape codes stay text in %s", async (format) => {
  const { stdout } = await (await commandOn(plane.kubeconfig())).run(["scan", "-o", format]);
  expect(stdout).toContain("u202e");
  expect(stdout.replace(/[\r\n]/g, "")).not.toMatch(/[\p{Cc}\p{Cf}]/u);
});

test.each([
  ["unused", 3],
  ["Lockout,stale", 3],
  ["stale,blind", 0],
])("--fail-on %s exits %i", async (findings, code) => {
  expect((await (await commandOn(plane.kubeconfig())).run(["scan", "--fail-on", findings])).code).toBe(code);
});

test("a policy saved with a BOM, CRLF, Enforce and 90D reads as the clean one", async () => {
  const command = await commandOn(plane.kubeconfig());
  const clean = await command.scan({ policy: "mode: enforce\nunusedFor: 90d\n" });
  expect(clean.tokens["ci/idle-95"].state).toBe("unused");
  const text = "\ufeffmode: Enforce\r\nunusedFor: 90D\r\n";
  for (const saved of [text, Buffer.from(text, "utf16le"), Buffer.from(text, "utf16le").swap16()]) {
    expect(await command.scan({ policy: saved })).toMatchObject({
      tokens: clean.tokens,
      cluster: { mode: "enforce" },
    });
  }
});

const file = (text: string) => () => scratchPath(text);

test.each([
  [
    "a misspelt policy key",
    ["--policy", file("mode: enforce\nunusedFro: 5d")],
    'line 2: unknown key "unusedFro"; did you mean unusedFor?',
  ],
  [
    "a missing policy",
    ["--policy", "no-such.yml"],
    "cannot read the policy no-such.yml: there is no such file",
  ],
  [
    "a missing kubeconfig",
    ["--kubeconfig", "no-such"],
    "cannot read the kubeconfig no-such: there is no such file",
  ],
  [
    "a kubeconfig that is not YAML",
    ["--kubeconfig", file("users:\n- user: {token: s3cr3t\n  x: [")],
    "is not valid YAML, at line",
  ],
  ["an empty kubeconfig", ["--kubeconfig", file("")], "has no context"],
  ["a kubeconfig that is prose", ["--kubeconfig", file("hello")], "is not valid: expected lists of clusters"],
  [
    "a context with no cluster",
    ["--kubeconfig", () => kubeconfigWith((config) => config.clusters.pop())],
    "names a cluster that the kubeconfig does not define",
  ],
  [
    "a context with no user",
    ["--kubeconfig", () => kubeconfigWith((config) => config.users.pop())],
    "names the user sandbox",
  ],
  [
    "no current context",
    ["--kubeconfig", () => kubeconfigWith((config) => delete config["current-context"])],
    "no current context; --context takes one of: sandbox",
  ],
  ["a misspelt context", ["--context", "sandbxo"], "has no context sandbxo; did you mean sandbox?"],
  ["an unknown flag", ["--aply"], "unknown option '--aply'"],
  ["an unknown format", ["-o", "yaml"], "Allowed choices are table, json, csv, html"],
  ["a second --policy", ["--policy", "a.yml", "--policy", "b.yml"], "Expected one"],
  ["a second --context", ["--context", "a", "--context", "b"], "Expected one"],
  ["flags that contradict", ["--eks", "--all-contexts"], "cannot be used with"],
])("%s gets an error that names the cause, and nothing changes", async (_, flags, cause) => {
  const [before, state] = [await labels(plane), await scratchPath()];
  const given = await Promise.all(flags.map((flag) => (typeof flag === "string" ? flag : flag())));
  const policy = given.includes("--policy")
    ? []
    : ["--policy", await scratchPath("mode: enforce\nnoticeFor: 0d")];
  const run = await tokenReaper(["scan", "--apply", "--state", state, ...policy, ...given], {
    env: { KUBECONFIG: plane.kubeconfig() },
  });
  expect(run).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(cause) });
  expect(run.stderr).not.toMatch(/\bat .*:\d+:\d+|s3cr3t/);
  expect(existsSync(state)).toBe(false);
  expect(await labels(plane)).toEqual(before);
});

test.each([
  [["scan"], "there is no kubeconfig at"],
  [["restore"], "either NAMESPACE/NAME or --all"],
  [["restore", "no-slash"], "Expected NAMESPACE/NAME"],
  [["restore", "a/../b"], "Expected NAMESPACE/NAME"],
  [["revoke", "a/b"], "required option '--reason"],
  [["exempt", "a/b", "--until", "2030-01-01"], "changes only a table"],
  [["exempt", "a/b", "--until", "2030-02-30"], "Expected a date"],
  [["retire", "--all", "--reason", "moved"], "--all needs --owner"],
  [["retire", "a/b", "-n", "a", "--reason", "moved"], "go with --all"],
  [["pause"], "changes only a table"],
  [["status", "--api", "example"], "expected the stack's ApiUrl"],
])("%j is bad usage", async (args, cause) => {
  expect(await tokenReaper(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});

test("a state folder that is a file gets a clear message", async () => {
  const run = await tokenReaper([
    "scan",
    "--kubeconfig",
    plane.kubeconfig(),
    "--state",
    await scratchPath("a file"),
  ]);
  expect(run).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^token-reaper: cannot use .* for state: .*\n$/),
  });
});

test("an exec plugin runs once for a whole scan", async () => {
  const calls = await scratchPath("");
  const credential = {
    apiVersion: "client.authentication.k8s.io/v1",
    kind: "ExecCredential",
    status: { token: plane.adminToken },
  };
  const script = `fs.appendFileSync(${JSON.stringify(calls)}, "x"); console.log(${JSON.stringify(JSON.stringify(credential))})`;
  const kubeconfig = await kubeconfigWith(({ users }) =>
    Object.assign(users[0], { user: { exec: { command: process.execPath, args: ["-e", script] } } }),
  );
  expect((await scanWith(kubeconfig)).cluster.status).toBe("complete");
  expect(readFileSync(calls, "utf8")).toBe("x");
});

test.each([
  ["is missing", { command: "no-such-plugin" }, "no-such-plugin: spawn no-such-plugin ENOENT"],
  [
    "fails",
    { command: process.execPath, args: ["-e", "console.error('SSO session expired'); process.exit(1)"] },
    "SSO session expired",
  ],
  [
    "prints a bare token",
    { command: process.execPath, args: ["-e", "console.log('s3' + 'cr3t')"] },
    "did not print an ExecCredential",
  ],
])("an exec plugin that %s leaves the cluster blind, with the cause", async (_, exec, cause) => {
  const { cluster, code, stdout, stderr } = await scanWith(
    await kubeconfigWith(({ users }) => Object.assign(users[0], { user: { exec } })),
  );
  expect(cluster).toMatchObject({ status: "failed", errors: [{ message: expect.stringContaining(cause) }] });
  expect(stdout + stderr).not.toContain("s3cr3t");
  expect(code).toBe(1);
});

test("files that a kubeconfig names are found beside it", async () => {
  const [ca, tokenFile] = [await scratchPath(plane.ca), await scratchPath(`${plane.adminToken}\n`)];
  const kubeconfig = await kubeconfigWith(({ clusters, users }) => {
    clusters[0].cluster = { server: plane.url, "certificate-authority": basename(ca) };
    users[0].user = { tokenFile: basename(tokenFile) };
  });
  expect((await scanWith(kubeconfig)).cluster.status).toBe("complete");
});

test("of several files in $KUBECONFIG the first wins, and a missing one is skipped", async () => {
  const KUBECONFIG = ["no-such", plane.kubeconfig(), plane.kubeconfig({ token: "wrong" })].join(delimiter);
  expect((await tokenReaper(["scan", "--state", await scratchPath()], { env: { KUBECONFIG } })).code).toBe(0);
});

test("a server whose certificate is not trusted is never sent the credentials", async () => {
  const { cluster } = await scanWith(plane.kubeconfig({ ca: undefined }));
  expect(cluster).toMatchObject({
    status: "failed",
    errors: [{ message: expect.stringContaining("certificate") }],
  });
});

test("proxy-url is honoured, over connections that are kept alive", async ({ onTestFinished }) => {
  let tunnels = 0;
  const proxy = createServer().on("connect", (_, client) => {
    tunnels++;
    const upstream = connect(Number(new URL(plane.url).port), "127.0.0.1", () =>
      client.write("HTTP/1.1 200 OK\r\n\r\n"),
    );
    client
      .on("error", () => {})
      .pipe(upstream.on("error", () => {}))
      .pipe(client);
  });
  const { port, stop } = await listenOnLoopback(proxy);
  onTestFinished(stop);
  const from = plane.auditEvents().length;
  const kubeconfig = await kubeconfigWith(({ clusters }) =>
    Object.assign(clusters[0].cluster, { "proxy-url": `http://127.0.0.1:${port}` }),
  );
  expect((await scanWith(kubeconfig)).cluster.status).toBe("complete");
  const requests = plane
    .auditEvents()
    .slice(from)
    .filter(({ userAgent }) => userAgent === "token-reaper");
  expect(tunnels).toBeGreaterThan(0);
  expect(tunnels).toBeLessThan(requests.length / 2);
});
