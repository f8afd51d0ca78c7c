import {
  type Contents,
  type Declaration,
  fitsOpen,
  isOpen,
  type Lines,
  OPEN,
} from "../../domain/check/declaration.ts";
import { changedBy } from "../../domain/check/kustomize.ts";
import { TOKEN_SECRET_TYPE } from "../../domain/kubernetes/token-secret.ts";
import { isRecord } from "../leaks/kubernetes-objects.ts";
import { generatedBy, KUSTOMIZATION_FILE, kustomizationOf, listOf } from "./kustomization.ts";
import {
  accountIn,
  isPartial,
  keepIn,
  type Mapping,
  mappingOf,
  nameOf,
  type Parsed,
  textOf,
} from "./values.ts";

export type Objects = Pick<Contents, "declarations" | "namespaces" | "kustomizations">;

/** Finds the declarations in text that a field holds. `isManifest` is true where it must be a manifest. */
export type ReadEmbedded = (text: string, isManifest: boolean) => Declaration[];

const OPEN_TYPE = "Its type comes from a template or an expression, so it may be a token Secret.";
const INDIRECT =
  "It is not plainly a Secret, but sets the type of a token Secret, so a chart or a controller may make one.";
const EMBEDDED = "It is in the text of a field, which a chart or a controller may apply.";

/** These describe an object or hold prose. They declare nothing. */
const DESCRIBES = /^(?:metadata|description|message|error_message|help|notes|\/\/)$/;
const TYPE_KEY = /^[\w./+-]*type$/i;
const SECRET_RESOURCE = /^resource kubernetes_secret(?:_v1)? \S+$/;
const MANIFEST_RESOURCE = /^resource (?:kubernetes|kubectl)_manifest /;

interface Position {
  /** The first keys that lead here, which in Terraform name the resource. */
  path: string[];
  lines: Lines;
  /** The API server leaves the kind out of a SecretList's items. */
  kind?: string | undefined;
  /** A SealedSecret's or ExternalSecret's template takes its name from the object around it. */
  outer: Mapping;
}

/** Searches every mapping, at any depth, since Lists, values files and custom resources all hold objects. */
export function findObjects({ value, linesOf }: Parsed, file: string, readEmbedded: ReadEmbedded): Objects {
  const found: Objects = { declarations: [], namespaces: [], kustomizations: [] };
  // An alias can repeat a value any number of times, or put it inside itself.
  const seen = new Set<unknown>();

  function visitKustomization(fields: Mapping, around: Lines): void {
    const kustomization = kustomizationOf(fields, file);
    if (KUSTOMIZATION_FILE.test(file)) found.kustomizations.push(kustomization);
    for (const entry of listOf(fields.secretGenerator).filter(isRecord)) {
      seen.add(entry);
      const doubt = doubtAbout(entry, true, {});
      if (doubt === undefined) continue;
      const lines = linesOf(entry) ?? around;
      const made = { file, ...lines, ...generatedBy(entry, fields), doubt, via: null };
      found.declarations.push(changedBy(kustomization, made));
    }
  }

  function visit(node: unknown, at: Position): void {
    if (typeof node === "string" && /\n|^\s*\{\s*"/.test(node) && !seen.has(node)) {
      seen.add(node);
      const isManifest = MANIFEST_RESOURCE.test(at.path.join(" "));
      for (const one of readEmbedded(node, isManifest))
        found.declarations.push({ ...one, ...at.lines, doubt: one.doubt ?? (isManifest ? null : EMBEDDED) });
    }
    if (typeof node !== "object" || node === null || seen.has(node)) return;
    seen.add(node);
    if (Array.isArray(node)) for (const item of node) visit(item, at);
    if (!isRecord(node)) return;

    const isInResource = at.path[0] === "resource" && at.path.length > 3;
    const lines = (!isInResource && linesOf(node)) || at.lines;
    const isResource = SECRET_RESOURCE.test(at.path.join(" "));
    const isCore = !/\//.test(textOf(node.apiVersion) ?? "");
    const kind = isResource ? "Secret" : isCore ? (textOf(node.kind) ?? at.kind) : undefined;
    const metadata = node.metadata === undefined ? node : mappingOf(node.metadata);
    const annotations = mappingOf(metadata.annotations ?? (isPartial(metadata) ? OPEN : null));
    const doubt = doubtAbout(node, kind === "Secret", annotations);
    if (doubt !== undefined) {
      const prefix = nameOf(metadata.generateName ?? metadata.generate_name);
      const outer = kind === "Secret" ? {} : at.outer;
      found.declarations.push({
        file,
        ...lines,
        namespace: nameOf(metadata.namespace ?? outer.namespace) ?? (isResource ? "default" : null),
        name: nameOf(metadata.name ?? outer.name) ?? (prefix ?? "") + OPEN,
        serviceAccount: accountIn(annotations),
        ...keepIn(annotations),
        doubt,
        via: null,
      });
    }
    if (kind === "Namespace" && node.metadata)
      found.namespaces.push({ name: nameOf(metadata.name) ?? OPEN, ...keepIn(annotations) });
    if (at.path.length === 0 && (KUSTOMIZATION_FILE.test(file) || node.secretGenerator))
      visitKustomization(node, lines);

    const holdsData = kind === "Secret" || kind === "ConfigMap";
    for (const [key, inner] of Object.entries(node)) {
      if (DESCRIBES.test(key) && !(at.path[0] === "resource" && at.path.length === 2)) continue;
      if (holdsData && /^(?:data|stringData)$/.test(key) && node.metadata) continue;
      visit(inner, {
        path: at.path.length > 3 ? at.path : [...at.path, key],
        lines,
        kind: kind === "SecretList" && key === "items" ? "Secret" : undefined,
        outer: node.metadata ? metadata : /^(?:spec|target|template)$/.test(key) ? at.outer : {},
      });
    }
  }

  visit(value, { path: [], lines: { line: 1, endLine: 1 }, outer: {} });
  return found;
}

/** Undefined for a mapping that declares no token Secret, and null for one that certainly does. */
function doubtAbout(fields: Mapping, isSecret: boolean, annotations: Mapping): string | null | undefined {
  const type = textOf(fields.type);
  if (isSecret && type === TOKEN_SECRET_TYPE) return null;
  const mayBeToken = type !== null && isOpen(type) && fitsOpen(type, TOKEN_SECRET_TYPE);
  if (isSecret && mayBeToken) return OPEN_TYPE;
  // Only a token Secret needs to name a ServiceAccount.
  const namesAccount = Boolean(fields.metadata) && accountIn(annotations) !== null;
  if (namesAccount && (mayBeToken || (type === null && isPartial(fields)))) return OPEN_TYPE;
  // A JSON patch names its field by `path`, and a `set` of Terraform's helm_release by `name`.
  const setsType = Object.entries(fields).some(
    ([key, value]) =>
      value === TOKEN_SECRET_TYPE &&
      TYPE_KEY.test(key === "value" ? (textOf(fields.path ?? fields.name) ?? "") : key),
  );
  return setsType ? INDIRECT : undefined;
}
