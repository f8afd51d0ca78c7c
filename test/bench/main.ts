import { cpus } from "node:os";
import { isolatedEnvironment, useEnvironment } from "../sandbox/isolation.ts";
import { temporaryFolder } from "../sandbox/process/leftovers.ts";
import { benchAuditIngest } from "./audit-ingest.ts";
import { benchCheck } from "./check.ts";
import { benchFleet } from "./fleet.ts";
import { benchLoading } from "./loading.ts";
import { benchManyNamespaces } from "./many-namespaces.ts";
import { benchManyTokens } from "./many-tokens.ts";
import type { Measurement } from "./measurement.ts";
import { benchLarge, benchStandard } from "./passes.ts";
import { benchStaleWorkloads } from "./stale-workloads.ts";

const BENCHMARKS: Record<string, () => Promise<Measurement[]>> = {
  standard: benchStandard,
  namespaces: benchManyNamespaces,
  tokens: benchManyTokens,
  stale: benchStaleWorkloads,
  loading: benchLoading,
  audit: benchAuditIngest,
  fleet: benchFleet,
  check: benchCheck,
  large: benchLarge,
};

// `large` needs about 8 GB of memory, so it runs only when it is named.
const named = process.argv.slice(2);
const chosen = named.length > 0 ? named : Object.keys(BENCHMARKS).filter((name) => name !== "large");
if (!chosen.every((name) => name in BENCHMARKS)) {
  console.error(`The benchmarks are: ${Object.keys(BENCHMARKS).join(", ")}`);
  process.exit(2);
}

useEnvironment(isolatedEnvironment(temporaryFolder("bench").path));
console.log(`${cpus().length} cores of ${cpus()[0]?.model}\n\n| Measure | Result | Target |\n|---|---|---|`);
for (const name of chosen) {
  for (const { measure, result, reach = "", met = true } of (await BENCHMARKS[name]?.()) ?? []) {
    console.log(`| ${measure} | ${result} | ${reach}${met ? "" : ", **not met**"} |`);
  }
}
