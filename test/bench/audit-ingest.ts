import { execFile } from "node:child_process";
import { createWriteStream } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import { BUNDLE_OPTIONS } from "../../infra/bundle.ts";
import { subscriptionPayload } from "../fixtures/audit/events.ts";
import { measureCommandSpeed, measureManyCallers } from "./audit-command.ts";
import { filteredEvent } from "./audit-events.ts";
import type { Measurement } from "./measurement.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const FILE_BYTES = 1e9;
const BATCH = 200;

/** Rounds alternate and are timed in CPU time, so that a busy machine slows both sides alike. */
const SPEED_PROGRAM = `
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { decodeSubscription } from "./functions/adapters/audit-log/cloudwatch-subscription.ts";
const payloads = readFileSync(process.argv[2], "utf8").split("\\n");
const bare = (payload) =>
  JSON.parse(gunzipSync(Buffer.from(payload, "base64")).toString()).logEvents.map((e) => JSON.parse(e.message));
const ours = (payload) => decodeSubscription(payload).events;
function eventsPerSecond(decode) {
  const start = process.cpuUsage();
  let events = 0;
  for (const payload of payloads) events += decode(payload).length;
  const { user, system } = process.cpuUsage(start);
  return (events / (user + system)) * 1e6;
}
const rounds = Array.from({ length: 25 }, () => ({ bare: eventsPerSecond(bare), ours: eventsPerSecond(ours) }));
const warm = rounds.slice(4).sort((a, b) => a.ours / a.bare - b.ours / b.bare);
console.log(JSON.stringify(warm[Math.floor(warm.length / 2)]));
`;

const MEMORY_PROGRAM = `
import { createReadStream } from "node:fs";
import { readAuditEvents } from "./functions/adapters/audit-log/files/read-file.ts";
import { AuditSummary } from "./functions/domain/report/audit-report.ts";
const summary = new AuditSummary();
const { unreadable } = await readAuditEvents(createReadStream(process.argv[2]), "bench", (e) => summary.add(e));
const { events } = summary.finish({ unreadable, maxTokenAgeHours: 90 * 24 });
const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
console.log(JSON.stringify({ events, rss: maxRSS * 1024, seconds: (userCPUTime + systemCPUTime) / 1e6 }));
`;

const LAYOUTS = [
  { name: "JSON lines", open: "", item: (line: string) => line, separator: "\n", close: "\n" },
  { name: "one array", open: "[", item: (line: string) => line, separator: ",", close: "]" },
  {
    name: "one aws logs document",
    open: '{"events":[',
    item: (message: string) => JSON.stringify({ logStreamName: "kube-apiserver-audit-0123", message }),
    separator: ",",
    close: "]}",
  },
];

export async function benchAuditIngest(): Promise<Measurement[]> {
  const folder = await mkdtemp(join(tmpdir(), "token-reaper-bench-"));
  try {
    const measurements = [await measureSpeed(folder)];
    for (const layout of LAYOUTS) measurements.push(await measureMemory(folder, layout));
    return [...measurements, ...(await measureCommandSpeed(folder)), ...(await measureManyCallers(folder))];
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function measureSpeed(folder: string): Promise<Measurement> {
  const payloads = Array.from({ length: 50 }, () => subscriptionPayload(filteredEvents(BATCH)));
  const { bare, ours } = await run<{ bare: number; ours: number }>(folder, SPEED_PROGRAM, [
    payloads.join("\n"),
  ]);
  return {
    measure: "Audit ingest, against bare gunzip + JSON.parse",
    result: `${Math.floor((100 * ours) / bare)}% (${Math.round(ours / 1000)},000 events per CPU second)`,
  };
}

async function measureMemory(folder: string, layout: (typeof LAYOUTS)[number]): Promise<Measurement> {
  const block = filteredEvents(BATCH * 10)
    .map(layout.item)
    .join(layout.separator);
  const blocks = Math.ceil(FILE_BYTES / block.length);
  const content = [layout.open, block, ...Array(blocks - 1).fill(layout.separator + block), layout.close];
  const { events, rss, seconds } = await run<{ events: number; rss: number; seconds: number }>(
    folder,
    MEMORY_PROGRAM,
    content,
  );
  const written = blocks * BATCH * 10;
  if (events !== written) throw new Error(`read ${events} of ${written} events from ${layout.name}`);
  return {
    measure: `Peak memory reading a 1 GB audit file (${layout.name})`,
    result: `${Math.ceil(rss / 1e6)} MB (${Math.round(seconds)} CPU seconds)`,
  };
}

function filteredEvents(count: number): string[] {
  return Array.from({ length: count }, (_, index) => filteredEvent(index));
}

/** Bundled and in a process of its own, as the product runs: a TypeScript loader would add its own memory. */
async function run<Result>(folder: string, program: string, input: string[]): Promise<Result> {
  const outfile = join(folder, "program.mjs");
  const inputFile = join(folder, "input");
  await build({ ...BUNDLE_OPTIONS, stdin: { contents: program, resolveDir: ROOT }, outfile });
  await pipeline(input, createWriteStream(inputFile));
  const { stdout } = await promisify(execFile)(process.execPath, [outfile, inputFile]);
  return JSON.parse(stdout);
}
