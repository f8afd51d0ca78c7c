import type { V1PodSpec, V1Volume } from "@kubernetes/client-node";
import * as z from "zod";
import { compiled } from "../../domain/base/compiled.ts";
import type { TokenName } from "../../domain/base/names.ts";
import { WORKLOAD_KINDS, type WorkloadKind, type WorkloadObject } from "../../domain/kubernetes/workload.ts";
import type { InNamespace, Referrers } from "../../ports/references.ts";
import { apiPath } from "./api-path.ts";
import type { Metadata } from "./metadata.ts";
import { controllerOf, metadataSchema, withOwnerAnnotations } from "./metadata.ts";
import { type Lookup, referrerOf } from "./references/referrer.ts";
import { mentionsByWorkload } from "./references/workload-text.ts";
import type { Client } from "./transport/client.ts";

// The API server has validated the spec, so we only check that this is one, and then trust its published type.
const podSpec = z.custom<V1PodSpec>(
  (spec) => typeof spec === "object" && spec !== null && "containers" in spec,
);
const template = z.object({ replicas: z.number().nullish(), template: z.object({ spec: podSpec }) });

const templateOwnerSchema = z.object({
  metadata: metadataSchema,
  spec: z.union([
    template,
    z.object({ jobTemplate: z.object({ spec: template }) }).transform(({ jobTemplate }) => jobTemplate.spec),
  ]),
});

const podSchema = z.object({
  metadata: metadataSchema,
  spec: podSpec,
  status: z
    .object({
      phase: z.string().optional(),
      conditions: z.array(z.object({ type: z.string(), status: z.string() })).nullish(),
      containerStatuses: z
        .array(
          z.object({
            state: z.object({ running: z.object({ startedAt: z.string().nullish() }).nullish() }).nullish(),
          }),
        )
        .nullish(),
    })
    .nullish(),
});

function secretsOfVolume(volume: V1Volume): (string | undefined)[] {
  const { cephfs, cinder, flexVolume, rbd, scaleIO, iscsi, storageos } = volume;
  return [
    volume.secret?.secretName,
    volume.azureFile?.secretName,
    volume.csi?.nodePublishSecretRef?.name,
    ...(volume.projected?.sources ?? []).map((source) => source.secret?.name),
    ...[cephfs, cinder, flexVolume, rbd, scaleIO, iscsi, storageos].map((source) => source?.secretRef?.name),
  ];
}

function secretsOf(spec: V1PodSpec): string[] {
  const containers = [
    ...spec.containers,
    ...(spec.initContainers ?? []),
    ...(spec.ephemeralContainers ?? []),
  ];
  const names = [
    ...(spec.imagePullSecrets ?? []).map(({ name }) => name),
    ...containers.flatMap(({ env }) => env ?? []).map(({ valueFrom }) => valueFrom?.secretKeyRef?.name),
    ...containers.flatMap(({ envFrom }) => envFrom ?? []).map(({ secretRef }) => secretRef?.name),
    ...(spec.volumes ?? []).flatMap(secretsOfVolume),
  ];
  return [...new Set(names)].filter((name) => name !== undefined);
}

function toWorkload(
  kind: string,
  metadata: Metadata,
  spec: V1PodSpec,
  pod: WorkloadObject["pod"],
): WorkloadObject {
  const { name, uid } = metadata;
  return { kind, name, uid, controller: controllerOf(metadata), secrets: secretsOf(spec), pod };
}

function toPod(item: unknown, ownerKeys: readonly string[]): WorkloadObject {
  const { metadata, spec, status } = compiled(podSchema).parse(item);
  const starts = (status?.containerStatuses ?? []).flatMap(({ state }) => state?.running?.startedAt ?? []);
  const pod = {
    serviceAccount: spec.serviceAccountName ?? "default",
    images: spec.containers.flatMap(({ image }) => image ?? []),
    labels: withOwnerAnnotations(metadata.labels, item, ownerKeys),
    startedAt: Math.max(...[metadata.creationTimestamp, ...starts].map(Date.parse)),
    finished: status?.phase === "Succeeded" || status?.phase === "Failed",
    ready:
      status?.conditions?.some((condition) => condition.type === "Ready" && condition.status === "True") ??
      false,
    terminating: Boolean(metadata.deletionTimestamp),
  };
  return toWorkload("Pod", metadata, spec, pod);
}

