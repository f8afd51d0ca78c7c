import { once } from "node:events";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { build } from "esbuild";
import { BUNDLE_OPTIONS } from "../../../infra/bundle.ts";
import { temporaryFolder } from "../../sandbox/process/leftovers.ts";
import { belowFloors } from "../floors.ts";
import { Tally } from "../world/tally.ts";

function setting(name: string, usual: number): number {
  const value = Number(process.env[name] || usual);
  if (!Number.isInteger(value) || value < 1) throw new Error(`${name} must be a whole number from 1 up`);
  return value;
}

const HISTORIES = setting("MODEL_HISTORIES", 100_000);
const SEED = setting("MODEL_SEED", 1);
const CORES = setting("MODEL_CORES", availableParallelism());
/** Each shard has the next seed, so the result is the same on any number of cores. */
const SHARD_SIZE = 5000;

// Bundled code runs faster than modules that vitest or tsx has rewritten.
const outfile = join(temporaryFolder("model").path, "shard.mjs");
await build({ ...BUNDLE_OPTIONS, entryPoints: ["test/model/long/shard.ts"], outfile });

const shards = Array.from({ length: Math.ceil(HISTORIES / SHARD_SIZE) }, (_, i) => ({
  seed: SEED + i,
  histories: Math.min(SHARD_SIZE, HISTORIES - i * SHARD_SIZE),
}));
const tally = new Tally();
let broken = 0;

async function takeShards(): Promise<void> {
  for (let shard = shards.shift(); shard; shard = shards.shift()) {
    const resourceLimits = { maxYoungGenerationSizeMb: 192 };
    const worker = new Worker(outfile, { workerData: shard, execArgv: [], resourceLimits });
    const [{ counts, failures }] = await once(worker, "message");
    for (const failure of failures) console.log(failure);
    broken += failures.length;
    for (const [what, times] of Object.entries<number>(counts)) tally.add(what, times);
    console.error(`${tally.of("history")} of ${HISTORIES} histories`);
  }
}
await Promise.all(Array.from({ length: CORES }, takeShards));

const { user, system } = process.cpuUsage();
console.log(String(tally));
console.log(
  `${broken} of ${HISTORIES} histories from seed ${SEED} break a promise.`,
  `They took ${Math.round(process.uptime())} s, and ${((user + system) / 1000 / HISTORIES).toFixed(1)} ms of CPU each.`,
);
if (broken > 0) process.exitCode = 1;
for (const shortfall of belowFloors(tally)) {
  console.error(shortfall);
  process.exitCode = 1;
}
