import { count, figure } from "../../../domain/base/wording.ts";
import { STATUS_ORDER } from "../../../domain/report/cluster-view.ts";
import { minute } from "../../text.ts";
import { isBlind, isSeen, type Subject } from "../claims.ts";
import type { Markup } from "../kit/markup.ts";
import { tableSection } from "../kit/table.ts";
import type { Cell, Column, Part } from "../kit/table-data.ts";
import type { FleetCluster, PageModel } from "../page-model.ts";

const BADGES: Record<FleetCluster["status"], Part> = {
  failed: ["bad", "blind"],
  partial: ["warn", "partial"],
  complete: ["good", "complete"],
};

function passBadge(cluster: FleetCluster): Part {
  if (cluster.departure) return ["bad", cluster.departure.how];
  return isBlind(cluster) && cluster.status !== "failed" ? ["bad", "too old"] : BADGES[cluster.status];
}

/** A cluster that has left, or whose result is too old, is blind too. */
export function passChoices(cluster: FleetCluster): string[] {
  return [passBadge(cluster)[1], ...(isBlind(cluster) ? ["blind"] : [])];
}

function auditBadge({ audit }: FleetCluster): Part {
  if (audit.logging === "off") return ["warn", "off"];
  if (audit.fresh) return ["good", "fresh"];
  return ["warn", audit.via === "none" && audit.lastEventAt === null ? "not read" : "not fresh"];
}

/** Where we could not look at everything, a zero is shown as unknown. */
function countColumn(
  title: string,
  countOf: (cluster: FleetCluster) => number,
  subject: Subject,
): Column<FleetCluster> {
  const known = (cluster: FleetCluster): number | null =>
    countOf(cluster) > 0 || isSeen(cluster, subject) ? countOf(cluster) : null;
  const cell = (cluster: FleetCluster): Cell => {
    const n = known(cluster);
    return n === null
      ? [["note", "unknown"]]
      : [["text", figure(n)], isBlind(cluster) && ["note", "as last seen"]];
  };
  return { title, cell, sortBy: known };
}

const COLUMNS: Column<FleetCluster>[] = [
  {
    title: "Cluster",
    cell: ({ label, id }) => [["name", label], id !== null && ["note", id]],
    sortBy: ({ label }) => label,
  },
  {
    title: "Last pass",
    cell: (cluster) => {
      const { status, lastPassAt, blindSince } = cluster;
      const isDated = status === "failed" && blindSince !== null;
      return [
        passBadge(cluster),
        isDated && ["note", `since ${minute(blindSince)}`],
        lastPassAt !== null && ["note", `${isDated ? "last tried " : ""}${minute(lastPassAt)}`],
      ];
    },
    sortBy: (cluster) => STATUS_ORDER[isBlind(cluster) ? "failed" : cluster.status],
  },
  {
    title: "Version",
    cell: ({ version }) => [version !== null && ["text", version]],
    sortBy: ({ version }) => version,
  },
  {
    title: "Policy",
    cell: ({ mode, paused, unusedForDays, tokensWithoutChannel = 0 }) => [
      mode !== null && ["info", mode],
      paused !== null && ["warn", "paused"],
      unusedForDays !== null && ["note", `unused after ${count(unusedForDays, "day")}`],
      tokensWithoutChannel > 0 && ["note", `no channel for ${count(tokensWithoutChannel, "token")}`],
    ],
    sortBy: ({ mode }) => mode,
  },
  {
    title: "Audit log",
    cell: (cluster) => [
      auditBadge(cluster),
      cluster.audit.via !== "none" && ["note", `by ${cluster.audit.via}`],
    ],
    sortBy: (cluster) => auditBadge(cluster)[1],
  },
  countColumn("Tokens", ({ tokens }) => tokens.filter(({ state }) => state !== "deleted").length, "tokens"),
  countColumn("Unused", ({ tokens }) => tokens.filter(({ state }) => state === "unused").length, "use"),
  countColumn("Stale", ({ stale }) => stale.length, "stale"),
];

export function clusterTable({ clusters, today }: PageModel): Markup {
  return tableSection(
    {
      id: "clusters",
      title: "Clusters",
      lead: "Those that could not be read come first.",
      empty: "No cluster was found.",
      today,
    },
    {
      rows: clusters,
      columns: COLUMNS,
      filters: [{ title: "Last pass", choicesOf: passChoices }],
    },
  );
}
