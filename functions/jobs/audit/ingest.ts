import { uniqBy } from "es-toolkit";
import { type AuditBatch, matchRefusals } from "../../domain/audit/batch.ts";
import { NO_COVERAGE, withHours } from "../../domain/audit/coverage.ts";
import { type LastCall, mergeCalls, type SecretCallers } from "../../domain/audit/secret-callers.ts";
import { mergeSighting } from "../../domain/audit/sighting.ts";
import { mergeUnmatched } from "../../domain/audit/unmatched.ts";
import { collect } from "../../domain/base/collections.ts";
import { qualified, type TokenName } from "../../domain/base/names.ts";
import { later } from "../../domain/base/time.ts";
import { isSeenUnused } from "../../domain/tokens/awakening.ts";
import { namePrefix } from "../../domain/tokens/record.ts";
import type { State } from "../../ports/state.ts";
import { inBatches } from "../base/in-batches.ts";
import { update } from "../base/update-record.ts";

/** A 401 is logged just after its patch, so only the first few in a batch can have theirs in another. */
const LEADING_REFUSALS = 5;

/**
 * Merges audit events into the table, and returns the tokens to check: the invalidated ones that someone has tried,
 * and the unused ones that someone has used.
 * Every merge gives the same result in any order, so repeats and late batches are harmless.
 */
export async function ingestAudit(
  state: State,
  clusterId: string,
  batch: AuditBatch,
  via: "push" | "pull",
): Promise<TokenName[]> {
  const updateUse = (
    { namespace, name }: TokenName,
    change: (use: SecretCallers) => SecretCallers,
  ): Promise<unknown> =>
    update(state.uses, clusterId, { version: 0, namespace, name, callers: [], refused: [] }, change);
  const addRefused = (token: TokenName, calls: LastCall[]): Promise<unknown> =>
    updateUse(token, (use) => ({ ...use, refused: mergeCalls(use.refused, calls) }));

  await inBatches(batch.sightings, (seen) =>
    update(state.sightings, clusterId, seen, (known) => mergeSighting(known, seen)),
  );
  const firstOfDay = await inBatches(batch.uses, async (use) => {
    let isFirst = false;
    await updateUse(use, (known) => {
      const callers = mergeCalls(known.callers, use.calls);
      isFirst = callers[0]?.lastSeen.slice(0, 10) !== known.callers[0]?.lastSeen.slice(0, 10);
      return { ...known, callers };
    });
    return isFirst ? [use] : [];
  });
  // These come before the tries are returned, since the Secret itself does not show them.
  await inBatches(batch.refusedStamps ?? [], ({ at, ...token }) =>
    updateUse(token, (use) => ({
      ...use,
      stampRefusedAt: later(at, use.stampRefusedAt ?? null),
    })),
  );
  const patched = new Map(batch.patches.map((patch) => [qualified(patch), patch.calls]));
  // Only a push asks for checks of uses, since a pass that polls goes on to read every token.
  const active = uniqBy([...batch.patches, ...(via === "push" ? firstOfDay.flat() : [])], qualified);
  const awake: TokenName[] = [];
  const tried = await inBatches(active, async ({ namespace, name }) => {
    const token = { namespace, name };
    const records = await collect(state.tokens.list(clusterId, { prefix: namePrefix(token) }));
    const live = records.filter(({ goneAt }) => goneAt === null);
    const calls = patched.get(qualified(token));
    if (!calls || !live.some(({ invalidation, intent }) => invalidation ?? intent)) {
      if (live.some(isSeenUnused)) awake.push(token);
      return [];
    }
    if (calls.length > 0) await addRefused(token, calls);
    return [token];
  });

  const triedTokens = new Map(tried.flat().map((token) => [qualified(token), token]));
  if (batch.hours.length === 0) return [...triedTokens.values(), ...awake];

  const { patches = [], refusals = [] } = batch.loose ?? {};
  const kept = {
    patches: patches.filter(({ namespace, secret }) =>
      triedTokens.has(qualified({ namespace, name: secret })),
    ),
    refusals: refusals.toSorted((a, b) => a.at - b.at).slice(0, LEADING_REFUSALS),
  };
  const hasLoose = kept.patches.length + kept.refusals.length > 0;
  // This comes after the sightings, so that an hour counts as covered only once they are stored.
  const { unmatched } = await update(state.coverage, clusterId, NO_COVERAGE, (coverage) => ({
    ...withHours(coverage, batch.hours, via),
    ...(hasLoose && { unmatched: mergeUnmatched(coverage.unmatched, kept) }),
  }));

  // Of two batches that each hold half of a refused use, the one that is stored second sees both halves.
  const matches = unmatched
    ? [
        ...matchRefusals({ patches: unmatched.patches, refusals }),
        ...matchRefusals({ patches: kept.patches, refusals: unmatched.refusals }),
      ]
    : [];
  for (const { calls, ...token } of matches) {
    // The patch may have come from an accepted use, just before the token was invalidated.
    const known = await state.uses.get(clusterId, qualified(token));
    const refused = calls.filter(
      (call) => !known?.callers.some(({ lastSeen }) => lastSeen === call.lastSeen),
    );
    if (refused.length === 0) continue;
    await addRefused(token, refused);
    triedTokens.set(qualified(token), token);
  }
  return [...triedTokens.values(), ...awake];
}
