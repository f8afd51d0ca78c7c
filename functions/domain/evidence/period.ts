import { InputError } from "../base/errors.ts";
import { type Day, dayOf, endOf, instant } from "../base/time.ts";

/** Two instants: the first is in the period, and the second is not. */
export interface Period {
  start: string;
  end: string;
}

/** Both days are included. A period that is not over ends now. */
export function periodOf({ from, to }: { from: Day; to: Day }, now: number): Period {
  if (from > dayOf(now))
    throw new InputError(`from: ${from} is in the future; in UTC it is ${dayOf(now)}`, { field: "from" });
  return { start: instant(Date.parse(from)), end: instant(Math.min(endOf(to), now + 1)) };
}

export function isWithin({ start, end }: Period, at: string): boolean {
  return start <= at && at < end;
}

/** Null stands for no start, or no end. */
export function overlaps(
  { start, end }: Period,
  { from, to }: { from: string | null; to: string | null },
): boolean {
  return (from === null || from < end) && (to === null || to > start);
}
