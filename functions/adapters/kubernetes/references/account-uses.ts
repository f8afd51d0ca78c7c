import { chunk, uniq } from "es-toolkit";
import * as z from "zod";
import { ClusterError, orClusterError } from "../../../domain/base/errors.ts";
import { qualified, type TokenName } from "../../../domain/base/names.ts";
import {
  type AccountMention,
  accountsNamedBy,
  IAM_ROLE_ANNOTATION,
} from "../../../domain/kubernetes/account-mentions.ts";
import { isReadForReferences, skipsEveryKind } from "../../../domain/kubernetes/custom-resources.ts";
import { managerOf } from "../../../domain/tokens/manager.ts";
import type { AccountUses } from "../../../ports/references.ts";
import { apiPath } from "../api-path.ts";
import { metadataSchema } from "../metadata.ts";
import { type Client, METADATA_LIST } from "../transport/client.ts";
import { listAccountsOfWorkloads } from "../workloads.ts";
import { KINDS_AT_ONCE } from "./custom.ts";
import { discoverKinds } from "./discovery.ts";

/** A namespace costs nine requests, so beyond this many the whole cluster is listed. */
const FEW_NAMESPACES = 10;

const accountSchema = z.object({
  metadata: metadataSchema.extend({
    managedFields: z.array(z.object({ manager: z.string().default("") })).nullish(),
  }),
});
const iamRoleSchema = z.object({
  metadata: z.object({ annotations: z.object({ [IAM_ROLE_ANNOTATION]: z.string() }) }),
});

function marksOf(item: unknown): TokenName & { hasIamRole: boolean; manager: string | null } {
  const { namespace, name, labels, annotations, managedFields, ownerReferences } =
    accountSchema.parse(item).metadata;
  const manager = managerOf({
    labels,
    annotations: annotations ?? {},
    fieldManagers: (managedFields ?? []).map(({ manager }) => ({ name: manager, applies: false })),
    owners: ownerReferences ?? [],
  });
  return { namespace, name, hasIamRole: iamRoleSchema.safeParse(item).success, manager };
}

async function listCustomMentions(
  client: Client,
  names: ReadonlySet<string>,
  skipped: readonly string[],
): Promise<Pick<AccountUses, "mentions" | "unread">> {
  if (skipsEveryKind(skipped)) return { mentions: [], unread: ["custom resources"] };
  const { kinds, unknownGroups } = await discoverKinds(client, (group) =>
    isReadForReferences({ group, kind: "*", resource: "*" }, skipped),
  );
  const unread = [...unknownGroups];
  let mentions: AccountMention[] = [];
  const wanted = kinds.filter((kind) => isReadForReferences(kind, skipped));
  for (const batch of chunk(wanted, KINDS_AT_ONCE)) {
    const lists = batch.map(async ({ group, version, resource }) => {
      const what = `${resource}.${group}`;
      const narrow = (item: unknown): AccountMention[] =>
        accountsNamedBy(item).filter(({ name }) => names.has(name));
      const list = client.list(what, apiPath(resource, { group, version }), narrow, { isAddOn: true });
      return { what, read: await orClusterError(list) };
    });
    for (const { what, read } of await Promise.all(lists)) {
      if (read instanceof ClusterError) unread.push(what);
      else mentions = mentions.concat(read.flat());
    }
  }
  return { mentions, unread };
}

export async function listAccountUses(
  client: Client,
  accounts: readonly TokenName[],
  skipped: readonly string[],
): Promise<AccountUses> {
  const namespaces = uniq(accounts.map(({ namespace }) => namespace));
  const managers = new Map<string, string | null>();
  let used: TokenName[] = [];
  for (const namespace of namespaces.length > FEW_NAMESPACES ? [null] : namespaces) {
    const marked = await client.list("ServiceAccounts", apiPath("serviceaccounts", { namespace }), marksOf, {
      accept: METADATA_LIST,
    });
    for (const one of marked) managers.set(qualified(one), one.manager);
    used = used.concat(
      marked.filter(({ hasIamRole }) => hasIamRole),
      await listAccountsOfWorkloads(client, namespace),
    );
  }
  const usedKeys = new Set(used.map(qualified));
  const names = new Set(accounts.filter((one) => !usedKeys.has(qualified(one))).map(({ name }) => name));
  const custom =
    names.size > 0 ? await listCustomMentions(client, names, skipped) : { mentions: [], unread: [] };
  return { mentions: [...used, ...custom.mentions], unread: custom.unread, managers };
}
