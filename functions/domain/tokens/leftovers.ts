import { memoize, once, uniq } from "es-toolkit";
import { compareText, groupBy } from "../base/collections.ts";
import { qualified } from "../base/names.ts";
import { daysBetween, later } from "../base/time.ts";
import { someOf } from "../base/wording.ts";
import { mostPowerfulFirst } from "../events/severity.ts";
import type { Leftover } from "../fleet/leftovers.ts";
import { accountsNamedByRoles, mentionIndex } from "../kubernetes/account-mentions.ts";
import { type Grant, powerIndex, principal } from "../kubernetes/rbac.ts";
import { isKubernetesOwn } from "../kubernetes/rbac-findings.ts";
import type { ServiceAccount } from "../kubernetes/token-secret.ts";
import { tenantFor } from "../policy/merge.ts";
import { policyIn } from "../policy/namespaces.ts";
import type { Policy } from "../policy/policy.ts";
import { latestOf } from "./comeback.ts";
import type { TokenRecord } from "./record.ts";
import { lastAcceptedUse } from "./rules/activity.ts";

// The cluster's record must fit in one table item.
const MAX_BINDINGS = 20;
const MAX_BYTES = 40_000;

/** Calls with short-lived tokens are not in the part of the audit log that we read, so such a move would not show. */
function doubtAfterUse(tokens: TokenRecord[], since: string, unusedForDays: number): string | null {
  const used = tokens.map(lastAcceptedUse).reduce(later, null);
  return used !== null && daysBetween(used, since) <= unusedForDays
    ? `Its token was in use until ${used}, so its client may have moved to short-lived tokens of this account.`
    : null;
}

function bindingOf({ binding, namespace, role }: Grant): Leftover["bindings"][number] {
  return { namespace, name: binding.slice(binding.lastIndexOf("/") + 1), role };
}

/**
 * The accounts that have lost their last token Secret and still have bindings, without those that Kubernetes, a role or
 * the policy shows to be in use. `records` holds those of the tokens that are gone too.
 */
export function accountsWithoutToken(
  records: readonly TokenRecord[],
  accounts: ReadonlyMap<string, ServiceAccount>,
  grants: readonly Grant[],
  policy: Policy,
): Leftover[] {
  if (records.every(({ goneAt }) => goneAt === null)) return [];
  const holders = groupBy(
    grants.flatMap((grant) => uniq(grant.subjects.map(principal)).map((who) => ({ who, grant }))),
    ({ who }) => who,
  );
  const isNamedByRole = once(() => mentionIndex(accountsNamedByRoles(grants)));
  const powersOf = once(() => powerIndex(grants));
  const tenantIn = memoize((namespace: string) => tenantFor(policy.impersonate, namespace));
  const byAccount = groupBy(records, ({ namespace, secret }) => `${namespace}/${secret.serviceAccount}`);

  return [...byAccount].flatMap(([key, all]): Leftover | [] => {
    const account = accounts.get(key);
    if (!account) return [];
    const { namespace, name, uid } = account;
    // An account that was created again under its name never had these tokens.
    const tokens = all.filter(({ closed, secret }) => !closed && (secret.serviceAccountUid ?? uid) === uid);
    const last = latestOf(tokens);
    const subject = { kind: "ServiceAccount", namespace, name };
    const held = (holders.get(principal(subject)) ?? []).map(({ grant }) => grant);
    if (!last?.goneAt || held.length === 0) return [];
    // Kubernetes' controllers run outside any pod, with short-lived tokens.
    if (held.some((grant) => isKubernetesOwn(subject, grant))) return [];
    if (isNamedByRole()(account) || tenantIn(namespace) === name) return [];
    return {
      namespace,
      name,
      uid,
      owner: last.context.owner,
      since: last.goneAt,
      powers: powersOf()(namespace, name),
      bindings: held.slice(0, MAX_BINDINGS).map(bindingOf),
      moreBindings: Math.max(0, held.length - MAX_BINDINGS),
      managedBy: null,
      doubt: doubtAfterUse(tokens, last.goneAt, policyIn(policy, namespace).unusedForDays),
    };
  });
}

/** The most powerful first, and only as many as the cluster's record has room for. */
export function worstLeftovers(all: readonly Leftover[]): Leftover[] {
  let bytes = 0;
  return all
    .toSorted((a, b) => mostPowerfulFirst(a, b) || compareText(qualified(a), qualified(b)))
    .filter((one) => {
      bytes += Buffer.byteLength(JSON.stringify(one));
      return bytes <= MAX_BYTES;
    });
}

export function whatWasChecked({ skippedKinds = [] }: Policy, at: string): string {
  const skipped = skippedKinds.length > 0 ? ` (but not ${someOf(skippedKinds, 3)})` : "";
  return `Checked on ${at.slice(0, 10)}: pods, pod templates, custom resources${skipped}, roles that name the account, its IAM role annotation, and logged calls with token Secrets or stale tokens. Other calls with short-lived tokens are not seen.`;
}
