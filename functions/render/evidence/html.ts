import { compareText, groupBy } from "../../domain/base/collections.ts";
import { qualified } from "../../domain/base/names.ts";
import { count, figure } from "../../domain/base/wording.ts";
import { mostPowerfulFirst } from "../../domain/events/severity.ts";
import {
  addsUp,
  type EvidenceDocument,
  type ListedEvidence,
  type Sums,
} from "../../domain/evidence/document.ts";
import { labelsAmong } from "../../domain/fleet/cluster-label.ts";
import { type AtEnd, endStatus } from "../../domain/report/evidence-view.ts";
import { type Content, html, type Markup } from "../html/kit/markup.ts";
import { page, section } from "../html/kit/page.ts";
import {
  describeNotice,
  describeSpan,
  describeStatuses,
  describeSteps,
  describeSums,
  giverOf,
  lastUseText,
  minuteOf,
  powersText,
  REMOVAL_NAMES,
  remarksOn,
  STATUS_NAMES,
} from "./wording.ts";

type Cluster = EvidenceDocument["clusters"][number] & { label: string };
type Token = ListedEvidence & { cluster: string };

const TONES: Record<AtEnd["status"], string> = {
  unjustified: "bad",
  unknown: "warn",
  marked: "info",
  "under-notice": "info",
  invalidated: "info",
  justified: "good",
};

/** Every row is plain HTML, so that the file is whole in any viewer and on paper. */
function table(titles: string[], rows: Content[][], empty: string): Markup {
  if (rows.length === 0) return html`<p class="empty">${empty}</p>`;
  return html`<div class="card plain"><table>
    <thead><tr>${titles.map((title) => html`<th scope="col">${title}</th>`)}</tr></thead>
    <tbody>${rows.map((cells) => html`<tr>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`)}</tbody></table></div>`;
}

function lines(style: string, texts: (string | null)[]): Markup[] {
  return texts.flatMap((text) => (text ? html`<div class="${style}">${text}</div>` : []));
}

function date(at: string): Markup {
  return html`<time>${at.slice(0, 10)}</time>`;
}

function sumsTable(clusters: Cluster[], total: Sums): Markup {
  const row = (name: Content, { liveAtStart, created, removed, liveAtEnd, reconciles }: Sums): Content[] => [
    name,
    ...[liveAtStart, created, removed, liveAtEnd].map(figure),
    reconciles ? "yes" : html`<span class="bad">no</span>`,
  ];
  const rows = clusters.map(({ label, id, deletedAt, sums }) =>
    row(
      [lines("name", [label]), lines("note", [id, deletedAt && `found deleted ${minuteOf(deletedAt)}`])],
      sums,
    ),
  );
  const titles = ["Cluster", "Live at the start", "New", "Removed", "Live at the end", "Reconciles"];
  return table(titles, [...rows, row(lines("name", ["All"]), total)], "");
}

function gapsTable(clusters: Cluster[]): Markup {
  const rows = clusters.flatMap(({ label, gaps }) =>
    gaps.map((gap) => [label, describeSpan(gap), gap.detail]),
  );
  return table(["Cluster", "When", "Why"], rows, "Every cluster was seen throughout the period.");
}

/** A fleet's clusters mostly share their policies, so each policy is spelled out once. */
function policiesTable(clusters: Cluster[]): Markup {
  const all = clusters
    .flatMap(({ label, policies }) => policies.map((policy) => ({ ...policy, label })))
    .sort((a, b) => compareText(a.from, b.from));
  const rows = [...groupBy(all, ({ hash }) => hash)].map(([hash, periods]) => [
    html`<code>${hash}</code>`,
    lines(
      "text",
      periods.map((period) => `${period.label}: ${describeSpan(period)}`),
    ),
    lines("text", [periods[0]?.settings ?? null, periods[0]?.namespaces ?? null]),
  ]);
  return html`${table(["Policy", "In force", "Settings"], rows, "No policy is on record for this period.")}
    <p class="note remark">Before a cluster's first pass on record, its policy is unknown.</p>`;
}

const TOKEN_TITLES = ["Token", "Created", "Powers", "Last use"];

