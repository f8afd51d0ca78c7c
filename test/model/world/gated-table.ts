import type { ItemTable } from "../../../functions/adapters/state/item-table.ts";
import { type Call, type Gate, InjectedFault, type Job } from "./job.ts";

const PUTS: Record<string, Call> = { token: "put token", stale: "put finding", budget: "put budget" };

/** Makes a call that throws if its reply does not come. Only one that failed has no effect. */
export async function through<T>(job: Job, gate: Gate, call: Call, effect: () => Promise<T> | T): Promise<T> {
  const fate = await gate(job, call);
  if (fate === "failed") throw new InjectedFault(call);
  const result = await effect();
  if (fate !== "ok") throw new InjectedFault(call);
  return result;
}

/** The table as one job reaches it. */
export function gatedTable(job: Job, gate: Gate): ItemTable {
  const { table, oracle, tally } = job.world;
  const on = <T>(pk: string, call: Call, effect: () => Promise<T> | T): Promise<T> => {
    oracle.sawPartition(job, pk);
    return through(job, gate, call, effect);
  };
  return {
    name: table.name,
    get: (pk, sk) => on(pk, "read table", () => table.get(pk, sk)),
    async *query(pk, range) {
      yield* await on(pk, "read table", () => table.query(pk, range));
    },
    put(item) {
      const kind = item.sk.slice(0, item.sk.indexOf("#"));
      return on(item.pk, PUTS[kind] ?? "put other", async () => {
        const isStored = await table.put(item);
        if (isStored) oracle.sawStored(job, kind, item);
        else tally.add("race lost in the table");
        return isStored;
      });
    },
    delete: (pk, sk, version) => on(pk, "put other", () => table.delete(pk, sk, version)),
  };
}
