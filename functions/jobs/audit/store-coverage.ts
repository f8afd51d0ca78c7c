import { type AuditBatch, matchRefusals } from "../../domain/audit/batch.ts";
import { NO_COVERAGE, withHours } from "../../domain/audit/coverage.ts";
import { mergeUnmatched } from "../../domain/audit/unmatched.ts";
import { qualified, type TokenName } from "../../domain/base/names.ts";
import type { State } from "../../ports/state.ts";
import { update } from "../base/update-record.ts";
import { storeRefused } from "./store-uses.ts";

/** A 401 is logged just after its patch, so only the first few in a batch can have theirs in another. */
const LEADING_REFUSALS = 5;

/**
 * Stores the hours that a batch covers, with its patches and 401s whose other half may be in another batch. `tried` is
 * the invalidated tokens that this batch shows a try of. Gives those whose caller shows only with another batch.
 */
export async function storeCoverage(
  state: State,
  clusterId: string,
  batch: AuditBatch,
  via: "push" | "pull",
  tried: TokenName[],
): Promise<TokenName[]> {
  if (batch.hours.length === 0) return [];
  const { patches = [], refusals = [] } = batch.loose ?? {};
  const triedNames = new Set(tried.map(qualified));
  const kept = {
    patches: patches.filter(({ namespace, secret }) =>
      triedNames.has(qualified({ namespace, name: secret })),
    ),
    refusals: refusals.toSorted((a, b) => a.at - b.at).slice(0, LEADING_REFUSALS),
  };
  const hasLoose = kept.patches.length + kept.refusals.length > 0;
  const { unmatched } = await update(state.coverage, clusterId, NO_COVERAGE, (coverage) => ({
    ...withHours(coverage, batch.hours, via),
    ...(hasLoose && { unmatched: mergeUnmatched(coverage.unmatched, kept) }),
  }));
  if (!unmatched) return [];

  // Of two batches that each hold half of a refused use, the one that is stored second sees both halves.
  const matches = [
    ...matchRefusals({ patches: unmatched.patches, refusals }),
    ...matchRefusals({ patches: kept.patches, refusals: unmatched.refusals }),
  ];
  const matched: TokenName[] = [];
  for (const { calls, ...token } of matches) {
    // The patch may have come from an accepted use, just before the token was invalidated.
    const known = await state.uses.get(clusterId, qualified(token));
    const refused = calls.filter(
      (call) => !known?.callers.some(({ lastSeen }) => lastSeen === call.lastSeen),
    );
    if (refused.length === 0) continue;
    await storeRefused(state, clusterId, token, refused);
    matched.push(token);
  }
  return matched;
}
