import { labelsAmong } from "../../domain/fleet/cluster-label.ts";
import { alertSubject, describeAlert, mostUrgentAlertFirst } from "../../domain/report/alerts.ts";
import type { ClusterReport } from "../../domain/report/cluster-view.ts";
import { shellFor } from "../shell-commands.ts";
import { minute } from "../text.ts";
import { revokeCommand } from "../token-guide.ts";
import type { TerminalStyle } from "./style.ts";
import { table } from "./table.ts";

/** The alerts of every cluster in one table. None is left out, since printing an alert delivers it. */
export function alertLines(clusters: ClusterReport[], { paint, origin }: TerminalStyle): string[] {
  const alerts = clusters.flatMap((cluster) => cluster.alerts ?? []).sort(mostUrgentAlertFirst);
  if (alerts.length === 0) return [];
  const labelOf = labelsAmong(clusters);
  const rows = alerts.map((alert) => {
    const { type, cluster, severity, at } = alert;
    return {
      cells: [type, cluster ? labelOf(cluster) : "(fleet)", alertSubject(alert), severity, minute(at)],
      notes: [describeAlert(alert)],
      command: cluster ? revokeCommand(alert, shellFor(cluster, origin)) : undefined,
    };
  });
  const titles = ["WHAT", "CLUSTER", "TO", "SEVERITY", "SEEN (UTC)"];
  return [paint("bad", `Alerts (${alerts.length})`), ...table(titles, rows)];
}
