import { execFileSync } from "node:child_process";
import { dirname, join } from "node:path";

/** The paths in a repository's index. Throws if Git cannot say. */
export function trackedFiles(repository: string): string[] {
  // Only core.fsmonitor could make this run a program that the repository names, so its owner does not matter.
  const settings = ["-c", "core.fsmonitor=false", "-c", "safe.directory=*"];
  const names = execFileSync("git", [...settings, "-C", repository, "ls-files", "-z"], {
    // Windows looks for a program in the current folder first.
    cwd: dirname(process.execPath),
    encoding: "utf8",
    maxBuffer: Number.POSITIVE_INFINITY,
    stdio: "pipe",
  });
  return names.split("\0").flatMap((name) => (name ? join(repository, name) : []));
}
