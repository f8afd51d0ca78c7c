import * as z from "zod";

/** What each path can hold, such as `"tokens[].kind": "'manual' | 'auto-generated' | null"`. */
export type Fields = Record<string, string>;

/** The path of the value itself. */
export const ROOT_PATH = "(whole)";

export const alternatives = (type: string): string[] => type.split(" | ");

function collect(fill: (add: (path: string, type: string) => void) => void): Fields {
  const found = new Map<string, Set<string>>();
  fill((path, type) => found.set(path, (found.get(path) ?? new Set()).add(type)));
  return Object.fromEntries([...found].map(([path, types]) => [path || ROOT_PATH, [...types].join(" | ")]));
}

const child = (path: string, key: string): string => (path ? `${path}.${key}` : key);

/** The fields of a zod schema. One that may be left out can also be `absent`. */
export function schemaFields(schema: z.ZodType, io: "input" | "output"): Fields {
  return collect((add) => {
    function walk(node, path: string): void {
      const options = node.anyOf ?? node.oneOf;
      const words = node.enum ?? ("const" in node ? [node.const] : null);
      if (options) for (const option of options) walk(option, path);
      else if (words) for (const word of words) add(path, typeof word === "string" ? `'${word}'` : `${word}`);
      else for (const type of [node.type ?? "any"].flat()) add(path, type);

      if (node.items) walk(node.items, `${path}[]`);
      if (typeof node.additionalProperties === "object") walk(node.additionalProperties, child(path, "*"));
      for (const [key, property] of Object.entries(node.properties ?? {})) {
        walk(property, child(path, key));
        if (!node.required?.includes(key)) add(child(path, key), "absent");
      }
    }
    walk(z.toJSONSchema(schema, { io, unrepresentable: "any" }), "");
  });
}

/** A program must expect new kinds of event, so the fields of these are not held to those of the kinds that it knew. */
const NEW_EVENTS = ["summary", "policy", "unseen", "creation", "awakening", "exposure", "escalation"];
const NEW_ALERTS = ["exemption", "exemption-lifted"];

/** The fields that occur in some real output. */
export function seenFields(values: unknown[]): Fields {
  return collect((add) => {
    function walk(value: unknown, path: string): void {
      const { type } = Object(value);
      if (NEW_EVENTS.includes(type) || (path.endsWith("alerts[]") && NEW_ALERTS.includes(type))) return;
      add(path, value === null ? "null" : Array.isArray(value) ? "array" : typeof value);
      if (Array.isArray(value)) for (const item of value) walk(item, `${path}[]`);
      else if (value && typeof value === "object")
        for (const [key, inner] of Object.entries(value)) walk(inner, child(path, key));
    }
    for (const value of values) walk(value, "");
  });
}
