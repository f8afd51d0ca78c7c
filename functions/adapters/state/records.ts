import type * as z from "zod";
import { compiled } from "../../domain/base/compiled.ts";
import { StateError } from "../../domain/base/errors.ts";
import { redactTokens } from "../../domain/base/redact.ts";
import type { Records, Versioned } from "../../ports/state.ts";
import type { Item, ItemTable } from "./item-table.ts";

/** Raise it with any change that an earlier release would misread or lose, and give its kind a `migrate`. */
export const FORMAT = 3;

export interface Kind<T> {
  /** The start of its sort keys. */
  name: string;
  schema: z.ZodType<T>;
  keyOf(record: T): string;
  /** Turns a record of an earlier format into one of today's. */
  migrate?(stored: Record<string, unknown>): unknown;
  /** When DynamoDB may drop it. Nothing depends on that happening. */
  expiry?(record: T): number | null;
}

export function records<T extends Versioned>(table: ItemTable, kind: Kind<T>): Records<T> {
  const sortKey = (key: string): string => `${kind.name}#${key}`;

  const encode = (pk: string, record: T): Item => {
    const { version, ...data } = record;
    const expiry = kind.expiry?.(record) ?? null;
    const expiresAt = expiry === null ? null : Math.ceil(expiry / 1000);
    return {
      pk,
      sk: sortKey(kind.keyOf(record)),
      format: FORMAT,
      version,
      data: JSON.stringify(data),
      expiresAt,
    };
  };

  const decode = (item: Item): T => {
    const name = `the state item ${item.sk} of ${item.pk}`;
    if (item.format > FORMAT) {
      throw new StateError(
        `${name} has format ${item.format}, and this release reads up to ${FORMAT}; upgrade token-reaper`,
      );
    }
    try {
      if (!(item.format >= 1)) throw new Error("it has no format");
      // The releases before format 3 stored refusals and user agents as they came.
      const data = item.format < 3 ? redactTokens(item.data) : item.data;
      const stored = Object.assign(JSON.parse(data), { version: item.version });
      return compiled(kind.schema).parse(
        item.format < FORMAT && kind.migrate ? kind.migrate(stored) : stored,
      );
    } catch (cause) {
      throw new StateError(
        `${name} is damaged, and was left as it is; bring it back from a backup or remove it`,
        { cause },
      );
    }
  };

  return {
    keyOf: kind.keyOf,
    async get(partition, key) {
      const item = await table.get(partition, sortKey(key));
      return item && decode(item);
    },
    async *list(partition, { prefix = "", after, pageSize } = {}) {
      const range = {
        prefix: sortKey(prefix),
        after: after === undefined ? null : sortKey(after),
        pageSize: pageSize ?? null,
      };
      for await (const items of table.query(partition, range)) yield* items.map(decode);
    },
    async save(partition, record) {
      const next = { ...record, version: record.version + 1 };
      return (await table.put(encode(partition, next))) ? next : null;
    },
    remove: (partition, record) => table.delete(partition, sortKey(kind.keyOf(record)), record.version),
  };
}
