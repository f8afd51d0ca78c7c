import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { bundleCommand, ROOT } from "../../infra/bundle.ts";
import { endWithOwner, temporaryFolder } from "./process/leftovers.ts";

export interface CommandOptions {
  env?: Record<string, string>;
  input?: string | Buffer;
  cwd?: string;
  /** Moves the command's clock and the API server's by this many days. */
  day?: number;
  /** Moves the API server's by this many instead. */
  serverDay?: number;
}

/** A command in a test ends before optimised code or parallel garbage collection can pay for itself. */
const SHORT_LIVED = ["--max-opt=1", "--single-threaded-gc", "--min-semi-space-size=8"];

let built: Promise<{ bin: string; folder: string }> | undefined;

/** The bin as `npm ci` builds it, from today's source. It lies in the checkout so that it finds classic-level. */
export function builtCommand(): Promise<{ bin: string; folder: string }> {
  built ??= (async () => {
    const { path: folder } = temporaryFolder("command", join(ROOT, ".build"));
    // Vitest's global set-up builds it once for all the files of a run.
    if (process.env.SANDBOX_COMMAND) return { bin: process.env.SANDBOX_COMMAND, folder };
    const bin = join(folder, "token-reaper.mjs");
    await bundleCommand(bin);
    return { bin, folder };
  })();
  return built;
}

/** Runs the real command in a process of its own, in this process's isolated environment. */
export async function tokenReaper(
  args: string[],
  { env, input, cwd, day = 0, serverDay = day }: CommandOptions = {},
) {
  const clock = `${new URL("process/time-travel.mjs", import.meta.url)}?local=${day * 86_400_000}&server=${serverDay * 86_400_000}`;
  // The command must keep its own standard error quiet.
  const { AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: _, ...inherited } = { ...process.env, ...env };
  // It talks only to servers on loopback, and reading the machine's certificates is a fifth of its start-up time.
  const environment = { ...inherited, NODE_EXTRA_CA_CERTS: undefined };
  const child = spawn(
    process.execPath,
    [...SHORT_LIVED, ...(day || serverDay ? ["--import", clock] : []), (await builtCommand()).bin, ...args],
    { env: environment, cwd },
  );
  endWithOwner(child);
  child.stdin.on("error", () => {}).end(input);
  const [stdout, stderr, [code]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  return {
    code: code as number,
    stdout,
    stderr,
    /** The output of `--output json`. */
    json() {
      try {
        return JSON.parse(stdout);
      } catch {
        throw new Error(`token-reaper ${args.join(" ")} exited ${code} with no JSON: ${stderr}${stdout}`);
      }
    },
  };
}

let files = 0;

/** A path that is removed when this process ends: a new file if `contents` is given, else a name that nothing has yet. */
export async function scratchPath(contents?: string | Buffer): Promise<string> {
  const path = join((await builtCommand()).folder, `scratch-${++files}`);
  if (contents !== undefined) writeFileSync(path, contents);
  return path;
}
