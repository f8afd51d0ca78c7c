import { stringify } from "yaml";
import { HOME_NAMESPACE } from "../domain/access/identities.ts";
import {
  NEEDS_POLICY,
  type Onboarding,
  type RightsStep,
  type StepResult,
  type SubscriptionStep,
} from "../domain/access/onboarding.ts";
import { FIELD_MANAGER, IMPERSONATION_ROLE, isGuardBinding, MINT_ROLE } from "../domain/access/rights.ts";
import { ClusterError } from "../domain/base/errors.ts";
import { count } from "../domain/base/wording.ts";
import { hasAdmissionPolicies } from "../domain/kubernetes/cluster.ts";
import { auditLoggingCommand, clusterArn, logGroupOf } from "../domain/kubernetes/eks-address.ts";
import { enforcesAnywhere } from "../domain/policy/namespaces.ts";
import { manifestsYaml } from "./manifests/rbac.ts";
import { commandLine } from "./shell-commands.ts";
import { blocks, escapeControls, paragraph, WIDTH, wrap } from "./text.ts";

/** A sentence, then any lines to copy. */
export type Note = [string, ...string[]];

function aws({ cluster }: Onboarding, ...words: string[]): string {
  return commandLine("aws", ...words, "--region", cluster.region);
}

function kubectlOn({ cluster }: Onboarding, ...words: string[]): string {
  return commandLine("kubectl", "--context", clusterArn(cluster), ...words);
}

function awsAuthMapping({ role, group }: Onboarding): string[] {
  const mapping = { rolearn: role, username: "token-reaper:{{SessionName}}", groups: [group] };
  return stringify([mapping], { version: "1.1" }).trimEnd().split("\n");
}

const AWS_AUTH =
  "The cluster has no access entries. Add this to mapRoles, with: kubectl -n kube-system edit configmap aws-auth";

function withoutPush({ policy }: Onboarding): string {
  return policy.audit === "auto"
    ? "Polling covers it: each pass reads the audit log itself."
    : "Polling would cover it, but the policy says audit: push, so no stale token will be found here.";
}

/** Why the subscription is left as it is. */
export function explainSubscription(
  plan: Onboarding,
  subscription: Exclude<SubscriptionStep, { step: "put" }>,
): Note {
  const { name, account, region } = plan.cluster;
  switch (subscription.step) {
    case "in-place":
      return [`The audit log is already pushed to ${subscription.filter.destination}.`];
    case "taken": {
      const { name: filter, destination } = subscription.filter;
      const which = ["--log-group-name", logGroupOf(name), "--filter-name", filter];
      return [
        `The filter ${filter} pushes to ${destination}, and is left as it is. ${withoutPush(plan)} If that filter is no longer wanted, remove it and run this again:`,
        aws(plan, "logs", "delete-subscription-filter", ...which),
      ];
    }
    case "audit-off":
      return ["The policy says audit: off, so the audit log is not read."];
    case "logging-off":
      return [
        "The cluster writes no audit log, so no stale token can be found in it. CloudWatch charges for one. To turn it on:",
        auditLoggingCommand(plan.cluster),
      ];
    case "no-destination":
      return [`No --destination was given, so the audit log is not pushed. ${withoutPush(plan)}`];
    case "out-of-reach":
      return [`No --destination can be reached from ${account} in ${region}. ${withoutPush(plan)}`];
  }
}

export function rightsNotes(plan: Onboarding, step: RightsStep["step"]): string[] {
  if (step === "read")
    return enforcesAnywhere(plan.policy)
      ? ["The policy says mode: enforce here, which needs --enforce."]
      : [];
  if (hasAdmissionPolicies(plan)) return [];
  return [
    `Kubernetes 1.${plan.minor} has no admission policies, so RBAC alone confines the identities that write.`,
  ];
}

