import type { Item, ItemTable } from "../../../functions/adapters/state/item-table.ts";

export interface MemoryTable extends ItemTable {
  /** Everything that it holds. */
  items(): Item[];
  /** Loses every item. */
  clear(): void;
  /** Takes these items as they are, whatever their versions. */
  load(items: Item[]): void;
}

/** The table's four calls with DynamoDB's conditions. Each takes effect at the moment it is made. */
export function memoryTable(): MemoryTable {
  const partitions = new Map<string, Map<string, Item>>();
  return {
    get: async (pk, sk) => partitions.get(pk)?.get(sk) ?? null,

    async *query(pk, { prefix, after, pageSize }) {
      const found = [...(partitions.get(pk)?.values() ?? [])]
        .filter(({ sk }) => sk.startsWith(prefix) && (after === null || sk > after))
        .sort((a, b) => (a.sk < b.sk ? -1 : 1));
      const size = pageSize ?? found.length;
      for (let start = 0; start < found.length; start += size) yield found.slice(start, start + size);
    },

    async put(item) {
      const partition = partitions.get(item.pk) ?? new Map<string, Item>();
      const held = partition.get(item.sk);
      if ((held?.version ?? 0) !== item.version - 1 || (held && held.format > item.format)) return false;
      partitions.set(item.pk, partition.set(item.sk, item));
      return true;
    },

    async delete(pk, sk, version) {
      const partition = partitions.get(pk);
      if (partition?.get(sk)?.version === version) partition.delete(sk);
    },

    items: () => [...partitions.values()].flatMap((partition) => [...partition.values()]),
    clear: () => partitions.clear(),
    load(items) {
      for (const item of items)
        partitions.set(item.pk, (partitions.get(item.pk) ?? new Map()).set(item.sk, item));
    },
  };
}
