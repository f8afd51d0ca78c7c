import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import { builtCommand, scratchPath } from "../sandbox/command.ts";
import { endWithOwner } from "../sandbox/process/leftovers.ts";
import { NODE_FLAGS } from "./lambda.ts";

/** Runs the built command with its output going to a file, and gives what its process used. */
export async function measureCommand(
  args: string[],
  expectedCode = 0,
): Promise<{ cpuMs: number; wallMs: number; peakBytes: number; output: string }> {
  const [{ bin }, output, usage] = await Promise.all([builtCommand(), scratchPath(), scratchPath()]);
  const preload = `
    import { writeFileSync } from "node:fs";
    process.on("exit", () => writeFileSync(${JSON.stringify(usage)}, JSON.stringify(process.resourceUsage())));`;
  const file = openSync(output, "w");
  const start = performance.now();
  const child = spawn(
    process.execPath,
    [...NODE_FLAGS, "--import", `data:text/javascript,${encodeURIComponent(preload)}`, bin, ...args],
    { stdio: ["ignore", file, "pipe"] },
  );
  endWithOwner(child);
  let errors = "";
  child.stderr?.on("data", (text) => (errors += text));
  const [code] = await once(child, "close");
  const wallMs = performance.now() - start;
  closeSync(file);
  if (code !== expectedCode) throw new Error(`token-reaper ${args.join(" ")} exited ${code}: ${errors}`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(readFileSync(usage, "utf8"));
  return { cpuMs: (userCPUTime + systemCPUTime) / 1000, wallMs, peakBytes: maxRSS * 1024, output };
}
