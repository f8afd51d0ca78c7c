import { type Command, Option } from "commander";
import { apiClient } from "../../adapters/api/api-client.ts";
import { InputError, RequestError } from "../../domain/base/errors.ts";
import { instant } from "../../domain/base/time.ts";
import { someOf } from "../../domain/base/wording.ts";
import { isCampaignMessage } from "../../domain/campaign/messages.ts";
import { fullName, labelsAmong } from "../../domain/fleet/cluster-label.ts";
import { isNarrowed, type Scope, scopeField, scopeOf } from "../../domain/fleet/scope.ts";
import type { Cluster } from "../../domain/kubernetes/cluster.ts";
import { describeAlert, isNewsType } from "../../domain/report/alerts.ts";
import type { Report } from "../../domain/report/cluster-view.ts";
import { withRunOutcome } from "../../domain/report/team-view.ts";
import type { Services } from "../../jobs/base/session.ts";
import { remind } from "../../jobs/campaign/remind.ts";
import { clustersNamed } from "../../jobs/fleet/directory.ts";
import { unreachable } from "../../jobs/fleet/reach.ts";
import { saveUnmatched } from "../../jobs/fleet/unmatched.ts";
import type { Outbox } from "../../jobs/history/outbox.ts";
import { fleetCandidates, scanFleet } from "../../jobs/pass/scan-fleet.ts";
import { holdFirstNotices, markPrinted, unprinted } from "../../jobs/report/printed-delivery.ts";
import { storedReport } from "../../jobs/report/report.ts";
import type { Fleet } from "../../ports/fleet.ts";
import type { Notifier, Notifiers } from "../../ports/notifier.ts";
import { REPORT_FORMATS } from "../../render/formats.ts";
import { scanTable } from "../../render/terminal/scan.ts";
import { subjectName } from "../../render/terminal/status.ts";
import { FINDINGS, judgeReport, suggestNamespace } from "../exit-status.ts";
import { withMinSeverity } from "../min-severity.ts";
import type { OutputFlags } from "../options.ts";
import { ALL_FORMATS, addCommand, defaultStateFolder, failOnOption, withScopeOptions } from "../options.ts";
import { isOutputDiscarded } from "../standard-output.ts";
import { complain, failWith, originOf, print, progress, styleOf } from "../terminal.ts";
import { localChannels } from "../wiring/channels.ts";
import { localFleet } from "../wiring/eks.ts";
import { listedFleet } from "../wiring/listed-fleet.ts";
import { localServices, localUser } from "../wiring/local-services.ts";
import { awaitRun } from "../wiring/remote.ts";
import { Targets } from "../wiring/targets.ts";

interface ScanFlags extends OutputFlags, Scope {
  apply?: boolean;
  allContexts?: boolean;
  eks?: boolean;
}

export function addScan(program: Command): void {
  const command = addCommand(program, "scan", {
    summary: "judge every token Secret, and say what would happen to it",
    description:
      "Judge every token Secret. A cluster is changed only with --apply and a policy with mode: enforce.",
    formats: ALL_FORMATS,
    examples: [
      "token-reaper scan",
      "token-reaper scan -n payments",
      "token-reaper scan --all-contexts --output html > report.html",
      "token-reaper scan --policy policy.yml --apply",
      "token-reaper scan --api $API --cluster prod-eu --fail-on lockout,blind",
    ],
  });
  withMinSeverity(withScopeOptions(command))
    .option("--apply", "give notice, invalidate and delete, where the policy says mode: enforce")
    .addOption(
      new Option("--all-contexts", "scan every context of the kubeconfig").conflicts([
        "context",
        "eks",
        "api",
        "cluster",
      ]),
    )
    .addOption(
      new Option("--eks", "scan the policy's fleet, found through AWS").conflicts([
        "context",
        "kubeconfig",
        "api",
      ]),
    )
    .addOption(failOnOption(FINDINGS))
    .action(runScan);
}

function render(report: Report, flags: ScanFlags): string {
  const { apply = false, output } = flags;
  return output === "table"
    ? scanTable(report, apply, styleOf(flags))
    : REPORT_FORMATS[output].render(report, originOf(flags));
}

async function runScan(flags: ScanFlags): Promise<void> {
  const report = await (flags.api === undefined ? scanHere(flags) : scanThrough(flags.api, flags));
  judgeReport(report, flags.failOn, true);
  if (flags.api === undefined) suggestNamespace(report, originOf(flags));
}

async function scanThrough(url: string, flags: ScanFlags): Promise<Report> {
  const { apply = false, cluster } = flags;
  const api = apiClient(url);
  const scope = scopeOf(flags);
  const run = await awaitRun(api, await api.startScan({ cluster, ...scope, dryRun: !apply }));
  const isSkipped = cluster !== undefined && run.clusters.every(({ status }) => status === "skipped");
  const withGone = flags.output === "html" || isNarrowed(scope);
  const stored = await storedReport(api, Date.now(), {
    cluster,
    ...scope,
    run: run.id,
    withGone,
    news: flags.failOn?.filter(isNewsType),
  });
  if (isSkipped && !stored.clusters.some(({ departure }) => departure?.invalidated))
    throw new RequestError(
      "not-found",
      `the cluster ${cluster} was not scanned: it is deleted, not ready, or outside the policy's fleet`,
    );
  const report = stored.scope
    ? { ...stored, clusters: stored.clusters.map((one) => withRunOutcome(one, run.clusters)) }
    : stored;
  await print(render(report, flags));
  return report;
}

