import { parseJson } from "../../domain/base/json.ts";
import type { Lines } from "../../domain/check/declaration.ts";
import { lineBreaksIn } from "../leaks/pieces.ts";
import { ParseError } from "./values.ts";

/** A word, a sign, a string, or a pair of brackets with the tokens between them. A line's end is the sign "\n". */
export interface Token extends Lines {
  kind: "word" | "sign" | "string" | "(" | "[" | "{";
  /** A string keeps its interpolations as they are written. */
  text: string;
  inner: Token[];
}

const TOKEN =
  /(?<skipped>[^\S\n]+|(?:#|\/\/)[^\n]*|\/\*.*?\*\/)|<<-?(?<heredoc>[\w-]+)[^\S\n]*\n|(?<word>[\p{L}\p{N}_][\p{L}\p{N}_-]*)|[=<>!]=|=>|::|\/\*|./suy;
const IN_STRING = /[^"\\$%\n]+|\\[^\n]|\$\$\{|%%\{|[$%]\{|[^\n]/y;
const CLOSERS = { "(": ")", "[": "]", "{": "}" };
const MAX_DEPTH = 100;

export function invalidTerraform(line: number, why: string): ParseError {
  return new ParseError(line, `it is not valid Terraform (${why})`);
}

/** Splits Terraform's language into tokens. Its operators need no grammar, since no expression is worked out. */
export function hclTokens(source: string): Token[] {
  let [at, line] = [0, 1];

  function take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = at;
    const match = pattern.exec(source);
    at += match?.[0].length ?? 0;
    line += lineBreaksIn(match?.[0] ?? "");
    return match;
  }

  function tokensUntil(closer: string | null, depth: number): Token[] {
    if (depth > MAX_DEPTH) throw invalidTerraform(line, "it is nested too deeply");
    const [tokens, opened]: [Token[], number] = [[], line];
    for (;;) {
      const start = line;
      const add = (kind: Token["kind"], text: string, inner: Token[] = []): unknown =>
        tokens.push({ kind, text, inner, line: start, endLine: line });
      const { 0: text, groups = {} } = take(TOKEN) ?? { 0: null };
      if (text === closer) return tokens;
      if (text === null) throw invalidTerraform(opened, "a bracket is not closed");
      if (text === "/*") throw invalidTerraform(line, "a comment is not closed");
      if (/^[)\]}]$/.test(text)) throw invalidTerraform(line, "a bracket is not opened");
      if (groups.heredoc) add("string", heredoc(groups.heredoc));
      else if (text === '"') add("string", quoted(depth));
      else if (text === "(" || text === "[" || text === "{")
        add(text, "", tokensUntil(CLOSERS[text], depth + 1));
      else if (!groups.skipped) add(groups.word ? "word" : "sign", text);
    }
  }

  function quoted(depth: number): string {
    const start = at;
    for (let part = take(IN_STRING)?.[0]; part !== '"'; part = take(IN_STRING)?.[0]) {
      if (part === undefined) throw invalidTerraform(line, "a string is not closed");
      if (part === "${" || part === "%{") tokensUntil("}", depth + 1);
    }
    const text = source.slice(start, at - 1);
    return String(parseJson(`"${text}"`) ?? text.replaceAll("\\n", "\n"));
  }

  function heredoc(marker: string): string {
    const [rows, start]: [string[], number] = [[], line - 1];
    for (let row = take(/[^\n]*/y)?.[0] ?? ""; row.trim() !== marker; row = take(/[^\n]*/y)?.[0] ?? "") {
      if (!take(/\n/y)) throw invalidTerraform(start, "a heredoc is not closed");
      rows.push(row);
    }
    const indent = rows.reduce(
      (least, row) => (row.trim() ? Math.min(least, row.search(/\S/)) : least),
      1000,
    );
    return rows.map((row) => `${row.slice(indent)}\n`).join("");
  }

  return tokensUntil(null, 0);
}
