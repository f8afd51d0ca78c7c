import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument, type YAMLError } from "yaml";
import type * as z from "zod";
import { closest } from "../base/did-you-mean.ts";
import { InputError, messageOf } from "../base/errors.ts";
import { type PolicyFile, policyFileSchema, type Settings } from "./file-schema.ts";
import { contradictionIn, mergePolicy } from "./merge.ts";

interface Problem {
  path: PropertyKey[];
  message: string;
}

/** Reads a policy, or throws an error with one line for each mistake: where it is and how to mend it. */
export function parsePolicy(text: string, fileName: string): PolicyFile {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, prettyErrors: false, logLevel: "error" });
  const at = (offset: number): string => `${fileName}, line ${lineCounter.linePos(offset).line}`;

  const [syntax] = [...document.errors, ...document.warnings];
  if (syntax) throw new InputError(`${at(syntax.pos[0])}: ${describeSyntax(syntax)}`);

  const result = policyFileSchema.safeParse(contentsOf(document, fileName) ?? {}, { reportInput: true });
  const problems = result.success ? contradictions(result.data) : result.error.issues.flatMap(describeIssue);
  if (result.success && problems.length === 0) return result.data;
  throw new InputError(
    problems.map(({ path, message }) => `${at(offsetOf(document, path))}: ${message}`).join("\n"),
  );
}

function contentsOf(document: Document, fileName: string): unknown {
  try {
    return document.toJS();
  } catch (cause) {
    throw new InputError(`${fileName}: ${messageOf(cause)}. Put a pattern that starts with * in quotes.`, {
      cause,
    });
  }
}

function describeSyntax({ code, message }: YAMLError): string {
  if (code === "DUPLICATE_KEY") return "this key appears twice; keep one";
  if (code === "MULTIPLE_DOCS") return "a policy is one YAML document; remove this ---";
  if (code === "BAD_DQ_ESCAPE") return "YAML reads a backslash in double quotes itself; use single quotes";
  if (code === "BAD_ALIAS") return 'YAML reads a bare * as an alias; write "*" in quotes';
  return `not valid YAML: ${message}`;
}

function describeIssue(issue: z.core.$ZodIssue): Problem[] {
  if (issue.code === "unrecognized_keys") {
    return issue.keys.map((key) => {
      const guess = closest(key, issue.message.split(", "));
      const fix = guess ? `did you mean ${guess}?` : `the keys here are ${issue.message}`;
      return {
        path: [...issue.path, key],
        message: `unknown key${key.includes("://") || key.startsWith("whsec_") ? "" : ` ${JSON.stringify(key)}`}; ${fix}`,
      };
    });
  }
  const key = issue.path.filter((step) => typeof step === "string").join(".") || "the policy";
  // What stands under notify by mistake is likely to be a secret.
  const isPlain = issue.path[0] !== "notify" && ["string", "number", "boolean"].includes(typeof issue.input);
  const found = isPlain && issue.path.length > 0 ? ` (found ${JSON.stringify(issue.input)})` : "";
  return [{ path: issue.path, message: `${key}: ${issue.message}${found}` }];
}

function contradictions(file: PolicyFile): Problem[] {
  const check = (layer: Settings, path: PropertyKey[]): Problem[] => {
    const found = contradictionIn(mergePolicy(file, layer));
    if (!found) return [];
    return [
      { path: [...path, ...found.keys.filter((key) => key in layer).slice(0, 1)], message: found.message },
    ];
  };
  const inBase = check(file, []);
  return inBase.length > 0
    ? inBase
    : (file.overrides ?? []).flatMap((layer, i) => check(layer, ["overrides", i]));
}

/** Where the key at this path is written, or else the nearest thing around it. */
function offsetOf(document: Document, path: PropertyKey[]): number {
  if (path.length === 0) return document.contents?.range?.[0] ?? 0;
  const parent = document.getIn(path.slice(0, -1), true);
  const node = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === path.at(-1))?.key
    : document.getIn(path, true);
  return (isNode(node) ? node.range?.[0] : undefined) ?? offsetOf(document, path.slice(0, -1));
}
