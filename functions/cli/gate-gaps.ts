import { qualified } from "../domain/base/names.ts";
import { count } from "../domain/base/wording.ts";
import type { ClusterReport } from "../domain/report/cluster-view.ts";
import { isUseUnknown } from "../domain/report/token-urgency.ts";
import type { Finding } from "./options.ts";

/** What a gate does not see in a cluster, even where the pass was complete. */
interface Gap {
  why: string;
  /** The gate must not pass. Otherwise it has seen a part, and says so. */
  isBlind: boolean;
}

function unknownUse({ tokens }: ClusterReport): Gap | null {
  const unknown = tokens.filter((token) => isUseUnknown(token) && token.justification === null);
  const [first] = unknown;
  if (!first) return null;
  const why = `the use of ${count(unknown.length, "token")} is unknown. For ${qualified(first)}: ${first.detail}`;
  return { why, isBlind: true };
}

function unseenStaleTokens({ blindSpots, audit }: ClusterReport): Gap | null {
  const spot = blindSpots.find(({ kind }) => kind === "audit-log");
  if (!spot) return null;
  const { logging, via, fresh, staleTokenCounter } = audit;
  const why =
    logging === "unknown"
      ? "a kubeconfig gives no audit log; use scan --eks, --api, or the audit command"
      : spot.message;
  if (staleTokenCounter)
    return { why: `it goes only by one API server's count since it started: ${why}`, isBlind: false };
  return { why, isBlind: logging === "off" || via === "none" || !fresh };
}

/** A change needs an earlier pass to compare with. */
function noFirstPass({ watchedSince }: ClusterReport): Gap | null {
  return watchedSince === undefined
    ? { why: "no scan --apply has read the whole cluster yet", isBlind: true }
    : null;
}

export const GAPS: Partial<Record<Finding, (cluster: ClusterReport) => Gap | null>> = {
  unused: unknownUse,
  awakening: unknownUse,
  stale: unseenStaleTokens,
  creation: noFirstPass,
  exposure: noFirstPass,
  escalation: noFirstPass,
};
