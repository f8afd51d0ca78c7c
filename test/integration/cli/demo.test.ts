import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { endWithOwner, temporaryFolder } from "../../sandbox/process/leftovers.ts";

/** Every server of the demo has its temporary folder on its command line. */
function serversIn(folder: string): string[] {
  return execFileSync("ps", ["-A", "-ww", "-o", "args="], { encoding: "utf8" })
    .split("\n")
    .filter((line) => line.includes(folder));
}

function startDemo() {
  const { path } = temporaryFolder("demo");
  const child = spawn(process.execPath, ["--import", "tsx", "test/sandbox/demo/main.ts"], {
    env: { ...process.env, TMPDIR: path },
  });
  endWithOwner(child);
  const printed = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"])
    child[stream].on("data", (chunk) => Object.assign(printed, { [stream]: printed[stream] + chunk }));
  const leftovers = () => [
    ...serversIn(path),
    ...readdirSync(path).filter((name) => name.startsWith("token-reaper")),
  ];
  return { child, printed, leftovers, ended: once(child, "close") };
}

test("the demo tells the whole story, and leaves nothing behind", async () => {
  const { printed, leftovers, ended } = startDemo();
  expect({ ended: await ended, stderr: printed.stderr }).toEqual({ ended: [0, null], stderr: "" });
  expect(printed.stdout).toMatch(
    /server: 200.*Due \(3\).*server: 401.*lockout.*Restored.*server: 200.*idle for 355.*critical, cluster-admin.*Revoked.*Deployment\/shipper.*: 404.*deletion/s,
  );
  expect(leftovers()).toEqual([]);
});

test("Ctrl-C leaves nothing behind either", async () => {
  const { child, printed, leftovers, ended } = startDemo();
  await expect.poll(() => printed.stdout, { timeout: 100_000 }).toContain("== 2.");
  expect(leftovers().join()).toContain("kube-apiserver");
  child.kill("SIGINT");
  await ended;
  await expect.poll(leftovers, { timeout: 30_000 }).toEqual([]);
});
