import { existsSync, lstatSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import ignore, { type Ignore } from "ignore";
import { readText } from "../files/read-text.ts";

interface Rules {
  folder: string;
  patterns: Ignore;
}

export function isRepository(folder: string): boolean {
  return existsSync(join(folder, ".git"));
}

export function patternsOf(lines: string | string[]): Ignore {
  return ignore({ ignorecase: false, allowRelativePaths: true }).add(lines);
}

/** A path below `folder`, from there and with forward slashes. */
export function below(folder: string, path: string): string {
  return path.slice(folder.length + (folder.endsWith(sep) ? 0 : 1)).replaceAll(sep, "/");
}

/** Gives a function that says whether the `.gitignore` files from `root` down leave out an entry of a folder. */
export function gitIgnore(root: string): (path: string, isFolder: boolean) => boolean {
  const known = new Map<string, Rules[]>();

  /** The nearest first, since it overrides the others. */
  function rulesIn(folder: string): Rules[] {
    let rules = known.get(folder);
    if (rules) return rules;
    rules = folder === root || isRepository(folder) ? [] : rulesIn(dirname(folder));
    // The library ignores all that is in an ignored folder. This one was named, or a nearer file has let it back in.
    for (const { folder: above, patterns } of rules) {
      const path = `${below(above, folder)}/`;
      if (patterns.ignores(path)) patterns.add(`!/${path.replace(/[\\*?[\]]/g, "\\$&")}`);
    }
    const file = join(folder, ".gitignore");
    if (existsSync(file) && lstatSync(file).isFile())
      rules = [{ folder, patterns: patternsOf(linesOf(file)) }, ...rules];
    known.set(folder, rules);
    return rules;
  }

  return (path, isFolder) => {
    for (const { folder, patterns } of rulesIn(dirname(path))) {
      const { ignored, unignored } = patterns.test(below(folder, path) + (isFolder ? "/" : ""));
      if (ignored || unignored) return ignored;
    }
    return false;
  };
}

/** Rules that cannot be read leave nothing out. The file is then checked like any other, which names the fault. */
function linesOf(file: string): string {
  try {
    return readText(file, "file", 1);
  } catch {
    return "";
  }
}
