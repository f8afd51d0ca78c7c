import { InputError } from "../domain/base/errors.ts";
import { type ClusterRef, refOf } from "../domain/base/names.ts";
import { instant } from "../domain/base/time.ts";
import { WHOLE_FLEET } from "../domain/fleet/cluster-label.ts";
import type { ClusterRecord } from "../domain/fleet/cluster-record.ts";
import type { Message } from "../domain/fleet/queue-message.ts";
import type { RunOutcome } from "../domain/fleet/run.ts";
import type { Notification } from "../domain/history/history-entry.ts";
import { SELF } from "../domain/history/transition.ts";
import type { Cluster } from "../domain/kubernetes/cluster.ts";
import { clusterAt, parseClusterArn } from "../domain/kubernetes/eks-address.ts";
import type { StaleFinding } from "../domain/stale/finding.ts";
import type { TokenRecord } from "../domain/tokens/record.ts";
import type { Lookup } from "../ports/fleet.ts";
import type { Notifiers } from "../ports/notifier.ts";
import type { Queue } from "../ports/queue.ts";
import { Deadline } from "./base/deadline.ts";
import { type Services, withSession } from "./base/session.ts";
import { remind } from "./campaign/remind.ts";
import { type Fleets, findForRequest, findListed } from "./fleet/reach.ts";
import { expectClusters, reportOutcome } from "./fleet/runs.ts";
import { deliver } from "./history/deliver.ts";
import type { Outbox } from "./history/outbox.ts";
import { afterDelivery } from "./pass/after-delivery.ts";
import { leavesBlind, scanCluster } from "./pass/scan-cluster.ts";
import { reportOf } from "./pass/scan-report.ts";
import type { ScanResult } from "./pass/scan-result.ts";
import { saveDryRun } from "./report/dry-run-report.ts";
import { checkToken } from "./requests/check-token.ts";
import { restoreAll } from "./requests/restore-all.ts";
import { schedule } from "./schedule.ts";

export interface LambdaServices extends Services, Fleets {
  queue: Queue;
  notifier: Notifiers;
}

type ClusterMessage = Exclude<Message, { type: "fleet" | "remind" }>;

/** The result of one message, for the log, the metrics and the run. */
export interface Reconciled {
  cluster: ClusterRef;
  /** Continued: the deadline was reached, and the rest has been queued. */
  status: RunOutcome["status"] | "continued";
  /** A scan whose result was stored. Only those count in the metrics of passes. */
  isPass: boolean;
  errors: string[];
  changed: number;
  tokens: TokenRecord[];
  findings: StaleFinding[];
  /** What was delivered, and the urgent ones that were not: an alarm must not wait for SNS. */
  announced: Notification[];
}

interface Worked
  extends Partial<Pick<Reconciled, "isPass" | "changed" | "tokens" | "findings">>,
    Pick<RunOutcome, "stillInvalidated"> {
  status: RunOutcome["status"];
  errors: string[];
  outbox: Outbox | null;
  /** The cluster's record, as a scan has left it. */
  record?: ClusterRecord;
  reportId?: string | undefined;
  /** The message that goes on from here, should the deadline be reached. */
  rest?: Message;
}

/** Carries out one queue message. A cluster that cannot be read is a result; any other fault throws. */
export async function reconcile(
  services: LambdaServices,
  message: Message,
  deadline: Deadline,
): Promise<Reconciled | null> {
  const { state, queue, notifier, now } = services;
  if (message.type === "fleet") {
    const queued = await schedule(services, message.task);
    if (message.task.run) await expectClusters(state, message.task.run, queued);
    return null;
  }

  if (message.type === "remind") return remindOwners(services, message, deadline);

  const address = parseClusterArn(message.cluster);
  if (!address) throw new InputError(`${message.cluster} is not an EKS cluster ARN`);
  const cluster = clusterAt(address);
  const { outbox, record, rest, stillInvalidated, reportId, ...worked } = await work(
    services,
    message,
    cluster,
    deadline,
  );

  // A scan finds its own undelivered notifications again, so it can leave them to its last slice.
  // Other jobs leave to the next pass only what the channels have no time for.
  const deadlines = record ? [deadline] : [new Deadline(), new Deadline(() => deadline.isNear)];
  const { announced = [], failures = [] } = outbox
    ? await deliver(services, notifier, outbox, ...deadlines)
    : {};
  const errors = [...worked.errors, ...failures];
  const status = worked.status === "complete" && errors.length > 0 ? "partial" : worked.status;
  const result = {
    cluster,
    isPass: false,
    changed: 0,
    tokens: [],
    findings: [],
    ...worked,
    status,
    errors,
    announced,
  };
  if (rest && deadline.wasReached) {
    await queue.send([rest]);
    return { ...result, status: "continued" };
  }

  if (record && message.type === "scan") await afterDelivery(state, record, failures, message.scope);
  if (message.type !== "check" && message.run) {
    const messages = errors.map((text) => ({ message: text }));
    await reportOutcome(state, message.run, {
      reportId,
      outcome: {
        cluster: refOf(cluster),
        status,
        errors: messages,
        changed: result.changed,
        ...(stillInvalidated && { stillInvalidated }),
        finishedAt: instant(now()),
      },
    });
  }
  return result;
}

