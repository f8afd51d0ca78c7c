import { stringify } from "csv-stringify/sync";
import { uniq } from "es-toolkit";
import { describeCall } from "../domain/audit/secret-callers.ts";
import { isNarrowed, type Scope } from "../domain/fleet/scope.ts";
import type { HistoryEntry } from "../domain/history/history-entry.ts";
import { describeAlert, mostUrgentAlertFirst } from "../domain/report/alerts.ts";
import { failsBlind } from "../domain/report/blind-spots.ts";
import type { ClusterReport, Report } from "../domain/report/cluster-view.ts";
import { narrowedTo } from "../domain/report/team-view.ts";
import { mostUrgentFirst, statusOf } from "../domain/report/token-urgency.ts";
import type { TokenView } from "../domain/report/token-view.ts";
import { guardFormulas } from "./formula-guard.ts";
import { describeCopies, describeRetirement } from "./register-text.ts";
import { escapeControls } from "./text.ts";

function field(cell: unknown): string {
  return guardFormulas(escapeControls(Array.isArray(cell) ? cell.join(" ") : String(cell ?? "")));
}

export function csv(columns: string[], rows: Record<string, unknown>[]): string {
  const records = rows.map((row) => columns.map((column) => field(row[column])));
  return stringify([columns, ...records], { record_delimiter: "windows", quoted_match: ";" });
}

/**
 * The alerts, then one row for each token and stale workload. An error or a result that is too old has a row too,
 * so that a blind cluster is not just absent.
 */
export function reportCsv({ clusters, scope = {} }: Report): string {
  const columns = [
    "cluster",
    "clusterStatus",
    "type",
    "namespace",
    "name",
    "uid",
    "serviceAccount",
    "owner",
    "kind",
    "lastUsed",
    "state",
    "action",
    "applied",
    "reason",
    "invalidateOn",
    "deleteOn",
    "expiresAt",
    "powers",
    "detail",
    "blindSpots",
    "disposition",
    "justification",
    "justifiedBy",
    "justifiedUntil",
    "justifiedFrom",
    "retirement",
    "callers",
    "goneAt",
    "clusterId",
    "whyUnjustified",
    "copies",
    "severity",
    "status",
    "powersUnknown",
    "needsReview",
  ];
  const rowOf = ({ id, name, status, blindSpots }: ClusterReport, row: object): Record<string, unknown> => ({
    cluster: name,
    clusterId: id,
    clusterStatus: status,
    blindSpots: uniq(blindSpots.map(({ kind }) => kind)),
    ...row,
  });
  const alerts = clusters
    .flatMap((cluster) => (cluster.alerts ?? []).map((alert) => ({ cluster, alert })))
    .sort((a, b) => mostUrgentAlertFirst(a.alert, b.alert))
    .map(({ cluster, alert }) =>
      rowOf(cluster, {
        ...(alert.token ?? alert.workload),
        type: "alert",
        owner: alert.owner,
        reason: alert.type,
        severity: alert.severity,
        detail: describeAlert(alert),
      }),
    );
  const findings = clusters.flatMap((cluster) => findingRows(cluster).map((row) => rowOf(cluster, row)));
  return csv(columns, [...scopeRows(scope, "detail"), ...alerts, ...findings]);
}

/** A narrowed file says so in a row of its own, which is there even when no other row is. */
function scopeRows(scope: Scope, textColumn: string): Record<string, unknown>[] {
  return isNarrowed(scope) ? [{ type: "scope", ...scope, [textColumn]: narrowedTo(scope) }] : [];
}

function tokenRow(token: TokenView): object {
  const { justification, retirement, callers } = token;
  return {
    type: "token",
    ...token,
    status: statusOf(token),
    justification: justification?.reason,
    justifiedBy: justification?.by,
    justifiedUntil: justification?.until,
    justifiedFrom: justification?.from,
    retirement: retirement && describeRetirement(retirement),
    copies: describeCopies(token.copies),
    callers: callers.map(describeCall).join("; "),
  };
}

function findingRows({ errors, blindSpots, tokens, stale }: ClusterReport): object[] {
  const tooOld = errors.length > 0 ? [] : blindSpots.filter(failsBlind);
  return [
    ...[...errors, ...tooOld].map(({ message }) => ({ type: "error", detail: message })),
    ...mostUrgentFirst(tokens).map(tokenRow),
    ...stale.map((one) => ({
      type: "stale",
      ...one,
      name: one.workload,
      detail: `${one.detail}. ${one.advice}`,
    })),
  ];
}

export function historyCsv(entries: HistoryEntry[], scope: Scope = {}): string {
  return csv(
    [
      "at",
      "cluster",
      "type",
      "namespace",
      "name",
      "uid",
      "owner",
      "by",
      "why",
      "evidence",
      "policy",
      "id",
      "clusterId",
      "severity",
    ],
    [
      ...scopeRows(scope, "why"),
      ...entries.map((entry) => ({
        ...(entry.token ?? entry.workload),
        ...entry,
        cluster: entry.cluster?.name,
        clusterId: entry.cluster?.id,
        evidence: JSON.stringify(entry.evidence),
      })),
    ],
  );
}
