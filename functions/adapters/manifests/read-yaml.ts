import { groupBy } from "../../domain/base/collections.ts";
import { type Declaration, OPEN } from "../../domain/check/declaration.ts";
import { findObjects, type Objects, type ReadEmbedded } from "./find-objects.ts";
import { KUSTOMIZATION_FILE } from "./kustomization.ts";
import { type Template, templateOf, withoutComments } from "./template.ts";
import { MENTIONS_TOKEN_TYPE, ParseError, SETS_TOKEN_TYPE } from "./values.ts";
import { documentsOf, type Excerpt, parseYaml } from "./yaml.ts";

export interface Reading extends Objects {
  faults: ParseError[];
}

/** Only a document with one of these is worth parsing. */
const RELEVANT = /\bSecret(?:List)?\b|secretGenerator|service-account[-.]|kind["']?\s*:\s*["']?Namespace/;
const HAS_SECRET = /kind["']?\s*:\s*["']?Secret|secretGenerator/;
const OPEN_TYPE = new RegExp(String.raw`\btype["']?\s*:[ \t"']*(?:${OPEN}|\{\{|[*!|>]|$)`);
/** Each version of a template is parsed whole. */
const MAX_VERSIONS = 200;
const MAX_CHARACTERS = 32 * 2 ** 20;
const MAX_EMBEDDING = 4;

const COMPUTED = "A template works with the type of a token Secret here, so it may make one.";
const UNPARSED = "It is in the text of a field, such as a script, that is not YAML as a whole.";

/** Reads YAML or JSON, plain or as a template. */
export function readYaml(text: string, file: string, depth = 0): Reading {
  const all: Reading = { declarations: [], namespaces: [], kustomizations: [], faults: [] };
  const isKustomization = depth === 0 && KUSTOMIZATION_FILE.test(file);
  if (!isKustomization && !RELEVANT.test(text)) return all;
  for (const document of documentsOf({ text: withoutComments(text), line: 1 })) {
    if (!isKustomization && !RELEVANT.test(document.text)) continue;
    const { declarations, namespaces, kustomizations, faults } = readDocument(document, file, depth);
    const via = structuredClone(/^---\n# Source: ([-\w./]{1,200})\n/.exec(document.text)?.[1] ?? null);
    for (const one of declarations) all.declarations.push({ ...one, via });
    for (const one of namespaces) all.namespaces.push(one);
    if (isKustomization) all.kustomizations.push(...kustomizations.slice(0, 1));
    all.faults.push(...faults.slice(0, 1));
  }
  return all;
}

/** Reads the text of a field. Most such text is no manifest, so only one that must be has faults. */
export function embeddedReader(file: string, depth = 0): ReadEmbedded {
  return (text, isManifest) => {
    const inner = depth < MAX_EMBEDDING ? readYaml(text, file, depth + 1) : null;
    const declarations = inner?.declarations ?? [];
    if (inner?.faults.length === 0) return declarations;
    const setsType = text.split("\n").some((line) => /^\W*type\b/.test(line) && SETS_TOKEN_TYPE.test(line));
    return isManifest || setsType ? [...declarations, unnamed(file, 1, UNPARSED)] : declarations;
  };
}

function unnamed(file: string, line: number, doubt: string): Declaration {
  const unknown = { namespace: null, name: OPEN, serviceAccount: null, keepUntil: null, keepReason: null };
  return { file, line, endLine: line, ...unknown, doubt, via: null };
}

/** The lines that could make a token Secret, and so must not go unparsed. */
function suspectLines({ text, line }: Excerpt): number[] {
  const hasSecret = HAS_SECRET.test(text);
  return text.split("\n").flatMap((row, i) => {
    const code = row.replace(/^\s*#.*/, "");
    const isSuspect =
      MENTIONS_TOKEN_TYPE.test(code) ||
      (hasSecret && (OPEN_TYPE.test(code) || code.includes("service-account.name")));
    return isSuspect ? line + i : [];
  });
}

function readDocument(document: Excerpt, file: string, depth: number): Reading {
  const template = templateOf(document.text);
  const parsed: Objects[] = [];
  const covered = new Set<number>();
  const failures: { error: ParseError; suspects: number[] }[] = [];
  const isTooLarge =
    template.versions > MAX_VERSIONS || template.versions * document.text.length > MAX_CHARACTERS;
  if (isTooLarge) {
    const error = new ParseError(document.line, "its template has too many branches; check what it renders");
    failures.push({ error, suspects: suspectLines(document) });
  }
  for (let index = 0; index < template.versions && !isTooLarge; index++) {
    const version = { text: template.version(index, false), line: document.line };
    const result = parseVersion(template, index, version, file, depth);
    if (result instanceof ParseError) failures.push({ error: result, suspects: suspectLines(version) });
    else {
      parsed.push(...result);
      if (template.versions > 1) for (const line of suspectLines(version)) covered.add(line);
    }
  }

  const declarations = merged(parsed.map((one) => one.declarations));
  if (template.computesTypeOn !== null && declarations.every(({ doubt }) => doubt === null))
    declarations.push(unnamed(file, document.line + template.computesTypeOn, COMPUTED));
  return {
    declarations,
    namespaces: parsed.flatMap((one) => one.namespaces),
    kustomizations: parsed.flatMap((one) => one.kustomizations),
    // Two branches that never go together need not parse together.
    faults: failures.flatMap(({ error, suspects }) =>
      suspects.every((one) => covered.has(one)) ? [] : error,
    ),
  };
}

function parseVersion(
  template: Template,
  index: number,
  version: Excerpt,
  file: string,
  depth: number,
): Objects[] | ParseError {
  const attempt = (text: string): Objects[] | ParseError => {
    try {
      return Array.from(documentsOf({ text, line: version.line }), (part) => {
        const parsed = parseYaml(part);
        const isProse = Array.isArray(parsed.value) && typeof parsed.value[0] === "string";
        if (isProse && SETS_TOKEN_TYPE.test(String(parsed.value)))
          throw new ParseError(part.line, "it is text, and no YAML mapping");
        return findObjects(parsed, file, embeddedReader(file, depth));
      });
    } catch (error) {
      if (error instanceof ParseError) return error;
      throw error;
    }
  };
  const result = attempt(version.text);
  if (!(result instanceof ParseError)) return result;
  const plain = template.version(index, true);
  return plain === version.text ? result : attempt(plain);
}

/** One declaration for each that the versions of a template give. Where they differ, the value is open. */
function merged(versions: Declaration[][]): Declaration[] {
  const keyed = versions.flatMap((declarations) =>
    // Several can begin on one line, as in JSON without line breaks.
    [...groupBy(declarations, ({ line }) => line).values()].flatMap((onLine) =>
      onLine.map((one, i) => ({ key: `${one.line} ${i}`, one })),
    ),
  );
  const agreed = <T extends string | null>(a: T, b: T): T | string => (a === b ? a : OPEN);
  const combine = (a: Declaration, b: Declaration): Declaration => ({
    ...a,
    endLine: Math.max(a.endLine, b.endLine),
    namespace: agreed(a.namespace, b.namespace),
    name: agreed(a.name, b.name),
    serviceAccount: agreed(a.serviceAccount, b.serviceAccount),
    keepUntil: agreed(a.keepUntil, b.keepUntil),
    keepReason: agreed(a.keepReason, b.keepReason),
    doubt: a.doubt && b.doubt,
  });
  return [...groupBy(keyed, ({ key }) => key).values()].map((group) =>
    group.map(({ one }) => one).reduce(combine),
  );
}
