import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../infra/bundle.ts";
import { endWithOwner, temporaryFolder } from "../sandbox/process/leftovers.ts";
import { applyMutant } from "./apply.ts";
import { MUTANTS, type Mutant } from "./mutants.ts";

// Mutants are made in a copy, so that an interrupted run cannot leave one in the checkout.
const { path: copy } = temporaryFolder("mutation");
const tracked = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
  cwd: ROOT,
  encoding: "utf8",
});
for (const file of tracked.split("\0").filter((name) => name && existsSync(join(ROOT, name))))
  cpSync(join(ROOT, file), join(copy, file));
symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));

/** Counts tests, so that a mutant that merely fails to load is not taken for caught. */
async function run([file, name]: Mutant["test"]): Promise<{
  numPassedTests: number;
  numFailedTests: number;
}> {
  const results = join(copy, "results.json");
  rmSync(results, { force: true });
  const args = [
    "run",
    file,
    ...(name ? ["-t", name] : []),
    "--bail=1",
    // Each run differs from the last in one file, so the others need not be compiled again.
    "--experimental.fsModuleCache",
    `--experimental.fsModuleCachePath=${join(copy, ".build", "modules")}`,
    "--reporter=json",
    `--outputFile=${results}`,
  ];
  const child = spawn(process.execPath, [join(ROOT, "node_modules", "vitest", "vitest.mjs"), ...args], {
    cwd: copy,
    stdio: "ignore",
    // Some mutants show only in a rare history, which CI's short run may not hold.
    env: {
      MODEL_HISTORIES: "2000",
      MODEL_SHRINK: "0",
      NODE_COMPILE_CACHE: join(copy, ".build", "node"),
      ...process.env,
    },
  });
  endWithOwner(child);
  await once(child, "exit");
  return JSON.parse(readFileSync(results, "utf8"));
}

const words = process.argv.slice(2);
const mutants = MUTANTS.filter(
  (mutant) => words.length === 0 || words.some((word) => JSON.stringify(mutant).includes(word)),
).map((mutant) => ({ ...mutant, source: applyMutant(mutant) }));
const passes = new Map<string, boolean>();
const caught = new Map<string, boolean[]>();

for (const { group, file, from, to, test, source } of mutants) {
  if (!passes.has(String(test))) {
    const { numPassedTests, numFailedTests } = await run(test);
    passes.set(String(test), numPassedTests > 0 && numFailedTests === 0);
  }
  if (!passes.get(String(test))) {
    console.log(`NOT RUN  ${file}: ${test.join(": ")} does not pass on the real code`);
    caught.set(group, [...(caught.get(group) ?? []), false]);
    process.exitCode = 1;
    continue;
  }
  const path = join(copy, "functions", file);
  const original = readFileSync(path);
  writeFileSync(path, source);
  const isCaught = (await run(test)).numFailedTests > 0;
  writeFileSync(path, original);
  caught.set(group, [...(caught.get(group) ?? []), isCaught]);
  console.log(`${isCaught ? "caught  " : "SURVIVED"} ${file}: ${from} -> ${to || "(nothing)"}`);
  if (!isCaught) process.exitCode = 1;
}
for (const [group, all] of caught)
  console.log(`${group}: ${all.filter(Boolean).length} of ${all.length} caught`);