export function comment(text: string, ...verbatim: string[]): string[] {
  return [...wrap(text, WIDTH - 2), ...verbatim.map((line) => `  ${escapeControls(line)}`)].map(
    (line) => `# ${line}`,
  );
}

const RECREATED = "The role was created again after its access entry, which therefore lets nobody in.";

function doubtAbout(access: Onboarding["access"]): string {
  return "doubt" in access && access.doubt
    ? ` If the role was created again since, the entry no longer works. That was not checked: ${access.doubt}`
    : "";
}

export function accessLines(plan: Onboarding): string[] {
  const { access, cluster, role, group } = plan;
  if (access.step === "aws-auth") return comment(`1. ${AWS_AUTH}`, ...awsAuthMapping(plan));
  if (access.step === "in-place")
    return comment(`1. The access entry already puts ${role} in the group ${group}.${doubtAbout(access)}`);
  const onEntry = (verb: string, ...words: string[]): string =>
    aws(plan, "eks", verb, "--cluster-name", cluster.name, "--principal-arn", role, ...words);
  const held = [
    ...(access.username === null ? [] : ["--username", access.username]),
    "--kubernetes-groups",
    ...access.groups,
  ];
  if (access.step !== "replace") {
    return [
      ...comment(`1. The access entry. It grants nothing but a group.${doubtAbout(access)}`),
      onEntry(`${access.step}-access-entry`, ...held),
    ];
  }
  const tags = Object.keys(access.tags).length > 0 ? ["--tags", JSON.stringify(access.tags)] : [];
  return [
    ...comment(`1. ${RECREATED} The entry is made again, with all that it holds.`),
    onEntry("delete-access-entry"),
    onEntry("create-access-entry", ...held, ...tags),
    ...access.policies.map(({ arn, scope }) =>
      onEntry("associate-access-policy", "--policy-arn", arn, "--access-scope", JSON.stringify(scope)),
    ),
  ];
}

function subscriptionLines(plan: Onboarding): string[] {
  const { subscription, cluster } = plan;
  if (subscription.step !== "put") {
    const [sentence, ...commands] = explainSubscription(plan, subscription);
    return comment(`3. ${sentence}`, ...commands);
  }
  const { filter, others } = subscription;
  const crowded = ` The log group also has ${others.join(", ")}, so AWS may find no free slot. ${withoutPush(plan)}`;
  const which = ["--log-group-name", logGroupOf(cluster.name), "--filter-name", filter.name];
  const what = ["--filter-pattern", filter.pattern, "--destination-arn", filter.destination];
  return [
    ...comment(`3. The audit subscription.${others.length > 1 ? crowded : ""}`),
    aws(plan, "logs", "put-subscription-filter", ...which, ...what),
  ];
}

/** The script reads the rights in place when it runs, so it can be printed from outside the cluster's network. */
function rightsLines(plan: Onboarding, rights: RightsStep): string[] {
  const { step, tenantNamespaces } = rights;
  const manifests = rights.manifests.filter((manifest) => !isGuardBinding(manifest));
  const kubectl = (...words: string[]): string => kubectlOn(plan, ...words);
  const apply = (objects: typeof manifests): string =>
    `${kubectl("apply", "--server-side", "--force-conflicts", "--field-manager", FIELD_MANAGER, "-f", "-")} <<'MANIFESTS'\n${manifestsYaml(objects)}MANIFESTS`;
  const getMintRole = ["-n", HOME_NAMESPACE, "get", "role", MINT_ROLE, "--ignore-not-found"];
  const identities = `identities=$(${kubectl(...getMintRole, "-o", "jsonpath={.rules[*].resourceNames[*]}")})`;
  const kept = tenantNamespaces.map((namespace) => `,metadata.namespace!=${namespace}`).join("");
  const formerTenants = ["-A", "--field-selector", `metadata.name=${IMPERSONATION_ROLE}${kept}`];
  switch (step) {
    case "read":
      return [...comment("Any identities that write are left as they are."), apply(manifests)];
    case "enforce":
      return [
        ...comment("Impersonation ends first in any namespace that the policy no longer names."),
        kubectl("delete", "rolebinding,role", ...formerTenants),
        apply(manifests),
      ];
    case "enforce-without-policy":
      return [
        identities,
        `tenants=$(${kubectl("get", "rolebinding", ...formerTenants, "-o", "name")})`,
        'case "$identities $tenants" in *evictor* | *rolebinding*)',
        `  ${commandLine("echo", NEEDS_POLICY)} >&2; exit 1 ;;`,
        "esac",
        apply(manifests),
      ];
  }
}

