import { qualified } from "../base/names.ts";
import { instant } from "../base/time.ts";
import { count, figure, someOf } from "../base/wording.ts";
import { type Severity, worstAmong, worstPowerOf } from "../events/severity.ts";
import type { ClusterRecord } from "../fleet/cluster-record.ts";
import { type Actor, append, SELF } from "../history/transition.ts";
import { isUnjustified } from "./register-view.ts";
import type { TokenView } from "./token-view.ts";

const MAX_NAMED = 5;

/** The fields of a token's view that a cluster's counts follow from. */
export const COUNTED = [
  "namespace",
  "name",
  "state",
  "severity",
  "disposition",
  "copies",
  "powers",
  "powersUnknown",
] as const;
export type Counted = Pick<TokenView, (typeof COUNTED)[number]>;

/** Starts to watch a cluster for changes, with one event that says what is there already. */
export function withFirstSummary(
  record: ClusterRecord,
  tokens: readonly Counted[],
  actor: Actor,
): ClusterRecord {
  if (record.watchedSince !== undefined) return record;
  const rated = (wanted: Severity): Counted[] => tokens.filter(({ severity }) => severity === wanted);
  const admins = rated("critical").map(qualified);
  const counts = {
    critical: admins.length,
    high: rated("high").length,
    unjustified: tokens.filter(isUnjustified).length,
    unused: tokens.filter(({ state }) => state === "unused").length,
    exposed: tokens.filter(({ copies }) => copies.length > 0).length,
  };
  const shares = Object.entries(counts).map(([name, n]) => `${figure(n)} ${name}`);
  const why = [
    `it holds ${count(tokens.length, "token Secret")}${tokens.length > 0 ? `: ${shares.join(", ")}` : ""}`,
    ...(admins.length > 0 ? [`With cluster-admin: ${someOf(admins, MAX_NAMED)}`] : []),
    "From now on, each change is an event",
  ].join(". ");
  const evidence = {
    power: worstAmong(tokens.map(worstPowerOf)),
    ...Object.fromEntries(
      Object.entries({ tokens: tokens.length, ...counts }).map(([name, n]) => [name, String(n)]),
    ),
  };
  const watched = { ...record, watchedSince: instant(actor.now) };
  return append(watched, record.cluster.id, { ...actor, by: SELF }, { type: "summary", why, evidence });
}