async function remindOwners(
  services: LambdaServices,
  message: Extract<Message, { type: "remind" }>,
  deadline: Deadline,
): Promise<Reconciled> {
  const { announced, failures: errors } = await remind(services, services.notifier, {
    expected: message.clusters,
    deadline,
  });
  if (deadline.wasReached) await services.queue.send([message]);
  const status = deadline.wasReached ? "continued" : errors.length > 0 ? "partial" : "complete";
  return {
    cluster: WHOLE_FLEET,
    status,
    isPass: false,
    errors,
    changed: 0,
    tokens: [],
    findings: [],
    announced,
  };
}

async function work(
  services: LambdaServices,
  message: ClusterMessage,
  cluster: Cluster,
  deadline: Deadline,
): Promise<Worked> {
  const find = (): Promise<Lookup> => findListed(services.fleet, message);
  const skipped: Worked = { status: "skipped", errors: [], outbox: null };
  if (message.type === "scan") {
    const { by, dryRun, run, checkpoint: from, scope, withFleet } = message;
    const result = await scanCluster(
      services,
      { cluster, find },
      { by, apply: !dryRun, pass: run ?? undefined, checkpoint: from, deadline, scope, withFleet },
    );
    if ("skipped" in result) return { ...skipped, outbox: result.outbox };
    if (!result.wasStored) return dryRunResult(services, message, result);
    const { record, tokens, findings, outbox, checkpoint } = result;
    const { lastPass } = record;
    const changed = tokens.filter(({ applied }) => applied?.pass === checkpoint.pass).length;
    const { status, errors } =
      deadline.wasReached || !lastPass ? { status: "partial" as const, errors: checkpoint.errors } : lastPass;
    return {
      isPass: true,
      record,
      status,
      errors,
      changed,
      tokens,
      findings,
      outbox,
      rest: { ...message, checkpoint },
    };
  }

  try {
    const found = await findForRequest(services, message);
    if (found.status !== "found") return skipped;
    if (message.type === "check")
      return {
        status: "complete",
        ...(await withSession(services, found, SELF, (session) => checkToken(session, message.token))),
      };
    const { checkpoint, outbox, stillInvalidated } = await withSession(
      services,
      found,
      message.by,
      (session) => restoreAll(session, message, deadline),
    );
    return {
      status: "complete",
      errors: checkpoint.errors,
      changed: checkpoint.restored,
      stillInvalidated,
      outbox,
      rest: { ...message, checkpoint },
    };
  } catch (error) {
    // A check that fails is left to SQS to deliver again, since someone may be locked out.
    if (!leavesBlind(error) || message.type === "check") throw error;
    return { status: "failed", errors: [error.message], outbox: null };
  }
}

/** A dry run leaves the cluster's records alone, so what it found is kept with its run. */
async function dryRunResult(
  services: Services,
  { run, scope }: Extract<Message, { type: "scan" }>,
  result: ScanResult,
): Promise<Worked> {
  const report = await reportOf(services, result, scope);
  const reportId = run === null ? undefined : await saveDryRun(services, run, report);
  const errors = report.errors.map(({ message }) => message);
  return { status: report.status, errors, tokens: result.tokens, outbox: null, reportId };
}
