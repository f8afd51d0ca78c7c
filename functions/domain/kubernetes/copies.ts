import * as z from "zod";
import { tokensNamedIn } from "../base/redact.ts";
import { isFields } from "./mentions/fields.ts";

const text = z.string().max(300);

/** A field of a Kubernetes object that holds a token's value. */
export const placeSchema = z.object({ kind: text, namespace: text.nullable(), name: text, field: text });
export type CopyPlace = z.infer<typeof placeSchema>;

const foundCopySchema = z.object({
  token: z.object({ namespace: z.string(), secret: z.string(), serviceAccountUid: z.string() }),
  place: placeSchema,
});
export type FoundCopy = z.infer<typeof foundCopySchema>;

/** The copies in a cluster's ConfigMaps, which need not be read again until they change. */
export const configMapCopiesSchema = z.object({
  version: z.number(),
  /** Every ConfigMap up to this resourceVersion has been read. Null if none has. */
  readThrough: z.number().nullable(),
  copies: z.array(foundCopySchema),
});
export type ConfigMapCopies = z.infer<typeof configMapCopiesSchema>;

export const NO_CONFIG_MAPS_READ: ConfigMapCopies = { version: 0, readThrough: null, copies: [] };

export function describePlace({ kind, namespace, name, field }: CopyPlace): string {
  return `${kind} ${namespace === null ? "" : `${namespace}/`}${name}${field && ` (${field})`}`;
}

/** The copies in an object as the API server gave it, with a marker in place of each value. */
export function copiesIn(object: unknown, holder: Omit<CopyPlace, "field">): FoundCopy[] {
  const copies: FoundCopy[] = [];
  const path: string[] = [];
  const walk = (value: unknown): void => {
    if (typeof value === "string")
      for (const token of tokensNamedIn(value))
        copies.push({ token, place: { ...holder, field: path.join(".").slice(0, 200) } });
    else if (Array.isArray(value)) value.forEach(walk);
    else if (isFields(value))
      for (const key in value) {
        path.push(key);
        walk(value[key]);
        path.pop();
      }
  };
  walk(object);
  return copies;
}
