import { ClusterError, orClusterError } from "../../../domain/base/errors.ts";
import { isSkipped, skipsEveryKind } from "../../../domain/kubernetes/custom-resources.ts";
import { RBAC_GROUP } from "../../../domain/kubernetes/rbac.ts";
import type { Reference } from "../../../domain/kubernetes/references.ts";
import { WORKLOAD_KINDS } from "../../../domain/kubernetes/workload.ts";
import type { CustomReferences } from "../../../ports/references.ts";
import { apiPath } from "../api-path.ts";
import { toNamespace } from "../metadata.ts";
import { METADATA_LIST } from "../transport/client.ts";
import { listCustomReferences } from "./custom.ts";
import type { Lookup } from "./referrer.ts";
import { listClusterRoleReferences } from "./roles.ts";
import { listReferencesAcross } from "./workload-text.ts";

const CLUSTER_ROLES = { kind: "ClusterRole", group: RBAC_GROUP, resource: "clusterroles" };
/** Pods and ReplicaSets are most of a cluster, and repeat the templates of these kinds. */
const TEMPLATE_KINDS = WORKLOAD_KINDS.filter(({ kind }) => kind !== "Pod" && kind !== "ReplicaSet");

/** If the Namespaces cannot be listed, none is known to exist, so more references count. */
async function withoutRuledOut({ client }: Lookup, references: Reference[]): Promise<Reference[]> {
  if (!references.some(({ unlessExists }) => unlessExists)) return references;
  const names = await orClusterError(
    client.list("Namespaces", apiPath("namespaces"), (item) => toNamespace(item).name, {
      accept: METADATA_LIST,
    }),
  );
  const existing = new Set(names instanceof ClusterError ? [] : names);
  return references.filter(({ unlessExists = "" }) => !existing.has(unlessExists));
}

/** The references that can come from outside a Secret's namespace. */
export async function listClusterWideReferences(
  lookup: Lookup,
  skipped: readonly string[],
): Promise<CustomReferences> {
  const skipsAll = skipsEveryKind(skipped);
  let { references, unread }: CustomReferences = skipsAll
    ? { references: [], unread: [] }
    : await listCustomReferences(lookup, skipped);
  const lists = [CLUSTER_ROLES, ...TEMPLATE_KINDS]
    .filter((kind) => skipsAll || !isSkipped(kind, skipped))
    .map(async (kind) => {
      const list =
        kind === CLUSTER_ROLES ? listClusterRoleReferences(lookup) : listReferencesAcross(lookup, kind);
      const read = await orClusterError(list);
      if (!(read instanceof ClusterError)) lookup.onListed?.(kind.kind);
      return { kind: `${kind.kind}.${kind.group}`, read };
    });
  for (const { kind, read } of await Promise.all(lists)) {
    if (!(read instanceof ClusterError)) references = references.concat(read);
    // Skipping every kind is how someone with rights in one namespace does without the rest of the cluster.
    else if (!(skipsAll && read.status === 403)) unread.push({ kind, cause: read.message });
  }
  return { references: await withoutRuledOut(lookup, references), unread };
}
