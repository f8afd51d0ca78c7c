import { severity } from "../domain/events/severity.ts";
import { blindSpotKind } from "../domain/report/blind-spots.ts";
import type { ClusterReport, Report } from "../domain/report/cluster-view.ts";
import { staleState } from "../domain/stale/finding.ts";
import { disposition } from "../domain/tokens/register.ts";
import { escapeControls } from "./text.ts";

type Labels = Record<string, string | null | undefined>;
type Sample = [labels: Labels, value: number];

const OPEN_STATES = staleState.exclude(["resolved"]).options;

/** To Prometheus an empty label is no label, so it is left out. */
function labelText(labels: Labels): string {
  const escaped = (line: string): string => escapeControls(line).replace(/["\\]/g, "\\$&");
  const pairs = Object.entries(labels).flatMap(([name, value]) =>
    value ? `${name}="${value.split("\n").map(escaped).join("\\n")}"` : [],
  );
  return pairs.length > 0 ? `{${pairs.join(",")}}` : "";
}

/** Samples with the same labels are added up. */
function gauge(name: string, help: string, samples: Sample[], shared: Labels): string {
  const sums = new Map<string, number>();
  for (const [labels, value] of samples) {
    const series = `token_reaper_${name}${labelText({ ...labels, ...shared })}`;
    sums.set(series, (sums.get(series) ?? 0) + value);
  }
  return [
    `# HELP token_reaper_${name} ${help}\n`,
    `# TYPE token_reaper_${name} gauge\n`,
    ...[...sums].map(([series, sum]) => `${series} ${Number.isFinite(sum) ? sum : "+Inf"}\n`),
  ].join("");
}

/** Zeros let an alert tell a clean cluster from a missing one. A cluster that was never read is not clean. */
function zeros({ mode }: ClusterReport, all: Labels[]): Sample[] {
  return mode === null ? [] : all.map((labels) => [labels, 0]);
}

function tokens(cluster: ClusterReport, owner: string | undefined): Sample[] {
  const all = disposition.options.flatMap((disposition) =>
    severity.options.map((severity) => ({ owner, disposition, severity })),
  );
  const present = cluster.tokens.filter(({ disposition }) => disposition !== null);
  return [
    ...zeros(cluster, all),
    ...present.map(({ owner, disposition, severity }): Sample => [{ owner, disposition, severity }, 1]),
  ];
}

function staleWorkloads(cluster: ClusterReport, owner: string | undefined): Sample[] {
  const all = OPEN_STATES.map((state) => ({ owner, state }));
  return [...zeros(cluster, all), ...cluster.stale.map(({ owner, state }): Sample => [{ owner, state }, 1])];
}

function blindSpots({ blindSpots }: ClusterReport): Sample[] {
  return blindSpotKind.options.map((kind) => [
    { kind },
    blindSpots.filter((one) => one.kind === kind).length,
  ]);
}

/** The report as gauges, in Prometheus' text format. */
export function reportMetrics({ generatedAt, scope = {}, clusters }: Report): string {
  const now = Date.parse(generatedAt);
  const age = ({ lastCompleteAt }: ClusterReport): number =>
    lastCompleteAt === null
      ? Number.POSITIVE_INFINITY
      : Math.max(0, Math.floor((now - Date.parse(lastCompleteAt)) / 1000));
  // Two clusters can share a name, so each sample has the id too.
  const ofEach = (samplesOf: (cluster: ClusterReport) => Sample[]): Sample[] =>
    clusters.flatMap((one) =>
      samplesOf(one).map(
        ([labels, value]): Sample => [{ cluster: one.name, cluster_id: one.id, ...labels }, value],
      ),
    );
  const gauges: [name: string, help: string, samples: Sample[]][] = [
    ["tokens", "Token Secrets, as last seen.", ofEach((one) => tokens(one, scope.owner))],
    [
      "stale_workloads",
      "Workloads that were seen to send a stale token.",
      ofEach((one) => staleWorkloads(one, scope.owner)),
    ],
    ["blind_spots", "Reasons not to take a cluster's numbers at face value.", ofEach(blindSpots)],
    [
      "last_complete_pass_age_seconds",
      "Time since the last complete pass; +Inf if there was none.",
      ofEach((one) => [[{}, age(one)]]),
    ],
    ["clusters", "Clusters in this report.", [[{}, clusters.length]]],
    ["report_timestamp_seconds", "When this report was made.", [[{}, Math.floor(now / 1000)]]],
  ];
  // With these, the reports of several teams can be collected side by side.
  const shared = { scope_namespace: scope.namespace, scope_owner: scope.owner };
  return gauges.map((one) => gauge(...one, shared)).join("");
}
