import type { Claims } from "../migration/claims.ts";

/** Stands for the part of a value that a template or an expression fills in. It is a private-use character. */
export const OPEN = "\ue000";

export function isOpen(text: string | null): boolean {
  return text?.includes(OPEN) ?? false;
}

/** Whether the open parts can be filled in to give `actual`. A regular expression would backtrack over them. */
export function fitsOpen(text: string, actual: string): boolean {
  const [first = "", ...rest] = text.split(OPEN);
  const last = rest.pop();
  if (last === undefined) return text === actual;
  let at = actual.startsWith(first) ? first.length : Number.POSITIVE_INFINITY;
  for (const part of rest.filter(Boolean))
    at = actual.includes(part, at) ? actual.indexOf(part, at) + part.length : Number.POSITIVE_INFINITY;
  return actual.endsWith(last) && at <= actual.length - last.length;
}

/** As it is shown: `*` stands for each part that is open. */
export function asPattern(text: string): string {
  return text.replaceAll(OPEN, "*");
}

export interface Lines {
  line: number;
  endLine: number;
}

/** The two annotations that justify a token. Null for one that is absent. */
export interface Keep {
  keepUntil: string | null;
  keepReason: string | null;
}

/** A token Secret as a file declares it. Each text may have open parts. */
export interface Declaration extends Lines, Keep {
  file: string;
  /** Null where it is left to whoever applies the file. */
  namespace: string | null;
  name: string;
  serviceAccount: string | null;
  /** Kustomize will end its name with a hash of its contents, after every suffix. */
  getsHash?: boolean;
  /** Why it may not be a token Secret at all, as a sentence. */
  doubt: string | null;
  /** The template that Helm rendered it from, or the outermost kustomization that changes it. */
  via: string | null;
}

export interface DeclaredNamespace extends Keep {
  name: string;
}

/** What a kustomization does to the objects that it lists. */
export interface Kustomization extends Keep {
  file: string;
  /** Files and folders, as paths like `file`. */
  resources: string[];
  namespace: string | null;
  namePrefix: string;
  nameSuffix: string;
}

export interface CommittedValue {
  file: string;
  line: number;
  claims: Claims;
}

/** All that was found in the files. */
export interface Contents {
  declarations: Declaration[];
  namespaces: DeclaredNamespace[];
  kustomizations: Kustomization[];
  values: CommittedValue[];
  /** Why something may have been missed. */
  errors: string[];
  files: { read: number; binary: number; linksOutside: number };
}

export function noContents(): Contents {
  return {
    declarations: [],
    namespaces: [],
    kustomizations: [],
    values: [],
    errors: [],
    files: { read: 0, binary: 0, linksOutside: 0 },
  };
}
