import { createReadStream } from "node:fs";
import type { Command } from "commander";
import { AuditInputError } from "../../adapters/audit-log/audit-input-error.ts";
import { ANY_FINDING } from "../../adapters/audit-log/files/lost-findings.ts";
import { blindSpotOf, readAuditEvents } from "../../adapters/audit-log/files/read-file.ts";
import { AUDIT_FILTER_PATTERN } from "../../adapters/audit-log/filter-pattern.ts";
import { unreadableFile } from "../../adapters/files/read-text.ts";
import type { AuditBlindSpot } from "../../domain/audit/event.ts";
import { LoggedUses } from "../../domain/audit/logged-uses.ts";
import { InputError } from "../../domain/base/errors.ts";
import { dayOf } from "../../domain/base/time.ts";
import {
  type AuditReport,
  type AuditResult,
  AuditSummary,
  assumptionOf,
} from "../../domain/report/audit-report.ts";
import { lengthened } from "../../domain/stale/token-age.ts";
import { auditCsv } from "../../render/audit-csv.ts";
import { auditHtml } from "../../render/audit-html.ts";
import { auditTable, recordedSentences } from "../../render/terminal/audit.ts";
import { failIfFound } from "../exit-status.ts";
import { ALL_FORMATS, addCommand, type Finding, failOnOption, type OutputFlags } from "../options.ts";
import { complain, failWith, print, printResult, progress } from "../terminal.ts";
import { auditCluster, recordsCallers } from "../wiring/audit-cluster.ts";

const MAX_COMPLAINTS = 5;

export function addAudit(program: Command): void {
  addCommand(program, "audit", {
    summary: "find stale tokens and token Secret use in exported audit logs",
    description:
      "Find stale tokens and token Secret use in exported audit logs. It needs no cluster; given --kubeconfig or --context, it names each pod's workload and takes the deadlines from the cluster's version. Given --state or --table, it records who called with each of that cluster's token Secrets, for explain to show. Without either it stores nothing.",
    flags: ["policy", "kubeconfig", "context", "state", "table", "cluster", "serviceAccounts", "accessRole"],
    formats: ALL_FORMATS,
    examples: [
      "aws logs filter-log-events --log-group-name /aws/eks/CLUSTER/cluster \\",
      "  --log-stream-name-prefix kube-apiserver-audit --start-time $(( ($(date +%s) - 86400) * 1000 )) \\",
      `  --filter-pattern '${AUDIT_FILTER_PATTERN}' \\`,
      "  --output json > audit.json",
      "token-reaper audit audit.json",
      "token-reaper audit insights.csv -o html > audit.html",
      "token-reaper audit export/*.gz --context prod-eu --fail-on stale",
      "token-reaper audit audit.json --context prod-eu --state ~/.local/state/token-reaper",
    ],
  })
    .argument("[files...]", "audit logs, in any common export format; - is standard input")
    .addOption(failOnOption(["stale", "lockout"]))
    .action(runAudit);
}

async function runAudit(named: string[], flags: OutputFlags): Promise<void> {
  if (named.length === 0 && process.stdin.isTTY)
    throw new InputError("audit needs files, or a log on standard input; --help shows how to export one");
  const answer = await auditFiles(named.length > 0 ? named : ["-"], flags);
  if (answer === null) return;
  const { result, errors } = answer;
  await printAudit(result, flags);
  failWith(errors);
  judgeAudit(result, flags.failOn ?? []);
}

/** Null if no file could be read. */
async function auditFiles(
  files: string[],
  flags: OutputFlags,
): Promise<{ result: AuditResult; errors: string[] } | null> {
  const askCluster = auditCluster(flags);

  const summary = new AuditSummary();
  const uses = recordsCallers(flags) ? new LoggedUses() : null;
  const failures: Error[] = [];
  const blindSpots: AuditBlindSpot[] = [];
  let unreadable = 0;
  let complaints = 0;
  for (const file of files) {
    const name = file === "-" ? "standard input" : file;
    progress(`reading ${name}`);
    const reasons: string[] = [];
    try {
      const source = file === "-" ? process.stdin : createReadStream(file);
      const tally = await readAuditEvents(
        source,
        name,
        (event) => {
          summary.add(event);
          if (event.type !== "stale-subject") uses?.add(event, Date.now());
        },
        (reason) => {
          if (complaints++ < MAX_COMPLAINTS) reasons.push(reason);
        },
      );
      unreadable += tally.unreadable;
      blindSpots.push(...tally.blindSpots);
      reasons.forEach(complain);
    } catch (error) {
      failures.push(error instanceof AuditInputError ? error : unreadableFile(name, "file", error));
      // A saved report is read without the errors that were printed beside it.
      blindSpots.push(...ANY_FINDING.map((kind) => blindSpotOf(name, kind, "it could not be read")));
    }
  }
  failWith(failures.map(({ message }) => message));
  if (failures.length === files.length) return null;

  const {
    tokenAge,
    hasVersion,
    lookup,
    recorded = null,
    errors,
  } = await askCluster(() => summary.pods(), uses?.list() ?? []);
  const age = hasVersion ? lengthened(tokenAge, summary.oldestTokenHours()) : tokenAge;
  const report = summary.finish({ unreadable, blindSpots, maxTokenAgeHours: age.hours, lookup });
  if (recorded?.otherCluster) {
    errors.push(
      `the input has uses by ServiceAccounts whose UIDs ${recorded.cluster.name} does not have; if it is another cluster's log, give that cluster's --context`,
    );
  }
  return { result: { ...report, assumption: assumptionOf(age, hasVersion), recorded }, errors };
}

async function printAudit(result: AuditResult, flags: OutputFlags): Promise<void> {
  if (flags.output === "html") return print(auditHtml(result, dayOf(Date.now())));
  await printResult(flags, result, auditTable, auditCsv);
  if (flags.output !== "csv") return;
  // CSV has no place for sentences.
  if (result.stale.length > 0) complain(result.assumption);
  for (const sentence of result.recorded ? recordedSentences(result.recorded) : []) complain(sentence);
}

/** A gate passes only if the input could have shown what it asks about. */
function judgeAudit({ stale, refused, blindSpots }: AuditReport, failOn: Finding[]): void {
  const found = failOn.filter((finding) => (finding === "stale" ? stale : refused).length > 0);
  for (const { kind, message } of blindSpots) {
    if (!failOn.includes(kind) || found.includes(kind)) continue;
    failWith([`--fail-on ${kind} does not pass, because ${message}`]);
  }
  failIfFound(found);
}
