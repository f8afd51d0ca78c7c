import { uniqBy } from "es-toolkit";
import type { AuditBatch } from "../../domain/audit/batch.ts";
import { mergeSighting } from "../../domain/audit/sighting.ts";
import { collect } from "../../domain/base/collections.ts";
import { qualified, type TokenName } from "../../domain/base/names.ts";
import { isSeenUnused } from "../../domain/tokens/awakening.ts";
import { namePrefix } from "../../domain/tokens/record.ts";
import type { State } from "../../ports/state.ts";
import { inBatches } from "../base/in-batches.ts";
import { update } from "../base/update-record.ts";
import { storeCoverage } from "./store-coverage.ts";
import { storeRefused, storeUses } from "./store-uses.ts";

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
  await inBatches(batch.sightings, (seen) =>
    update(state.sightings, clusterId, seen, (known) => mergeSighting(known, seen)),
  );
  const used = await storeUses(state, clusterId, batch);

  const patched = new Map(batch.patches.map((patch) => [qualified(patch), patch.calls]));
  // Only a push asks for checks of uses, since a pass that polls goes on to read every token.
  const active = uniqBy([...batch.patches, ...(via === "push" ? used : [])], qualified);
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
    if (calls.length > 0) await storeRefused(state, clusterId, token, calls);
    return [token];
  });

  // This comes last, so that an hour counts as covered only once its events are stored.
  const matched = await storeCoverage(state, clusterId, batch, via, tried.flat());
  return uniqBy([...tried.flat(), ...matched, ...awake], qualified);
}
