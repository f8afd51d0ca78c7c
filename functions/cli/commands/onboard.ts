import { type Command, InvalidArgumentError, Option } from "commander";
import { AUDIT_FILTER_PATTERN } from "../../adapters/audit-log/filter-pattern.ts";
import { onboardingTarget } from "../../adapters/eks/onboarding-target.ts";
import { readPolicy } from "../../adapters/files/read-policy.ts";
import { isDestination } from "../../domain/access/onboarding.ts";
import { ClusterError, InputError } from "../../domain/base/errors.ts";
import { parseClusterArn, UNLISTED } from "../../domain/kubernetes/eks-address.ts";
import { performOnboarding, planOnboarding } from "../../jobs/access/onboard.ts";
import { rbacManifests } from "../../render/manifests/rbac.ts";
import { describeResult, onboardingScript } from "../../render/onboarding-script.ts";
import { onboardingTerraform } from "../../render/onboarding-terraform.ts";
import { addCommand, type TargetFlags } from "../options.ts";
import { complain, EXIT, print } from "../terminal.ts";
import { type GuardFlags, groupOption, guardChoice, guardOption, maxTokenOption } from "./rbac.ts";

interface Flags extends TargetFlags, GuardFlags {
  apply?: boolean;
  output: "script" | "terraform";
  enforce?: boolean;
  group: string;
  destination?: string[];
}

function parseCluster(text: string): string {
  const address = parseClusterArn(text);
  if (address ? address.name === UNLISTED : !/^[a-z0-9][-\w]{0,99}$/i.test(text))
    throw new InvalidArgumentError("Expected an EKS cluster's name or ARN.");
  return text;
}

export function parseDestination(arn: string, earlier: string[] = []): string[] {
  if (isDestination(arn)) return [...earlier, arn];
  throw new InvalidArgumentError(
    "Expected the AuditDestination output of the stack, or for a Kinesis stream that of infra/audit-destination.yml.",
  );
}

export function addOnboard(program: Command): void {
  addCommand(program, "onboard", {
    summary: "let a deployment into one EKS cluster",
    description:
      "Print, as a shell script, the access entry, the RBAC manifests and the audit subscription that a deployment needs in one EKS cluster. Run it with the AWS credentials of that cluster's administrator. Running it again is harmless.",
    flags: ["policy", "accessRole"],
    formats: [],
    examples: [
      "token-reaper onboard prod-eu",
      "token-reaper onboard prod-eu --apply --destination $AUDIT_DESTINATION",
      "token-reaper onboard prod-eu --apply --enforce --policy policy.yml",
      "token-reaper onboard prod-eu --output terraform > token-reaper.tf",
    ],
  })
    .argument("<cluster>", "its name in your account and region, or its ARN", parseCluster)
    .option("--apply", "make the changes instead of printing them")
    .option("--enforce", "add the identities that write, and the admission policy that confines them")
    .option(
      "--destination <arn>",
      "push the audit log to this AuditDestination; give several, and the first in reach is used (default: passes poll the log)",
      parseDestination,
    )
    .addOption(
      new Option("-o, --output <format>", "print a shell script, or the call of the Terraform module")
        .choices(["script", "terraform"])
        .default("script"),
    )
    .addOption(guardOption())
    .addOption(maxTokenOption())
    .addOption(groupOption())
    .action(onboard);
}

async function onboard(cluster: string, flags: Flags): Promise<void> {
  if (flags.apply && flags.output === "terraform")
    throw new InputError(
      "--output terraform prints what Terraform is to apply, so it cannot go with --apply",
    );
  const guard = guardChoice(flags);
  const policyFile = flags.policy === undefined ? null : readPolicy(flags.policy);
  const target = await onboardingTarget(cluster, flags.accessRole);
  try {
    const plan = await planOnboarding(target, {
      policyFile,
      enforce: flags.enforce ?? false,
      guard,
      group: flags.group,
      destinations: flags.destination ?? [],
      filterPattern: AUDIT_FILTER_PATTERN,
      manifestsOf: rbacManifests,
    });
    if (flags.output === "terraform") return await print(onboardingTerraform(plan, AUDIT_FILTER_PATTERN));
    if (!flags.apply) return await print(onboardingScript(plan));
    await print(`Onboarding ${target.cluster.id}\n`);
    for await (const result of performOnboarding(target, plan)) {
      const hasFailed = result instanceof ClusterError;
      if (hasFailed || (result.step === "access" && !result.isDone)) process.exitCode = EXIT.incomplete;
      if (hasFailed) complain(result.message);
      else await print(describeResult(plan, result));
    }
  } finally {
    target.close();
  }
}
