import { uniqBy } from "es-toolkit";
import * as z from "zod";
import { compareText } from "../base/collections.ts";
import { describePlace, placeSchema } from "../kubernetes/copies.ts";
import type { TokenRecord } from "./record.ts";

/** What tells a later run of `identify` that it is the same search. */
export const searchSchema = z.object({
  /** The file's name, or "standard input". */
  input: z.string().max(300),
  /** The UID of the object that holds the copy, if it has one. */
  uid: z.string().max(100).nullable(),
  /** Some other objects of that input, in groups. The same search reads one of each group. */
  neighbours: z.array(z.array(z.string().max(20)).max(3)).max(5),
});

/** A copy of a token's value, by its place. */
export const copySchema = z.object({
  ...placeSchema.shape,
  /** Only for one that `identify` found. A pass finds its own again each time. */
  search: searchSchema.optional(),
  /** The token was marked by `retire` after this was found, so it no longer keeps the token. */
  isSetAside: z.literal(true).optional(),
});
export type Copy = z.infer<typeof copySchema>;

export const searchedCopySchema = placeSchema.extend({ search: searchSchema });
export type SearchedCopy = z.infer<typeof searchedCopySchema>;

/** For each of a pass and `identify`. Those that keep the token come first, so one of them is always among these. */
export const MAX_COPIES = 10;

export function copyKey(copy: Copy): string {
  return copy.search ? `${describePlace(copy)} ${copy.search.uid ?? copy.search.input}` : describePlace(copy);
}

/** These copies, with those that a person has set aside in `before` still set aside. */
export function mergeCopies(before: readonly Copy[], found: readonly Copy[]): Copy[] {
  const setAside = new Set(before.filter(({ isSetAside }) => isSetAside).map(copyKey));
  const all = uniqBy(found, copyKey).sort((a, b) => compareText(copyKey(a), copyKey(b)));
  const keeping = all.filter((copy) => !setAside.has(copyKey(copy)));
  return [
    ...[false, true].flatMap((byIdentify) =>
      keeping.filter(({ search }) => Boolean(search) === byIdentify).slice(0, MAX_COPIES),
    ),
    ...all.filter((copy) => setAside.has(copyKey(copy))).map((copy): Copy => ({ ...copy, isSetAside: true })),
  ];
}

/** The record with these copies. It has no such field where there are none. */
export function withCopies({ copies: _, ...record }: TokenRecord, copies: Copy[]): TokenRecord {
  return copies.length > 0 ? { ...record, copies } : record;
}

export function placesKeeping({ copies = [] }: Pick<TokenRecord, "copies">): string[] {
  return uniqBy(
    copies.filter(({ isSetAside }) => !isSetAside),
    describePlace,
  ).map(describePlace);
}

export function settingCopiesAside(record: TokenRecord, isSetAside: boolean): TokenRecord {
  const copies = (record.copies ?? []).map(
    ({ isSetAside: _, ...copy }): Copy => (isSetAside ? { ...copy, isSetAside } : copy),
  );
  return withCopies(record, copies);
}
