import type { TokenName } from "../base/names.ts";
import { eachMapping, isFields, textAt, textsOf } from "./mentions/fields.ts";
import type { Grant } from "./rbac.ts";

/** With this annotation, a ServiceAccount's short-lived tokens log in to AWS. */
export const IAM_ROLE_ANNOTATION = "eks.amazonaws.com/role-arn";

/** A name that something gives for a ServiceAccount. A null namespace stands for every namespace. */
export interface AccountMention {
  namespace: string | null;
  name: string;
}

const ACCOUNT_KEY = /service[-_]?account|^sa(name|ref)?$/i;
const USER_NAME = /system:serviceaccount:([-a-z0-9]+):([-.a-z0-9]+)/g;

function usersIn(text: string): AccountMention[] {
  return [...text.matchAll(USER_NAME)].map(([, namespace = "", name = ""]) => ({ namespace, name }));
}

/**
 * The ServiceAccounts that a custom resource names, such as in `serviceAccountName` or `serviceAccountRef`. Operators
 * differ in where they look for one, so a name counts in every namespace that the object speaks of.
 */
export function accountsNamedBy(object: unknown): AccountMention[] {
  if (!isFields(object)) return [];
  const { metadata, status: _, ...body } = object;
  const names = new Set<string>();
  const namespaces = new Set([textAt(metadata, "namespace") ?? null]);
  const users: AccountMention[] = [];
  eachMapping(body, (fields, keys) => {
    const isReference = fields.kind === "ServiceAccount" || ACCOUNT_KEY.test(keys.at(-1) ?? "");
    for (const [key, value] of Object.entries(fields))
      for (const text of textsOf(key, value)) {
        if (/namespaces?$/i.test(key)) namespaces.add(text);
        else if (ACCOUNT_KEY.test(key) || (isReference && key === "name")) names.add(text);
        if (text.includes("system:serviceaccount:")) users.push(...usersIn(text));
      }
  });
  const named = [...names].flatMap((text) => {
    const [, namespace, name] = /^([^/:]+)[/:]([^/:]+)$/.exec(text) ?? [];
    return namespace && name
      ? { namespace, name }
      : [...namespaces].map((namespace) => ({ namespace, name: text }));
  });
  return [...named, ...users];
}

/** The ServiceAccounts that someone may mint tokens for, impersonate or read by name. */
export function accountsNamedByRoles(grants: readonly Grant[]): AccountMention[] {
  return grants.flatMap(({ namespace, rules }) =>
    rules.flatMap(({ resources, resourceNames }) => {
      const isAboutAccounts = resources.some((resource) => /^(serviceaccounts|\*)(\/|$)/.test(resource));
      return resourceNames.flatMap((name) => [
        ...usersIn(name),
        ...(isAboutAccounts ? [{ namespace, name }] : []),
      ]);
    }),
  );
}

export function mentionIndex(mentions: readonly AccountMention[]): (account: TokenName) => boolean {
  const keys = new Set(mentions.map(({ namespace, name }) => `${namespace ?? ""}/${name}`));
  return ({ namespace, name }) => keys.has(`${namespace}/${name}`) || keys.has(`/${name}`);
}
