import { someOf } from "../../base/wording.ts";
import { parseClusterArn, UNLISTED } from "../../kubernetes/eks-address.ts";
import { type BlindSpotKind, minuteUtc } from "../../report/blind-spots.ts";
import type { ClusterView } from "../../report/cluster-view.ts";
import type { Output } from "../../report/routes.ts";
import { type Check, MAX_NAMED, named, type Verdict } from "./check.ts";
import { auditLoggingOff } from "./cluster-checks.ts";

/** Builds the commands in a fix, so that each word stays one word and they go to the deployment that was checked. */
export interface DeploymentCommands {
  url: string;
  commandLine(...words: string[]): string;
}

export function subscribersVerdict(
  { topic, subscribers, listeners, channels }: Output<"notifications">,
  { commandLine }: DeploymentCommands,
): Verdict {
  const channel = channels.find(({ matchesAll, failure }) => matchesAll && failure === null);
  const isCovered = channel !== undefined || listeners.getEveryNotice;
  if (isCovered && subscribers > 0)
    return { status: "ok", detail: `confirmed subscribers to the topic: ${subscribers}` };
  if (isCovered) {
    const who = channel ? `${channel.name} gets every notification` : "a rule on the bus gets every notice";
    return {
      status: "warning",
      detail: `${who}, but nobody has subscribed to the topic, where the alarms go`,
    };
  }
  if (listeners.doubt) {
    const detail = `a notice that has no channel may not run: ${listeners.doubt}`;
    return { status: "failed", detail, fix: "Remove that cause, or subscribe to the topic with no filter." };
  }
  return {
    status: subscribers > 0 ? "warning" : "failed",
    detail:
      subscribers > 0
        ? "every subscription to the topic has a filter, so a notice that no filter, rule or channel matches does not run"
        : "nobody has confirmed a subscription to the topic, so alarms reach no one, and a notice that no rule or channel matches does not run",
    fix: "Subscribe, then follow the link in the message that SNS sends:",
    command: commandLine(
      ...["aws", "sns", "subscribe", "--region", topic.split(":")[3] ?? "REGION", "--topic-arn", topic],
      ...["--protocol", "email", "--notification-endpoint", "ADDRESS"],
    ),
  };
}

export function noClusters({ url, commandLine }: DeploymentCommands): Verdict {
  const command = commandLine("token-reaper", "scan", "--api", url);
  const fix = "Check the deployed policy's fleet, then start a pass:";
  return { status: "failed", detail: "no cluster has been scanned", fix, command };
}

function messagesOf({ blindSpots }: ClusterView, wanted: BlindSpotKind): string {
  const messages = blindSpots.filter(({ kind }) => kind === wanted).map(({ message }) => message);
  // Those about the audit log are few, and are whole sentences.
  return wanted === "audit-log" ? messages.join(" ") : someOf(messages, MAX_NAMED);
}

function passVerdict(cluster: ClusterView, { commandLine }: DeploymentCommands): Verdict {
  const { id, lastCompleteAt } = cluster;
  const last = lastCompleteAt
    ? `the last complete pass was at ${minuteUtc(lastCompleteAt)}`
    : "no pass has been complete";
  const tooOld = messagesOf(cluster, "too-old");
  if (tooOld) {
    const fix =
      "Check that the schedule is enabled, then the dead-letter queue and the reconcile function's log.";
    return { status: "failed", detail: tooOld, fix };
  }
  const unreadable = messagesOf(cluster, "unreadable");
  const partial = messagesOf(cluster, "partial");
  if (!unreadable && !partial) return { status: "ok", detail: last };
  // An account that could not be listed has a placeholder ARN, which --cluster does not accept.
  const isCluster = id !== null && !id.endsWith(UNLISTED);
  return {
    status: "failed",
    detail: unreadable ? `blind: ${unreadable}` : `the last pass was partial: ${partial}; ${last}`,
    fix: `Remove that cause.${isCluster ? " To look closer, with the deployed policy:" : ""}`,
    ...(isCluster && { command: commandLine("token-reaper", "doctor", "--cluster", id, "--policy", "FILE") }),
  };
}

function coverageVerdict(cluster: ClusterView): Verdict {
  const { id, name, audit, mode } = cluster;
  if (mode === null) return { status: "unknown", detail: "no pass has read the cluster yet" };
  const detail = messagesOf(cluster, "audit-log");
  if (!detail) {
    return audit.fresh && audit.lastEventAt
      ? {
          status: "ok",
          detail: `read by ${audit.via}; the latest event came in the hour from ${minuteUtc(audit.lastEventAt)}`,
        }
      : { status: "unknown", detail: "not checked: the cluster cannot be read" };
  }
  if (audit.logging === "off") {
    // The API does not tell whether the deployed policy says audit: off.
    const region = parseClusterArn(id ?? "")?.region ?? null;
    return { ...auditLoggingOff({ name, region }), status: "warning" };
  }
  if (audit.via === "none") {
    const fix =
      "Unless the policy says audit: off, check the log group's subscription filter, or set audit: auto to poll.";
    return { status: "warning", detail, fix };
  }
  if (audit.unreadHours || audit.skipped) {
    if (audit.via === "push") return { status: "warning", detail };
    const fix =
      "If this lasts, the log grows faster than it can be polled. Have it pushed, with the subscription that token-reaper onboard adds.";
    return { status: audit.skipped ? "failed" : "warning", detail, fix };
  }
  const fix = "Check that the cluster's log group gets audit events, and that the access role may read it.";
  return { status: audit.lastEventAt ? "failed" : "warning", detail, fix };
}

/** The check that warns of each remaining kind of blind spot. */
const WARNING_CHECKS: Partial<Record<BlindSpotKind, string>> = {
  "use-unknown": "tracking",
  paused: "pause",
  warning: "pass-warning",
};

export function deployedClusterChecks(
  cluster: ClusterView,
  subject: string,
  commands: DeploymentCommands,
): Check[] {
  const { blindSpots, departure } = cluster;
  if (departure) {
    const detail = messagesOf(cluster, departure.how === "deleted" ? "deleted" : "left");
    const fix =
      departure.invalidated > 0
        ? "See what offboard would do:"
        : "Check --cluster, and the deployed policy's fleet.";
    const command =
      departure.invalidated > 0
        ? {
            command: commands.commandLine(
              "token-reaper",
              "offboard",
              cluster.id ?? cluster.name,
              "--api",
              commands.url,
            ),
          }
        : {};
    return named("pass", { status: "failed", detail, fix, subject, ...command });
  }
  return [
    ...named("pass", { ...passVerdict(cluster, commands), subject }),
    ...blindSpots.flatMap(({ kind, message }) => {
      const check = WARNING_CHECKS[kind];
      return check ? named(check, { status: "warning", detail: message, subject }) : [];
    }),
    ...named("audit-coverage", { ...coverageVerdict(cluster), subject }),
  ];
}
