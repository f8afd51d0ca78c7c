import { APPLY_MANIFESTS, type Check, type Commands, named } from "../../domain/access/doctor/check.ts";
import {
  auditLoggingVerdict,
  trackingVerdict,
  UNDECIDED_OVERRIDE,
  type Version,
  versionVerdict,
} from "../../domain/access/doctor/cluster-checks.ts";
import { expectationFor, type Found } from "../../domain/access/doctor/expectation.ts";
import { HOME_NAMESPACE } from "../../domain/access/identities.ts";
import { ClusterError, orClusterError } from "../../domain/base/errors.ts";
import type { Cluster } from "../../domain/kubernetes/cluster.ts";
import type { PolicyFile } from "../../domain/policy/file-schema.ts";
import { hasUndecidedOverride, resolvePolicy } from "../../domain/policy/overrides.ts";
import type { Policy } from "../../domain/policy/policy.ts";
import type { Inspector } from "../../ports/inspector.ts";
import { checkInstallation, type Inspection } from "./doctor-installation.ts";
import { checkStamps } from "./doctor-stamps.ts";

export interface Checkup
  extends Pick<Inspection, "inspector" | "serviceAccounts" | "hasOwnRights" | "printedAdmission"> {
  cluster: Cluster;
  policyFile: PolicyFile;
  group: string;
  commands: Commands;
  now: number;
}

const UNREACHABLE = "the cluster cannot be reached";
const NEED_RIGHTS = ["identities", "group", "admission-policy", "impersonation", "guard"];

function notChecked(checks: string[], why: string): Check[] {
  return checks.flatMap((check) => named(check, { status: "unknown", detail: `not checked: ${why}` }));
}

export async function checkCluster(checkup: Checkup): Promise<Check[]> {
  const { inspector, cluster, policyFile } = checkup;
  const { policy, doubts } = resolvePolicy(policyFile, cluster);
  const server = await orClusterError(inspector.version());
  return [
    ...(hasUndecidedOverride(policyFile, cluster)
      ? named("policy", UNDECIDED_OVERRIDE)
      : doubts.flatMap((detail) => named("policy", { status: "warning", detail }))),
    ...(server instanceof ClusterError ? unreachable(server) : await checkServer(checkup, policy, server)),
    ...named("audit-logging", auditLoggingVerdict(cluster, policy)),
  ];
}

/** The checks for a cluster that EKS could not describe. */
export function notInEks(error: ClusterError): Check[] {
  const fix =
    "Check the name, the region and your AWS credentials. An ARN reaches another account or region.";
  return [...unreachable(error, fix), ...notChecked(["audit-logging"], UNREACHABLE)];
}

function unreachable({ message: detail, status }: ClusterError, knownFix?: string): Check[] {
  const fix =
    status === null
      ? "Check the address and the credentials, and that this network can reach it."
      : "Use credentials that the cluster accepts.";
  return [
    ...named("reachable", { status: "failed", detail, fix: knownFix ?? fix }),
    ...notChecked(["version", "tracking", ...NEED_RIGHTS, "stamps"], UNREACHABLE),
  ];
}

async function checkServer(checkup: Checkup, policy: Policy, server: Version): Promise<Check[]> {
  const { inspector, serviceAccounts, group, commands, now } = checkup;
  const [since, read] = await Promise.all([
    orClusterError(inspector.trackingSince()),
    orClusterError(readRbac(inspector)),
  ]);
  const found = read instanceof ClusterError ? { namespaces: [], accounts: [], grants: [] } : read;
  const expectation = expectationFor(policy, group, commands, { server, ...found });
  const cannotRead = serviceAccounts
    ? { fix: APPLY_MANIFESTS, command: commands.install(expectation.installation) }
    : { fix: "Run doctor as an administrator, or as a member of the group with --service-accounts." };
  const unread = (check: string, { message }: ClusterError): Check[] =>
    named(check, { status: "failed", detail: message, ...cannotRead });
  // A scanner that is not installed is one failure, not two.
  const unreadTracking = (error: ClusterError): Check[] =>
    read instanceof ClusterError && read.message === error.message
      ? notChecked(["tracking"], "there is no scanner to read it as")
      : unread("tracking", error);

  return [
    ...named("reachable", { status: "ok", detail: "the API server answers" }),
    ...named("version", versionVerdict(server, policy)),
    ...(since instanceof ClusterError
      ? unreadTracking(since)
      : named("tracking", trackingVerdict(since, policy, now, commands))),
    ...(read instanceof ClusterError
      ? [...unread("identities", read), ...notChecked(NEED_RIGHTS.slice(1), "RBAC cannot be read")]
      : await checkInstallation({ ...checkup, expectation, grants: read.grants, unread })),
    ...(read instanceof ClusterError
      ? notChecked(["stamps"], "the cluster cannot be read")
      : named("stamps", ...(await checkStamps(inspector, policy, now)))),
  ];
}

async function readRbac(inspector: Inspector): Promise<Omit<Found, "server">> {
  const names = (objects: { name: string }[]): string[] => objects.map(({ name }) => name);
  return {
    namespaces: names(await inspector.namespaces()),
    accounts: names(await inspector.serviceAccounts(HOME_NAMESPACE)),
    grants: await inspector.grants(),
  };
}
