import { compact, sortBy, uniq } from "es-toolkit";
import { distinctSorted } from "../../domain/base/collections.ts";
import { count, someOf } from "../../domain/base/wording.ts";
import { tokenSeverity } from "../../domain/events/severity.ts";
import { labelsAmong } from "../../domain/fleet/cluster-label.ts";
import { isNarrowed, type Scope } from "../../domain/fleet/scope.ts";
import type { RbacFinding } from "../../domain/kubernetes/rbac-findings.ts";
import type { BlindSpotKind } from "../../domain/report/blind-spots.ts";
import type { ClusterReport, ClusterView, Report, StaleView } from "../../domain/report/cluster-view.ts";
import { STATUS_ORDER } from "../../domain/report/cluster-view.ts";
import { isUnjustified } from "../../domain/report/register-view.ts";
import { narrowedTo } from "../../domain/report/team-view.ts";
import { needsActionNow, statusOf } from "../../domain/report/token-urgency.ts";
import { referencesChecked } from "../references-text.ts";
import { describeDispositions, RBAC_FINDINGS } from "../register-text.ts";
import { shellFor } from "../shell-commands.ts";
import { blocks, escapeControls, minute, paragraph } from "../text.ts";
import { alertLines } from "./alerts.ts";
import { leftoverLines } from "./leftovers.ts";
import type { Paint, TerminalStyle } from "./style.ts";
import { table } from "./table.ts";
import { hiddenLines, isPrinted, tokenLines } from "./token-rows.ts";
import { type SectionName, sectionsOf } from "./token-sections.ts";

const MAX_RBAC = 10;
const MAX_NAMED = 10;

/** A blind spot of any other kind is introduced as just that. */
const LEADS: Partial<Record<BlindSpotKind, string>> = {
  unreadable: "error",
  partial: "error",
  paused: "note",
  warning: "warning",
};

export function scanTable({ clusters, scope = {} }: Report, apply: boolean, style: TerminalStyle): string {
  const labelOf = labelsAmong(clusters);
  const worstFirst = sortBy(clusters, [
    ({ status }) => STATUS_ORDER[status],
    ({ tokens }) => Number(!tokens.some(needsActionNow)),
  ]);
  return blocks(
    scopeLines(scope),
    alertLines(clusters, style),
    ...worstFirst.flatMap((cluster) => clusterBlocks(cluster, labelOf(cluster), scope, style)),
    [
      ...closingWords(clusters, apply),
      ...hiddenLines(
        clusters.flatMap(({ tokens }) => tokens),
        style.minSeverity,
      ),
    ],
  );
}

export function scopeLines(scope: Scope = {}): string[] {
  return isNarrowed(scope) ? paragraph(narrowedTo(scope)) : [];
}

export function clusterHeading(cluster: ClusterView, label: string, paint: Paint): string[] {
  const { version, status, mode, blindSpots, audit, departure } = cluster;
  const said =
    status === "failed"
      ? paint("bad", departure?.how ?? "failed (blind)")
      : status === "partial"
        ? paint("warn", status)
        : status;
  const latest = audit.fresh && audit.via !== "none" && audit.lastEventAt;
  return [
    `${paint("strong", escapeControls(label))}: ${[said, version && escapeControls(version), mode && `mode ${mode}`].filter(Boolean).join(", ")}`,
    ...blindSpots.flatMap(({ kind, message }) => paragraph(message, `  ${LEADS[kind] ?? "blind spot"}: `)),
    ...(latest ? [`  audit log: by ${audit.via}, latest ${minute(latest)}`] : []),
  ];
}

/** What needs a person comes first. */
function clusterBlocks(
  cluster: ClusterReport,
  label: string,
  scope: Scope,
  style: TerminalStyle,
): string[][] {
  const { paint, origin, minSeverity } = style;
  const { tokens, stale, rbacFindings } = cluster;
  const titled = (title: string, n: number, lines: string[]): string[] =>
    n === 0 ? [] : [paint("strong", `${title} (${n})`), ...lines];
  const printed = tokens.filter((token) => isPrinted(token, minSeverity));
  const sections = sectionsOf(printed);
  const shell = shellFor(cluster, origin);
  const section = (name: SectionName): string[] => {
    const { title, tokens: all, columns, most } = sections(name);
    // A reminder sends an owner to a narrowed scan for the whole list.
    const shown = isNarrowed(scope) ? all : all.slice(0, most);
    const lines = tokenLines(shown, { after: columns, shellOf: () => shell });
    return titled(title, all.length, [...lines, ...leftOut(all.length - shown.length)]);
  };
  return [
    [
      ...clusterHeading(cluster, label, paint),
      ...sharedFacts(cluster).flatMap((fact) => paragraph(fact, "  ")),
    ],
    section("urgent"),
    titled("Stale workloads", stale.length, staleLines(stale)),
    section("changed"),
    section("due"),
    printed.some(({ action }) => action === "notify")
      ? paragraph(referencesChecked(cluster.skippedKinds))
      : [],
    section("owners"),
    leftoverLines(cluster, style),
    titled("RBAC findings", rbacFindings.length, rbacLines(rbacFindings)),
    section("retiring"),
    section("justified"),
  ];
}

