import { posix } from "node:path";
import { type Declaration, type Kustomization, OPEN } from "../../domain/check/declaration.ts";
import { accountIn, keepIn, type Mapping, mappingOf, nameOf } from "./values.ts";

export const KUSTOMIZATION_FILE = /(?:^|\/)(?:kustomization\.ya?ml|Kustomization)$/;

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function kustomizationOf(fields: Mapping, file: string): Kustomization {
  return {
    file,
    resources: [fields.resources, fields.bases, fields.components]
      .flatMap(listOf)
      .map((path) => posix.join(posix.dirname(file), String(path), ".").replace(/\/$/, "")),
    namespace: nameOf(fields.namespace),
    namePrefix: nameOf(fields.namePrefix) ?? "",
    nameSuffix: nameOf(fields.nameSuffix) ?? "",
    ...keepIn(mappingOf(fields.commonAnnotations)),
  };
}

/** What an entry of `secretGenerator` makes, before the kustomization's own changes. */
export function generatedBy(
  entry: Mapping,
  fields: Mapping,
): Pick<Declaration, "namespace" | "name" | "getsHash" | "serviceAccount" | "keepUntil" | "keepReason"> {
  const [own, common] = [mappingOf(entry.options), mappingOf(fields.generatorOptions)];
  const annotations = { ...mappingOf(common.annotations), ...mappingOf(own.annotations) };
  return {
    namespace: nameOf(entry.namespace),
    name: nameOf(entry.name) ?? OPEN,
    getsHash: own.disableNameSuffixHash !== true && common.disableNameSuffixHash !== true,
    serviceAccount: accountIn({ ...annotations, ...mappingOf(fields.commonAnnotations) }),
    ...keepIn(annotations),
  };
}
