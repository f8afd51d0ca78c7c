import { attempt, memoize } from "es-toolkit";
import { RE2JS } from "re2js";
import * as z from "zod";
import { messageOf } from "../base/errors.ts";

const MAX_LENGTH = 200;
const EXAMPLE = "'SEC-\\d+'";

/** Owners write the reasons. RE2 takes linear time on any of them, where a careless pattern can hang JavaScript's own engine. */
const compiled = memoize((pattern: string): RE2JS => RE2JS.compile(pattern));

/** Whether the pattern matches anywhere in the reason. */
export function matchesReason(pattern: string, reason: string): boolean {
  return compiled(pattern).test(reason);
}

function slipIn(pattern: string): string | null {
  if (pattern.length > MAX_LENGTH) return `expected at most ${MAX_LENGTH} characters`;
  if (/^\/.*\/[a-z]*$/.test(pattern)) return `leave the slashes out, as in ${EXAMPLE}`;
  if (/\p{Cc}/u.test(pattern))
    return `YAML has made a control character of a backslash; use single quotes, as in ${EXAMPLE}`;
  const [error] = attempt(() => compiled(pattern));
  return error ? `expected a regular expression such as ${EXAMPLE}: ${messageOf(error)}` : null;
}

export const reasonPattern = z
  .string(`expected a regular expression in single quotes, such as ${EXAMPLE}`)
  .trim()
  .min(1, `expected a regular expression such as ${EXAMPLE}`)
  .superRefine((text, context) => {
    const message = slipIn(text);
    if (message) context.addIssue({ code: "custom", message, input: text });
  });
