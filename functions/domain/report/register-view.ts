import { countBy } from "es-toolkit";
import * as z from "zod";
import { compareText, groupBy } from "../base/collections.ts";
import { qualified } from "../base/names.ts";
import { mostPowerfulFirst } from "../events/severity.ts";
import { disposition } from "../tokens/register.ts";
import type { TokenView } from "./token-view.ts";

export type Disposition = z.infer<typeof disposition>;

export function isUnjustified(token: Pick<TokenView, "disposition">): boolean {
  return token.disposition === "unjustified";
}

/** How many live tokens have each disposition, the worst first. */
export function dispositionCounts(tokens: readonly TokenView[]): [Disposition, number][] {
  const counts = countBy(tokens, (token) => token.disposition ?? "gone");
  return disposition.options.toReversed().map((name) => [name, counts[name] ?? 0]);
}

/** The unjustified tokens first, and among equals the most powerful. Ties keep their order. */
export function unjustifiedFirst<T extends TokenView>(tokens: readonly T[]): T[] {
  return tokens.toSorted(
    (a, b) => Number(isUnjustified(b)) - Number(isUnjustified(a)) || mostPowerfulFirst(a, b),
  );
}

/** Each owner's unjustified tokens, the most powerful first. The owners are in the order of their first tokens. */
export function remainingByOwner<T extends TokenView>(tokens: readonly T[]): [string | null, T[]][] {
  const byName = tokens.filter(isUnjustified).sort((a, b) => compareText(qualified(a), qualified(b)));
  return [...groupBy(unjustifiedFirst(byName), ({ owner }) => owner)];
}

/** How many token Secrets existed at the end of each day on which that number changed, oldest first. */
export const liveOverTimeSchema = z.array(z.object({ on: z.string(), live: z.number() }));
export type LiveOverTime = z.infer<typeof liveOverTimeSchema>;

interface Lifetime {
  uid: string;
  createdAt: string;
  goneAt: string | null;
}

/** A token that is listed twice counts once. */
export function liveOverTime(tokens: readonly Lifetime[]): LiveOverTime {
  const once = [...new Map(tokens.map((token) => [token.uid, token])).values()];
  return runningTotal(
    once.flatMap(({ createdAt, goneAt }) => [
      { on: createdAt.slice(0, 10), by: 1 },
      ...(goneAt ? [{ on: goneAt.slice(0, 10), by: -1 }] : []),
    ]),
  );
}

/** The sum over several clusters. */
export function sumOverTime(all: readonly LiveOverTime[]): LiveOverTime {
  return runningTotal(
    all.flatMap((days) => days.map(({ on, live }, i) => ({ on, by: live - (days[i - 1]?.live ?? 0) }))),
  );
}

function runningTotal(changes: { on: string; by: number }[]): LiveOverTime {
  const totals = new Map<string, number>();
  let live = 0;
  for (const { on, by } of changes.sort((a, b) => compareText(a.on, b.on))) {
    live += by;
    totals.set(on, live);
  }
  return [...totals].map(([on, total]) => ({ on, live: total }));
}
