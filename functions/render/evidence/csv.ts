import type { EvidenceDocument, ListedEvidence } from "../../domain/evidence/document.ts";
import { csv } from "../csv.ts";
import { describeNotice, describeSteps, giverOf, lastUseText, powersText, remarksOn } from "./wording.ts";

const COLUMNS = [
  "type",
  "cluster",
  "clusterId",
  "from",
  "to",
  "liveAtStart",
  "created",
  "removed",
  "liveAtEnd",
  "namespace",
  "name",
  "uid",
  "serviceAccount",
  "owner",
  "kind",
  "createdAt",
  "powers",
  "lastUsed",
  "status",
  "detail",
  "removedAt",
  "notice",
  "steps",
  "justification",
  "justifiedUntil",
  "justifiedFrom",
  "justifiedBy",
  "justificationSeenAt",
  "policy",
];

type Row = Record<string, unknown>;

/** A token has a 1 or a 0 in each of the four counts, so that a spreadsheet can check the sums. */
function tokenRow(token: ListedEvidence): Row {
  const { removal, atEnd } = token;
  const justification = atEnd?.justification;
  return {
    ...token,
    type: "token",
    liveAtStart: Number(token.wasLiveAtStart),
    created: Number(token.isNew),
    removed: Number(removal !== null),
    liveAtEnd: Number(atEnd !== null),
    powers: powersText(token),
    lastUsed: lastUseText(token),
    status: atEnd?.status ?? `removed-${removal?.how}`,
    detail: [atEnd?.detail, ...remarksOn(token)].filter(Boolean),
    ...(removal && {
      removedAt: removal.at,
      notice: describeNotice(removal),
      steps: describeSteps(removal).join(" | "),
    }),
    ...(justification && {
      justification: justification.reason,
      justifiedUntil: justification.until,
      justifiedFrom: justification.from,
      justifiedBy: giverOf(justification),
      justificationSeenAt: justification.seenAt,
    }),
  };
}

/** One table, in which `type` says what a row is. */
export function evidenceCsv(document: EvidenceDocument): string {
  const { from, to, generatedAt, sums, warnings, notes, clusters } = document;
  const rows = clusters.flatMap(({ id, name, sums, deletedAt, policies, gaps, tokens }) =>
    [
      { type: "cluster", from, to, ...sums, removedAt: deletedAt },
      ...policies.map(({ hash, settings, namespaces, ...span }) => ({
        type: "policy",
        ...span,
        policy: hash,
        detail: [settings, namespaces].filter(Boolean).join("; "),
      })),
      ...gaps.map(({ kind, ...gap }) => ({ type: "gap", status: kind, ...gap })),
      ...tokens.map(tokenRow),
    ].map((row) => ({ ...row, cluster: name, clusterId: id })),
  );
  return csv(COLUMNS, [
    { type: "total", from, to, ...sums, detail: `Made at ${generatedAt}.` },
    ...warnings.map((detail) => ({ type: "warning", detail })),
    ...rows,
    ...notes.map((detail) => ({ type: "note", detail })),
  ]);
}
