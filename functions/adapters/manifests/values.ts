import { type Keep, type Lines, OPEN } from "../../domain/check/declaration.ts";
import {
  ACCOUNT_NAME_ANNOTATION,
  KEEP_REASON_ANNOTATION,
  KEEP_UNTIL_ANNOTATION,
  MAX_ANNOTATION_LENGTH,
} from "../../domain/kubernetes/token-secret.ts";
import { isRecord } from "../leaks/kubernetes-objects.ts";

export type Mapping = Record<string, unknown>;

/** A parsed document of any format, as plain values. A mapping with the key `OPEN` may have more keys than it shows. */
export interface Parsed {
  value: unknown;
  linesOf(mapping: object): Lines | undefined;
}

/** A file that may declare a token Secret could not be parsed. The message never quotes the file. */
export class ParseError extends Error {
  readonly line: number;

  constructor(line: number, message: string) {
    super(message);
    this.line = line;
  }
}

/** JSON may escape the slash. */
export const MENTIONS_TOKEN_TYPE = /kubernetes\.io\\?\/service-account-token/;
export const SETS_TOKEN_TYPE = new RegExp(
  String.raw`\btype["']?\s*[:=]\s*["']?${MENTIONS_TOKEN_TYPE.source}`,
);

/** What Terraform, a template, Kustomize's vars or SOPS fill in later. */
const FILLED_IN = /[$%]\{[^{}]*\}|[$%]\{.*|\{\{.*|\$\(\w+\)|^\$[A-Z_]+$|^ENC\[.*/gs;

/** A field that should be text. Whatever else stands there is open. */
export function textOf(value: unknown): string | null {
  if (value === null || value === undefined) return null;
  return typeof value === "object" ? OPEN : String(value).replace(FILLED_IN, OPEN);
}

/** A field that should be a mapping. Terraform's blocks are lists of one. */
export function mappingOf(value: unknown): Mapping {
  const one: unknown = Array.isArray(value) ? value[0] : value;
  if (one === null || one === undefined) return {};
  return isRecord(one) ? one : { [OPEN]: OPEN };
}

export function isPartial(mapping: Mapping): boolean {
  return Object.keys(mapping).some((key) => textOf(key)?.includes(OPEN));
}

/** Names are printed. No token fits this form, in any encoding. */
const NAME = new RegExp(`^[-a-z0-9.${OPEN}]{1,253}$`);

export function nameOf(value: unknown): string | null {
  const text = textOf(value);
  // A parser's strings are slices that keep the whole file in memory. A clone is not.
  return text ? (NAME.test(text) ? structuredClone(text) : OPEN) : null;
}

/** Reads as much of each annotation as a scan does. */
export function keepIn(annotations: Mapping): Keep {
  const read = (key: string): string | null =>
    textOf(annotations[key])?.slice(0, MAX_ANNOTATION_LENGTH) ?? (isPartial(annotations) ? OPEN : null);
  return structuredClone({
    keepUntil: read(KEEP_UNTIL_ANNOTATION),
    keepReason: read(KEEP_REASON_ANNOTATION),
  });
}

export function accountIn(annotations: Mapping): string | null {
  return nameOf(annotations[ACCOUNT_NAME_ANNOTATION]);
}
