import * as z from "zod";
import { compiled } from "../../domain/base/compiled.ts";
import { instant } from "../../domain/base/time.ts";
import {
  ACCOUNT_NAME_ANNOTATION,
  ACCOUNT_UID_ANNOTATION,
  hasGeneratedName,
  INVALID_SINCE_LABEL,
  KEEP_REASON_ANNOTATION,
  KEEP_UNTIL_ANNOTATION,
  LABEL_WRITER,
  LAST_USED_LABEL,
  type Labels,
  MAX_ANNOTATION_LENGTH,
  type Namespace,
  RETIRE_ANNOTATION,
  type ServiceAccount,
  type TokenSecret,
} from "../../domain/kubernetes/token-secret.ts";
import type { ObjectRef } from "../../domain/kubernetes/workload.ts";
import {
  APPLIED_FOR_KIND_ANNOTATION,
  APPLIED_FOR_NAME_ANNOTATION,
  ARGO_TRACKING_ANNOTATION,
  HELM_RELEASE_ANNOTATION,
  managerOf,
} from "../../domain/tokens/manager.ts";

const NO_LABELS: Labels = {};
/** The field managers that Kubernetes' token controller has written as. The last stands for any writer before 1.18. */
const TOKEN_CONTROLLERS = ["kube-controller-manager", "k3s", "before-first-apply"];

const annotation = z
  .string()
  .transform((value) => value.slice(0, MAX_ANNOTATION_LENGTH))
  .optional();

/**
 * The allow-list. Every other annotation is dropped here, because kubectl's last-applied-configuration
 * can hold the token itself.
 */
const annotationsSchema = z.object({
  [ACCOUNT_NAME_ANNOTATION]: annotation,
  [ACCOUNT_UID_ANNOTATION]: annotation,
  [KEEP_UNTIL_ANNOTATION]: annotation,
  [KEEP_REASON_ANNOTATION]: annotation,
  [RETIRE_ANNOTATION]: annotation,
  [HELM_RELEASE_ANNOTATION]: annotation,
  [ARGO_TRACKING_ANNOTATION]: annotation,
  [APPLIED_FOR_KIND_ANNOTATION]: annotation,
  [APPLIED_FOR_NAME_ANNOTATION]: annotation,
});

export const metadataSchema = z.object({
  name: z.string(),
  namespace: z.string().default(""),
  uid: z.string(),
  resourceVersion: z.string(),
  creationTimestamp: z.string().transform((text) => instant(Date.parse(text))),
  deletionTimestamp: z.string().nullish(),
  labels: z
    .record(z.string(), z.string())
    .nullish()
    .transform((labels) => labels ?? NO_LABELS),
  annotations: annotationsSchema.nullish(),
  ownerReferences: z
    .array(
      z.object({ kind: z.string(), name: z.string(), uid: z.string(), controller: z.boolean().nullish() }),
    )
    .nullish(),
});
export type Metadata = z.infer<typeof metadataSchema>;

const objectSchema = z.object({ metadata: metadataSchema });
const fieldManagerSchema = z.object({
  manager: z.string().default(""),
  operation: z.string().optional(),
  fieldsV1: z.object({ "f:type": z.unknown().optional(), "f:metadata": z.unknown().optional() }).nullish(),
});
const labelFieldSchema = z.object({ "f:labels": z.object({ [`f:${INVALID_SINCE_LABEL}`]: z.object({}) }) });
const secretSchema = z.object({
  metadata: metadataSchema.extend({
    generateName: z.string().nullish(),
    managedFields: z.array(fieldManagerSchema).nullish(),
  }),
});
const accountSchema = objectSchema.extend({
  secrets: z.array(z.object({ name: z.string().default("") })).nullish(),
});

export function controllerOf({ ownerReferences }: Metadata): ObjectRef | null {
  const owner = ownerReferences?.find(({ controller }) => controller);
  return owner ? { kind: owner.kind, name: owner.name, uid: owner.uid } : null;
}

const rawAnnotationsSchema = z.object({
  metadata: z.object({ annotations: z.record(z.string(), z.string()).nullish() }),
});

/** An annotation that is longer than this is no owner's name, and might hold anything. */
const MAX_OWNER_LENGTH = 100;

