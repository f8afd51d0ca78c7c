import * as z from "zod";

export const RBAC_GROUP = "rbac.authorization.k8s.io";

/** What a token can do, from the most dangerous to the least. */
export const power = z.enum(["cluster-admin", "escalates", "impersonates", "mints-tokens", "reads-secrets"]);
export type Power = z.infer<typeof power>;

export interface Rule {
  verbs: string[];
  apiGroups: string[];
  resources: string[];
  resourceNames: string[];
}

export interface RbacSubject {
  kind: string;
  name: string;
  namespace: string | null;
}

/** A RoleBinding or ClusterRoleBinding, with the rules of its role. */
export interface Grant {
  binding: string;
  role: string;
  /** Null for a ClusterRoleBinding. */
  namespace: string | null;
  subjects: RbacSubject[];
  rules: Rule[];
}

function covers(list: string[], wanted: string): boolean {
  return list.includes("*") || list.includes(wanted);
}

/** Whether a rule allows the verb on at least some objects of the resource. The caller checks resourceNames. */
export function allows(
  rule: Omit<Rule, "resourceNames">,
  verb: string,
  resource: string,
  group = "",
): boolean {
  return (
    covers(rule.apiGroups, group) &&
    covers(rule.verbs, verb) &&
    (covers(rule.resources, resource) || rule.resources.includes(resource.replace(/^.*\//, "*/")))
  );
}

/** Whether a rule allows every verb on every object, wherever it is bound. */
export function allowsEverything(rule: Rule): boolean {
  return rule.resourceNames.length === 0 && allows(rule, "*", "*", "*");
}

function powersGivenBy({ rules, namespace }: Grant): Power[] {
  // Users, groups and ClusterRoles are in no namespace, so a RoleBinding gives no right over them.
  // The exception is `bind`, with which a ClusterRole can be bound in that namespace.
  const isClusterWide = namespace === null;
  const tests: Record<Power, (rule: Rule) => boolean> = {
    "cluster-admin": (rule) => isClusterWide && allowsEverything(rule),
    escalates: (rule) =>
      ["roles", "clusterroles"].some(
        (resource) =>
          allows(rule, "bind", resource, RBAC_GROUP) ||
          ((isClusterWide || resource === "roles") && allows(rule, "escalate", resource, RBAC_GROUP)),
      ),
    impersonates: (rule) =>
      ["serviceaccounts", ...(isClusterWide ? ["users", "groups"] : [])].some((resource) =>
        allows(rule, "impersonate", resource),
      ),
    "mints-tokens": (rule) => allows(rule, "create", "serviceaccounts/token"),
    "reads-secrets": (rule) => ["get", "list", "watch"].some((verb) => allows(rule, verb, "secrets")),
  };
  return power.options.filter((name) => rules.some(tests[name]));
}

/** A subject as the API server names it: "User system:serviceaccount:ci:deployer" for a ServiceAccount. */
export function principal({ kind, name, namespace }: RbacSubject): string {
  return kind === "ServiceAccount" ? `User system:serviceaccount:${namespace}:${name}` : `${kind} ${name}`;
}

/** A ServiceAccount, and the groups that it is in. */
export function principalsOf(namespace: string, account: string): string[] {
  return [
    `User system:serviceaccount:${namespace}:${account}`,
    `Group system:serviceaccounts:${namespace}`,
    "Group system:serviceaccounts",
    "Group system:authenticated",
  ];
}

/** For a ServiceAccount, a grant that gives it each of its powers, the worst first. It may have them through a group. */
export function grantIndex(
  grants: readonly Grant[],
): (namespace: string, account: string) => [Power, Grant][] {
  const held = new Map<string, Map<Power, Grant>>();
  for (const grant of grants) {
    const given = powersGivenBy(grant).map((name) => [name, grant] as const);
    if (given.length === 0) continue;
    for (const who of grant.subjects.map(principal))
      held.set(who, new Map([...given, ...(held.get(who) ?? [])]));
  }
  return (namespace, account) => {
    const maps = principalsOf(namespace, account).flatMap((who) => held.get(who) ?? []);
    return power.options.flatMap((name): [Power, Grant][] => {
      const grant = maps.find((powers) => powers.has(name))?.get(name);
      return grant ? [[name, grant]] : [];
    });
  };
}

/** What a ServiceAccount's token can do. */
export function powerIndex(grants: readonly Grant[]): (namespace: string, account: string) => Power[] {
  const grantsOf = grantIndex(grants);
  return (namespace, account) => grantsOf(namespace, account).map(([name]) => name);
}
