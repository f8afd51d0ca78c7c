import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { endWithOwner } from "../process/leftovers.ts";
import { cacheFolder, fillOnce } from "./cache.ts";
import { OFFICIAL_SITES, type ReleaseSites } from "./releases.ts";

/** Where tools come from and where they are kept. The installers' own tests replace all three. */
export interface Machine {
  cache: string;
  /** The PATH on which installers are looked for. */
  path: string;
  sites: ReleaseSites;
}

/** Makes `folder`, with the tool's programs in its `bin`, or throws. */
export type Installer = (folder: string, machine: Machine) => Promise<void>;

export interface Tool {
  /** As a person would call it, such as "Node 24". */
  name: string;
  /** The conda-forge packages, which are the first choice. Empty where it has none. */
  conda: string[];
  /** Tried in order where conda is absent or fails. */
  fallbacks: Installer[];
  /** A sentence that says how to get it when nothing worked. */
  advice: string;
}

/** A tool could not be had. Its message says what was tried, and how to get it. */
export class MissingTool extends Error {
  constructor(name: string, failures: string[], advice: string) {
    super([`The sandbox could not get ${name}:`, ...failures.map((one) => `  - ${one}`), advice].join("\n"));
  }
}

export function thisMachine(): Machine {
  return { cache: cacheFolder(), path: process.env.PATH ?? "", sites: OFFICIAL_SITES };
}

/** Installs a tool unless the cache has it, and gives the folder that holds its programs. */
export async function install(tool: Tool, machine = thisMachine()): Promise<string> {
  const base = join(machine.cache, tool.name.toLowerCase().replaceAll(" ", "-"));
  const fromConda = `${base}-${createHash("sha256").update(tool.conda.join(" ")).digest("hex").slice(0, 8)}`;
  const fromFallback = `${base}-release`;
  const cached = [fromConda, fromFallback].find((path) => existsSync(path));
  if (cached) return join(realpathSync(cached), "bin");

  const attempts: [string, Installer][] = tool.conda.length > 0 ? [[fromConda, withConda(tool.conda)]] : [];
  for (const fallback of tool.fallbacks) attempts.push([fromFallback, fallback]);
  const failures: string[] = [];
  for (const [path, installer] of attempts) {
    try {
      return join(await fillOnce(path, (folder) => installer(folder, machine)), "bin");
    } catch (error) {
      failures.push((error as Error).message);
    }
  }
  throw new MissingTool(tool.name, failures, tool.advice);
}

function withConda(packages: string[]): Installer {
  return (folder, machine) => {
    const args = [
      "create",
      "-y",
      "-q",
      "-p",
      folder,
      "--override-channels",
      "-c",
      "conda-forge",
      ...packages,
    ];
    return runInstaller(machine, ["micromamba", "mamba", "conda"], args);
  };
}

/** Runs the first of `programs` that the machine has. */
export async function runInstaller(
  { path }: Machine,
  programs: string[],
  args: string[],
  variables: Record<string, string> = {},
): Promise<void> {
  const env = { ...process.env, ...variables, PATH: path };
  for (const program of programs) {
    const run = promisify(execFile)(program, args, { env, maxBuffer: 64 * 1024 * 1024 });
    endWithOwner(run.child);
    try {
      await run;
      return;
    } catch (cause) {
      const {
        code,
        stderr = "",
        stdout = "",
      } = cause as { code?: unknown; stderr?: string; stdout?: string };
      if (code === "ENOENT") continue;
      const said = (stderr.trim() || stdout.trim()).slice(-500) || code;
      throw new Error(`${program} failed: ${said}`, { cause });
    }
  }
  throw new Error(`there is no ${programs.join(" or ")} on the PATH`);
}
