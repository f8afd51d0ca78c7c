import * as z from "zod";

// A pattern that no name can match would protect nothing, in silence, so each kind of pattern refuses those.

const LIST = 'for several, write a list such as [lab, "prod-*"]';
const WILDCARDS = 'only * and ? are special, so ".*" is written "*"';

/** The slips that any kind of pattern can have. */
function slipIn(pattern: string): string | null {
  if (/[“”‘’„«»"']/.test(pattern))
    return 'it holds quotes of its own; use plain quotes around it, as in "prod-*"';
  if (/[,|{}]/.test(pattern)) return `a pattern is one name; ${LIST}`;
  if (/[[\]^$\\]|^[.!]|-\.[*+]/.test(pattern)) return `this is not a regular expression: ${WILDCARDS}`;
  return null;
}

function pattern(allowed: RegExp, expected: string): z.ZodType<string> {
  return z
    .string("expected a name or pattern; put it in quotes")
    .trim()
    .superRefine((text, context) => {
      const message = slipIn(text) ?? (allowed.test(text) ? null : `expected ${expected}`);
      if (message) context.addIssue({ code: "custom", message, input: text });
    });
}

/** One of a few words, in any letter case. */
export function word<const T extends string>(words: readonly T[]): z.ZodType<T> {
  return z.preprocess(
    (value) => (typeof value === "string" ? value.trim().toLowerCase() : value),
    z.enum(words, `expected ${words.length > 4 ? `one of ${words.join(", ")}` : words.join(" or ")}`),
  );
}

/** One pattern, or a list of them. */
export function oneOrMore<T extends string>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z
    .union([z.string(), z.array(z.unknown())], `expected a name or pattern in quotes; ${LIST}`)
    .transform((value): unknown[] => [value].flat())
    .pipe(z.array(item).min(1, "an empty list matches nothing"));
}

export const clusterPattern = pattern(/./, "a cluster's name, or a pattern");

/** An EKS cluster goes by its name or its ARN, and by nothing else. */
export const eksClusterPattern = pattern(
  /^(arn:[-a-z*?]+:eks:[-a-z0-9*?]+:(\d{12}|[\d*?]*[*?][\d*?]*):cluster\/)?[-\w*?]+$/,
  `an EKS cluster's name or ARN, or a pattern for one; ${LIST}`,
);

export const ownerPattern = pattern(/./, "an owner, or a pattern");

export const regionPattern = pattern(
  /^(?=.*[\d*?])[a-z*?][-a-z0-9*?]*$/,
  'a region or a pattern, in lower case, such as "eu-*"',
);

export const namespacePattern = pattern(
  /^[a-z0-9*?]([-a-z0-9*?]*[a-z0-9*?])?$/,
  `a namespace or a pattern: lower-case letters, digits, '-', '*' and '?'; ${LIST}`,
);

export const namePattern = pattern(
  /^[a-z0-9*?]([-.a-z0-9*?]*[a-z0-9*?])?$/,
  `one name or pattern: lower-case letters, digits, '-', '.', '*' and '?'; ${LIST}`,
);

/** Kinds are compared in lower case, as kubectl does. */
export const kindPattern = pattern(
  /^(?=.*[.*])[-.\w*?]+$/,
  'KIND.GROUP or a pattern, such as Issuer.cert-manager.io or "*.example.com"',
).transform((text) => text.toLowerCase());
