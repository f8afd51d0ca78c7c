import type { Severity } from "../../../domain/events/severity.ts";
import { isBlind } from "../claims.ts";
import type { Column, Filter, Part } from "../kit/table-data.ts";
import type { FleetCluster } from "../page-model.ts";

export const SEVERITY_STYLES: Record<Severity, Part[0]> = {
  critical: "bad",
  high: "warn",
  medium: "info",
  low: "info",
};

export const CLUSTER_COLUMN: Column<{ cluster: FleetCluster }> = {
  title: "Cluster",
  cell: ({ cluster }) => [
    ["text", cluster.label],
    isBlind(cluster) && ["bad", "as last seen"],
    isBlind(cluster) &&
      cluster.blindSince !== null && ["note", `blind since ${cluster.blindSince.slice(0, 10)}`],
  ],
  sortBy: ({ cluster }) => cluster.label,
};

export const CLUSTER_FILTER: Filter<{ cluster: FleetCluster }> = {
  title: "Cluster",
  choicesOf: ({ cluster }) => [cluster.label],
  isShared: true,
};

export const OWNER_COLUMN: Column<{ owner: string | null }> = {
  title: "Owner",
  cell: ({ owner }) => [owner === null ? ["note", "no owner"] : ["text", owner]],
  sortBy: ({ owner }) => owner,
};

export const NO_OWNER = "(no owner)";

export const OWNER_FILTER: Filter<{ owner: string | null }> = {
  title: "Owner",
  choicesOf: ({ owner }) => [owner ?? NO_OWNER],
  isShared: true,
};