function toTemplateOwner(kind: string, item: unknown): WorkloadObject {
  const { metadata, spec } = templateOwnerSchema.parse(item);
  return { ...toWorkload(kind, metadata, spec.template.spec, null), isScaledDown: spec.replicas === 0 };
}

function toObject(
  kind: string,
  item: unknown,
  ownerKeys: readonly string[],
  names?: ReadonlySet<string>,
): WorkloadObject {
  const object = kind === "Pod" ? toPod(item, ownerKeys) : toTemplateOwner(kind, item);
  if (!names) return object;
  const referrer = referrerOf(kind, item, ownerKeys);
  return { ...object, owner: referrer.owner, mentions: mentionsByWorkload(item, names) };
}

function listKind<T>(
  client: Client,
  { group, resource }: WorkloadKind,
  namespace: string | null,
  narrow: (item: unknown) => T,
): Promise<T[]> {
  const what = namespace ? `${resource} in ${namespace}` : resource;
  return client.list(what, apiPath(resource, { group, namespace }), narrow);
}

async function listEveryKind<T>(
  client: Client,
  namespace: string | null,
  narrow: (kind: string, item: unknown) => T,
): Promise<T[]> {
  const lists = await Promise.allSettled(
    WORKLOAD_KINDS.map((one) => listKind(client, one, namespace, (item) => narrow(one.kind, item))),
  );
  // The first failure in the table's order, rather than in time, so that the same fault reads the same each pass.
  return lists.flatMap((list) => {
    if (list.status === "rejected") throw list.reason;
    return list.value;
  });
}

export function listWorkloads(
  client: Client,
  namespace: string,
  ownerKeys: readonly string[],
  names?: ReadonlySet<string>,
): Promise<WorkloadObject[]> {
  return listEveryKind(client, namespace, (kind, item) => toObject(kind, item, ownerKeys, names));
}

const placedSchema = z.object({ metadata: z.object({ namespace: z.string() }) });
const specSchema = z.object({ spec: podSpec });

/**
 * What is kept of a listed object: a pod only if it names one of the Secrets. Every object with a pod template is,
 * because admission can add a Secret to a pod, which is then named after an owner that does not mention it.
 */
export function keptOfWorkload(
  { names, ownerKeys }: Lookup,
  namespaces: ReadonlySet<string>,
  kind: string,
  item: unknown,
): InNamespace | null {
  const { namespace } = compiled(placedSchema).parse(item).metadata;
  if (!namespaces.has(namespace)) return null;
  if (
    kind === "Pod" &&
    !secretsOf(compiled(specSchema).parse(item).spec).some((name) => names.has(name)) &&
    mentionsByWorkload(item, names).length === 0
  )
    return null;
  return { namespace, workload: toObject(kind, item, ownerKeys, names) };
}

export async function listWorkloadsOfKind(
  lookup: Lookup,
  one: WorkloadKind,
  where: string | ReadonlySet<string>,
): Promise<Referrers> {
  const [only, namespaces] = typeof where === "string" ? [where, new Set([where])] : [null, where];
  const listed = await listKind(lookup.client, one, only, (item) =>
    keptOfWorkload(lookup, namespaces, one.kind, item),
  );
  return { found: listed.filter((kept) => kept !== null), size: listed.length };
}

/** The ServiceAccount of each pod and pod template, in one namespace or in all. */
export function listAccountsOfWorkloads(client: Client, namespace: string | null): Promise<TokenName[]> {
  return listEveryKind(client, namespace, (kind, item) => {
    const spec =
      kind === "Pod"
        ? compiled(specSchema).parse(item).spec
        : templateOwnerSchema.parse(item).spec.template.spec;
    return { ...compiled(placedSchema).parse(item).metadata, name: spec.serviceAccountName || "default" };
  });
}
