import type { Command } from "commander";
import { orderBy } from "es-toolkit";
import { apiClient } from "../../adapters/api/api-client.ts";
import { isNarrowed, type Scope, scopeField, scopeOf } from "../../domain/fleet/scope.ts";
import { isNewsType } from "../../domain/report/alerts.ts";
import type { Report } from "../../domain/report/cluster-view.ts";
import type { Output } from "../../domain/report/routes.ts";
import { type ReportQuery, storedReport } from "../../jobs/report/report.ts";
import { REPORT_FORMATS } from "../../render/formats.ts";
import { reportMetrics } from "../../render/prometheus.ts";
import { statusTable } from "../../render/terminal/status.ts";
import { FINDINGS, judgeReport } from "../exit-status.ts";
import { withMinSeverity } from "../min-severity.ts";
import {
  ALL_FORMATS,
  addCommand,
  type Finding,
  failOnOption,
  type OutputFlags,
  withScopeOptions,
} from "../options.ts";
import { complain, originOf, print, printResult, progress } from "../terminal.ts";
import { localStatus } from "../wiring/live-status.ts";

/** These findings, or what would hide them, can lie among the tokens that are not invalidated. */
const NEED_ALL_TOKENS: Finding[] = ["unused", "revoked", "unjustified", "awakening"];

export function addStatus(program: Command): void {
  const command = addCommand(program, "status", {
    summary:
      "list the invalidated tokens, lockouts first; as html or csv, the whole report; as prometheus, its numbers",
    formats: [...ALL_FORMATS, "prometheus"],
    examples: [
      "token-reaper status --api $API",
      "token-reaper status --api $API --output html > report.html",
      "token-reaper status --api $API --output prometheus > token-reaper.prom",
      "token-reaper status --api $API --owner delivery --fail-on unjustified",
    ],
  });
  withMinSeverity(withScopeOptions(command)).addOption(failOnOption(FINDINGS)).action(runStatus);
}

type Flags = Omit<OutputFlags, "output"> & Scope & { output: OutputFlags["output"] | "prometheus" };

async function runStatus(flags: Flags): Promise<void> {
  const { output, failOn = [] } = flags;
  const isWhole = output !== "table" && output !== "json";
  const needsAll =
    isWhole || isNarrowed(flags) || failOn.some((finding) => NEED_ALL_TOKENS.includes(finding));
  const query = {
    cluster: flags.cluster,
    ...scopeOf(flags),
    withGone: output === "html" || isNarrowed(flags),
    news: failOn.filter(isNewsType),
    state: needsAll ? undefined : ("invalidated" as const),
  };
  progress("working");
  const { report, warnings, deployment } =
    flags.api === undefined
      ? { ...(await localStatus(flags, query)), deployment: undefined }
      : await deployedStatus(flags.api, query);
  const invalidated = report.clusters
    .flatMap(({ id, name, tokens }) => tokens.map((token) => ({ cluster: { id: id ?? "", name }, ...token })))
    .filter(({ state }) => state === "invalidated");
  const status = {
    generatedAt: report.generatedAt,
    ...scopeField(flags),
    deployment,
    warnings,
    clusters: report.clusters.map(({ tokens: _, stale: __, ...cluster }) => cluster),
    tokens: orderBy(invalidated, [(one) => one.lastTried ?? "", (one) => one.invalidateOn ?? ""], ["desc"]),
  };
  if (output === "prometheus") await print(reportMetrics(report));
  else if (isWhole) await print(REPORT_FORMATS[output].render(report, originOf(flags)));
  else await printResult({ ...flags, output }, status, statusTable);
  if (isWhole) for (const { message } of warnings) complain(message);
  judgeReport(report, failOn);
}

async function deployedStatus(
  url: string,
  query: ReportQuery,
): Promise<Output<"fleet"> & { report: Report; deployment: Output<"version"> }> {
  const api = apiClient(url);
  const [report, deployment, fleet] = await Promise.all([
    storedReport(api, Date.now(), query),
    api.version({}),
    api.fleet({}),
  ]);
  return { report, deployment, ...fleet };
}
