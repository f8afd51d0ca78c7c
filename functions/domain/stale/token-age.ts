import type { Sighting } from "../audit/sighting.ts";
import { HOUR, instant } from "../base/time.ts";
import type { SeenAges } from "../fleet/cluster-record.ts";
import type { Cluster } from "../kubernetes/cluster.ts";
import { parseClusterArn } from "../kubernetes/eks-address.ts";
import { type Policy, spellHours } from "../policy/policy.ts";

/** How long a cluster is assumed to accept a stale token. Neither the server nor its log says. */
export interface TokenAge {
  hours: number;
  source: "policy" | "eks" | "default" | "observed";
  /** Completes "Deadlines assume that a token lasts 1d, ...". */
  why: string;
  /** The next upgrade of this cluster cuts the age to a day. */
  shrinksOnUpgrade: boolean;
}

const ONE_DAY = 24;
/** The lifetimes that servers are known to give: EKS from 1.34, EKS before it, and upstream Kubernetes. */
const KNOWN_AGES = [ONE_DAY, 90 * 24, 365 * 24];
/** From this minor version, EKS signs tokens with an external signer that allows 24 hours. */
const FIRST_ONE_DAY_MINOR = 34;

export const UPGRADE_WARNING =
  "On EKS 1.34 a token lasts 24 hours, so a client that does not reload it will get 401 within a day of the upgrade, once its pod has been replaced.";

/** `version` is the server's, such as "v1.34.1-eks-113cf36". Pass null for what is not known. */
export function assumedTokenAge(
  policy: Pick<Policy, "maxTokenAgeHours" | "isMaxTokenAgeSet">,
  cluster: Pick<Cluster, "id" | "name" | "aliases" | "entryNames"> | null,
  version: string | null,
): TokenAge {
  const names = cluster ? [cluster.id, cluster.name, cluster.aliases ?? [], cluster.entryNames ?? []] : [];
  const isEks = version?.includes("-eks-") || names.flat().some((name) => parseClusterArn(name) !== null);
  const eksMinor = isEks ? Number(/^v?1\.(\d+)/.exec(version ?? "")?.[1] ?? 0) : 0;
  const hours = policy.maxTokenAgeHours;
  const shrinksOnUpgrade = eksMinor === FIRST_ONE_DAY_MINOR - 1 && hours > ONE_DAY;
  if (policy.isMaxTokenAgeSet)
    return { hours, source: "policy", why: "as stale.maxTokenAge says", shrinksOnUpgrade };
  if (eksMinor >= FIRST_ONE_DAY_MINOR)
    return { hours: ONE_DAY, source: "eks", why: "as on EKS 1.34 and later", shrinksOnUpgrade };
  return eksMinor > 0
    ? { hours, source: "eks", why: "as on EKS before 1.34", shrinksOnUpgrade }
    : { hours, source: "default", why: "which is the default of stale.maxTokenAge", shrinksOnUpgrade };
}

/** The assumption once a token has been accepted at this age. An age that the policy sets is never changed. */
export function lengthened(age: TokenAge, seenHours: number): TokenAge {
  if (age.source === "policy" || seenHours <= age.hours) return age;
  const hours = KNOWN_AGES.find((known) => known >= seenHours) ?? Math.ceil(seenHours / 24) * 24;
  return { ...age, hours, source: "observed", why: `since one was seen to outlive ${spellHours(age.hours)}` };
}

export function describeTokenAge({ hours, why }: TokenAge): string {
  return `Deadlines assume that a token lasts ${spellHours(hours)}, ${why}.`;
}

/** Such a token's deadline is always close, so reminders and evictions follow other rules. */
export function isShortLived(hours: number | undefined): boolean {
  return hours !== undefined && hours <= ONE_DAY;
}

type SeenToken = Pick<Sighting, "issuedAt" | "lastSeen">;

/** Whole hours, because a server accepts a token for a minute past its expiry. */
export function hoursSeen({ issuedAt, lastSeen }: SeenToken): number {
  return Math.floor((Date.parse(lastSeen) - Date.parse(issuedAt)) / HOUR);
}

/** The age assumed for one token, which may have outlived what is assumed for its cluster. */
export function ageOfToken(age: TokenAge, token: SeenToken): TokenAge {
  const own = lengthened(age, hoursSeen(token));
  return own === age ? age : { ...own, why: `since this one has outlived ${spellHours(age.hours)}` };
}

export function withSeenAges(
  before: SeenAges | undefined,
  age: TokenAge,
  tokens: readonly SeenToken[],
  now: number,
): SeenAges {
  const seen =
    before?.assumedHours === age.hours
      ? before
      : { assumedHours: age.hours, since: instant(now), longestHours: 0 };
  // A token from before an upgrade to EKS 1.34 keeps its 90 days, and says nothing about those issued now.
  const from = isShortLived(age.hours) ? seen.since : "";
  const longestHours = tokens
    .filter(({ issuedAt }) => issuedAt >= from)
    .map(hoursSeen)
    .reduce((longest, hours) => (hours > age.hours ? Math.max(longest, hours) : longest), seen.longestHours);
  return { ...seen, longestHours };
}
