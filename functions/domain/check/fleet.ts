import { minBy, uniqBy } from "es-toolkit";
import { groupBy } from "../base/collections.ts";
import { type ClusterRef, qualified } from "../base/names.ts";
import { daysBetween } from "../base/time.ts";
import { count, someOf } from "../base/wording.ts";
import { mostPowerfulFirst } from "../events/severity.ts";
import { labelsAmong } from "../fleet/cluster-label.ts";
import type { ClusterView } from "../report/cluster-view.ts";
import { isLockout, isUntracked, type TokenView } from "../report/token-view.ts";
import { type Declaration, fitsOpen, isOpen, OPEN } from "./declaration.ts";
import type { Surroundings } from "./verdict.ts";

export type FleetToken = TokenView & { cluster: ClusterRef };

/** What the last passes saw. The tokens that are gone come last. */
export interface Fleet {
  clusters: ClusterView[];
  tokens: FleetToken[];
  errors: string[];
}

export interface Joined {
  /** False where the file leaves a part of the name or the namespace open, so these may be other tokens. */
  isExact: boolean;
  tokens: FleetToken[];
  detail: string;
}

const MAX_TOLD = 5;

/** Gives a function that finds a declaration's tokens in the fleet. */
export function fleetJoin({ clusters, tokens, errors }: Fleet): (declaration: Declaration) => Joined {
  const newestFirst = tokens.toSorted((a, b) => Date.parse(b.createdAt) - Date.parse(a.createdAt));
  const latest = uniqBy(
    [...newestFirst.filter(isLive), ...newestFirst],
    (token) => `${token.cluster.id} ${qualified(token)}`,
  );
  const byName = groupBy(latest, ({ name }) => name);
  const labelOf = labelsAmong(clusters);
  const seenAt = new Map(clusters.map(({ id, lastCompleteAt }) => [id, lastCompleteAt]));

  return ({ namespace, name, serviceAccount }) => {
    const isExact = namespace !== null && !isOpen(namespace + name);
    if (!/\w/.test(name)) return { isExact, tokens: [], detail: "Its name is too open to look it up." };
    const fits = (part: string | null, actual: string | null): boolean =>
      fitsOpen(part ?? OPEN, actual ?? "");
    const found = (isOpen(name) ? latest : (byName.get(name) ?? [])).filter(
      (one) =>
        fits(namespace, one.namespace) &&
        fits(name, one.name) &&
        (isExact || fits(serviceAccount, one.serviceAccount)),
    );
    if (found.length === 0) return { isExact, tokens: [], detail: "No scan has seen a token of this name." };

    const told = found.slice(0, MAX_TOLD).map((token) => {
      const words = stateInWords(token, labelOf(token.cluster), seenAt.get(token.cluster.id) ?? null);
      return `${isExact ? "This token" : `It may be ${qualified(token)}, which`} ${words}.`;
    });
    const rest = found.slice(MAX_TOLD).map(({ cluster }) => labelOf(cluster));
    const isRetired = errors.length === 0 && found.every(isDoneWith);
    const sentences = [
      ...told,
      rest.length > 0 && `There are more in ${someOf(rest, MAX_TOLD)}.`,
      isRetired && (isExact ? "Delete these lines." : "If so, delete these lines."),
    ];
    return { isExact, tokens: found, detail: sentences.filter(Boolean).join(" ") };
  };
}

function isLive({ goneAt, state }: TokenView): boolean {
  return goneAt === null && state !== "deleted";
}

/** It was retired, and nothing has tried it or needs it since. One that merely vanished may be missed. */
function isDoneWith(token: TokenView): boolean {
  if (!isLive(token)) return token.cause !== null;
  const isNeeded = isLockout(token) || token.atRisk || token.reason === "server-too-old";
  return token.state === "invalidated" && !isNeeded;
}

/** Days are counted up to the last pass, since nothing is known of the time after it. */
function stateInWords(token: TokenView, cluster: string, seenAt: string | null): string {
  if (!isLive(token)) return `is gone from ${cluster}, and applying this would bring it back`;
  const { state, cause, lastUsed, lastTried, lastActivity, reason } = token;
  const where = `is ${cause === "revoked" ? "revoked" : state} in ${cluster}`;
  if (isLockout(token)) return `${where}, but was tried${lastTried ? ` on ${lastTried}` : ""}`;
  if (isUntracked(token)) return `is in ${cluster}, which has not tracked use for long enough`;
  if (state === "active" || seenAt === null)
    return `${where} and ${lastUsed ? `was last used on ${lastUsed}` : "has no recorded use"}`;
  const idle = `${where} and has been unused for ${count(Math.max(0, daysBetween(lastActivity, seenAt)), "day")}`;
  return ["exempt", "referenced", "copied"].includes(reason) ? `${idle}, but is ${reason}` : idle;
}

/** What the fleet adds to a verdict. It must hold in every cluster that has the token. */
export function knownFrom(joined: Joined | null): Pick<Surroundings, "powers" | "exemption"> {
  const live = joined?.isExact ? joined.tokens.filter(isLive) : [];
  const [worst] = live.toSorted(mostPowerfulFirst);
  const granted = live.flatMap(({ justification, disposition }) => {
    const { from, by, until, reason } = justification ?? {};
    return disposition === "justified" && from === "command" && by && until && reason
      ? { by, until, reason }
      : [];
  });
  return {
    powers: worst && !worst.powersUnknown ? worst.powers : null,
    exemption: (granted.length === live.length && minBy(granted, ({ until }) => Date.parse(until))) || null,
  };
}
