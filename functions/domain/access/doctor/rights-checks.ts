import { uniq } from "es-toolkit";
import { someOf } from "../../base/wording.ts";
import { type Grant, principalsOf } from "../../kubernetes/rbac.ts";
import { enforcesAnywhere } from "../../policy/namespaces.ts";
import { GUARD_NAME } from "../guard.ts";
import { HOME_NAMESPACE, type Identity } from "../identities.ts";
import { LIST_EVERYTHING, METRICS_PATH } from "../rights.ts";
import { type Access, accessesOf, describeAccess, isWithin } from "./access.ts";
import { APPLY_MANIFESTS, MAX_NAMED, type Verdict } from "./check.ts";
import { excessVerdicts, heldBy } from "./excess-rights.ts";
import { allowedAccesses, type Expectation, mintingOf } from "./expectation.ts";

const NO_METRICS = `may not get ${METRICS_PATH}, so without an audit log nothing tells whether stale tokens are accepted`;

/** What is lost without a right that the policy can do without. Null for a right that it needs. */
function limitWithout(access: Access, { policy }: Expectation): string | null {
  if (access.name === GUARD_NAME) return "may not read the guard, so doctor cannot check it as the scanner";
  const isEveryKind = accessesOf([LIST_EVERYTHING], null).every((all) => isWithin(all, [access]));
  return isEveryKind && !enforcesAnywhere(policy)
    ? "may not list every kind, so references from custom resources are unknown and no token could be retired"
    : null;
}

export function notInstalled(detail: string, { commands, installation }: Expectation): Verdict {
  return { status: "failed", detail, fix: APPLY_MANIFESTS, command: commands.install(installation) };
}

export function noIdentities({ commands, installation }: Expectation): Verdict {
  const detail = "none is installed, and a scan with your own rights needs none";
  const fix = "Only for a deployment or --service-accounts, apply the manifests:";
  return { status: "skipped", detail, fix, command: commands.install(installation) };
}

export function ownRightsVerdict(missing: readonly Access[], expectation: Expectation): Verdict {
  if (missing.length === 0)
    return { status: "ok", detail: "you may do all that a scan under this policy does" };
  return {
    status: missing.some((access) => limitWithout(access, expectation) === null) ? "failed" : "warning",
    detail: `you may not ${someOf(missing.map(describeAccess), MAX_NAMED)}`,
    fix: "Use a context that may. Or have the manifests of token-reaper rbac applied, and add --service-accounts.",
  };
}

function lacking(verb: string, missing: string[], expectation: Expectation): Verdict[] {
  return missing.length === 0 ? [] : [notInstalled(`${verb} ${someOf(missing, MAX_NAMED)}`, expectation)];
}

function presence(identity: Identity, expectation: Expectation): Verdict[] {
  const { needed, present, policy } = expectation;
  if (needed.includes(identity) === present.includes(identity)) return [];
  if (needed.includes(identity))
    return [notInstalled(`there is no ServiceAccount ${HOME_NAMESPACE}/${identity}`, expectation)];
  const why = enforcesAnywhere(policy) ? "evicts nothing" : "says mode: report";
  const use = identity === "invalidator" ? "; only restore and revoke use it" : "";
  return [{ status: "warning", detail: `is installed, but the policy ${why}${use}` }];
}

/** `missing` comes from access reviews. Excess rights come from the bindings, since a review asks about only one right. */
export function identityVerdicts(
  identity: Identity,
  missing: readonly Access[],
  grants: readonly Grant[],
  expectation: Expectation,
  lacksMetrics = false,
): Verdict[] {
  const allowed = allowedAccesses(identity, expectation);
  const needed = missing.filter((access) => limitWithout(access, expectation) === null);
  const limits = uniq([
    ...missing.flatMap((access) => limitWithout(access, expectation) ?? []),
    ...(lacksMetrics ? [NO_METRICS] : []),
  ]);
  const verdicts = [
    ...presence(identity, expectation),
    ...lacking("may not", needed.map(describeAccess), expectation),
    // The fix for a right that is needed brings these too.
    ...(needed.length > 0 ? [] : limits).map(
      (detail): Verdict => ({ ...notInstalled(detail, expectation), status: "warning" }),
    ),
    ...excessVerdicts(principalsOf(HOME_NAMESPACE, identity), allowed, grants, expectation),
  ];
  return verdicts.length > 0 ? verdicts : [{ status: "ok", detail: "has the rights it needs, and no more" }];
}

/** `beyondRbac` is what the caller, a member of the group, turns out to be allowed. Null for another caller. */
export function groupVerdicts(
  grants: readonly Grant[],
  beyondRbac: readonly Access[] | null,
  expectation: Expectation,
): Verdict[] {
  const { installation, needed, present } = expectation;
  const principals = [`Group ${installation.group}`, "Group system:authenticated"];
  const held = heldBy(principals, grants);
  const missing = needed.filter(
    (identity) => !mintingOf([identity]).every((access) => isWithin(access, held)),
  );
  const unexplained = (beyondRbac ?? []).filter((access) => !isWithin(access, held));
  const verdicts = [
    ...lacking("may not mint a token for", missing, expectation),
    ...excessVerdicts(principals, mintingOf([...needed, ...present]), grants, expectation),
  ];
  if (unexplained.length > 0) {
    verdicts.push({
      status: "failed",
      detail: `the caller may also ${someOf(unexplained.map(describeAccess), MAX_NAMED)}, and not through the group`,
      fix: "Remove the caller's other groups and bindings, and any access policy on its EKS access entry.",
    });
  }
  if (verdicts.length === 0) {
    const unseen = beyondRbac
      ? ""
      : " by RBAC; an EKS access policy shows only to a member, with --service-accounts";
    verdicts.push({ status: "ok", detail: `may mint our tokens, and nothing else${unseen}` });
  }
  return verdicts.map((verdict) => ({ ...verdict, subject: installation.group }));
}

/** Our group has neither right, so a member that has one got it from somewhere else. */
export const WIDER_RIGHTS_PROBES: Access[] = [
  { verb: "list", group: "", resource: "secrets", name: null, namespace: null },
  { verb: "create", group: "", resource: "serviceaccounts/token", name: null, namespace: HOME_NAMESPACE },
];
