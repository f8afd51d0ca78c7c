import { execFile, execFileSync } from "node:child_process";
import { createWriteStream } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { jqProgram } from "../sandbox/tools/jq.ts";
import { distinctCaller, filteredEvent, unfilteredEvent } from "./audit-events.ts";
import { measureCommand } from "./command.ts";
import { type Measurement, median, megabytes, seconds, times } from "./measurement.ts";

const FILE_BYTES = 300e6;
const ROUNDS = 3;
const MAX_RATIO = 1.7;
const MIN_LEAD_ON_JQ = 3;
const CALLERS = 100_000;
const FORMATS = ["table", "json", "csv", "html"];

const LOGS = { "a whole log": unfilteredEvent, "a filtered log": filteredEvent };
const CALLER_KINDS = { stale: "stale tokens", legacy: "token Secrets" };

const PLAIN_PROGRAM = `
import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
let events = 0;
for await (const line of createInterface({ input: createReadStream(process.argv[1]) })) if (JSON.parse(line)) events++;
const { userCPUTime, systemCPUTime } = process.resourceUsage();
console.log(JSON.stringify({ events, cpuMs: (userCPUTime + systemCPUTime) / 1000 }));
`;

/** The events that `audit` reports on. */
const JQ_FILTER = `select(
  .annotations["authentication.k8s.io/stale-token"] or .annotations["authentication.k8s.io/legacy-token"]
  or .responseStatus.code == 401 or (.verb == "patch" and .user.username == "system:apiserver"))`;

/** Each side is a whole process, start-up included. They take turns, so that a busy machine slows both alike. */
export async function measureCommandSpeed(folder: string): Promise<Measurement[]> {
  const measurements: Measurement[] = [];
  for (const [name, lineAt] of Object.entries(LOGS)) {
    const file = await writeLines(folder, lineAt, (_, bytes) => bytes >= FILE_BYTES);
    const rounds: { ours: number; plain: number; lead: number }[] = [];
    for (let round = 0; round < ROUNDS; round++) {
      const plain = await runPlainProgram(file);
      const ours = await measureCommand(["audit", file, "-o", "json"]);
      const { events, unreadable } = JSON.parse(await readFile(ours.output, "utf8"));
      if (events !== plain.events || unreadable > 0)
        throw new Error(`read ${events} of ${plain.events} events`);
      rounds.push({ ours: ours.cpuMs, plain: plain.cpuMs, lead: (await timeJq(file)) / ours.wallMs });
    }
    const ratio = median(rounds.map(({ ours, plain }) => ours / plain));
    const lead = median(rounds.map(({ lead }) => lead));
    measurements.push({
      measure: `audit on ${megabytes(FILE_BYTES)} of JSON lines (${name}), against JSON.parse of each line`,
      result: `${times(ratio)} the CPU time (${seconds(median(rounds.map(({ ours }) => ours)))}); ${times(lead)} as fast as jq`,
      reach: `${MAX_RATIO}x at most; ${MIN_LEAD_ON_JQ}x as fast`,
      met: ratio <= MAX_RATIO && lead >= MIN_LEAD_ON_JQ,
    });
  }
  return measurements;
}

export async function measureManyCallers(folder: string): Promise<Measurement[]> {
  const measurements: Measurement[] = [];
  for (const kind of ["stale", "legacy"] as const) {
    const file = await writeLines(
      folder,
      (index) => distinctCaller(kind, index),
      (lines) => lines === CALLERS,
    );
    const peaks: number[] = [];
    for (const format of FORMATS) {
      const { peakBytes, output } = await measureCommand(["audit", file, "-o", format]);
      const shown = new Set((await readFile(output, "utf8")).match(/shipper\/v1\.\d+/g)).size;
      if (shown !== CALLERS) throw new Error(`the ${format} output has ${shown} of ${CALLERS} user agents`);
      await rm(output);
      peaks.push(peakBytes);
    }
    measurements.push({
      measure: `Peak memory of audit with ${CALLERS.toLocaleString("en")} user agents of ${CALLER_KINDS[kind]} (${FORMATS.join(", ")})`,
      result: peaks.map(megabytes).join(", "),
    });
  }
  return measurements;
}

async function runPlainProgram(file: string): Promise<{ events: number; cpuMs: number }> {
  const args = ["--input-type=module", "--eval", PLAIN_PROGRAM, file];
  return JSON.parse((await promisify(execFile)(process.execPath, args)).stdout);
}

async function timeJq(file: string): Promise<number> {
  const program = await jqProgram();
  const start = performance.now();
  execFileSync(program, ["--compact-output", JQ_FILTER, file], { stdio: "ignore" });
  return performance.now() - start;
}

async function writeLines(
  folder: string,
  lineAt: (index: number) => string,
  isEnough: (lines: number, bytes: number) => boolean,
): Promise<string> {
  function* lines(): Generator<string> {
    for (let index = 0, bytes = 0; !isEnough(index, bytes); index++) {
      const line = `${lineAt(index)}\n`;
      bytes += line.length;
      yield line;
    }
  }
  const file = join(folder, "input");
  await pipeline(lines(), createWriteStream(file, { highWaterMark: 1024 * 1024 }));
  return file;
}
