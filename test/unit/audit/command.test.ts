import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { AUDIT_FILTER_PATTERN } from "../../../functions/adapters/audit-log/filter-pattern.ts";
import { linesOf } from "../../fixtures/audit/events.ts";
import { staleEvent } from "../../sandbox/audit-events.ts";
import { scratchPath, tokenReaper } from "../../sandbox/command.ts";

const sample = (name: string) => `test/fixtures/audit/${name}`;

test("several files make one answer, with no cluster and no AWS account", async () => {
  const run = await tokenReaper([
    "audit",
    sample("firehose.gz"),
    sample("secret-uses.jsonl"),
    sample("lockout.jsonl"),
    "-o",
    "json",
  ]);
  expect(run).toMatchObject({ code: 0, stderr: "" });
  expect(run.json()).toMatchObject({
    unreadable: 0,
    assumedMaxTokenAge: "90d",
    assumption: expect.stringContaining("EKS 1.34 and later give only 24 hours"),
    recorded: null,
    stale: [
      {
        namespace: "logging",
        serviceAccount: "shipper",
        pods: ["shipper-x7k2p"],
        issuedAt: "2026-09-23T10:36:33Z",
        expiresAt: "2026-12-22T10:36:33Z",
      },
    ],
    legacy: [
      { secret: "deployer-token", userAgent: "jenkins" },
      { secret: "old-token", userAgent: "argocd" },
    ],
    refused: [{ secret: "d-token", userAgent: "jenkins" }],
  });
});

test("standard input is read, the policy sets the token's age, and --fail-on exits 3", async () => {
  const policy = await scratchPath("stale: { maxTokenAge: 365d }");
  const run = await tokenReaper(["audit", "-", "--policy", policy, "--fail-on", "stale"], {
    input: readFileSync(sample("s3-export.gz")),
  });
  expect(run).toMatchObject({ code: 3, stdout: expect.stringContaining("2027-09-23 10:36") });
});

test("a record that cannot be read is counted and named, and the rest go on", async () => {
  const run = await tokenReaper(["audit", sample("cut-off.log"), "-o", "json"]);
  expect(run.json()).toMatchObject({ unreadable: 1, stale: [{ serviceAccount: "shipper" }] });
  expect(run).toMatchObject({ code: 0, stderr: expect.stringContaining("cut-off.log:1") });
});

test.each(["", "a shopping list\n", '{"events": []}'])(
  "a file of %j is an error, never a clean answer",
  async (text) => {
    const file = await scratchPath(text);
    expect(await tokenReaper(["audit", file])).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringMatching(/scratch-\d+.* no .*audit record/),
    });
  },
);

test("a missing file is named, and the others are still read", async () => {
  const run = await tokenReaper(["audit", "no-such.log", sample("pretty.json")]);
  expect(run).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("logging/shipper"),
    stderr: expect.stringContaining("no-such.log: there is no such file"),
  });
});

test("a user agent stays text in a terminal and in a spreadsheet", async () => {
  const input = staleEvent(
    2e12,
    { namespace: "a", serviceAccount: "b", issuedAt: 2e12 - 1e7 },
    { userAgent: `=cmd|"x";@y\u001b]0;t\u0007${" long".repeat(40)}` },
  );
  const { stdout } = await tokenReaper(["audit"], { input });
  expect(stdout.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
  expect(stdout.split("\n").filter((line) => line.length > 100)).toEqual([]);
  expect((await tokenReaper(["audit", "-o", "csv"], { input })).stdout).toContain(`,"'=cmd|""x"";'@y`);
});

test("the page has every finding and blind spot, and a user agent stays text in it", async () => {
  const sender = { namespace: "a", serviceAccount: "b", issuedAt: 2e12 - 1e7 };
  const input = staleEvent(2e12, sender, { userAgent: "</script><img src=x>" });
  const files = ["-", sample("secret-uses.jsonl"), sample("lockout.jsonl"), "no-such.log"];
  const { stdout } = await tokenReaper(["audit", ...files, "-o", "html"], { input });
  expect(stdout).toMatch(/^<!doctype html>/);
  for (const text of [
    ">a/b<",
    ">ci/d-token<",
    ">deployer-token<",
    "&#60;img src=x",
    "no-such.log cannot rule out",
  ])
    expect(stdout).toContain(text);
  expect(stdout).not.toContain("<img");
});

test("a gate fails when the record that it asks about is cut off, and no other gate does", async () => {
  const input = `${linesOf("cut-off.log")[0]}\n${linesOf("secret-uses.jsonl")[0]}`;
  expect(await tokenReaper(["audit", "--fail-on", "stale"], { input })).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("standard input cannot rule out a stale token"),
    stderr: expect.stringContaining("--fail-on stale does not pass"),
  });
  expect((await tokenReaper(["audit", "--fail-on", "lockout"], { input })).code).toBe(0);
  expect((await tokenReaper(["audit", sample("cut-off.log"), "--fail-on", "stale"])).code).toBe(3);
});

test.each([
  ["audit", "--fail-on", "stale"],
  ["audit", "--fail-on", "lockout"],
])("%s %s %s does not pass text with NULs, such as UTF-16 that was appended to UTF-8", async (...args) => {
  const appended = Buffer.from(linesOf("lockout.jsonl").join("\n"), "utf16le").toString();
  const input = `${linesOf("secret-uses.jsonl")[0]}\n`;
  expect((await tokenReaper(args, { input })).code).toBe(0);
  expect(await tokenReaper(args, { input: input + appended })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("standard input: it holds NUL bytes"),
  });
});

test("--help and the manual export the input with the functions' own filter", async () => {
  const { stdout } = await tokenReaper(["audit", "--help"]);
  expect(stdout).toContain("aws logs filter-log-events --log-group-name /aws/eks/CLUSTER/cluster");
  for (const text of [stdout, readFileSync("docs/reference/audit-files.md", "utf8")])
    expect(text).toContain(`--filter-pattern '${AUDIT_FILTER_PATTERN}'`);
});
