import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { secretUseEvent } from "../../sandbox/audit-events.ts";
import { builtCommand, scratchPath } from "../../sandbox/command.ts";
import { commandOn } from "../../sandbox/scanner.ts";
import { plane, seed, useControlPlane } from "../../sandbox/setup.ts";
import { day, labels, unusedToken } from "../../sandbox/tokens.ts";
import { kubectlProgram } from "../../sandbox/tools/kubernetes.ts";
import { needs } from "../../sandbox/tools/needs.ts";
import { startReceiver } from "../history/receiver.ts";

const WITH_KUBECTL = await needs(kubectlProgram());
useControlPlane();

const PAGE = readFileSync("docs/finish.md", "utf8")
  .replace("2027-06-30", day(180))
  .replace("2027-01-01", day(-1))
  .replace("--to 2027-03-31", `--to ${day(0)}`);
const blocksOf = (language: string) =>
  [...PAGE.matchAll(new RegExp(`\`\`\`${language}\\n([^\`]*)`, "g"))].map(([, text]) => text);

test("the commands of the manual take a cluster to no unjustified token", {
  ...WITH_KUBECTL,
  timeout: 300_000,
}, async () => {
  await seed.namespace("ci", { labels: { team: "delivery" } });
  const inUse = { kind: "manual", lastUsed: day(0) } as const;
  await seed.tokens([
    unusedToken("ci/forgotten"),
    unusedToken("ci/release-token", inUse),
    unusedToken("dr/failover-token", inUse),
  ]);
  const cwd = await scratchPath();
  mkdirSync(cwd);
  const { bin } = await builtCommand();
  writeFileSync(join(cwd, "token-reaper"), `#!/bin/sh\nexec "${process.execPath}" "${bin}" "$@"\n`, {
    mode: 0o755,
  });
  writeFileSync(join(cwd, "policy.yml"), blocksOf("yaml")[0]);
  const { uid } = (await plane.get("/api/v1/namespaces/ci/serviceaccounts/release-token")).metadata;
  const user = { username: "system:serviceaccount:ci:release-token", uid };
  writeFileSync(join(cwd, "audit.json"), secretUseEvent(Date.now(), "ci/release-token", { user }));
  const kubeconfig = plane.kubeconfig({ context: "prod-eu" });
  const { accepted, url } = await startReceiver();
  const env = {
    SLACK_DELIVERY: url,
    SLACK_SECURITY: url,
    ...process.env,
    HOME: cwd,
    KUBECONFIG: kubeconfig,
    PATH: `${cwd}:${dirname(await kubectlProgram())}:${process.env.PATH}`,
  };
  const run = (line: string) =>
    new Promise<{ code: unknown; said: string }>((resolve) => {
      execFile("sh", ["-c", line], { cwd, env }, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, said: (stdout + stderr).replace(/\s+/g, " ") }),
      );
    });

  const lines = blocksOf("sh").join("").trim().split("\n");
  const gate = lines.find((line) => line.includes("--fail-on unjustified"));
  expect((await run(gate.replace(" --apply", ""))).code).toBe(3);
  const said: Record<string, string> = {};
  for (const line of lines) {
    const result = await run(line);
    expect(result.code, `${line}\n${result.said}`).toBe(0);
    said[line.split(" ")[1]] = result.said;
  }
  expect(said.explain).toContain("jenkins from 192.0.2.7");
  expect(readFileSync(join(cwd, "evidence.html"), "utf8")).toMatch(/failover-token.*yearly drill/s);
  expect(accepted.map(({ body }) => body).join()).toContain("delivery: 1 unjustified token");

  const later = async (days: number) => {
    const command = await commandOn(kubeconfig, join(cwd, "state"));
    const { tokens } = await command.apply(blocksOf("yaml")[0].split("campaign:")[0], { day: days });
    return Object.fromEntries(Object.entries(tokens).map(([name, { disposition }]) => [name, disposition]));
  };
  expect(await later(2)).toEqual({
    "ci/forgotten": "retiring",
    "ci/release-token": "retiring",
    "dr/failover-token": "justified",
  });
  await later(9);
  await later(40);
  expect(await labels(plane)).toEqual({ "dr/failover-token": null });
});
