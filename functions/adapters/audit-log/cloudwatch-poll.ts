import { CloudWatchLogsClient, FilterLogEventsCommand } from "@aws-sdk/client-cloudwatch-logs";
import type { AwsCredentialIdentityProvider } from "@smithy/types";
import { ClusterError, messageOf } from "../../domain/base/errors.ts";
import { type ClusterAddress, logGroupOf } from "../../domain/kubernetes/eks-address.ts";
import type { AuditLog } from "../../ports/fleet.ts";
import { CLIENT_OPTIONS, unseen } from "../aws/client-options.ts";
import { AUDIT_FILTER_PATTERN } from "./filter-pattern.ts";
import { parseMessage } from "./parse-event.ts";

/** CloudWatch reports each of these under more than one error name, so they are known by their words. */
const FIXES: [words: RegExp, causeAndFix: string][] = [
  [
    /Standard log class|INFREQUENT_ACCESS/i,
    "its class is Infrequent Access, which can be neither polled nor subscribed to. A group's class cannot be changed: export what you need from it, and create it again in the Standard class",
  ],
  [
    /\bKMS\b|\bkms:|ciphertext/,
    "it is encrypted with a KMS key that the access role cannot use. Deploy the current infra/access-role.yml, which grants kms:Decrypt through CloudWatch Logs, and check that the key is enabled and that its policy allows the role",
  ],
];

export function cloudWatchAuditLog(
  { region, name }: ClusterAddress,
  credentials: AwsCredentialIdentityProvider,
): AuditLog {
  const logGroupName = logGroupOf(name);
  return {
    async read(startTime, endTime, token) {
      // A region allows about five of these calls a second, which parallel passes share.
      const client = new CloudWatchLogsClient({ ...CLIENT_OPTIONS, maxAttempts: 10, region, credentials });
      try {
        const { events = [], nextToken } = await client.send(
          new FilterLogEventsCommand({
            logGroupName,
            logStreamNamePrefix: "kube-apiserver-audit-",
            filterPattern: AUDIT_FILTER_PATTERN,
            startTime,
            endTime,
            nextToken: token ?? undefined,
          }),
        );
        return {
          events: events.flatMap(({ message = "" }) => parseMessage(message) ?? []),
          next: nextToken ?? null,
        };
      } catch (error) {
        const what = `read the audit log ${logGroupName}`;
        const fix = FIXES.find(([words]) => words.test(messageOf(error).replaceAll(logGroupName, "")))?.[1];
        if (!fix) throw unseen(what, error);
        throw new ClusterError(`could not ${what}: ${fix} (${messageOf(error)})`, { cause: error });
      } finally {
        client.destroy();
      }
    },
  };
}
