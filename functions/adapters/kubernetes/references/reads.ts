import type { ReferenceReads } from "../../../ports/references.ts";
import type { Client } from "../transport/client.ts";
import { listWorkloads, listWorkloadsOfKind } from "../workloads.ts";
import { listAccountUses } from "./account-uses.ts";
import { listClusterWideReferences } from "./cluster-wide.ts";
import { listReferencesAndCopies } from "./copies.ts";
import { listLinks, listLinksOfKind } from "./links.ts";

export function referenceReads(client: Client, ownerKeys: string[]): ReferenceReads {
  return {
    workloads: (namespace, names) => listWorkloads(client, namespace, ownerKeys, names),
    links: (namespace, names) => listLinks({ client, names, ownerKeys }, namespace),
    referrers(kind, where, names) {
      const lookup = { client, names, ownerKeys };
      return typeof kind === "string"
        ? listLinksOfKind(lookup, kind, typeof where === "string" ? where : undefined)
        : listWorkloadsOfKind(lookup, kind, where);
    },
    accountUses: (accounts, skipped) => listAccountUses(client, accounts, skipped),
    customReferences: (names, skipped, configMaps, namespaces) =>
      configMaps
        ? listReferencesAndCopies({ client, names, ownerKeys }, skipped, configMaps, namespaces)
        : listClusterWideReferences({ client, names, ownerKeys }, skipped),
  };
}
