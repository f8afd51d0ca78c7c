import { compareText } from "../base/collections.ts";
import { qualified } from "../base/names.ts";
import { mostPowerfulFirst } from "../events/severity.ts";
import { NO_EVIDENCE } from "../tokens/rules/decide.ts";
import { isUnjustified } from "./register-view.ts";
import { isLockout, type TokenView } from "./token-view.ts";

type Fits = (token: TokenView) => boolean;

/** The statuses that call for action at once. */
const ALARMS = [
  ["locked out", isLockout],
  ["revoked, works again", ({ revocationLifted, state }) => revocationLifted && state !== "deleted"],
  ["revoked, and tried", ({ reason, lastTried }) => reason === "revoked" && lastTried !== null],
  ["needed, and at risk", ({ atRisk }) => atRisk],
  ["active again", ({ state, recreated }) => state === "active" && recreated],
] as const satisfies [string, Fits][];

/**
 * The one status that people are shown, in place of a state, an action, a reason and a disposition. A token has the first
 * that fits it, and the most urgent comes first.
 */
const STATUSES = [
  ...ALARMS,
  ["unused", (token) => token.state === "unused" && waitsForOwner(token)],
  ["to be removed", ({ reason }) => reason === "managed"],
  ["soon unused", (token) => token.reason === "soon-unused" && waitsForOwner(token)],
  ["use unknown", isUseUnknown],
  ["unjustified", waitsForOwner],
  ["under notice", isUnderNotice],
  ["ready to delete", ({ state, action }) => state === "invalidated" && action === "delete"],
  ["revoked", ({ reason }) => reason === "revoked"],
  ["invalidated", ({ state }) => state === "invalidated"],
  ["retiring", ({ disposition }) => disposition === "retiring"],
  ["justified", ({ disposition }) => disposition === "justified"],
  ["deleted", () => true],
] as const satisfies [string, Fits][];

function isUnderNotice({ state, action, applied, reason }: TokenView): boolean {
  return state !== "invalidated" && (reason === "notice-running" || (action === "notify" && applied));
}

function waitsForOwner(token: TokenView): boolean {
  return isUnjustified(token) && !isUnderNotice(token);
}

/** Such a token is in the state `active` only because nothing shows that it is unused. */
export function isUseUnknown({ state, reason }: TokenView): boolean {
  return state === "active" && NO_EVIDENCE.includes(reason);
}

export type TokenStatus = (typeof STATUSES)[number][0];

export function statusRank(token: TokenView): number {
  return STATUSES.findIndex(([, fits]) => fits(token));
}

export function statusOf(token: TokenView): TokenStatus {
  return STATUSES[statusRank(token)]?.[0] ?? "deleted";
}

export function needsActionNow(token: TokenView): boolean {
  return statusRank(token) < ALARMS.length;
}

/**
 * The order of tokens on the page, in the terminal and in the CSV: by status, then those that were created
 * again, then the most powerful, then the longest idle.
 */
export function mostUrgentFirst<T extends TokenView>(tokens: readonly T[]): T[] {
  return tokens
    .map((token) => ({ token, rank: statusRank(token) }))
    .sort(
      ({ token: a, rank }, { token: b, rank: other }) =>
        rank - other ||
        Number(b.recreated) - Number(a.recreated) ||
        mostPowerfulFirst(a, b) ||
        compareText(a.lastActivity, b.lastActivity) ||
        compareText(qualified(a), qualified(b)),
    )
    .map(({ token }) => token);
}
