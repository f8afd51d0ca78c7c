import { isEqual, omit, uniqBy } from "es-toolkit";
import { endOf } from "../base/time.ts";
import { comparePowers, type WorstPower, worstPowerOf } from "../events/severity.ts";
import { type Actor, clearPending, SELF, UNKNOWN } from "../history/transition.ts";
import { describePlace } from "../kubernetes/copies.ts";
import type { Grant } from "../kubernetes/rbac.ts";
import type { Policy } from "../policy/policy.ts";
import type { Copy } from "./copies.ts";
import { addTransition, type TokenRecord } from "./record.ts";
import { exemptionsOf } from "./rules/exemptions.ts";

type Announced = NonNullable<TokenRecord["announced"]>;

/** What a pass knows of one token beside its record. */
export interface Sight {
  /** The record as the table holds it. */
  stored: TokenRecord | null;
  createdBy: string | undefined;
  /** Gives the grant behind its worst power. Null where the cluster's RBAC could not be read. */
  worstGrant: (() => Grant | undefined) | null;
  /** False until the cluster's first pass has ended. That pass sends one summary in place of these events. */
  isWatched: boolean;
}

/** Adds an event for each way in which a token differs from what the last pass saw. */
export function withNews(record: TokenRecord, sight: Sight, policy: Policy, actor: Actor): TokenRecord {
  const { announced: before = {}, isUnannounced: isNew = false } = record;
  // While its ServiceAccount cannot be read, the powers may be those of another account of that name.
  const wereRead = sight.worstGrant !== null && record.context.account !== "unknown";
  const unread = isNew || !sight.isWatched ? "unknown" : (before.power ?? "none");
  const power = wereRead ? worstPowerOf(record.context) : unread;
  // What `identify` has found, the person who ran it knows.
  const copies = uniqBy(
    (record.copies ?? []).filter(({ search }) => !search),
    describePlace,
  );
  const ends = exemptionsOf(record, policy, actor.now).flatMap(({ from, until }) =>
    until ? { from, until } : [],
  );
  const announced: Announced = {
    ...(power !== "none" && { power }),
    ...(copies.length > 0 && { places: copies.map(describePlace) }),
    ...(ends.length > 0 && { ends: uniqBy(ends, ({ from, until }) => from + until) }),
  };
  const isSame = !isNew && isEqual(announced, before);
  let next: TokenRecord = isSame
    ? record
    : {
        ...omit(record, ["announced", "isUnannounced"]),
        ...(Object.keys(announced).length > 0 && { announced }),
      };
  if (!sight.isWatched) return withoutNewExemptions(next, sight.stored);

  const someone = { ...actor, by: UNKNOWN };
  if (isNew) next = created(next, sight.createdBy, someone);
  else if (!isSame) next = escalated(next, before.power ?? "none", power, sight, someone);
  for (const copy of copies)
    if (!before.places?.includes(describePlace(copy))) next = exposed(next, copy, someone);
  for (const { from, until } of before.ends ?? []) {
    if (hasRunOut(record, { from, until }, policy, actor.now))
      next = ranOut(next, from, until, { ...actor, by: SELF });
  }
  return next;
}

/** Notes the end of an exemption by `exempt`, which may come before any pass has seen it. */
export function expectingEnd({ announced }: TokenRecord, until: string): Announced {
  const others = (announced?.ends ?? []).filter(({ from }) => from !== "command");
  return { ...announced, ends: [...others, { from: "command", until }] };
}

/** One that was lifted or replaced has an event of its own. An entry that the policy dropped has none, so its end is news. */
function hasRunOut(
  record: TokenRecord,
  { from, until }: { from: string; until: string },
  policy: Policy,
  now: number,
): boolean {
  const end = endOf(until);
  if (now < end || exemptionsOf(record, policy, now).some((one) => one.from === from)) return false;
  const onLastDay = exemptionsOf(record, policy, end - 1);
  return from === "policy" || onLastDay.some((one) => one.from === from && one.until === until);
}

function created(record: TokenRecord, fieldManager: string | undefined, actor: Actor): TokenRecord {
  const maker = fieldManager
    ? `the field manager ${fieldManager}`
    : "a client that the server did not record";
  const why = `it was created on ${record.secret.createdAt.slice(0, 10)} by ${maker}`;
  return addTransition(record, actor, "creation", why, { fieldManager: fieldManager ?? null });
}

function escalated(
  record: TokenRecord,
  was: WorstPower,
  power: WorstPower,
  sight: Sight,
  actor: Actor,
): TokenRecord {
  const grant = was !== "unknown" && comparePowers(power, was) < 0 && sight.worstGrant?.();
  if (!grant) return record;
  const { binding, role } = grant;
  const why = `its ServiceAccount ${record.secret.serviceAccount} gained ${power} through ${binding}`;
  return addTransition(record, actor, "escalation", why, { binding, role, was });
}

function exposed(record: TokenRecord, copy: Copy, actor: Actor): TokenRecord {
  const place = describePlace(copy);
  const evidence = { place, placeNamespace: copy.namespace };
  return addTransition(record, actor, "exposure", `its value is in ${place}`, evidence);
}

function ranOut(record: TokenRecord, ranOut: string, until: string, actor: Actor): TokenRecord {
  return addTransition(record, actor, "exemption-lifted", `its exemption ran out after ${until}`, {
    until,
    ranOut,
  });
}

/** The annotations that a first pass finds go into the history, and are sent to nobody. */
function withoutNewExemptions(record: TokenRecord, stored: TokenRecord | null): TokenRecord {
  const found = record.history.slice(stored?.history.length ?? 0).filter(({ type }) => type === "exemption");
  return found.length > 0 ? clearPending(record, new Set(found.map(({ id }) => id))) : record;
}
