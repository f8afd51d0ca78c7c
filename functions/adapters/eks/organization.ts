import type { Account } from "@aws-sdk/client-organizations";
import { ClusterError, messageOf, orClusterError } from "../../domain/base/errors.ts";
import { MINUTE } from "../../domain/base/time.ts";
import type { AccountGroup } from "../../domain/policy/fleet-entries.ts";
import { CLIENT_OPTIONS, isAwsError } from "../aws/client-options.ts";
import type { Accounts } from "./accounts.ts";

/** Organizations allows a few calls a second, and every cluster of a pass asks about its account. */
const MEMBER_FOR = 2 * MINUTE;
/** A listing that failed, or that lacks an account, has graver effects and is trusted for less time. */
const OTHERWISE_FOR = 10_000;

/** No role can be assumed in such an account. One that is about to be closed still runs its clusters. */
const OUT_OF_USE = ["PENDING_ACTIVATION", "SUSPENDED", "CLOSED"];

type Members = Set<string> | ClusterError;

export interface Organization {
  /** Always asks AWS. */
  list(group: AccountGroup): Promise<Members>;
  /** Gives the error where a group that might hold the account could not be listed. */
  holds(groups: AccountGroup[], account: string): Promise<boolean | ClusterError>;
  requireListed(group: AccountGroup): Promise<void>;
}

export function organizationOf(accounts: Accounts): Organization {
  /** `at` is null while the listing is under way. */
  const listings = new Map<string, { members: Promise<Members>; at: number | null }>();
  const keyOf = ({ listedBy, unit }: AccountGroup): string => `${listedBy}/${unit}`;

  function list(group: AccountGroup): Promise<Members> {
    const listing: { members: Promise<Members>; at: number | null } = {
      at: null,
      members: orClusterError(membersOf(accounts, group)).finally(() => {
        listing.at = Date.now();
      }),
    };
    listings.set(keyOf(group), listing);
    return listing.members;
  }

  function recent(group: AccountGroup, maxAge: number): Promise<Members> | null {
    const held = listings.get(keyOf(group));
    return held && (held.at === null || Date.now() - held.at < maxAge) ? held.members : null;
  }

  const current = (group: AccountGroup): Promise<Members> => recent(group, OTHERWISE_FOR) ?? list(group);

  return {
    list,
    async holds(groups, account) {
      for (const group of groups) {
        const members = await recent(group, MEMBER_FOR);
        if (members instanceof Set && members.has(account)) return true;
      }
      let failure: ClusterError | null = null;
      for (const group of groups) {
        const members = await current(group);
        if (members instanceof ClusterError) failure ??= members;
        else if (members.has(account)) return true;
      }
      return failure ?? false;
    },
    async requireListed(group) {
      const members = await current(group);
      if (members instanceof ClusterError) throw members;
    },
  };
}

async function membersOf(accounts: Accounts, { listedBy, unit }: AccountGroup): Promise<Set<string>> {
  // Loaded here, so that a fleet of named accounts does not pay for it at each start.
  const sdk = await import("@aws-sdk/client-organizations");
  const { region } = await accounts.home();
  const { credentials } = accounts.signingFor(listedBy);
  const client = new sdk.OrganizationsClient({ ...CLIENT_OPTIONS, region, credentials });
  const found: Account[] = [];
  try {
    if (unit === null)
      for await (const { Accounts = [] } of sdk.paginateListAccounts({ client }, {})) found.push(...Accounts);
    // The loop also visits the units that it appends.
    const parents = unit === null ? [] : [unit];
    for (const ParentId of parents) {
      for await (const { Accounts = [] } of sdk.paginateListAccountsForParent({ client }, { ParentId }))
        found.push(...Accounts);
      for await (const page of sdk.paginateListOrganizationalUnitsForParent({ client }, { ParentId }))
        parents.push(...(page.OrganizationalUnits ?? []).flatMap(({ Id }) => Id ?? []));
    }
  } catch (cause) {
    const what = unit === null ? "the organisation" : `the unit ${unit}`;
    throw new ClusterError(
      `could not list the accounts of ${what} from ${listedBy}: ${messageOf(cause)}${fixFor(cause)}`,
      { cause },
    );
  } finally {
    client.destroy();
  }
  return new Set(found.flatMap(({ Id, State = "" }) => (Id && !OUT_OF_USE.includes(State) ? Id : [])));
}

function fixFor(cause: unknown): string {
  if (isAwsError(cause, "ParentNotFoundException")) return "; correct the id in the policy's fleet";
  return isAwsError(cause, "AccessDeniedException") || isAwsError(cause, "AWSOrganizationsNotInUseException")
    ? "; set listedBy to the management account or a delegated administrator, and give the role there the rights in infra/access-role.yml"
    : "";
}
