import { digest } from "../../domain/base/digest.ts";
import { ClusterError, orClusterError } from "../../domain/base/errors.ts";
import { qualified } from "../../domain/base/names.ts";
import { HOUR, instant } from "../../domain/base/time.ts";
import { count, someOf } from "../../domain/base/wording.ts";
import type { Leftover, StoredLeftovers } from "../../domain/fleet/leftovers.ts";
import { mentionIndex } from "../../domain/kubernetes/account-mentions.ts";
import type { StaleFinding } from "../../domain/stale/finding.ts";
import { accountsWithoutToken, whatWasChecked, worstLeftovers } from "../../domain/tokens/leftovers.ts";
import type { Judging } from "../base/pass.ts";
import type { Inventory } from "../tokens/inventory.ts";

/** Most accounts that lose a token still run pods, and listing those each hour would find the same. */
const IN_USE_FOR = 20 * HOUR;

async function unusedAmong({ api, policy }: Judging, accounts: Leftover[]): Promise<Leftover[]> {
  if (accounts.length === 0) return [];
  const { mentions, managers, unread } = await api.accountUses(accounts, policy.skippedKinds ?? []);
  const isUsed = mentionIndex(mentions);
  const doubt =
    unread.length > 0 ? `Its use could not be checked: ${someOf(unread, 2)} could not be read.` : null;
  return accounts
    .filter((account) => !isUsed(account))
    .map((one) => ({ ...one, managedBy: managers.get(qualified(one)) ?? null, doubt: doubt ?? one.doubt }));
}

/** Finds the leftovers of a whole cluster. It makes no request unless a bound account has lost its last token. */
export async function findLeftovers(
  pass: Judging,
  { live, absent, accounts, grants }: Inventory,
  findings: readonly StaleFinding[],
  before: StoredLeftovers | undefined,
): Promise<StoredLeftovers> {
  const at = instant(pass.now());
  const unchecked = (why: string): StoredLeftovers => ({
    accounts: [],
    check: { at, isComplete: false, detail: `Leftover ServiceAccounts were not looked for: ${why}.` },
  });
  const records = [...live, ...absent].map(({ record }) => record);
  const check = { at, isComplete: true, detail: whatWasChecked(pass.policy, at) };
  if (records.every(({ goneAt }) => goneAt === null)) return { accounts: [], check };
  if (accounts instanceof ClusterError || !Array.isArray(grants))
    return unchecked("the ServiceAccounts or their bindings could not be read");

  const sendsStaleToken = mentionIndex(
    findings.flatMap(({ namespace, facts, resolvedAt }) =>
      resolvedAt ? [] : { namespace, name: facts.serviceAccount },
    ),
  );
  const candidates = accountsWithoutToken(records, accounts, grants, pass.policy).filter(
    (one) => !sendsStaleToken(one),
  );
  if (candidates.length === 0) return { accounts: [], check };
  if (pass.deadline.isNear) return unchecked("the pass ran out of time");

  // An account that is listed is checked by every pass, so only one that has just fallen out of use can be late.
  const key = digest([candidates.map(({ uid }) => uid).sort(), pass.policy.hash]);
  const last = before?.checkedAll;
  const isRecent = last?.key === key && Math.abs(pass.now() - Date.parse(last.at)) < IN_USE_FOR;
  const listed = new Set(before?.accounts.map(({ uid }) => uid));
  const unused = await orClusterError(
    unusedAmong(
      pass,
      candidates.filter(({ uid }) => !isRecent || listed.has(uid)),
    ),
  );
  if (unused instanceof ClusterError) return unchecked("what uses them could not be read");

  const worst = worstLeftovers(unused);
  const leftOut = unused.length - worst.length;
  if (leftOut === 0) return { accounts: worst, check, checkedAll: isRecent ? last : { at, key } };
  const detail = `${check.detail} The list leaves out ${count(leftOut, "less powerful account")}.`;
  return { accounts: worst, check: { at, isComplete: false, detail } };
}