function scanHere(flags: ScanFlags): Promise<Report> {
  const { apply = false, cluster } = flags;
  if (cluster !== undefined && !flags.eks)
    throw new InputError("--cluster goes with --api or --eks; for a kubeconfig, use --context");
  const withServices = localServices(flags);
  const targets = new Targets(flags);
  const contexts = flags.eks ? null : targets.contextNames(flags.allContexts);
  return withServices(async (services) => {
    const { state, policyFile } = services;
    progress("listing clusters");
    const listed = flags.eks && !apply ? await clustersNamed(state, undefined) : [];
    // The policy in force does not keep its fleet, so a look with no policy goes by the clusters that were scanned.
    const fleet = (): Fleet =>
      flags.policy === undefined ? listedFleet(listed, flags) : localFleet(policyFile.fleet ?? [], flags);
    const { candidates, unmatched } = contexts
      ? { candidates: await targets.candidates(state, contexts), unmatched: null }
      : await fleetCandidates(state, fleet(), cluster);
    for (const warning of unmatched ?? []) complain(warning);
    let started = 0;
    const onStart = ({ name }: Cluster): void =>
      progress(`scanning ${name} (${++started} of ${candidates.length})`);
    const channel = localChannels(flags, state);
    const results = await scanFleet(services, candidates, {
      apply,
      by: localUser(),
      scope: scopeOf(flags),
      channel,
      onStart,
    });
    if (apply && unmatched) await saveUnmatched(state, unmatched);
    const labelOf = labelsAmong(candidates.map((one) => one.cluster));
    for (const [i, result] of results.entries()) {
      const one = candidates[i]?.cluster;
      if (!one || !("skipped" in result)) continue;
      if (result.outbox) await printAlerts(services, result.outbox);
      if (results.length === 1 && (cluster !== undefined || contexts))
        throw unreachable(one.name, result.skipped);
      if (result.skipped === "outside" && listed.some(({ id }) => id === one.id))
        complain(`${labelOf(one)} is not in the policy's fleet, so it was not scanned`);
      if (result.skipped === "offboarded") complain(unreachable(labelOf(one), result.skipped).message);
    }
    const scanned = results.filter((result) => "report" in result);
    const report = {
      generatedAt: instant(services.now()),
      ...scopeField(flags),
      clusters: scanned.map((one) => one.report),
    };
    const outboxes = scanned.flatMap(({ outbox }) => outbox ?? []);
    await print(render(report, flags)).catch((error: unknown) => {
      if (apply)
        complain(
          "the report was not printed in full, so no notice has started; the next scan prints them again" +
            (policyFile.notify?.length ? ". Those that a channel took do run" : ""),
        );
      throw error;
    });
    const isDiscarded = isOutputDiscarded();
    for (const outbox of outboxes) failWith(await markPrinted(services, outbox, isDiscarded));
    if (apply && !isNarrowed(flags)) await remindOwners(services, channel);
    if (flags.table === undefined && !isDiscarded && holdFirstNotices(outboxes))
      complain(
        `these are the first notices in the state folder ${flags.state ?? defaultStateFolder()}. They count only if the next run uses the same state: a pipeline that does not keep it gives notice for ever and never acts.`,
      );
    return report;
  });
}

/** A cluster that was not scanned has no place in the report, so its news goes to standard error. */
async function printAlerts(services: Services, outbox: Outbox): Promise<void> {
  for (const alert of unprinted(services, outbox))
    complain([fullName(alert.cluster), subjectName(alert), describeAlert(alert)].filter(Boolean).join(": "));
  await markPrinted(services, outbox, false);
}

/** The command's usual destination is its output, where the report has said all but that a round went out. */
async function remindOwners(services: Services, channel: Notifiers["channel"]): Promise<void> {
  const publish: Notifier["publish"] = async (all) => {
    for (const { owners = [], why } of all
      .filter(isCampaignMessage)
      .filter(({ type }) => type === "campaign-progress")) {
      complain(`the campaign's reminders are due: ${why}`);
      const unreached = owners.filter((one) => !one.hasChannel && one.unjustified + one.toRemove > 0);
      if (unreached.length > 0)
        complain(
          `no channel gets the reminder for ${someOf(
            unreached.map(({ owner }) => owner ?? "the tokens with no owner"),
            10,
          )}; add one under notify`,
        );
    }
    return { accepted: all.map(({ id }) => id), failure: null };
  };
  failWith((await remind(services, { usual: { publish }, channel })).failures);
}