function tokenCells(token: Token): Content[] {
  const { cluster, owner, serviceAccount, createdAt, isNew } = token;
  const about = `${cluster} · account ${serviceAccount ?? "unknown"} · ${owner ? `owner ${owner}` : "no owner"}`;
  return [
    [lines("name", [qualified(token)]), lines("note", [about])],
    [date(createdAt), lines("note", [isNew ? "new" : null])],
    powersText(token),
    token.lastUsed ? date(token.lastUsed) : lastUseText(token),
  ];
}

function removedTable(tokens: Token[]): Markup {
  const rows = tokens
    .flatMap(({ removal, ...token }) => (removal ? { ...token, removal } : []))
    .sort((a, b) => compareText(a.removal.at, b.removal.at))
    .map((token) => [
      ...tokenCells(token),
      [date(token.removal.at), lines("note", [REMOVAL_NAMES[token.removal.how]])],
      [
        lines("text", [`Notice: ${describeNotice(token.removal)}`, ...remarksOn(token)]),
        lines("note", describeSteps(token.removal)),
      ],
    ]);
  return table([...TOKEN_TITLES, "Removed", "Notice and steps"], rows, "No token is on record as removed.");
}

function justificationLines({ justification }: AtEnd): Content {
  if (!justification) return null;
  const { reason, until, seenAt } = justification;
  return [
    lines("text", [
      `${reason === null ? "No reason" : `“${reason}”`}, ${until ? `until ${until}` : "with no end"}`,
    ]),
    lines("note", [`Given by ${giverOf(justification)}. First seen ${seenAt.slice(0, 10)}.`]),
  ];
}

function survivorsTable(tokens: Token[]): Markup {
  const rank = ({ status }: AtEnd): number => endStatus.options.indexOf(status);
  const rows = tokens
    .flatMap(({ atEnd, ...token }) => (atEnd ? { ...token, atEnd } : []))
    .sort((a, b) => rank(a.atEnd) - rank(b.atEnd) || mostPowerfulFirst(a, b))
    .map((token) => [
      ...tokenCells(token),
      html`<span class="${TONES[token.atEnd.status]}">${STATUS_NAMES[token.atEnd.status]}</span>`,
      [lines("text", [token.atEnd.detail, ...remarksOn(token)]), justificationLines(token.atEnd)],
    ]);
  return table([...TOKEN_TITLES, "Status", "Justification"], rows, "No token is on record as live.");
}

export function evidenceHtml(document: EvidenceDocument): string {
  const { from, to, generatedAt, sums, warnings, notes } = document;
  const labelOf = labelsAmong(document.clusters);
  const clusters = document.clusters.map((cluster) => ({ ...cluster, label: labelOf(cluster) }));
  const tokens = clusters.flatMap(({ label, tokens }) =>
    tokens.map((token) => ({ ...token, cluster: label })),
  );
  const unseen = clusters.filter(({ gaps }) => gaps.length > 0).length;
  const limits = [
    ...warnings,
    ...(unseen > 0 ? [`${count(unseen, "cluster has", "clusters have")} gaps, which are listed below.`] : []),
  ];
  const title = `Token Secrets from ${from} to ${to}`;
  return page(
    title,
    html`<header><h1>${title}</h1><p class="note">Evidence made by token-reaper, ${minuteOf(generatedAt)} UTC</p></header>
      <main>
      <p class="verdict ${addsUp(document) ? "info" : "bad"}"><strong>${describeSums(document)}</strong> ${describeStatuses(document)}</p>
      ${limits.length > 0 && html`<p class="verdict warn">${limits.join(" ")}</p>`}
      ${section("sums", "Sums", sumsTable(clusters, sums))}
      ${section("gaps", "When a cluster was not seen", gapsTable(clusters))}
      ${section("policies", "Policies in force", policiesTable(clusters))}
      ${section("removed", `Removed (${figure(sums.removed)})`, removedTable(tokens))}
      ${section("survivors", `Live at the end (${figure(sums.liveAtEnd)})`, survivorsTable(tokens))}
      ${section("notes", "How to read this", lines("note remark", notes))}
      </main>`,
  );
}
