import { chunk, uniq, uniqBy } from "es-toolkit";
import * as z from "zod";
import { compareText } from "../base/collections.ts";
import { findingKey } from "../stale/finding.ts";
import { tokenKey } from "../tokens/record.ts";
import { mostUrgentAlertFirst } from "./alerts.ts";
import { type ClusterReport, clusterWithAlertsSchema, staleViewSchema } from "./cluster-view.ts";
import { tokenViewSchema } from "./token-view.ts";

/** An item of the table holds 400 KB. */
const ROWS_IN_PART = 50;

/** Some rows of what a deployment's dry run found in one cluster. They are kept with its run, apart from the records. */
export const reportPartSchema = z.object({
  version: z.number(),
  /** The report's id, the name of the list, and the key of the last row. */
  key: z.string(),
  at: z.string(),
  clusters: z.array(clusterWithAlertsSchema),
  tokens: z.array(tokenViewSchema),
  stale: z.array(staleViewSchema),
});
export type ReportPart = z.infer<typeof reportPartSchema>;

export type ListName = "clusters" | "tokens" | "stale";
export type RowOf<List extends ListName> = ReportPart[List][number];

/** Rows have the keys of their records, so they come in the table's order. */
export const ROW_KEYS: { [List in ListName]: (row: RowOf<List>) => string } = {
  clusters: () => "cluster",
  tokens: tokenKey,
  stale: findingKey,
};

export function partPrefix(reportId: string, list: ListName): string {
  return `${reportId}#${list}#`;
}

export function inParts(reportId: string, report: ClusterReport, at: string): ReportPart[] {
  const { tokens, stale, alerts = [], ...cluster } = report;
  const partsOf = <List extends ListName>(list: List, rows: RowOf<List>[]): ReportPart[] => {
    const keyOf = ROW_KEYS[list];
    const sorted = rows.toSorted((a, b) => compareText(keyOf(a), keyOf(b)));
    return chunk(sorted, ROWS_IN_PART).map((some) => {
      const key = partPrefix(reportId, list) + some.map(keyOf).at(-1);
      return { version: 0, key, at, clusters: [], tokens: [], stale: [], [list]: some };
    });
  };
  // One of each kind is kept, so that a gate on any kind still fires.
  const kept = uniq([...uniqBy(alerts, ({ type }) => type), ...alerts]).slice(0, ROWS_IN_PART);
  const view = clusterWithAlertsSchema.parse({ ...cluster, alerts: kept.sort(mostUrgentAlertFirst) });
  return [...partsOf("clusters", [view]), ...partsOf("tokens", tokens), ...partsOf("stale", stale)];
}
