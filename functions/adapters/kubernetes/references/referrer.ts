import * as z from "zod";
import { compiled } from "../../../domain/base/compiled.ts";
import type { Referrer } from "../../../domain/kubernetes/mentions/referrer.ts";
import { ownerOf } from "../../../domain/kubernetes/token-secret.ts";
import { metadataSchema, withOwnerAnnotations } from "../metadata.ts";
import type { Client } from "../transport/client.ts";

/** One search for references. */
export interface Lookup {
  client: Client;
  /** The Secrets to look for. */
  names: ReadonlySet<string>;
  ownerKeys: readonly string[];
  /** Told of each workload and custom resource that is listed for the whole cluster. */
  onObject?(kind: string, item: unknown): void;
  /** Told of a built-in kind once all of its objects have been listed. */
  onListed?(kind: string): void;
}

const referrerSchema = z.object({
  metadata: metadataSchema.pick({ name: true, namespace: true, labels: true, ownerReferences: true }),
});

export function referrerOf(kind: string, item: unknown, ownerKeys: readonly string[]): Referrer {
  const { name, namespace, labels, ownerReferences } = compiled(referrerSchema).parse(item).metadata;
  const controller = ownerReferences?.find((owner) => owner.controller);
  return {
    kind,
    name,
    home: namespace || null,
    owner: ownerOf(ownerKeys, [withOwnerAnnotations(labels, item, ownerKeys)]),
    controller: controller && `${controller.kind}/${controller.name}`,
  };
}
