import type { ClusterRecord, PassSummary } from "../fleet/cluster-record.ts";
import type { StoredLeftovers } from "../fleet/leftovers.ts";
import type { Pause } from "../fleet/pause.ts";
import type { RunOutcome } from "../fleet/run.ts";
import { covers, describeScope, isInScope, isNarrowed, type Scope } from "../fleet/scope.ts";
import type { HistoryEntry, HistorySubject } from "../history/history-entry.ts";
import type { ClusterReport } from "./cluster-view.ts";

/** The sentence with which every format says that it is narrowed. */
export function narrowedTo(scope: Scope): string {
  return `Narrowed to ${describeScope(scope)}. All else is left out.`;
}

/** A cluster's record as one team may see it: the latest pass that covered the team, and nothing of other teams. */
export function recordInScope(whole: ClusterRecord, scope: Scope): ClusterRecord {
  if (!isNarrowed(scope)) return whole;
  const record = { ...whole, leftovers: whole.leftovers && leftoversInScope(whole.leftovers, scope) };
  const { lastPass, lastNarrowPass: narrow, judged } = record;
  // A binding has no owner, so only a view of a whole namespace has RBAC findings.
  const rbacFindings = record.rbacFindings
    .filter(({ namespace }) => namespace !== null && isInScope(scope, { namespace, owner: null }))
    // The subject's other bindings can lie in other namespaces.
    .map(({ otherBindings: _, ...finding }) => finding);
  if (!narrow || !covers(narrow.scope, scope) || (lastPass && lastPass.at > narrow.at))
    return { ...record, rbacFindings, lastPass: lastPass && withoutQuotes(lastPass) };
  return {
    ...record,
    rbacFindings,
    lastPass: covers(scope, narrow.scope) ? narrow : withoutQuotes(narrow),
    lastCompleteAt: narrow.status === "complete" ? narrow.at : record.lastCompleteAt,
    blindSince: null,
    judged: judged && { ...judged, at: narrow.at },
  };
}

/** A binding in another namespace is another team's, so it is only counted. */
function leftoversInScope({ accounts, check }: StoredLeftovers, scope: Scope): StoredLeftovers {
  const shown = accounts
    .filter((account) => isInScope(scope, account))
    .map((account) => {
      const bindings = account.bindings.filter(
        ({ namespace }) => namespace === null || namespace === account.namespace,
      );
      return {
        ...account,
        bindings,
        moreBindings: account.moreBindings + account.bindings.length - bindings.length,
      };
    });
  return { accounts: shown, check };
}

/** The errors and warnings of a wider pass can name other teams, so only the fact that there were some is kept. Its count goes too. */
function withoutQuotes({ tokensWithoutChannel: _, ...pass }: PassSummary): PassSummary {
  const leftOut = (kind: "errors" | "warnings"): string[] =>
    pass[kind].length > 0
      ? [
          `the last pass had ${kind}, which only a view that is not narrowed shows, since they can name other teams`,
        ]
      : [];
  return { ...pass, errors: leftOut("errors"), warnings: leftOut("warnings") };
}

/** A pause holds every team, but its reason is free text that can name another. */
export function pauseInScope(pause: Pause | null, scope: Scope): Pause | null {
  return pause && isNarrowed(scope)
    ? { ...pause, reason: "the reason is left out of a narrowed view" }
    : pause;
}

/** What happened to a whole cluster is in no team's history: its text can name other teams. */
export function isSubjectInScope(scope: Scope, { token, workload, owner }: HistorySubject): boolean {
  const subject = token ?? workload;
  return subject ? isInScope(scope, { namespace: subject.namespace, owner }) : !isNarrowed(scope);
}

/** The place in which a team's token was found can be another team's. */
export function entryInScope(entry: HistoryEntry, scope: Scope): HistoryEntry {
  const { type, evidence, token } = entry;
  if (type !== "exposure" || !isNarrowed(scope) || evidence.placeNamespace === token?.namespace) return entry;
  const place = "an object that this view leaves out";
  return {
    ...entry,
    why: `its value is in ${place}`,
    evidence: { ...evidence, place, placeNamespace: null },
  };
}

/**
 * A narrowed pass that fails is not stored, and another team's pass can replace one that was. So the run that asked
 * for it has the last word on whether it went wrong.
 */
export function withRunOutcome(cluster: ClusterReport, outcomes: RunOutcome[]): ClusterReport {
  const outcome = outcomes.find((one) => one.cluster.id === cluster.id);
  if (outcome?.status !== "failed" && outcome?.status !== "partial") return cluster;
  const { status, errors } = outcome;
  const kind = status === "failed" ? "unreadable" : "partial";
  const others = cluster.blindSpots.filter((spot) => spot.kind !== "unreadable" && spot.kind !== "partial");
  return {
    ...cluster,
    status,
    errors,
    blindSpots: [...errors.map(({ message }) => ({ kind, message }) as const), ...others],
  };
}
