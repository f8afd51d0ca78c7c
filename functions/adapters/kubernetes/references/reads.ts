import type { ReferenceReads } from "../../../ports/references.ts";
import type { Client } from "../transport/client.ts";
import { listWorkloads, listWorkloadsNaming } from "../workloads.ts";
import { listAccountUses } from "./account-uses.ts";
import { listClusterWideReferences } from "./cluster-wide.ts";
import { listReferencesAndCopies } from "./copies.ts";
import { listLinks } from "./links.ts";

export function referenceReads(client: Client, ownerKeys: string[]): ReferenceReads {
  return {
    workloads: (namespace, names) => listWorkloads(client, namespace, ownerKeys, names),
    links: (namespace, names) => listLinks({ client, names, ownerKeys }, namespace),
    async referrersEverywhere(names) {
      const workloads = await listWorkloadsNaming(client, names, ownerKeys);
      return { workloads, links: await listLinks({ client, names, ownerKeys }) };
    },
    accountUses: (accounts, skipped) => listAccountUses(client, accounts, skipped),
    customReferences: (names, skipped, configMaps) =>
      configMaps
        ? listReferencesAndCopies({ client, names, ownerKeys }, skipped, configMaps)
        : listClusterWideReferences({ client, names, ownerKeys }, skipped),
  };
}
