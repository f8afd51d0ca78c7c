import { sortBy } from "es-toolkit";
import { qualified } from "../../domain/base/names.ts";
import { count } from "../../domain/base/wording.ts";
import { type LabelOf, labelsAmong, type NamedCluster } from "../../domain/fleet/cluster-label.ts";
import type { Scope } from "../../domain/fleet/scope.ts";
import type { HistoryEntry } from "../../domain/history/history-entry.ts";
import { describeAge, minuteUtc } from "../../domain/report/blind-spots.ts";
import type { ClusterReport } from "../../domain/report/cluster-view.ts";
import type { Output } from "../../domain/report/routes.ts";
import { statusRank } from "../../domain/report/token-urgency.ts";
import { shellFor } from "../shell-commands.ts";
import { blocks, minute, paragraph } from "../text.ts";
import { clusterHeading, scopeLines } from "./scan.ts";
import type { TerminalStyle } from "./style.ts";
import { table } from "./table.ts";
import { DELETE, hiddenLines, isPrinted, type TokenColumn, tokenLines } from "./token-rows.ts";

const INVALIDATED: TokenColumn = ["SINCE", ({ invalidateOn }) => invalidateOn];

export interface Status {
  generatedAt: string;
  scope?: Scope;
  deployment?: Output<"version"> | undefined;
  warnings?: Output<"fleet">["warnings"];
  clusters: Omit<ClusterReport, "tokens" | "stale">[];
  tokens: Output<"tokens">["items"];
}

/** How old the answer is, which is the first thing that a reader needs to know. */
function ageLines({ generatedAt, clusters }: Status, labelOf: LabelOf): string[] {
  const [oldest] = clusters.flatMap(({ lastPassAt }) => lastPassAt ?? []).sort();
  const live = clusters.filter(({ readLiveAt }) => readLiveAt).length;
  const pass = clusters.length === 1 ? "the last pass" : "the oldest cluster's last pass";
  const age = oldest
    ? `As of ${describeAge(Date.parse(generatedAt) - Date.parse(oldest))} ago: ${pass} ended at ${minuteUtc(oldest)}.`
    : "No pass has finished yet.";
  const where = live < clusters.length ? ` in ${live} of ${count(clusters.length, "cluster")}` : "";
  return [
    age,
    ...(live > 0 ? [`The invalidated tokens were read live just now${where}.`] : []),
    ...clusters.flatMap((one) =>
      one.liveError
        ? paragraph(
            `A try since then would not show, because ${labelOf(one)} could not be read live: ${one.liveError}`,
          )
        : [],
    ),
  ];
}

export function statusTable(status: Status, { paint, origin, minSeverity }: TerminalStyle): string {
  const { clusters, tokens, deployment, warnings = [] } = status;
  const aboutFleet = [
    ...(deployment
      ? paragraph(`Deployed: version ${deployment.version}, with the policy ${deployment.policy}.`)
      : []),
    ...warnings.flatMap(({ message }) => paragraph(message, "warning: ")),
  ];
  if (clusters.length === 0) return blocks(aboutFleet, ["No cluster has been scanned yet."]);
  // The audit log is for stale tokens, which this table does not list.
  const troubled = clusters.filter(({ blindSpots }) => blindSpots.some(({ kind }) => kind !== "audit-log"));
  const labelOf = labelsAmong(clusters);
  // The tokens come with the most recently tried first, which holds within each status.
  const shown = sortBy(
    tokens.filter((token) => isPrinted(token, minSeverity)),
    [statusRank],
  );
  const lines = tokenLines(shown, {
    before: [["CLUSTER", ({ cluster }) => labelOf(cluster)]],
    after: [INVALIDATED, DELETE],
    shellOf: ({ cluster }) => shellFor(cluster, origin),
  });
  return blocks(
    scopeLines(status.scope),
    ageLines(status, labelOf),
    aboutFleet,
    ...troubled.map((cluster) => clusterHeading(cluster, labelOf(cluster), paint)),
    shown.length > 0 ? lines : [],
    [
      `${count(tokens.length, "invalidated token")} in ${count(clusters.length, "cluster")}.`,
      ...hiddenLines(tokens, minSeverity),
    ],
  );
}

export function subjectName({ token, workload }: HistoryEntry): string | null {
  const subject = token ?? workload;
  return subject && qualified(subject);
}

export function historyTable(entries: HistoryEntry[], scope: Scope, clusters: NamedCluster[]): string {
  if (entries.length === 0) return blocks(scopeLines(scope), ["Nothing happened in that time."]);
  const labelOf = labelsAmong([...clusters, ...entries.flatMap(({ cluster }) => cluster ?? [])]);
  const rows = entries.map((entry) => ({
    cells: [
      minute(entry.at),
      entry.cluster ? labelOf(entry.cluster) : "(fleet)",
      entry.type,
      subjectName(entry),
      entry.severity,
    ],
    notes: [`${entry.why} (by ${entry.by})`],
  }));
  return blocks(scopeLines(scope), table(["WHEN (UTC)", "CLUSTER", "WHAT", "TO", "SEVERITY"], rows));
}
