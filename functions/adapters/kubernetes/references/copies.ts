import { chunk } from "es-toolkit";
import * as z from "zod";
import { compiled } from "../../../domain/base/compiled.ts";
import { ClusterError, orClusterError } from "../../../domain/base/errors.ts";
import { qualified } from "../../../domain/base/names.ts";
import { type ConfigMapCopies, copiesIn, type FoundCopy } from "../../../domain/kubernetes/copies.ts";
import { isSkipped } from "../../../domain/kubernetes/custom-resources.ts";
import type { CustomReferences } from "../../../ports/references.ts";
import { apiPath } from "../api-path.ts";
import { type Client, METADATA_LIST } from "../transport/client.ts";
import { listClusterWideReferences } from "./cluster-wide.ts";
import { gatherWorkloads } from "./gathered.ts";
import type { Lookup } from "./referrer.ts";

const READS_AT_ONCE = 20;

const objectSchema = z.object({
  metadata: z.object({
    name: z.string(),
    namespace: z.string().optional(),
    resourceVersion: z.coerce.number().default(0),
    ownerReferences: z
      .array(z.object({ kind: z.string(), name: z.string(), controller: z.boolean().nullish() }))
      .nullish(),
  }),
});
const listVersionSchema = z.object({ metadata: z.object({ resourceVersion: z.coerce.number() }) });

/** The copies in one listed object. What a controller makes goes by that one's name, which lasts longer. */
function copiesInItem(kind: string, item: unknown): FoundCopy[] {
  const { name, namespace = null, ownerReferences } = compiled(objectSchema).parse(item).metadata;
  const controller = ["Pod", "Job"].includes(kind)
    ? ownerReferences?.find((owner) => owner.controller)
    : undefined;
  return copiesIn(item, { kind: controller?.kind ?? kind, namespace, name: controller?.name ?? name });
}

/** The references that can come from anywhere, and the copies in the same objects, in pods and in ConfigMaps. */
export async function listReferencesAndCopies(
  lookup: Lookup,
  skipped: readonly string[],
  known: ConfigMapCopies,
  namespaces: ReadonlySet<string> = new Set(),
): Promise<CustomReferences> {
  const { client } = lookup;
  const copies: FoundCopy[] = [];
  const { add, onListed, referrers } = gatherWorkloads(lookup, namespaces);
  const onObject = (kind: string, item: unknown): void => {
    copies.push(...copiesInItem(kind, item));
    add(kind, item);
  };
  const unlessSkipped = <T>(kind: string, read: () => Promise<T>): Promise<T | ClusterError> | undefined =>
    isSkipped({ kind, group: "", resource: `${kind}s` }, skipped) ? undefined : orClusterError(read());
  const [{ references, unread }, inConfigMaps, pods] = await Promise.all([
    listClusterWideReferences({ ...lookup, onObject, onListed }, skipped),
    unlessSkipped("ConfigMap", () => readConfigMapCopies(client, known)),
    unlessSkipped("Pod", async () => {
      await client.list("pods", apiPath("pods"), (item) => onObject("Pod", item));
      onListed("Pod");
    }),
  ]);
  if (inConfigMaps instanceof ClusterError) unread.push({ kind: "ConfigMap.", cause: inConfigMaps.message });
  if (pods instanceof ClusterError) unread.push({ kind: "Pod.", cause: pods.message });
  const configMaps = inConfigMaps instanceof ClusterError ? undefined : inConfigMaps;
  return { references, unread, copies: [...copies, ...(configMaps?.copies ?? [])], configMaps, referrers };
}

/** Brings `known` up to date. It reads a ConfigMap whole only if that is new or has changed. */
async function readConfigMapCopies(client: Client, known: ConfigMapCopies): Promise<ConfigMapCopies> {
  const path = apiPath("configmaps");
  const readWhole = async (where: string, fieldSelector?: string): Promise<FoundCopy[]> =>
    (
      await client.list("ConfigMaps", where, (item) => copiesInItem("ConfigMap", item), {
        ...(fieldSelector && { fieldSelector }),
        mayBeLarge: true,
      })
    ).flat();
  const { metadata } = await client.read(
    "list ConfigMaps",
    { method: "GET", path: `${path}?limit=1`, headers: { Accept: METADATA_LIST } },
    listVersionSchema,
  );
  const [before, readThrough] = [known.readThrough, metadata.resourceVersion];
  // The server's version goes back when etcd is restored from a snapshot.
  if (before === null || readThrough < before)
    return { ...known, readThrough, copies: await readWhole(path) };

  const listed = await client.list(
    "ConfigMaps",
    path,
    (item) => {
      const { name, namespace = "", resourceVersion } = compiled(objectSchema).parse(item).metadata;
      return { namespace, name, hasChanged: resourceVersion > before };
    },
    { accept: METADATA_LIST },
  );
  const changed = listed.filter(({ hasChanged }) => hasChanged);
  const unchanged = new Set(listed.filter(({ hasChanged }) => !hasChanged).map(qualified));
  const copies = known.copies.filter(({ place }) => unchanged.has(`${place.namespace}/${place.name}`));
  // A list of one name needs no right that the scanner lacks.
  for (const batch of chunk(changed, READS_AT_ONCE)) {
    const read = batch.map(({ namespace, name }) =>
      readWhole(apiPath("configmaps", { namespace }), `metadata.name=${name}`),
    );
    copies.push(...(await Promise.all(read)).flat());
  }
  return { ...known, readThrough: changed.length > 0 ? readThrough : before, copies };
}
