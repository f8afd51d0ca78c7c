import { describeCall } from "../audit/secret-callers.ts";
import { compareText } from "../base/collections.ts";
import { type ClusterRef, qualified } from "../base/names.ts";
import { comparePowers, type Severity, worstPowerOf } from "../events/severity.ts";
import type { ListedToken } from "../history/history-entry.ts";
import type { Addressee } from "../policy/channels.ts";
import type { Policy } from "../policy/policy.ts";
import { type OwnerTerms, ownerTerms } from "../report/owner-terms.ts";
import { isUnjustified } from "../report/register-view.ts";
import type { TokenView } from "../report/token-view.ts";

const MAX_TEXT_LENGTH = 300;

/** A token that waits for its owner: to be justified or retired, or to be removed from where it is declared. */
export interface OpenToken extends ListedToken, OwnerTerms {
  severity: Severity;
  task: "justify" | "remove";
  whyUnjustified: string | null;
  lastUsed: string | null;
  /** The latest caller that the audit log has shown. */
  caller: string | null;
  managedBy: string | null;
  needsReview: boolean;
  /** The policy only reports in its namespace, so a mark for retirement would not end it. */
  isOnlyReported: boolean;
}

/** What a campaign needs to know of one cluster. */
export interface ClusterTasks {
  cluster: ClusterRef & Addressee["cluster"];
  /** What is known of it is old, or nothing is. */
  isBlind: boolean;
  open: OpenToken[];
  /** For each owner, how many tokens need nothing more from it. */
  settled: Map<string | null, { justified: number; retiring: number }>;
}

/** Counts a live token among its cluster's open or settled ones. */
export function addToken(tasks: ClusterTasks, token: TokenView, policy: Policy, now: number): void {
  const { namespace, name, uid, serviceAccount, owner, disposition, callers } = token;
  if (disposition === null) return;
  if (disposition !== "unjustified" && token.reason !== "managed") {
    const counts = tasks.settled.get(owner) ?? { justified: 0, retiring: 0 };
    tasks.settled.set(owner, { ...counts, [disposition]: counts[disposition] + 1 });
    return;
  }
  tasks.open.push({
    cluster: { id: tasks.cluster.id, name: tasks.cluster.name },
    owner,
    namespace,
    name,
    uid,
    serviceAccount,
    power: worstPowerOf(token),
    severity: token.severity,
    task: isUnjustified(token) ? "justify" : "remove",
    whyUnjustified: token.whyUnjustified?.slice(0, MAX_TEXT_LENGTH) ?? null,
    lastUsed: token.lastUsed,
    caller: callers[0] ? describeCall(callers[0]).slice(0, MAX_TEXT_LENGTH) : null,
    managedBy: token.managedBy,
    needsReview: token.needsReview ?? false,
    isOnlyReported: token.mode === "report",
    ...ownerTerms(policy, now),
  });
}

export function worstFirst(a: OpenToken, b: OpenToken): number {
  return (
    comparePowers(a.power, b.power) ||
    compareText(a.cluster.name, b.cluster.name) ||
    compareText(qualified(a), qualified(b))
  );
}
