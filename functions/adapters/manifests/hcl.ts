import { type Lines, OPEN } from "../../domain/check/declaration.ts";
import { hclTokens, invalidTerraform, type Token } from "./hcl-tokens.ts";
import { type Mapping, mappingOf, type Parsed } from "./values.ts";

/** Functions whose result declares what their argument does. */
const TRANSPARENT =
  /^(?:(?:yaml|json)(?:en|de)code|tomap|tostring|trimspace|chomp|sensitive|manifest_decode)$/;
/** A block has two labels at most, and each one nests its body deeper. */
const MAX_LABELS = 8;

function isSign(token: Token | undefined, signs: string): boolean {
  return token?.kind === "sign" && token.text.length === 1 && signs.includes(token.text);
}

function isName({ kind }: Token): boolean {
  return kind === "word" || kind === "string";
}

/** The tokens between these signs, without the ends of lines. No part is empty. */
function split(tokens: Token[], signs: string): Token[][] {
  const parts: Token[][] = [[]];
  for (const token of tokens) {
    if (isSign(token, signs)) parts.push([]);
    else if (!isSign(token, "\n")) parts.at(-1)?.push(token);
  }
  return parts.filter((part) => part.length > 0);
}

/**
 * Gives Terraform's language the shape of its JSON form, in which an expression is open. The parsers on npm either give
 * no lines, need a native or WebAssembly file, or refuse valid files.
 */
export function parseHcl(text: string): Parsed {
  const lines = new Map<object, Lines>();
  let openKeys = 0;
  /** Each is a key of its own, so that none replaces what another holds. */
  const openKey = (): string => `${OPEN}${openKeys++}`;
  const placed = (mapping: Mapping, { line, endLine }: Lines): Mapping => {
    lines.set(mapping, { line, endLine });
    return mapping;
  };

  function body(tokens: Token[]): Mapping {
    const blocks = new Map<string, Mapping[]>();
    const attributes: [string, unknown][] = [];
    for (const [first, ...rest] of split(tokens, "\n")) {
      const [labels, last] = [rest.slice(0, -1), rest.at(-1)];
      if (first?.kind !== "word" || !last)
        throw invalidTerraform(first?.line ?? 1, "expected an argument or a block");
      if (isSign(rest[0], "=")) attributes.push([first.text, evaluate(rest.slice(1))]);
      else if (last.kind === "{" && labels.length <= MAX_LABELS && labels.every(isName)) {
        const block = labels.reduceRight(
          (inner, { text }) => ({ [text]: inner }),
          placed(body(last.inner), last),
        );
        if (!blocks.get(first.text)?.push(block)) blocks.set(first.text, [block]);
      } else throw invalidTerraform(first.line, "expected an argument or a block");
    }
    return Object.fromEntries([...blocks, ...attributes]);
  }

  function object(token: Token): Mapping {
    const entries = split(token.inner, ",\n").map((entry): [string, unknown] => {
      const [key, sign, ...value] = entry;
      return key && isName(key) && isSign(sign, "=:")
        ? [key.text, evaluate(value)]
        : [openKey(), evaluate(entry)];
    });
    return placed(Object.fromEntries(entries), token);
  }

  function evaluate(tokens: Token[]): unknown {
    const [name, last] = [tokens.at(-2), tokens.at(-1)];
    if (last && tokens.length === 1) {
      if (last.kind === "string") return last.text;
      if (last.kind === "{") return object(last);
      if (last.kind === "[") return split(last.inner, ",").map(evaluate);
      if (last.kind === "(") return evaluate(split(last.inner, "").flat());
      return last.text === "null" ? null : OPEN;
    }
    const isCall = tokens.slice(0, -1).every(({ kind, text }) => kind === "word" || text === "::");
    if (isCall && name && last?.kind === "(") {
      const args = split(last.inner, ",").map(evaluate);
      if (TRANSPARENT.test(name.text)) return args[0];
      if (name.text !== "merge") return { [openKey()]: args };
      const merged = args.flatMap((one) =>
        Object.entries(Array.isArray(one) ? { [openKey()]: one } : mappingOf(one)),
      );
      return placed(Object.fromEntries(merged), last);
    }
    // A loop or a condition can hold whole objects, which must still be found.
    return { [openKey()]: tokens.map((token) => evaluate([token])) };
  }

  return { value: body(hclTokens(text)), linesOf: (mapping) => lines.get(mapping) };
}
