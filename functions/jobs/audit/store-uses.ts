import type { AuditBatch } from "../../domain/audit/batch.ts";
import { type LastCall, mergeCalls, type SecretCallers } from "../../domain/audit/secret-callers.ts";
import type { TokenName } from "../../domain/base/names.ts";
import { later } from "../../domain/base/time.ts";
import type { State } from "../../ports/state.ts";
import { inBatches } from "../base/in-batches.ts";
import { update } from "../base/update-record.ts";

async function updateUse(
  state: State,
  clusterId: string,
  { namespace, name }: TokenName,
  change: (use: SecretCallers) => SecretCallers,
): Promise<void> {
  await update(state.uses, clusterId, { version: 0, namespace, name, callers: [], refused: [] }, change);
}

/** Stores the accepted callers of token Secrets and the stamps that failed. Gives the tokens with a new day of use. */
export async function storeUses(state: State, clusterId: string, batch: AuditBatch): Promise<TokenName[]> {
  const firstOfDay = await inBatches(batch.uses, async (use) => {
    let isFirst = false;
    await updateUse(state, clusterId, use, (known) => {
      const callers = mergeCalls(known.callers, use.calls);
      isFirst = callers[0]?.lastSeen.slice(0, 10) !== known.callers[0]?.lastSeen.slice(0, 10);
      return { ...known, callers };
    });
    return isFirst ? [use] : [];
  });
  await inBatches(batch.refusedStamps ?? [], ({ at, ...token }) =>
    updateUse(state, clusterId, token, (use) => ({
      ...use,
      stampRefusedAt: later(at, use.stampRefusedAt ?? null),
    })),
  );
  return firstOfDay.flat();
}

export function storeRefused(
  state: State,
  clusterId: string,
  token: TokenName,
  calls: LastCall[],
): Promise<void> {
  return updateUse(state, clusterId, token, (use) => ({ ...use, refused: mergeCalls(use.refused, calls) }));
}
