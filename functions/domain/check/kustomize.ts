import { uniqBy } from "es-toolkit";
import { groupBy } from "../base/collections.ts";
import { type Declaration, type Kustomization, OPEN } from "./declaration.ts";

/** Overlays that list one another can multiply, or form a loop. A chain of this many is left open. */
const MAX_STEPS = 1000;

/** Gives each declaration as the outermost kustomizations that list it would build it. Patches are not applied. */
export function kustomized(declarations: Declaration[], kustomizations: Kustomization[]): Declaration[] {
  const listing = groupBy(
    kustomizations.flatMap((by) => by.resources.map((path) => ({ path, by }))),
    ({ path }) => path,
  );
  const folderOf = (file: string): string => file.slice(0, Math.max(0, file.lastIndexOf("/"))) || ".";
  const files = new Set(kustomizations.map(({ file }) => file));

  return declarations.flatMap((declaration) => {
    const built: Declaration[] = [];
    const queue = [{ one: declaration, file: declaration.file }];
    for (const { one, file } of queue) {
      if (queue.length > MAX_STEPS)
        return [{ ...declaration, name: OPEN, keepUntil: OPEN, keepReason: OPEN }];
      const parents = listing.get(files.has(file) ? folderOf(file) : file) ?? [];
      if (parents.length === 0) built.push(one.getsHash ? { ...one, name: `${one.name}-${OPEN}` } : one);
      for (const { by } of parents) queue.push({ one: changedBy(by, one), file: by.file });
    }
    return uniqBy(built, (one) => JSON.stringify({ ...one, via: null }));
  });
}

export function changedBy(by: Kustomization, one: Declaration): Declaration {
  const { file, namespace, namePrefix, nameSuffix, keepUntil, keepReason } = by;
  if (!(namespace || namePrefix || nameSuffix || keepUntil || keepReason)) return one;
  return {
    ...one,
    namespace: namespace ?? one.namespace,
    name: namePrefix + one.name + nameSuffix,
    keepUntil: keepUntil ?? one.keepUntil,
    keepReason: keepReason ?? one.keepReason,
    via: file === one.file ? one.via : file,
  };
}
