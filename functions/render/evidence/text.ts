import { count } from "../../domain/base/wording.ts";
import type { EvidenceDocument } from "../../domain/evidence/document.ts";
import { labelsAmong } from "../../domain/fleet/cluster-label.ts";
import { escapeControls } from "../text.ts";
import { describeSpan, describeStatuses, describeSums } from "./wording.ts";

const MAX_GAPS = 5;

/** The sums, and what limits them. */
export function evidenceText(document: EvidenceDocument): string {
  const { from, to, clusters, warnings } = document;
  const labelOf = labelsAmong(clusters);
  const gaps = clusters.flatMap((cluster) =>
    cluster.gaps.map((gap) => `A gap in ${labelOf(cluster)}, ${describeSpan(gap)}: ${gap.detail}`),
  );
  const lines = [
    `Token Secrets in ${count(clusters.length, "cluster")}, from ${from} to ${to}`,
    describeSums(document),
    describeStatuses(document),
    ...warnings,
    ...gaps.slice(0, MAX_GAPS),
    ...(gaps.length > MAX_GAPS ? [`There are ${count(gaps.length, "such gap")} in all.`] : []),
    "For the whole document, add --output html, json or csv.",
  ];
  return `${lines.map(escapeControls).join("\n")}\n`;
}
