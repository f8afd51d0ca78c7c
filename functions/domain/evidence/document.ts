import { omit } from "es-toolkit";
import { compareText, groupBy } from "../base/collections.ts";
import { RequestError } from "../base/errors.ts";
import type { ClusterRef } from "../base/names.ts";
import { DAY, type Day, dayOf, endOf, HOUR, later } from "../base/time.ts";
import { LONG_UNSEEN } from "../fleet/cluster-record.ts";
import { describeScope, isNarrowed, type Scope, scopeField } from "../fleet/scope.ts";
import { HISTORY_DAYS } from "../history/archive.ts";
import { power } from "../kubernetes/rbac.ts";
import type { ClusterEvidence, EvidenceRow, TokenEvidence } from "../report/evidence-view.ts";
import { narrowedTo } from "../report/team-view.ts";

export interface Sums {
  liveAtStart: number;
  created: number;
  removed: number;
  liveAtEnd: number;
  reconciles: boolean;
}

export type ListedEvidence = Omit<TokenEvidence, "type" | "cluster">;

export interface EvidenceDocument {
  generatedAt: string;
  from: Day;
  to: Day;
  scope?: Scope;
  sums: Sums;
  /** What limits this document, beside each cluster's gaps. */
  warnings: string[];
  /** How any such document is to be read. */
  notes: string[];
  clusters: (ClusterRef &
    Pick<ClusterEvidence, "deletedAt" | "policies" | "gaps"> & { sums: Sums; tokens: ListedEvidence[] })[];
}

const NOTES = [
  "Times are in UTC, and both days are included. A token Secret is live for as long as it exists, even while it is invalidated and gets 401.",
  "A Secret that was created again under its name is a new token. One that came and went between two passes was never seen.",
  `Powers are these dangerous rights: ${power.options.join(", ")}. A token with none of them may have other rights.`,
  "A change by anyone but token-reaper is dated when a pass found it.",
  `A cluster counts as not seen while its passes fail, and where more than ${LONG_UNSEEN / HOUR} hours lie between two passes.`,
  "Kubernetes does not record who set an annotation. Anyone who may edit that Secret or Namespace could have, and only the cluster's audit log or the repository that holds the manifest can say who did.",
];

function sumsOf(tokens: readonly ListedEvidence[]): Sums {
  const liveAtStart = tokens.filter((token) => token.wasLiveAtStart).length;
  const created = tokens.filter((token) => token.isNew).length;
  const removed = tokens.filter((token) => token.removal).length;
  const liveAtEnd = tokens.filter((token) => token.atEnd).length;
  return {
    liveAtStart,
    created,
    removed,
    liveAtEnd,
    reconciles: liveAtStart + created - removed === liveAtEnd,
  };
}

function warningsOf(
  { from, to, ...scope }: Scope & { from: Day; to: Day },
  now: number,
  isEmpty: boolean,
): string[] {
  const keptSince = dayOf(now - HISTORY_DAYS * DAY);
  return [
    isNarrowed(scope) && narrowedTo(scope),
    isNarrowed(scope) &&
      isEmpty &&
      `No token of this period has ${describeScope(scope)}; check the spelling.`,
    endOf(to) > now && "The period is not over. Its end is the time at which this document was made.",
    from <= keptSince &&
      `A removed token's record is kept for ${HISTORY_DAYS} days. Tokens that were removed up to ${keptSince} may be missing, so the true counts may be higher.`,
  ].filter((warning) => warning !== false);
}

/** Puts the rows of every page together. */
export function evidenceDocument(
  rows: readonly EvidenceRow[],
  query: Scope & { from: Day; to: Day },
): EvidenceDocument {
  const { from, to } = query;
  const heads = rows.filter((row) => row.type === "cluster");
  const tokens = rows.filter((row) => row.type === "token");
  if (heads.length === 0)
    throw new RequestError("not-found", `no scan has seen a cluster that existed from ${from} to ${to}`);
  const tokensIn = groupBy(tokens, ({ cluster }) => cluster.id);
  // The clock that counts is that of whoever read the records.
  const generatedAt = heads.reduce((last, { readAt }) => later(last, readAt), "");
  const clusters = heads.map(({ cluster, deletedAt, policies, gaps }) => {
    const own = (tokensIn.get(cluster.id) ?? []).map((token) => omit(token, ["type", "cluster"]));
    return { ...cluster, deletedAt, sums: sumsOf(own), policies, gaps, tokens: own };
  });
  return {
    generatedAt,
    from,
    to,
    ...scopeField(query),
    sums: sumsOf(tokens),
    warnings: warningsOf(query, Date.parse(generatedAt), tokens.length === 0),
    notes: NOTES,
    clusters: clusters.sort((a, b) => compareText(a.name, b.name)),
  };
}

export function addsUp({ sums, clusters }: EvidenceDocument): boolean {
  return sums.reconciles && clusters.every((cluster) => cluster.sums.reconciles);
}
