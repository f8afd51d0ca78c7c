// Pins a release: npx tsx test/release/pin.ts NAME CHECKOUT. See docs/reference/compatibility.md.
import { cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { stringify } from "yaml";
import { isolatedEnvironment, useEnvironment } from "../sandbox/isolation.ts";
import { temporaryFolder } from "../sandbox/process/leftovers.ts";
import { printed } from "./build.ts";
import { commands, QUEUE_MESSAGES, readMessages, schemas } from "./declared.ts";
import { copyToFolder, fillTable } from "./every-record.ts";
import { FIXTURES } from "./pinned.ts";
import { playScenario } from "./scenario.ts";
import { readState } from "./stored.ts";

function refuse(message: string): never {
  console.error(message);
  process.exit(2);
}

const [name, checkout] = process.argv.slice(2);
if (!checkout || !/^[\w.-]+$/.test(name)) refuse("Usage: npx tsx test/release/pin.ts NAME CHECKOUT");
const build = { root: resolve(checkout), bin: resolve(checkout, "dist/token-reaper.js") };
const target = join(FIXTURES, `release-${name}`);
if (!existsSync(build.bin)) refuse(`${build.bin} is missing; run npm ci in that checkout`);
if (existsSync(target)) refuse(`${target} exists, and a pinned release is never written again`);

const scratch = temporaryFolder("pin");
useEnvironment(isolatedEnvironment(scratch.path));
const policy = join(FIXTURES, "../release/every-key.yml");
await printed(build, ["rbac", "--policy", policy]);
const { endedAt, seen } = await playScenario(build, scratch.path);
const state = join(scratch.path, "state");
const table = await fillTable(build, endedAt);
await copyToFolder(build, table.items, state);
const lists = {
  commands: await commands(build),
  ...(await schemas(build)),
  "queue-messages": await readMessages(build, QUEUE_MESSAGES),
  scenario: seen,
  "state-shown": { at: endedAt, shown: await readState(build, state, endedAt) },
  "table-shown": { at: endedAt, shown: table.shown },
};

mkdirSync(target);
for (const [list, value] of Object.entries(lists)) {
  const heading = `# Generated from release ${name} by test/release/pin.ts. Do not edit.\n`;
  writeFileSync(join(target, `${list}.yml`), heading + stringify(value, { lineWidth: 0 }));
}
const lines = table.items.map((item) => `${JSON.stringify(item)}\n`);
writeFileSync(join(target, "table.jsonl"), lines.join(""));
cpSync(policy, join(target, "policy.yml"));
// LevelDB's LOG files are its diagnostics, and hold no data.
cpSync(state, join(target, "state"), {
  recursive: true,
  filter: (path) => !basename(path).startsWith("LOG"),
});
writeFileSync(join(target, ".gitattributes"), "state/** binary\n");
scratch.remove();
console.log(`Pinned ${name} in ${target}`);
