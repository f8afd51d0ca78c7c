import { OPEN } from "../../domain/check/declaration.ts";
import { lineBreaksIn } from "../leaks/pieces.ts";
import { MENTIONS_TOKEN_TYPE } from "./values.ts";

/** An action of Go's templates, of Jinja, or of Terraform's templates and envsubst. */
const ACTION =
  /\{\{(?:(?!\{\{).){0,4000}?\}\}|\{%(?:(?!\{%).){0,4000}?%\}|[$%]\{(?!\{)(?:[^{}\n]|\{[^{}\n]{0,400}\}){0,400}\}/gs;
const KEYWORD = /^(?:\{\{|\{%|%\{)[-~+]?\s*(\w+(?![\w.])|\$[\w$, ]*:?=|\/\*)/;
const OPENS = /^(?:if|range|with|define|block|for)$/;
const BRANCHES = /^(?:else|elif)$/;
const ENDS = /^end(?:if|for|block)?$/;
const PRINTS_NOTHING = /^(?:\$|\/\*|(?:fail|set|break|continue)$)/;

/** One way through an `if` or a loop. Without an `else`, the last way is to print nothing. */
interface Branch {
  block: Branch[];
  parent: Branch | null;
}

interface Part {
  text: string;
  /** What stands there if this text would not parse. */
  plainText?: string;
  branch: Branch | null;
}

/** A template is never run. Its actions are replaced so that YAML is left, with every line where it was. */
export interface Template {
  /** How many versions it takes to show every branch. */
  versions: number;
  /** `isPlain` leaves out what an action alone on its line would print. */
  version(index: number, isPlain: boolean): string;
  /** The first line, counted from 0, on which an action works with the type of a token. */
  computesTypeOn: number | null;
}

/** A comment can hold whole documents, so these go before the file is split. */
export function withoutComments(text: string): string {
  const parts: string[] = [];
  let at = 0;
  for (const { index } of text.matchAll(/^[ \t]*\{\{-? ?\/\*/gm)) {
    if (index < at) continue;
    const close = text.indexOf("*/", index);
    if (close === -1) break;
    const [end] = /^\*\/ ?-?\}\}/.exec(text.slice(close, close + 6)) ?? [];
    if (!end) break;
    parts.push(text.slice(at, index), onlyLineBreaks(text.slice(index, close)));
    at = close + end.length;
  }
  return parts.join("") + text.slice(at);
}

function onlyLineBreaks(text: string): string {
  return "\n".repeat(lineBreaksIn(text));
}

export function templateOf(text: string): Template {
  const parts: Part[] = [];
  const branches: Branch[] = [];
  const addBranch = (block: Branch[], parent: Branch | null): Branch => {
    const added = { block, parent };
    block.push(added);
    if (block.length > 1) branches.push(added);
    return added;
  };
  const hasElse = new Set<Branch[]>();
  const open: Branch[] = [];
  let computesTypeOn: number | null = null;
  let at = 0;
  for (const { 0: action, index } of text.matchAll(ACTION)) {
    const between = text.slice(at, index);
    const branch = open.at(-1) ?? null;
    parts.push({ text: between, branch });
    const before = at === 0 || between.includes("\n") ? between.slice(between.lastIndexOf("\n") + 1) : null;
    at = index + action.length;
    const keyword = KEYWORD.exec(action)?.[1] ?? "";
    if (OPENS.test(keyword)) open.push(addBranch([], branch));
    else if (BRANCHES.test(keyword)) {
      if (branch && !/\b(?:if|elif|with)\b/.test(action)) hasElse.add(branch.block);
      // An `else` whose `if` is in an earlier document begins another object.
      if (branch) open.splice(-1, 1, addBranch(branch.block, branch.parent));
      else if (before === "") parts.push({ text: "---", branch });
    } else if (ENDS.test(keyword)) {
      if (branch && !hasElse.has(branch.block)) addBranch(branch.block, branch.parent);
      open.pop();
    } else {
      const isComment = keyword === "/*" || /(?:^|\s)#/.test(before ?? "");
      if (computesTypeOn === null && !isComment && MENTIONS_TOKEN_TYPE.test(action))
        computesTypeOn = lineBreaksIn(text.slice(0, index));
      if (!PRINTS_NOTHING.test(keyword)) {
        const printed = standIn(action, before, text.slice(at, at + 400));
        if (printed.replacesIndent)
          parts.push({
            text: parts.pop()?.text.slice(0, between.length - (before?.length ?? 0)) ?? "",
            branch,
          });
        parts.push({ text: printed.text, plainText: printed.plainText, branch });
      }
    }
    parts.push({ text: onlyLineBreaks(action), branch });
  }
  parts.push({ text: text.slice(at), branch: open.at(-1) ?? null });

  return {
    computesTypeOn,
    // The first takes every first branch, and the last every last one. Each of the others takes one more branch.
    versions: branches.length === 0 ? 1 : branches.length + 2,
    version(index, isPlain) {
      const chosen = new Map<Branch[], Branch>();
      for (let one = branches[index - 1] ?? null; one; one = one.parent) chosen.set(one.block, one);
      const shown = new Set<Branch | null>([null]);
      const texts = parts.map(({ text, plainText = text, branch: one }) => {
        // A branch's first part comes after its parent's.
        const isTaken =
          one && one === (chosen.get(one.block) ?? one.block.at(index > branches.length ? -1 : 0));
        if (isTaken && shown.has(one.parent)) shown.add(one);
        return shown.has(one) ? (isPlain ? plainText : text) : onlyLineBreaks(text);
      });
      return texts.join("");
    },
  };
}

/** What stands for an action that prints. `before` is null where another action is before it on its line. */
function standIn(
  action: string,
  before: string | null,
  after: string,
): { text: string; plainText?: string; replacesIndent?: boolean } {
  if (!/^[ \t]*(?:\{\{-? *end *-?\}\}[ \t]*)*(?:\n|$)/.test(after)) return { text: OPEN };
  const indent = /\bn?indent (\d{1,3})\b/.exec(action)?.[1];
  if (before?.trim() === "") {
    const spaces = indent === undefined ? before : " ".repeat(Number(indent));
    return { text: `${spaces}${OPEN}: ${OPEN}`, plainText: "", replacesIndent: true };
  }
  // In `labels: {{ include "labels" . | nindent 4 }}`, more labels may follow on the next lines.
  const next = /\n( *)(?!\{\{)\S/.exec(after)?.[1];
  const hasMore = before !== null && next !== undefined && next.length > before.search(/[^- ]/);
  return indent === undefined ? { text: OPEN } : { text: hasMore ? "" : OPEN, plainText: "" };
}
