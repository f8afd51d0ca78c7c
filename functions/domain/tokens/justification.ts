import * as z from "zod";
import { isPattern } from "../base/glob.ts";
import { DAY, dayOf, endOf, instant } from "../base/time.ts";
import { isAtLeast, mostPowerfulFirst, tokenSeverity, worstPowerOf } from "../events/severity.ts";
import type { Power } from "../kubernetes/rbac.ts";
import { MAX_ANNOTATION_LENGTH, type Namespace } from "../kubernetes/token-secret.ts";
import { DEFAULT_JUSTIFY_DAYS, type Policy } from "../policy/policy.ts";
import { matchesReason } from "../policy/reason-pattern.ts";
import { isOurOwnReason } from "./keep-command.ts";
import type { TokenContext, TokenRecord } from "./record.ts";
import { type Exemption, exemptionKey, exemptionsOf, isApiCaller } from "./rules/exemptions.ts";

type Powers = Pick<TokenContext, "powers" | "powersUnknown">;

/** Whether only the policy file or the API can justify a token with these powers. */
export function needsReview(powers: Powers, { reviewFrom }: Policy): boolean {
  return reviewFrom !== undefined && isAtLeast(tokenSeverity(worstPowerOf(powers)), reviewFrom);
}

/** Why an exemption keeps a token without justifying it, as the rest of a sentence. Null if it justifies it. */
export function faultOf(
  exemption: Exemption,
  record: Pick<TokenRecord, "exemptedAs"> & { context: Powers },
  policy: Policy,
  now: number,
): string | null {
  const { reason, until, end, key, matchesAll, from, by } = exemption;
  const { reasonPattern } = policy;
  const days = policy.justifyForDays ?? DEFAULT_JUSTIFY_DAYS;
  const { isOlder, powers } = record.exemptedAs?.find((one) => one.key === key) ?? {};
  const [worst] = record.context.powers;
  // This comes first, since no other reason or date would mend it.
  if (from !== "policy" && !isApiCaller(by) && needsReview(record.context, policy)) {
    const token = record.context.powersUnknown
      ? "a token whose powers are unknown"
      : `a token of ${tokenSeverity(worstPowerOf(record.context))} severity`;
    return `keeps it, but ${token} is justified only in the policy file or through the API`;
  }
  if (reason === null) return "gives no reason";
  if (isOurOwnReason(reason)) return "has token-reaper's own words in place of a reason";
  if (reasonPattern !== undefined && !matchesReason(reasonPattern, reason)) {
    const mayBeCut =
      (from === "secret" || from === "namespace") && reason.length >= MAX_ANNOTATION_LENGTH - 1;
    return `has a reason that does not match ${reasonPattern}${mayBeCut ? ` in its first ${MAX_ANNOTATION_LENGTH} characters` : ""}`;
  }
  if (until === null) return "has no end date";
  if (end > endOf(dayOf(now)) + days * DAY) return `ends more than ${days} days from now`;
  if (matchesAll) return "matches every token";
  if (isOlder) return "was there before the token was created, so nobody gave it for this one";
  if (powers && mostPowerfulFirst({ powers: record.context.powers }, { powers }) < 0)
    return `is from before it gained the power ${worst}, and must be given again`;
  return null;
}

/** When each exemption that can cover a future token was first seen in a cluster. */
export const exemptionsSeenSchema = z.object({
  version: z.number(),
  /** For each instant, the keys of those that were new then. */
  keysAt: z.record(z.string(), z.array(z.string())),
});
export type ExemptionsSeen = z.infer<typeof exemptionsSeenSchema>;

export const NONE_SEEN: ExemptionsSeen = { version: 0, keysAt: {} };

/** The keys of the policy's patterns and of the Namespaces' annotations. */
export function broadExemptions({ exempt }: Policy, namespaces: Iterable<Namespace>): string[] {
  const patterns = exempt.filter(({ namespace, name }) => isPattern(namespace + name));
  return [
    ...patterns.flatMap(({ namespace, name, until, reason }) =>
      reason ? exemptionKey({ from: "policy", until, reason }, `${namespace}/${name}`) : [],
    ),
    ...[...namespaces].flatMap(({ name, keepUntil, keepReason }) =>
      keepUntil && keepReason
        ? exemptionKey({ from: "namespace", until: keepUntil.trim(), reason: keepReason.trim() }, name)
        : [],
    ),
  ];
}

export function firstSeen({ keysAt }: ExemptionsSeen): Map<string, string> {
  return new Map(Object.entries(keysAt).flatMap(([at, keys]) => keys.map((key) => [key, at])));
}

/** Adds the new keys. With `isAll`, those that are no longer among them are forgotten. */
export function withSeen(seen: ExemptionsSeen, keys: string[], isAll: boolean, now: number): ExemptionsSeen {
  const known = firstSeen(seen);
  const keysAt: ExemptionsSeen["keysAt"] = {};
  for (const key of [...new Set([...keys, ...(isAll ? [] : known.keys())])].sort()) {
    const at = known.get(key) ?? instant(now);
    keysAt[at] ??= [];
    keysAt[at].push(key);
  }
  return { ...seen, keysAt };
}

/**
 * Notes what the token was when each of its exemptions first covered it. `powers` is null where RBAC was not read. Such
 * a read forgets nothing, since it may be a request's, under another policy.
 */
export function followExemptions(
  record: TokenRecord,
  {
    policy,
    now,
    seenAt,
    powers,
  }: { policy: Policy; now: number; seenAt: Map<string, string>; powers: Power[] | null },
): TokenRecord {
  const { exemptedAs: before = [], ...rest } = record;
  const keys = exemptionsOf(record, policy, now).flatMap(({ key, reason }) => (reason === null ? [] : key));
  if (before.length + keys.length === 0) return record;
  // The server gives a creation time in whole seconds.
  const isOlder = (at: string | undefined): boolean =>
    at !== undefined && at.slice(0, 19) <= record.secret.createdAt.slice(0, 19);
  const exemptedAs = [...new Set([...(powers ? [] : before.map(({ key }) => key)), ...keys])].map((key) => {
    const known = before.find((one) => one.key === key) ?? {
      key,
      isOlder: isOlder(seenAt.get(key)),
      powers: null,
    };
    return { ...known, powers: known.powers ?? powers };
  });
  return exemptedAs.length > 0 ? { ...rest, exemptedAs } : rest;
}