/** An object's labels, and those of its annotations that the policy looks for an owner in. A label wins. */
export function withOwnerAnnotations(labels: Labels, item: unknown, ownerKeys: readonly string[]): Labels {
  const wanted = ownerKeys.filter((key) => !labels[key]);
  const annotations =
    (wanted.length > 0 && compiled(rawAnnotationsSchema).parse(item).metadata.annotations) || {};
  const found = wanted.flatMap((key): [string, string][] => {
    const value = Object.hasOwn(annotations, key) ? annotations[key]?.trim() : undefined;
    return value && value.length <= MAX_OWNER_LENGTH && !/\p{C}/u.test(value) ? [[key, value]] : [];
  });
  return found.length > 0 ? { ...labels, ...Object.fromEntries(found) } : labels;
}

function labelsOf(
  ownLabels: Labels,
  item: unknown,
  ownerKeys: readonly string[],
): Pick<Namespace, "labels" | "ownLabels"> {
  const labels = withOwnerAnnotations(ownLabels, item, ownerKeys);
  return labels === ownLabels ? { labels } : { labels, ownLabels };
}

export function toTokenSecret(item: unknown, ownerKeys: readonly string[]): TokenSecret {
  const { metadata } = compiled(secretSchema).parse(item);
  const fieldManagers = (metadata.managedFields ?? []).map(({ manager, operation, fieldsV1 }) => ({
    name: manager,
    applies: operation === "Apply" && fieldsV1?.["f:type"] !== undefined,
  }));
  const { namespace, name, uid, resourceVersion, annotations } = metadata;
  const { [LAST_USED_LABEL]: lastUsed, [INVALID_SINCE_LABEL]: invalidSince, ...others } = metadata.labels;
  // Whoever creates a Secret owns its type. Kubernetes chose the whole name itself, with no generateName.
  const creator = metadata.managedFields?.find(({ fieldsV1 }) => fieldsV1?.["f:type"] !== undefined)?.manager;
  const isLookalike =
    hasGeneratedName(name, annotations?.[ACCOUNT_NAME_ANNOTATION]) &&
    (Boolean(metadata.generateName) || (creator !== undefined && !TOKEN_CONTROLLERS.includes(creator)));
  const isLabelledByReaper = metadata.managedFields?.some(
    ({ manager, fieldsV1 }) =>
      manager === LABEL_WRITER && labelFieldSchema.safeParse(fieldsV1?.["f:metadata"]).success,
  );
  return {
    namespace,
    name,
    uid,
    resourceVersion,
    ...(creator && { createdBy: creator }),
    ...(isLabelledByReaper && { isLabelledByReaper }),
    ...labelsOf(Object.keys(others).length > 0 ? others : NO_LABELS, item, ownerKeys),
    facts: {
      createdAt: metadata.creationTimestamp,
      terminating: Boolean(metadata.deletionTimestamp),
      lastUsed: lastUsed ?? null,
      invalidSince: invalidSince || null,
      serviceAccount: annotations?.[ACCOUNT_NAME_ANNOTATION] || null,
      ...(annotations?.[ACCOUNT_UID_ANNOTATION] && {
        serviceAccountUid: annotations[ACCOUNT_UID_ANNOTATION],
      }),
      keepUntil: annotations?.[KEEP_UNTIL_ANNOTATION] ?? null,
      ...(annotations?.[KEEP_REASON_ANNOTATION] && { keepReason: annotations[KEEP_REASON_ANNOTATION] }),
      ...(annotations?.[RETIRE_ANNOTATION] !== undefined && { retire: annotations[RETIRE_ANNOTATION] }),
      ...(isLookalike && { isLookalike }),
      manager: managerOf({
        labels: others,
        annotations: annotations ?? {},
        fieldManagers,
        owners: metadata.ownerReferences ?? [],
      }),
    },
  };
}

export function toServiceAccount(item: unknown, ownerKeys: readonly string[]): ServiceAccount {
  const { metadata, secrets } = compiled(accountSchema).parse(item);
  const { namespace, name, uid } = metadata;
  const labels = withOwnerAnnotations(metadata.labels, item, ownerKeys);
  return { namespace, name, uid, labels, secrets: (secrets ?? []).map((secret) => secret.name) };
}

export function toNamespace(item: unknown, ownerKeys: readonly string[] = []): Namespace {
  const { name, uid, labels, annotations } = compiled(objectSchema).parse(item).metadata;
  return {
    name,
    uid,
    ...labelsOf(labels, item, ownerKeys),
    keepUntil: annotations?.[KEEP_UNTIL_ANNOTATION] ?? null,
    keepReason: annotations?.[KEEP_REASON_ANNOTATION],
  };
}