/** Server-side apply would add Deny beside a Warn that another tool wrote, and the server refuses the two together. */
function guardLines(plan: Onboarding, { guard, manifests }: RightsStep): string[] {
  if (!guard) return [];
  return [
    ...comment(`The guard against new token Secrets goes into mode ${guard}.`),
    `${kubectlOn(plan, "apply", "-f", "-")} <<'MANIFESTS'\n${manifestsYaml(manifests.filter(isGuardBinding))}MANIFESTS`,
  ];
}

/** What is still to do, as a shell script. */
export function onboardingScript(plan: Onboarding): string {
  const { cluster, rights } = plan;
  if (rights instanceof ClusterError) throw rights;
  const intro = `Onboards ${clusterArn(cluster)}. Nothing has been changed: run this script, or add --apply.`;
  const title =
    rights.step === "read" ? "2. The identity that reads." : "2. The identities that read and write.";
  const heading = comment(
    [title, ...rightsNotes(plan, rights.step), "The context is the one that this command makes:"].join(" "),
    aws(plan, "eks", "update-kubeconfig", "--name", cluster.name),
  );
  const steps = [
    accessLines(plan),
    [...heading, ...rightsLines(plan, rights), ...guardLines(plan, rights)],
    subscriptionLines(plan),
  ];
  return blocks([...comment(intro), "set -e"], ...steps);
}

function resultNote(plan: Onboarding, result: StepResult): Note {
  const { access, role, group, subscription } = plan;
  if ("applied" in result) {
    const { step, applied, keptWriters, formerTenants } = result;
    const notes = keptWriters ? ["The identities that write are left as they are."] : rightsNotes(plan, step);
    if (formerTenants.length > 0) notes.push(`Ended impersonation in ${formerTenants.join(", ")}.`);
    if ("guard" in plan.rights && plan.rights.guard) notes.push(`The guard is in mode ${plan.rights.guard}.`);
    const purpose = step === "read" ? "reading" : "reading and writing";
    return [[`Applied ${count(applied, "manifest")} for ${purpose}.`, ...notes].join(" ")];
  }
  if (result.step === "access") {
    if (!result.isDone) return [AWS_AUTH, ...awsAuthMapping(plan)];
    const subject = access.step === "aws-auth" ? "aws-auth" : "The access entry";
    if (access.step === "replace")
      return [`${RECREATED} The entry was made again with all that it held, and has the group ${group}.`];
    const when = access.step === "create" || access.step === "update" ? "now" : "already";
    return [`${subject} ${when} puts ${role} in the group ${group}.${doubtAbout(access)}`];
  }
  if (subscription.step !== "put") return explainSubscription(plan, subscription);
  return result.isDone
    ? [`The audit log is now pushed to ${subscription.filter.destination}.`]
    : [`The log group has no free slot beside ${subscription.others.join(", ")}. ${withoutPush(plan)}`];
}

/** What one step of --apply did. */
export function describeResult(plan: Onboarding, result: StepResult): string {
  return bullet(resultNote(plan, result));
}

export function bullet([sentence, ...verbatim]: Note): string {
  const lines = [...paragraph(sentence, "- "), ...verbatim.map((line) => `    ${escapeControls(line)}`)];
  return `${lines.join("\n")}\n`;
}
