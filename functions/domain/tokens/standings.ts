import { isEqual, omit } from "es-toolkit";
import { instant } from "../base/time.ts";
import type { Policy } from "../policy/policy.ts";
import type { TokenRecord } from "./record.ts";
import { standingOf } from "./register.ts";
import type { NotedStanding } from "./standing-schema.ts";

/** The record must fit in one item. What held before the oldest note is unknown. */
const MAX_STANDINGS = 40;

/**
 * Notes the token's owner, powers and justification, if they differ from the last note. Only the exemption that counts
 * for this token is noted, so the size of the policy does not matter.
 */
export function noteStanding(record: TokenRecord, policy: Policy, now: number): TokenRecord {
  const { standings = [], context } = record;
  if (record.deleted) return record;
  // The history shows its way out, so only its exemptions are judged here.
  const staying = { ...record, notice: null, retirement: null, invalidation: null };
  const { justification, whyUnjustified } = standingOf(staying, { policy, now, rules: [] });
  const standing: Omit<NotedStanding, "at"> = {
    ...(context.owner !== null && { owner: context.owner }),
    ...(context.powers.length > 0 && { powers: context.powers }),
    ...(context.powersUnknown && { powers: null }),
    ...(justification && { justification }),
    ...(justification && whyUnjustified && { fault: whyUnjustified }),
  };
  const last = standings.at(-1);
  if (last && isEqual(omit(last, ["at"]), standing)) return record;
  return { ...record, standings: [...standings, { at: instant(now), ...standing }].slice(-MAX_STANDINGS) };
}
