import { existsSync, lstatSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve, sep } from "node:path";
import { type Entry, walkSync } from "@nodelib/fs.walk";
import { messageOf } from "../../domain/base/errors.ts";
import { unreadableFile } from "../files/read-text.ts";
import { below, gitIgnore, isRepository, patternsOf } from "./ignore-rules.ts";
import { trackedFiles } from "./tracked-files.ts";

export interface Listing {
  /** The repository that holds the paths. Without one it is the current folder, or else the nearest that holds them. */
  root: string;
  /** From `root`, with forward slashes, in order. */
  files: string[];
  /** The named paths that are pipes, as a shell's `<(...)` gives. */
  pipes: string[];
  linksOutside: number;
  errors: string[];
}

function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

function nearest(folder: string, isWanted: (folder: string) => boolean): string | null {
  if (isWanted(folder)) return folder;
  return dirname(folder) === folder ? null : nearest(dirname(folder), isWanted);
}

function rootOf(paths: string[]): string {
  const here = realpathSync(".");
  const [first = here] = paths;
  const holdsAll = (folder: string): boolean => paths.every((path) => isWithin(folder, path));
  const common = nearest(statSync(first).isDirectory() ? first : dirname(first), holdsAll) ?? here;
  return nearest(common, isRepository) ?? (isWithin(here, common) ? here : common);
}

/** The files at or below these ignored paths that are committed or staged all the same, as by `git add --force`. */
function trackedAmong(ignored: Set<string>, errors: string[]): string[] {
  const repositories = new Set([...ignored].flatMap((path) => nearest(dirname(path), isRepository) ?? []));
  return [...repositories].flatMap((repository) => {
    try {
      return trackedFiles(repository)
        .filter((path) => nearest(path, (one) => ignored.has(one)))
        .filter(
          (path) => lstatSync(path, { throwIfNoEntry: false })?.isFile() && realpathSync(path) === path,
        );
    } catch (error) {
      errors.push(
        `git could not say whether an ignored file in ${repository} is committed: ${messageOf(error).trim()}`,
      );
      return [];
    }
  });
}

/** Lists the files at these paths. One that is named or committed is listed even if Git ignores it, but not if `exclude` matches it. */
export function listFiles(named: string[], exclude: string[]): Listing {
  const [pipes, errors]: [string[], string[]] = [[], []];
  let linksOutside = 0;
  const paths = new Set<string>();
  for (const name of named) {
    try {
      const stats = statSync(name);
      if (!stats.isFile() && !stats.isDirectory()) {
        pipes.push(name);
        continue;
      }
      // A shell's * names links too, and whoever wrote the repository chose where those lead.
      const folder = realpathSync(dirname(resolve(name)));
      const [repository, path] = [nearest(folder, isRepository), realpathSync(name)];
      if (repository && !isWithin(repository, path)) linksOutside++;
      else paths.add(path);
    } catch (error) {
      errors.push(unreadableFile(name, "path", error).message);
    }
  }

  const root = rootOf([...paths]);
  const isIgnored = gitIgnore(root);
  // A shell completes a path with ./ before it, which in a .gitignore would match nothing.
  const excluded = patternsOf(exclude.map((pattern) => pattern.replace(/^\.\//, "/")));
  const isExcluded = (path: string, isFolder: boolean): boolean =>
    exclude.length > 0 && path !== root && excluded.ignores(below(root, path) + (isFolder ? "/" : ""));
  const ignored = new Set<string>();
  const isWanted = ({ name, path, dirent }: Entry): boolean => {
    if (name === ".git" || isExcluded(path, dirent.isDirectory())) return false;
    if (isIgnored(path, dirent.isDirectory())) ignored.add(path);
    return !ignored.has(path);
  };

  const files = new Set<string>();
  const walked = new Set<string>();
  const isNew = (folder: string): boolean => !walked.has(folder) && Boolean(walked.add(folder));
  // A link adds its target to `paths`, so each file is read once and a loop of links ends.
  for (const start of paths) {
    const stats = statSync(start);
    if (isExcluded(start, stats.isDirectory())) continue;
    if (stats.isFile()) files.add(below(root, start));
    if (!stats.isDirectory() || !isNew(start)) continue;
    const entries = walkSync(start, {
      deepFilter: (entry) => isWanted(entry) && isNew(entry.path),
      entryFilter: (entry) => !entry.dirent.isDirectory() && isWanted(entry),
      errorFilter: (error) =>
        errors.push(unreadableFile(below(root, error.path ?? start) || ".", "folder", error).message) > 0,
    });
    for (const { path, dirent } of entries) {
      if (dirent.isFile()) files.add(below(root, path));
      if (!dirent.isSymbolicLink() || !existsSync(path)) continue;
      const target = realpathSync(path);
      if (isWithin(root, target) && !isWithin(join(root, ".git"), target)) paths.add(target);
      else linksOutside++;
    }
  }
  for (const path of trackedAmong(ignored, errors))
    if (!isExcluded(path, false)) files.add(below(root, path));
  return { root, files: [...files].sort(), pipes, linksOutside, errors };
}
