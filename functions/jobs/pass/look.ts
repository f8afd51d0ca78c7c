import { ClusterError, orClusterError } from "../../domain/base/errors.ts";
import type { ClusterRecord } from "../../domain/fleet/cluster-record.ts";
import { isNarrowed } from "../../domain/fleet/scope.ts";
import { addError, type PassOptions, startPass } from "../base/pass.ts";
import type { Reader } from "../base/session.ts";
import type { Outbox } from "../history/outbox.ts";
import { judgeFindings, staleResultOf } from "../stale/judge-findings.ts";
import { readServer } from "../tokens/inventory.ts";
import { updateNotice } from "../tokens/notices.ts";
import { lostAuditLog } from "./audit-hold.ts";
import { judge } from "./judge.ts";
import type { ScanResult } from "./scan-result.ts";
import { summarize } from "./summarize.ts";

/** What a pass would find. Nothing is stored, so the audit log is not polled, and a deadline leaves it partial. */
export async function look(
  reader: Reader,
  known: ClusterRecord,
  options: Required<PassOptions>,
): Promise<ScanResult | ClusterError> {
  const { checkpoint, deadline, scope } = options;
  const server = await orClusterError(readServer(reader));
  checkpoint.auditFailure = await lostAuditLog(reader);
  const judgement = await judge(reader, known, server, options);
  if (judgement instanceof ClusterError) return judgement;

  const pass = startPass(reader, judgement.facts, options);
  const stale = await judgeFindings(pass, known.seenTokenAges);
  for await (const { workloads } of stale.namespaces)
    for (const { key, next } of workloads) if (next) stale.findings.set(key, next);
  if (deadline.wasReached)
    addError(checkpoint.errors, "the dry run ran out of time; narrow it to a namespace");

  const result = staleResultOf(stale, scope);
  const record = (await summarize(pass, known, judgement, result)).finish(known);
  const tokens = judgement.live.map((entry) => updateNotice(pass, entry).record);
  const gone = judgement.absent.map((entry) => entry.record);
  const { findings } = result;
  const outbox: Outbox = {
    cluster: reader.cluster,
    tokens: [...tokens, ...gone],
    findings,
    ...(!isNarrowed(scope) && { clusterRecord: record }),
    withNotices: false,
  };
  return { record, tokens, gone, findings, outbox, checkpoint, wasStored: false };
}
