import { isEqual } from "es-toolkit";
import type { TokenSecret } from "../../domain/kubernetes/token-secret.ts";
import type { TokenRecord } from "../../domain/tokens/record.ts";
import { inBatches } from "../base/in-batches.ts";
import type { Pass } from "../base/pass.ts";
import type { Session } from "../base/session.ts";

/** A token's record as a job works on it. A step never changes an entry: it returns a new one. */
export interface Entry {
  readonly uid: string;
  /** The record as the table holds it, or null if it has never been stored. */
  readonly stored: TokenRecord | null;
  readonly record: TokenRecord;
}

export interface LiveEntry extends Entry {
  /** The Secret as we judged it. Every write names this UID and resourceVersion. */
  readonly secret: TokenSecret;
}

/** The entries, with those that a step returned in place of their earlier selves. */
export function withOutcomes<T extends Entry>(entries: T[], outcomes: T[]): T[] {
  const byUid = new Map(outcomes.map((entry) => [entry.uid, entry]));
  return entries.map((entry) => byUid.get(entry.uid) ?? entry);
}

export function isUnsaved({ stored, record }: Entry): boolean {
  return !isEqual(stored, record);
}

/** Keeps one record where the two are equal. That saves memory, and the next comparison is quick. */
export function withoutEqualCopy<T extends Entry>(entry: T): T {
  const { stored, record } = entry;
  return stored && stored !== record && !isUnsaved(entry) ? { ...entry, record: stored } : entry;
}

/**
 * Stores the record if it has changed. If another writer changed it first, theirs stands and the entry comes
 * back unsaved.
 */
export async function saveEntry<T extends Entry>({ state, cluster }: Session, entry: T): Promise<T> {
  if (!isUnsaved(entry)) return entry;
  const saved = await state.tokens.save(cluster.id, entry.record);
  return saved
    ? { ...entry, stored: saved, record: saved }
    : { ...entry, record: { ...entry.record, applied: null } };
}

/** Saves the records that have changed, for as long as the deadline allows. */
export async function saveAll<T extends Entry>(pass: Pass, entries: T[]): Promise<T[]> {
  const all = entries.map(withoutEqualCopy);
  const saved = await inBatches(all.filter(isUnsaved), (entry) => saveEntry(pass, entry), {
    deadline: pass.deadline,
  });
  return withOutcomes(all, saved);
}
