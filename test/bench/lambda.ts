import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { build } from "esbuild";
import { bundleHandlers, HANDLER_OPTIONS, ROOT } from "../../infra/bundle.ts";
import { endWithOwner, temporaryFolder } from "../sandbox/process/leftovers.ts";
import { nodeProgram } from "../sandbox/tools/node.ts";

export interface Usage {
  result: unknown;
  ms: number;
  cpuMs: number;
  /** Of the whole process, since it started. */
  peakBytes: number;
}

/** Lambda sizes V8's heap from the function's memory, which is 1,024 MB by default. */
const HEAP_FLAGS = ["--max-semi-space-size=51", "--max-old-space-size=922"];

/** Flags such as --cpu-prof, for each process that is measured. */
export const NODE_FLAGS = process.env.BENCH_NODE_FLAGS?.split(" ") ?? [];

const RUNTIME = `
const { handler } = await import(process.argv[1]);
process.on("message", async (event) => {
  const [start, cpu] = [performance.now(), process.cpuUsage()];
  const result = await handler(event, { awsRequestId: "bench", getRemainingTimeInMillis: () => 900_000 });
  const { user, system } = process.cpuUsage(cpu);
  process.send({ result, ms: performance.now() - start, cpuMs: (user + system) / 1000, peakBytes: process.resourceUsage().maxRSS * 1024 });
});
process.on("disconnect", () => process.exit());
process.send("ready");`;

/** The handlers as they are deployed, each as NAME/index.mjs in the folder that this gives. */
export async function bundledHandlers(): Promise<string> {
  const { path } = temporaryFolder("bench");
  await bundleHandlers(path);
  return path;
}

/** Bundles a baseline program in the same way as the handlers. */
export async function bundle(contents: string, outfile: string): Promise<string> {
  await build({ ...HANDLER_OPTIONS, stdin: { contents, resolveDir: ROOT }, outfile });
  return outfile;
}

async function answerOf(child: ChildProcess): Promise<Usage> {
  const [answer] = await Promise.race([once(child, "message"), once(child, "exit")]);
  if (answer === null || typeof answer === "number") throw new Error("The function's process ended");
  return answer;
}

/** A bundle's `handler` in a Node 24 process of its own. */
export async function startLambda(file: string, variables: Record<string, string>) {
  const flags = [...HEAP_FLAGS, ...NODE_FLAGS];
  const child = spawn(await nodeProgram(), [...flags, "--input-type=module", "--eval", RUNTIME, file], {
    env: { ...process.env, ...variables },
    stdio: ["ignore", "ignore", "inherit", "ipc"],
  });
  child.setMaxListeners(0);
  endWithOwner(child);
  await answerOf(child);
  return {
    invoke(event: object): Promise<Usage> {
      child.send(event);
      return answerOf(child);
    },
    async stop(): Promise<void> {
      child.disconnect();
      await once(child, "exit");
    },
  };
}
