import { someOf } from "../../../domain/base/wording.ts";
import type { RbacFinding } from "../../../domain/kubernetes/rbac-findings.ts";
import { RBAC_FINDINGS } from "../../register-text.ts";
import { noneFound } from "../claims.ts";
import type { Markup } from "../kit/markup.ts";
import { tableSection } from "../kit/table.ts";
import type { Column, Part } from "../kit/table-data.ts";
import type { InCluster, PageModel } from "../page-model.ts";
import { CLUSTER_COLUMN, CLUSTER_FILTER } from "./shared-columns.ts";

const BADGES: Record<RbacFinding["type"], Part> = {
  "mints-any-token": ["bad", RBAC_FINDINGS["mints-any-token"]],
  "dangling-binding": ["warn", RBAC_FINDINGS["dangling-binding"]],
};

/** Rights to mint tokens come before dangling bindings, and cluster-wide findings before namespaced ones. */
function severity({ type, namespace }: RbacFinding): number {
  return (type === "mints-any-token" ? 0 : 2) + (namespace === null ? 0 : 1);
}

const COLUMNS: Column<InCluster<RbacFinding>>[] = [
  { title: "Subject", cell: ({ subject }) => [["name", subject]], sortBy: ({ subject }) => subject },
  CLUSTER_COLUMN,
  {
    title: "Finding",
    cell: ({ type, namespace }) => [
      BADGES[type],
      ["note", namespace === null ? "bound cluster-wide" : `bound in ${namespace}`],
    ],
    sortBy: severity,
  },
  {
    title: "Binding",
    cell: ({ binding, role, otherBindings = [] }) => [
      ["text", binding],
      ["note", role],
      otherBindings.length > 0 && ["note", `also ${someOf(otherBindings, 5)}`],
    ],
    sortBy: ({ binding }) => binding,
  },
  { title: "Fix", cell: ({ fix }) => [["text", fix]], sortBy: ({ fix }) => fix },
];

export function rbacTable(fleet: PageModel): Markup {
  const rows = fleet.clusters
    .flatMap((cluster) => cluster.rbacFindings.map((finding) => ({ ...finding, cluster })))
    .sort((a, b) => severity(a) - severity(b));
  return tableSection(
    {
      id: "rbac",
      title: "RBAC findings",
      lead: "Who may mint a token for any ServiceAccount, and which bindings name a ServiceAccount that does not exist.",
      empty: noneFound("RBAC findings", "rbac", fleet),
      today: fleet.today,
    },
    {
      rows,
      columns: COLUMNS,
      filters: [{ title: "Finding", choicesOf: ({ type }) => [BADGES[type][1]] }, CLUSTER_FILTER],
    },
  );
}
