import { cpSync } from "node:fs";
import { scratchPath, tokenReaper } from "../sandbox/command.ts";
import { measureCommand } from "./command.ts";
import { type Measurement, median, megabytes, seconds, times } from "./measurement.ts";
import { ENFORCE, type Rig, startRig, timeCleaner } from "./rig.ts";
import {
  LARGE,
  NOTICE_DAY,
  plant,
  restoreAll,
  type Size,
  SPREAD,
  STANDARD,
  timeInvalidations,
} from "./standard-cluster.ts";

const ROUNDS = 3;
const DEFAULT_POLICY = "mode: enforce\nbudget: { invalidationsPerDay: 10000 }";

/** Gives the notices. Each call of the result times the command on a copy of that state. */
async function noticedCommand({ plane }: Rig, due: string[]): Promise<() => Promise<number>> {
  const [policy, noticed] = [await scratchPath(DEFAULT_POLICY), await scratchPath()];
  const scan = ["scan", "--apply", "--kubeconfig", plane.kubeconfig(), "--policy", policy, "--state"];
  const { code, stderr } = await tokenReaper([...scan, noticed], { day: NOTICE_DAY });
  if (code !== 0) throw new Error(`The notices were not given: ${stderr}`);
  return async () => {
    const state = await scratchPath();
    cpSync(noticed, state, { recursive: true });
    const [ms] = await timeInvalidations(plane, due.length, () => measureCommand([...scan, state]));
    await restoreAll(plane, due);
    return ms;
  };
}

/** Gives the notices in a new table, and times the handler's first invocation. */
async function timeHandler({ plane, deploy }: Rig, due: string[]): Promise<number> {
  const handler = await deploy(DEFAULT_POLICY);
  handler.deployment.setDay(NOTICE_DAY);
  const { failed } = await handler.deployment.cron();
  if (failed.length > 0) throw new Error("The notices were not given");
  handler.deployment.setDay(0);
  const [ms] = await timeInvalidations(plane, due.length, handler.pass);
  await handler.stop();
  await restoreAll(plane, due);
  return ms;
}

function against(measure: string, ms: number, cleanerMs: number, reach: number): Measurement {
  return {
    measure,
    result: `${seconds(ms)}; ${times(cleanerMs / ms)} as fast as the cleaner (${seconds(cleanerMs)})`,
    reach: `${reach}x`,
    met: cleanerMs / ms >= reach,
  };
}

async function benchSpread(): Promise<Measurement[]> {
  const rig = await startRig();
  const due = await plant(rig.cluster, SPREAD, (i) => i < SPREAD.namespaces);
  const limited = await timeCleaner(rig.plane, due);
  const timeCommand = await noticedCommand(rig, due);
  const [lifted, command, handler]: number[][] = [[], [], []];
  for (let round = 0; round < ROUNDS; round++) {
    lifted.push((await timeCleaner(rig.plane, due, 10_000)).ms);
    command.push(await timeCommand());
    handler.push(await timeHandler(rig, due));
  }
  await rig.stop();
  return [
    against("The command, until 1,000 in 1,000 namespaces are invalidated", median(command), limited.ms, 10),
    against("The same, against the cleaner with its limit lifted", median(command), median(lifted), 0.7),
    against("The handler, against the cleaner with its limit lifted", median(handler), median(lifted), 0.5),
  ];
}

async function benchClustered(): Promise<Measurement> {
  const rig = await startRig();
  const due = await plant(rig.cluster, STANDARD);
  const limited = await timeCleaner(rig.plane, due);
  const timeCommand = await noticedCommand(rig, due);
  const command: number[] = [];
  for (let round = 0; round < ROUNDS; round++) command.push(await timeCommand());
  await rig.stop();
  return against(
    "The command, until 1,000 in 20 namespaces are invalidated",
    median(command),
    limited.ms,
    10,
  );
}

export async function benchStandard(): Promise<Measurement[]> {
  return [...(await benchSpread()), await benchClustered()];
}

export async function benchLarge(): Promise<Measurement[]> {
  const measure = async (size: Size) => {
    const { cluster, deploy, stop } = await startRig();
    await plant(cluster, size);
    const handler = await deploy(ENFORCE);
    const passes = { first: await handler.countedPass(), quiet: await handler.countedPass() };
    await handler.stop();
    await stop();
    return passes;
  };
  const [small, large] = [await measure(STANDARD), await measure(LARGE)];
  const growth = (kind: "first" | "quiet"): Measurement => {
    const [cpu, requests] = [
      large[kind].cpuMs / small[kind].cpuMs,
      large[kind].requests / small[kind].requests,
    ];
    return {
      measure: `The ${kind} pass at 10 times the tokens`,
      result: `${seconds(large[kind].ms)}; ${times(cpu)} the CPU time (${seconds(large[kind].cpuMs)}), ${times(requests)} the cluster requests (${large[kind].requests})`,
      reach: "10x",
      met: cpu <= 10 && requests <= 10,
    };
  };
  const { peakBytes } = large.quiet;
  return [
    {
      measure: "Peak memory at 100,000 tokens",
      result: megabytes(peakBytes),
      reach: "600 MB",
      met: peakBytes <= 600e6,
    },
    growth("first"),
    growth("quiet"),
  ];
}
