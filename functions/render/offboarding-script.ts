import { GUARD_NAME } from "../domain/access/guard.ts";
import { HOME_NAMESPACE, IDENTITIES } from "../domain/access/identities.ts";
import { defaultUsername, type Removal } from "../domain/access/offboarding.ts";
import { DEFAULT_GROUP, IMPERSONATION_ROLE, type Manifest } from "../domain/access/rights.ts";
import {
  type ClusterAddress,
  logGroupOf,
  parseClusterArn,
  roleArn,
  subscriptionFilterName,
} from "../domain/kubernetes/eks-address.ts";
import { rbacManifests } from "./manifests/rbac.ts";
import { comment } from "./onboarding-script.ts";
import { commandLine, type Shell } from "./shell-commands.ts";
import { blocks } from "./text.ts";

/** All that any flags install, last first. The namespace stays, since it may hold other people's objects. */
export function removableManifests(): Manifest[] {
  const writers = IDENTITIES.filter((identity) => identity !== "scanner");
  return rbacManifests({
    group: DEFAULT_GROUP,
    writers,
    tenants: [],
    admissionPolicy: true,
    listsCustomKinds: false,
  })
    .filter(({ kind }) => kind !== "Namespace")
    .reverse();
}

export const NAMESPACE_STAYS = `The namespace ${HOME_NAMESPACE} stays, since it may hold objects of your own.`;
export const GUARD_STAYS = "stays, since it works without token-reaper. To remove it:";

export function removeGuardCommand(shell: Shell): string {
  return shell.kubectl("delete", "validatingadmissionpolicybinding,validatingadmissionpolicy", GUARD_NAME);
}

function rightsLines({ manifests }: Removal, { kubectl }: Shell): string[] {
  const remove = ({ kind, metadata: { name, namespace } }: Manifest): string =>
    kubectl(
      ...(namespace ? ["-n", namespace] : []),
      "delete",
      "--ignore-not-found",
      kind.toLowerCase(),
      name,
    );
  const isPolicy = ({ kind }: Manifest): boolean => kind.startsWith("ValidatingAdmission");
  return [
    kubectl("delete", "rolebinding,role", "-A", "--field-selector", `metadata.name=${IMPERSONATION_ROLE}`),
    ...manifests.filter((one) => !isPolicy(one)).map(remove),
    `kinds=$(${kubectl("api-resources", "--api-group", "admissionregistration.k8s.io", "-o", "name")} || true)`,
    'case "$kinds" in *validatingadmissionpolicies*)',
    ...manifests.filter(isPolicy).map((one) => `  ${remove(one)}`),
    "esac",
  ];
}

/** A string in a JMESPath query. */
function literal(text: string): string {
  return `\`${JSON.stringify(text).replaceAll("`", "\\u0060")}\``;
}

function awsLines({ accessRole, group, destinations }: Removal, address: ClusterAddress): string[][] {
  const { name, region } = address;
  const role = roleArn(address, accessRole);
  const aws = (...words: string[]): string => commandLine("aws", ...words, "--region", region);
  const read = (query: string, ...words: string[]): string =>
    `$(${aws(...words, "--query", query, "--output", "text")})`;
  const entry = ["--cluster-name", name, "--principal-arn", role];
  const ofEntry = (query: string): string => read(query, "eks", "describe-access-entry", ...entry);
  const logGroup = ["--log-group-name", logGroupOf(name)];
  const filter = subscriptionFilterName(region);
  const toOurs = destinations.map((one) => `destinationArn==${literal(one)}`).join(" || ");
  const ourFilter = `subscriptionFilters[?filterName==${literal(filter)}${toOurs && ` && (${toOurs})`}].filterName`;
  return [
    [
      ...comment(`2. The group ${group} in the access entry, and the entry if nothing else is in it.`),
      `mode=${read("cluster.accessConfig.authenticationMode", "eks", "describe-cluster", "--name", name)}`,
      "entry= ours=",
      'case "$mode" in',
      `  API*) entry=${read(`accessEntries[?@==${literal(role)}]`, "eks", "list-access-entries", "--cluster-name", name)} ;;`,
      `  *) ${commandLine("echo", `Remove ${role} from mapRoles in the ConfigMap kube-system/aws-auth.`)} ;;`,
      "esac",
      `[ -z "$entry" ] || ours=${ofEntry(`accessEntry.kubernetesGroups[?@==${literal(group)}]`)}`,
      'if [ -n "$ours" ]; then',
      `  others=${ofEntry(`to_string(accessEntry.kubernetesGroups[?@!=${literal(group)}])`)}`,
      `  username=${ofEntry("accessEntry.username")}`,
      `  policies=${read("associatedAccessPolicies[].policyArn", "eks", "list-associated-access-policies", ...entry)}`,
      `  if [ "$others$policies" = '[]' ] && [ "$username" = ${commandLine(defaultUsername(role))} ]; then`,
      `    ${aws("eks", "delete-access-entry", ...entry)}`,
      "  else",
      `    ${aws("eks", "update-access-entry", ...entry)} --username "$username" --kubernetes-groups "$others"`,
      "  fi",
      "fi",
    ],
    [
      ...comment("3. Our audit subscription. Other filters stay."),
      `group=${read(`logGroups[?logGroupName==${literal(logGroupOf(name))}].logGroupName`, "logs", "describe-log-groups", "--log-group-name-prefix", logGroupOf(name))}`,
      "filter=",
      `[ -z "$group" ] || filter=${read(ourFilter, "logs", "describe-subscription-filters", ...logGroup)}`,
      `[ -z "$filter" ] || ${aws("logs", "delete-subscription-filter", ...logGroup, "--filter-name", filter)}`,
    ],
  ];
}

/** The script goes by what it finds when it runs, so it can be printed with no rights in the cluster's account. */
export function removalScript(removal: Removal, shell: Shell): string {
  const address = parseClusterArn(removal.cluster.id);
  const heading = `1. The identities, their rights and the admission policy. ${NAMESPACE_STAYS}`;
  const rights = [
    ...(address
      ? comment(
          `${heading} The context is the one that this command makes:`,
          commandLine("aws", "eks", "update-kubeconfig", "--name", address.name, "--region", address.region),
        )
      : comment(heading)),
    ...rightsLines(removal, shell),
    ...comment(`The guard, if there is one, ${GUARD_STAYS}`, removeGuardCommand(shell)),
  ];
  if (!address) return blocks(["set -e"], rights);
  // Another account may have a cluster, and so a log group, of the same name.
  const account = commandLine("aws", "sts", "get-caller-identity", "--query", "Account", "--output", "text");
  const refusal = commandLine("echo", `Use an administrator's credentials for account ${address.account}.`);
  const check = `[ "$(${account} --region ${address.region})" = ${address.account} ] || { ${refusal} >&2; exit 1; }`;
  return blocks(["set -e", check], rights, ...awsLines(removal, address));
}
