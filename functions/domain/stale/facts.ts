import type { Sighting } from "../audit/sighting.ts";
import { distinctSorted } from "../base/collections.ts";
import { HOUR, instant, later } from "../base/time.ts";
import { ownerOf } from "../kubernetes/token-secret.ts";
import { ownerIn } from "../policy/namespaces.ts";
import { type Policy, spellHours } from "../policy/policy.ts";
import type { StaleFacts } from "./finding.ts";
import { hoursSeen, type TokenAge, UPGRADE_WARNING } from "./token-age.ts";
import type { Flagged, NamespaceIndex, StaleWorkload } from "./workload.ts";

const MAX_PODS = 20;
/** Sightings are kept to the hour and arrive late, so silence means something only after this long. */
const SILENCE = 2 * HOUR;

function hasOutlived({ sighting, age }: Flagged): boolean {
  return hoursSeen(sighting) > age.hours;
}

/** `before` holds the last pass's facts, which fill in the owner, images and client once the pods are gone. */
export function staleFacts(
  { flagged, pods }: StaleWorkload,
  sightings: Sighting[],
  before: StaleFacts | undefined,
  {
    namespace,
    index,
    policy,
    age,
    now,
  }: { namespace: string; index: NamespaceIndex; policy: Policy; age: TokenAge; now: number },
): StaleFacts {
  const [first] = flagged;
  const client = first?.sighting ?? before ?? sightings[0];
  const account = index.accounts.get(client?.serviceAccount ?? "");
  const shown = first?.pod ?? pods[0];
  const names = distinctSorted(flagged.flatMap(({ pod }) => pod?.name ?? []));
  const hasExpired = flagged.some((one) => now >= one.deadline + SILENCE && !hasOutlived(one));
  const hours = first?.age.hours ?? before?.assumedHours ?? age.hours;
  return {
    state: !first ? "restarted" : hasExpired ? "expired" : "stale",
    serviceAccount: client?.serviceAccount ?? "",
    owner:
      ownerOf(policy.ownerFrom, [shown?.pod.labels, account?.labels, index.namespace?.labels]) ??
      (shown ? null : before?.owner) ??
      ownerIn(policy, namespace),
    pods: names.slice(0, MAX_PODS),
    podCount: names.length,
    images: shown?.pod.images ?? before?.images ?? [],
    userAgent: client?.userAgent ?? null,
    issuedAt: first?.sighting.issuedAt ?? null,
    expiresAt: first ? instant(first.deadline) : null,
    assumedMaxTokenAge: spellHours(hours),
    assumedHours: hours,
    assumedBecause: first?.age.why ?? before?.assumedBecause ?? age.why,
    outlived: first !== undefined && hasOutlived(first),
    upgradeWarning: age.shrinksOnUpgrade ? UPGRADE_WARNING : null,
    lastSeen: sightings.map(({ lastSeen }) => lastSeen).reduce(later, before?.lastSeen ?? ""),
  };
}
