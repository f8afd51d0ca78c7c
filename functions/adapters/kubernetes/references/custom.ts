import { chunk } from "es-toolkit";
import { ClusterError, orClusterError } from "../../../domain/base/errors.ts";
import { workflowUses } from "../../../domain/kubernetes/account-users.ts";
import { isReadForReferences, type Needs, needsOf } from "../../../domain/kubernetes/custom-resources.ts";
import { referencesThroughStores } from "../../../domain/kubernetes/external-secrets.ts";
import type { CustomReferences } from "../../../ports/references.ts";
import { apiPath } from "../api-path.ts";
import { listAccountReferences } from "./accounts.ts";
import { discoverKinds } from "./discovery.ts";
import { type Lookup, referrerOf } from "./referrer.ts";

export const KINDS_AT_ONCE = 4;

/** Lists each custom kind once for the whole cluster. Only what they need is kept, never the objects. */
export async function listCustomReferences(
  lookup: Lookup,
  skipped: readonly string[],
): Promise<CustomReferences> {
  const { client, names, ownerKeys } = lookup;
  const { kinds, unknownGroups } = await discoverKinds(client, (group) =>
    isReadForReferences({ group, kind: "*", resource: "*" }, skipped),
  );
  const search = { names, customKinds: new Set(kinds.map(({ kind }) => kind)) };
  const unread = unknownGroups.map((group) => ({
    kind: `*.${group}`,
    cause: `the server of the API group ${group} does not answer`,
  }));
  let needs: Needs[] = [];
  for (const batch of chunk(
    kinds.filter((kind) => isReadForReferences(kind, skipped)),
    KINDS_AT_ONCE,
  )) {
    const lists = batch.map(async (served) => {
      const { group, version, resource } = served;
      const kind = `${served.kind}.${group}`;
      const list = client.list(
        `${resource}.${group}`,
        apiPath(resource, { group, version }),
        (item) => {
          lookup.onObject?.(kind, item);
          return needsOf(item, served, referrerOf(kind, item, ownerKeys), search);
        },
        { isAddOn: true },
      );
      return { kind, read: await orClusterError(list) };
    });
    for (const { kind, read } of await Promise.all(lists)) {
      if (read instanceof ClusterError) unread.push({ kind, cause: read.message });
      else needs = needs.concat(read);
    }
  }

  const throughStores = referencesThroughStores(
    needs.flatMap(({ storeRequests = [] }) => storeRequests),
    needs.flatMap(({ store }) => store ?? []),
  );
  const throughAccounts = await listAccountReferences(lookup, [
    ...needs.flatMap(({ accountUses = [] }) => accountUses),
    ...workflowUses(needs.flatMap(({ workflow }) => workflow ?? [])),
  ]);
  return {
    references: [...needs.flatMap(({ references }) => references), ...throughStores, ...throughAccounts],
    unread,
  };
}
