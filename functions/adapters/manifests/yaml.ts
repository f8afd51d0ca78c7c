import { CORE_SCHEMA, loadAll, Type, YAMLException } from "js-yaml";
import { type Lines, OPEN } from "../../domain/check/declaration.ts";
import { lineBreaksIn } from "../leaks/pieces.ts";
import { type Parsed, ParseError } from "./values.ts";

/** Text, and the line of its file on which it begins. */
export interface Excerpt {
  text: string;
  line: number;
}

/** A named template of Helm's counts as a document too. */
const DOCUMENT_START = /^(?=(?:---|\.\.\.)(?:\s|$)|\{\{-?\s*define\b)/gm;

/** Each document is parsed alone, so that a fault in one hides nothing in the others. */
export function* documentsOf({ text, line }: Excerpt): Generator<Excerpt> {
  let start = 0;
  for (const end of [...Array.from(text.matchAll(DOCUMENT_START), ({ index }) => index), text.length]) {
    const part = text.slice(start, end);
    if (part) yield { text: part.replace(/^\.\.\.(?=\s|$)/, ""), line };
    line += lineBreaksIn(part);
    start = end;
  }
}

/** Dates stay text, as kubectl leaves them. Another tool's tag, such as Ansible's !vault, gives an open value. */
const SCHEMA = CORE_SCHEMA.extend({
  implicit: [new Type("tag:yaml.org,2002:merge", { kind: "scalar", resolve: (text) => text === "<<" })],
  explicit: (["scalar", "sequence", "mapping"] as const).map(
    (kind) => new Type("", { kind, multi: true, construct: (data) => (kind === "scalar" ? OPEN : data) }),
  ),
});

/** Parses one document of YAML or JSON. As for kubectl, the last of two equal keys counts. */
export function parseYaml({ text: original, line }: Excerpt): Parsed {
  // kubectl also takes JSON objects that follow one another.
  const isStream = /^\s*\{\s*"/.test(original) && /\}\s*\n\{/.test(original);
  const text = isStream ? `[${original.replace(/\}(?=\s*\n\{)/g, "},")}]` : original;
  const [, second] = text.matchAll(/^kind:/gm);
  if (second)
    throw new ParseError(
      line + lineBreaksIn(text.slice(0, second.index)),
      "kind is given twice; put --- between two objects",
    );

  const starts: { from: number; first: number }[] = [];
  const spans = new Map<object, { from: number; first: number; to: number }>();
  try {
    const value = loadAll(text, null, {
      schema: SCHEMA,
      json: true,
      listener(event, { position, line: at, result }) {
        if (event === "open") starts.push({ from: position, first: at });
        const start = event === "close" && starts.pop();
        if (start && typeof result === "object" && result !== null && !spans.has(result))
          spans.set(result, { ...start, to: position });
      },
    });
    const linesOf = (mapping: object): Lines | undefined => {
      const span = spans.get(mapping);
      if (!span) return undefined;
      // The parser's span takes in the blank lines and comments on both sides.
      const hasContent = text
        .slice(span.from, span.to)
        .split("\n")
        .map((one) => /^\s*[^\s#]/.test(one));
      const start = line + span.first;
      return {
        line: start + Math.max(0, hasContent.indexOf(true)),
        endLine: start + Math.max(0, hasContent.lastIndexOf(true)),
      };
    };
    return { value, linesOf };
  } catch (error) {
    if (!(error instanceof YAMLException)) throw new ParseError(line, "it is not valid YAML or JSON");
    // The end of a reason can quote the text.
    const reason = error.reason.replace(/ ?["!<:].*/s, "");
    throw new ParseError(line + (error.mark?.line ?? 0), `it is not valid YAML or JSON (${reason})`);
  }
}
