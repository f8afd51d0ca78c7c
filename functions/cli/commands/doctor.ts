import { type Command, Option } from "commander";
import { apiClient } from "../../adapters/api/api-client.ts";
import { readPolicy } from "../../adapters/files/read-policy.ts";
import { inspect } from "../../adapters/kubernetes/inspector.ts";
import { type Diagnosis, diagnosis } from "../../domain/access/doctor/check.ts";
import { ClusterError, InputError, orClusterError } from "../../domain/base/errors.ts";
import { channelChecks, probeChannels } from "../../jobs/access/doctor-channels.ts";
import { checkCluster, notInEks } from "../../jobs/access/doctor-cluster.ts";
import { checkDeployment } from "../../jobs/access/doctor-deployment.ts";
import { admissionPolicy } from "../../render/manifests/admission-policy.ts";
import { commandLine, contextFlags, fixCommands } from "../../render/shell-commands.ts";
import { doctorTable } from "../../render/terminal/doctor.ts";
import { addCommand, type OutputFlags, single } from "../options.ts";
import { EXIT, originOf, printResult, progress } from "../terminal.ts";
import { localChannels } from "../wiring/channels.ts";
import { arnOf } from "../wiring/eks.ts";
import { Targets } from "../wiring/targets.ts";
import { groupOption } from "./rbac.ts";

interface Flags extends OutputFlags {
  group: string;
  sendTest?: boolean;
}

export function addDoctor(program: Command): void {
  addCommand(program, "doctor", {
    summary: "check a cluster or a deployment, and print the fix for each failure",
    description:
      "Check a cluster against the policy, or a deployment with --api, and print the fix for each failure. Nothing is changed. With --cluster and no --api, the cluster is reached through EKS, which also tells whether audit logging is on.",
    flags: ["policy", "kubeconfig", "context", "serviceAccounts", "accessRole", "api"],
    examples: [
      "token-reaper doctor --policy policy.yml",
      "token-reaper doctor --policy policy.yml --cluster prod-eu --service-accounts",
      "token-reaper doctor --api $API",
    ],
  })
    .addOption(
      single(
        new Option("--cluster <name|arn>", "an EKS cluster, or with --api one of the deployment's"),
      ).conflicts(["context", "kubeconfig"]),
    )
    .option("--send-test", "post a test message to each channel of the policy's notify")
    .addOption(groupOption().conflicts("api"))
    .action(async (flags: Flags) => {
      progress("checking");
      const result = flags.api === undefined ? await ofCluster(flags) : await ofDeployment(flags.api, flags);
      await printResult(flags, result, doctorTable);
      if (!result.passed) process.exitCode = EXIT.incomplete;
    });
}

async function ofDeployment(url: string, { cluster, sendTest = false }: Flags): Promise<Diagnosis> {
  return diagnosis(url, await checkDeployment(apiClient(url), { url, commandLine }, cluster, sendTest));
}

async function ofCluster(flags: Flags): Promise<Diagnosis> {
  const { group, serviceAccounts = false, sendTest = false } = flags;
  const policyFile = readPolicy(flags.policy);
  if (sendTest && !policyFile.notify?.length)
    throw new InputError("--send-test needs a --policy that has channels under notify");
  const channels = channelChecks(await probeChannels(policyFile, localChannels(flags), sendTest), sendTest);
  const targets = new Targets(flags);
  const { cluster: name } = flags;
  const target = await orClusterError(
    name === undefined
      ? targets.reach(null)
      : arnOf(name, policyFile.fleet ?? [], flags).then((id) => targets.reachKnown(null, { id, name })),
  );
  if (target instanceof ClusterError)
    return diagnosis(flags.cluster ?? "", [...notInEks(target), ...channels]);

  const { cluster } = target;
  // A caller who can only mint our tokens cannot carry out a fix.
  const asAdministrator =
    serviceAccounts && name === undefined
      ? ["--context", "ADMIN_CONTEXT"]
      : contextFlags(cluster, originOf(flags));
  const inspector = inspect(target.endpoint(), serviceAccounts);
  const checks = await checkCluster({
    cluster,
    inspector,
    serviceAccounts,
    hasOwnRights: !serviceAccounts && name === undefined,
    policyFile,
    group,
    commands: fixCommands(flags.policy, asAdministrator),
    printedAdmission: admissionPolicy,
    now: Date.now(),
  }).finally(inspector.close);
  return diagnosis(cluster.id || cluster.name, [...checks, ...channels]);
}
