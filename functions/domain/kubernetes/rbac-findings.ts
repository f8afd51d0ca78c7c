import { uniqBy } from "es-toolkit";
import * as z from "zod";
import { compareText, groupBy } from "../base/collections.ts";
import { count } from "../base/wording.ts";
import type { Grant, RbacSubject } from "./rbac.ts";
import { allows, allowsEverything, principal } from "./rbac.ts";

/** One finding for each type and subject. `binding`, `role` and `namespace` are those of its widest binding. */
export const rbacFindingSchema = z.object({
  type: z.enum(["mints-any-token", "dangling-binding"]),
  subject: z.string(),
  binding: z.string(),
  role: z.string(),
  /** Null for the whole cluster. */
  namespace: z.string().nullable(),
  fix: z.string(),
  /** How many more bindings give the subject the same finding. */
  otherBindingCount: z.number().optional(),
  /** Their names. Where the cluster has very many, only the first are named. */
  otherBindings: z.array(z.string()).optional(),
});
export type RbacFinding = z.infer<typeof rbacFindingSchema>;

/** The control plane's own identities. Groups such as system:authenticated hold everyone, so they do not count. */
export function isKubernetesOwn(subject: RbacSubject, { binding }: Grant): boolean {
  if (subject.kind === "ServiceAccount")
    return subject.namespace === "kube-system" && /\/(system|eks):/.test(binding);
  return /^(eks:|system:(masters$|nodes?(:|$)|kube-|apiserver$))/.test(subject.name);
}

/** A binding can also name a ServiceAccount as the user that it logs in as. */
function asAccount(subject: RbacSubject): RbacSubject {
  const [, namespace, name] = /^User system:serviceaccount:([^:]+):([^:]+)$/.exec(principal(subject)) ?? [];
  return namespace && name ? { kind: "ServiceAccount", namespace, name } : subject;
}

// The cluster's record must fit in one table item.
const MAX_FINDINGS = 200;
const MAX_OTHER_BINDINGS = 400;

interface Occurrence {
  type: RbacFinding["type"];
  subject: string;
  grant: Grant;
}

type AccountExists = (namespace: string, name: string) => boolean;

function occurrencesIn(grant: Grant, accountExists: AccountExists): Occurrence[] {
  const mintsAny = grant.rules.some(
    (rule) => rule.resourceNames.length === 0 && allows(rule, "create", "serviceaccounts/token"),
  );
  const found: Occurrence[] = [];
  for (const who of uniqBy(grant.subjects.map(asAccount), principal)) {
    if (isKubernetesOwn(who, grant)) continue;
    const subject = `${who.kind} ${who.namespace ? `${who.namespace}/` : ""}${who.name}`;
    if (mintsAny) found.push({ type: "mints-any-token", subject, grant });
    if (who.kind === "ServiceAccount" && !accountExists(who.namespace ?? "", who.name))
      found.push({ type: "dangling-binding", subject, grant });
  }
  return found;
}

function isAdmin({ rules }: Grant): boolean {
  return rules.some(allowsEverything);
}

function widestFirst(a: Grant, b: Grant): number {
  return (
    Number(a.namespace !== null) - Number(b.namespace !== null) ||
    Number(isAdmin(b)) - Number(isAdmin(a)) ||
    compareText(a.namespace ?? "", b.namespace ?? "") ||
    compareText(a.binding, b.binding)
  );
}

function fixFor({ type, grant }: Occurrence, others: number): string {
  const { binding, role, namespace } = grant;
  const more = count(others, "other binding");
  if (type === "dangling-binding")
    return `Remove the subject from ${binding}${others > 0 ? ` and ${more}` : ""}: whoever next creates that name gets its rights.`;
  // Narrowing one rule takes nothing from a subject that may do anything.
  const fix = isAdmin(grant)
    ? `${role} allows everything in ${namespace ?? "the cluster"}. Unless the subject is meant to be an administrator, bind a role with only what it needs.`
    : `Bind a role whose rule for serviceaccounts/token has resourceNames, in place of ${role}.`;
  return others > 0 ? `${fix} It has the same right through ${more}.` : fix;
}

export function rbacFindings(
  grants: readonly Grant[],
  accountExists: AccountExists,
): { findings: RbacFinding[]; leftOut: number } {
  const all = grants.toSorted(widestFirst).flatMap((grant) => occurrencesIn(grant, accountExists));
  const groups = [...groupBy(all, ({ type, subject }) => `${type} ${subject}`).values()];
  const kept = groups.slice(0, MAX_FINDINGS);
  const namesEach = Math.floor(MAX_OTHER_BINDINGS / (kept.filter((group) => group.length > 1).length || 1));
  const findings = kept.flatMap(([first, ...others]): RbacFinding[] => {
    if (!first) return [];
    const { type, subject, grant } = first;
    const { binding, role, namespace } = grant;
    const folded = others.length > 0 && {
      otherBindingCount: others.length,
      otherBindings: others.slice(0, namesEach).map((other) => other.grant.binding),
    };
    return [{ type, subject, binding, role, namespace, fix: fixFor(first, others.length), ...folded }];
  });
  return { findings, leftOut: groups.length - kept.length };
}