/** What holds for many of a cluster's tokens, and so is said once. */
function sharedFacts({ tokens, mode, status }: ClusterReport): string[] {
  const otherMode = distinctSorted(
    tokens.filter((token) => token.mode !== mode).map(({ namespace }) => namespace),
  );
  // The other causes are told as blind spots.
  const causes = tokens.flatMap(
    ({ reason, clusterCause }) => (reason === "server-too-old" && clusterCause) || [],
  );
  const unrated = tokens.filter(({ powersUnknown }) => powersUnknown).length;
  return compact([
    otherMode.length > 0 &&
      `mode ${mode === "report" ? "enforce" : "report"} in ${someOf(otherMode, MAX_NAMED)}`,
    ...uniq(causes).map((cause) => `tokens are kept because ${cause}`),
    unrated > 0 &&
      `the powers of ${count(unrated, "token")} are unknown, which counts as ${tokenSeverity("unknown")}`,
    tokens.length === 0 && status !== "failed" && "no token Secrets",
  ]);
}

function leftOut(n: number): string[] {
  return n > 0 ? [`and ${n} more; --output json lists them all`] : [];
}

function staleLines(stale: StaleView[]): string[] {
  return table(
    ["WORKLOAD", "STATE", "PODS", "EXPIRES", "USER AGENT"],
    stale.map((one) => ({
      cells: [
        `${one.namespace}/${one.workload}`,
        one.state,
        String(one.podCount),
        one.expiresAt?.slice(0, 10) ?? null,
        one.userAgent,
      ],
      notes: [one.detail, one.advice, ...(one.evictionHeld ? [`not evicted: ${one.evictionHeld}`] : [])],
    })),
  );
}

function rbacLines(findings: RbacFinding[]): string[] {
  const rows = findings.slice(0, MAX_RBAC).map(({ type, subject, binding, otherBindingCount: others }) => ({
    cells: [subject, RBAC_FINDINGS[type], others ? `${binding} and ${others} more` : binding],
  }));
  return [...table(["SUBJECT", "FINDING", "BINDING"], rows), ...leftOut(findings.length - MAX_RBAC)];
}

function closingWords(clusters: ClusterReport[], apply: boolean): string[] {
  const tokens = clusters.flatMap((cluster) => cluster.tokens);
  const states = (["unused", "invalidated", "deleted"] as const).flatMap((state) => {
    const n = tokens.filter((token) => token.state === state).length;
    return n > 0 || state === "unused" ? [`${n} ${state}`] : [];
  });
  const unknown = tokens.filter((token) => statusOf(token) === "use unknown").length;
  if (unknown > 0) states.push(`${unknown} of unknown use`);
  const blind = clusters.filter(({ status }) => status === "failed").length;
  const seen = clusters.length - blind;
  const manual = tokens.filter(
    ({ reason, kind }) => reason === "kind-not-enforced" && kind === "manual",
  ).length;
  const unreached = clusters.reduce((n, { tokensWithoutChannel = 0 }) => n + tokensWithoutChannel, 0);
  const isEnforced = [...clusters, ...tokens].some(({ mode }) => mode === "enforce");
  return [
    clusters.length === 0 && "No cluster was found.",
    seen > 0 && `${count(tokens.length, "token Secret")} in ${count(seen, "cluster")}: ${states.join(", ")}.`,
    tokens.length > 0 && describeDispositions(tokens),
    unreached > 0 && `No channel in the policy matches ${count(unreached, "token")}.`,
    blind > 0 && `${count(blind, "cluster")} could not be read.`,
    manual > 0 &&
      `${count(manual, "manual token is", "manual tokens are")} kept only because of the policy's kinds. Clusters made on 1.24 or later mostly hold manual tokens: to retire them, set kinds: [auto-generated, manual].`,
    seen > 0 &&
      !(apply && isEnforced) &&
      `Nothing was changed: that takes ${isEnforced ? "--apply" : apply ? "mode: enforce in the policy" : "--apply and a policy with mode: enforce"}.`,
    tokens.some(isUnjustified) &&
      "token-reaper explain NAMESPACE/NAME says why, and how to keep or retire a token.",
  ].flatMap((sentence) => (sentence ? paragraph(sentence) : []));
}
