import { type Check, named } from "../../domain/access/doctor/check.ts";
import {
  type DeploymentCommands,
  deployedClusterChecks,
  noClusters,
  subscribersVerdict,
} from "../../domain/access/doctor/deployment-checks.ts";
import { RequestError } from "../../domain/base/errors.ts";
import { labelsAmong } from "../../domain/fleet/cluster-label.ts";
import type { Operations } from "../../ports/operations.ts";
import { allPages } from "../base/paging.ts";
import { channelChecks } from "./doctor-channels.ts";

function refusal(error: unknown): RequestError {
  if (error instanceof RequestError) return error;
  throw error;
}

/** Checks a deployment by what its API says, for one cluster or all. */
export async function checkDeployment(
  api: Pick<Operations, "clusters" | "notifications" | "testChannels" | "version" | "fleet">,
  commands: DeploymentCommands,
  cluster: string | undefined,
  sendTest = false,
): Promise<Check[]> {
  const [clusters, topic, deployed, fleet] = await Promise.all([
    allPages((paging) => api.clusters({ ...paging, cluster })).catch(refusal),
    (sendTest ? api.testChannels({}) : api.notifications({})).catch(refusal),
    api.version({}).catch(refusal),
    api.fleet({}).catch(refusal),
  ]);
  if (clusters instanceof RequestError && topic instanceof RequestError) {
    const fix = "Check that --api is the stack's ApiUrl, and that your AWS credentials may call it.";
    const unknown = { status: "unknown", detail: "not checked: the API does not answer" } as const;
    return [
      ...named("api", { status: "failed", detail: clusters.message, fix }),
      ...named("notifications", unknown),
      ...named("clusters", unknown),
    ];
  }

  const labelOf = labelsAmong(clusters instanceof RequestError ? [] : clusters);
  const failed = (check: string, { kind, message }: RequestError): Check[] =>
    named(check, {
      status: "failed",
      detail: message,
      fix:
        kind === "not-found"
          ? "Check --cluster, and the deployed policy's fleet."
          : "See the api function's log.",
    });
  return [
    ...(deployed instanceof RequestError
      ? failed("api", deployed)
      : named("api", {
          status: "ok",
          detail: `the API answers: version ${deployed.version}, with the policy ${deployed.policy}`,
        })),
    ...(fleet instanceof RequestError
      ? failed("fleet", fleet)
      : fleet.warnings.flatMap(({ message }) => named("fleet", { status: "warning", detail: message }))),
    ...(topic instanceof RequestError
      ? failed("notifications", topic)
      : [
          ...named("notifications", subscribersVerdict(topic, commands)),
          ...channelChecks(topic.channels, sendTest),
        ]),
    ...(clusters instanceof RequestError
      ? failed("clusters", clusters)
      : clusters.length === 0
        ? named("clusters", noClusters(commands))
        : clusters.flatMap((one) => deployedClusterChecks(one, labelOf(one), commands))),
  ];
}
