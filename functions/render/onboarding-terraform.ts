import type { Onboarding } from "../domain/access/onboarding.ts";
import { ClusterError } from "../domain/base/errors.ts";
import { clusterArn } from "../domain/kubernetes/eks-address.ts";
import { accessLines, comment, explainSubscription, rightsNotes } from "./onboarding-script.ts";
import { blocks } from "./text.ts";

const SOURCE = "./node_modules/token-reaper/infra/terraform/cluster";

/** A quoted string, in which `${` and `%{` start no template and a control character cannot end the line. */
function quoted(text: string): string {
  const escaped = text
    .replace(/["\\]/g, "\\$&")
    .replace(/[$%](?=[$%{])|\p{Cc}/gu, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return `"${escaped}"`;
}

/** A JSON value as an HCL expression. */
export function hcl(value: unknown, indent = ""): string {
  if (typeof value === "string") return quoted(value);
  if (typeof value !== "object" || value === null) return String(value);
  const inner = `${indent}  `;
  if (Array.isArray(value)) {
    return value.every((item) => typeof item === "string")
      ? `[${value.map(quoted).join(", ")}]`
      : `[\n${value.map((item) => `${inner}${hcl(item, inner)},\n`).join("")}${indent}]`;
  }
  const fields = Object.entries(value).flatMap(([key, field]) =>
    field === undefined
      ? []
      : `${inner}${/^[a-z_]\w*$/i.test(key) ? key : quoted(key)} = ${hcl(field, inner)}\n`,
  );
  return `{\n${fields.join("")}${indent}}`;
}

/** The call of the module in infra/terraform/cluster. It says all that should be there, not only what is missing. */
export function onboardingTerraform(plan: Onboarding, filterPattern: string): string {
  const { cluster, role, access, rights, subscription } = plan;
  if (rights instanceof ClusterError) throw rights;
  const isPushed = subscription.step === "put" || subscription.step === "in-place";
  const call = {
    source: SOURCE,
    cluster_arn: clusterArn(cluster),
    access_entry:
      access.step === "aws-auth"
        ? null
        : { role_arn: role, groups: access.groups, user_name: access.username },
    audit_subscription: isPushed
      ? {
          name: subscription.filter.name,
          pattern: filterPattern,
          destination_arn: subscription.filter.destination,
        }
      : null,
    manifests: rights.manifests,
  };
  const intro = `Onboards ${clusterArn(cluster)}. The aws provider must be for its account and region, and the kubernetes provider for the cluster. Print this again after an upgrade, and when the policy changes.`;
  const exists =
    "The role already has an access entry. What is already there must be imported, unless this module made it: see docs/onboard.md.";
  return blocks(
    [
      ...comment([intro, ...rightsNotes(plan, rights.step)].join(" ")),
      ...(access.step === "aws-auth" ? accessLines(plan) : access.step === "create" ? [] : comment(exists)),
      ...(isPushed ? [] : comment(...explainSubscription(plan, subscription))),
    ],
    [`module ${quoted(`token_reaper_${cluster.name}`)} ${hcl(call)}`],
  );
}
