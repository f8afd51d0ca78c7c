import { uniq } from "es-toolkit";
import * as z from "zod";
import { compiled } from "../../../domain/base/compiled.ts";
import { withoutBookkeeping } from "../../../domain/kubernetes/mentions/look-alikes.ts";
import { mentionsIn } from "../../../domain/kubernetes/mentions/mentions.ts";
import { RBAC_GROUP } from "../../../domain/kubernetes/rbac.ts";
import { LINK_KINDS, type LinkKind, type Reference } from "../../../domain/kubernetes/references.ts";
import type { Referrers } from "../../../ports/references.ts";
import { apiPath } from "../api-path.ts";
import { metadataSchema } from "../metadata.ts";
import { METADATA_LIST } from "../transport/client.ts";
import { type Lookup, referrerOf } from "./referrer.ts";
import { RESOURCE_NAMES, secretsInRole } from "./roles.ts";

const placed = metadataSchema.pick({ name: true, namespace: true });
const annotatedSchema = z.object({
  metadata: placed.extend({ annotations: z.record(z.string(), z.string()).nullish() }),
});
const ownedSchema = z.object({
  metadata: placed.extend({ ownerReferences: metadataSchema.shape.ownerReferences }),
});

type Link = Reference & { namespace: string };

function namedByAccount(item: unknown, names: ReadonlySet<string>): Link[] {
  const { name: account, namespace, annotations } = compiled(annotatedSchema).parse(item).metadata;
  return Object.entries(annotations ?? {}).flatMap(([key, value]) => {
    // A value that is just NAME, NAMESPACE/NAME or a list of those counts under any key.
    const listed = value.split(",").map((word) => word.trim().replace(`${namespace}/`, ""));
    const inText = mentionsIn(withoutBookkeeping({ [key]: value }), { names })
      .filter((mention) => (mention.namespace ?? namespace) === namespace)
      .map(({ secret }) => secret);
    const by = `ServiceAccount/${account} (annotation ${key})`;
    return uniq([...listed.filter((word) => names.has(word)), ...inText]).map((secret) => ({
      namespace,
      secret,
      account,
      by,
    }));
  });
}

function ownersOfSecret(item: unknown): Link[] {
  const { name, namespace, ownerReferences } = compiled(ownedSchema).parse(item).metadata;
  const by = `Secret/${name} (ownerReferences), which would be deleted with it`;
  return (ownerReferences ?? []).flatMap((owner) =>
    owner.kind === "Secret" ? { namespace, secret: owner.name, by } : [],
  );
}

function namedByRole(item: unknown, names: ReadonlySet<string>): Link[] {
  const { name, namespace } = compiled(ownedSchema).parse(item).metadata;
  return secretsInRole(item, names).map((secret) => ({
    namespace,
    secret,
    by: `Role/${name} (${RESOURCE_NAMES})`,
  }));
}

const FINDERS = { ServiceAccount: namedByAccount, Secret: ownersOfSecret, Role: namedByRole };

/** The Secrets that a ServiceAccount's annotation or a Role names, or that own another Secret. */
export async function listLinksOfKind(
  { client, names, ownerKeys }: Lookup,
  kind: LinkKind,
  namespace?: string,
): Promise<Referrers> {
  const isRole = kind === "Role";
  const listed = await client.list(
    `${kind}s${namespace ? ` in ${namespace}` : ""}`,
    apiPath(`${kind.toLowerCase()}s`, { group: isRole ? RBAC_GROUP : "", namespace }),
    (item) =>
      FINDERS[kind](item, names).map((link) => {
        const { home, owner } = referrerOf(kind, item, ownerKeys);
        return { namespace: link.namespace, link: { ...link, from: { home, owner } } };
      }),
    isRole ? {} : { accept: METADATA_LIST },
  );
  return { found: listed.flat(), size: listed.length };
}

export async function listLinks(lookup: Lookup, namespace: string): Promise<Reference[]> {
  const lists: Referrers[] = [];
  for (const kind of LINK_KINDS) lists.push(await listLinksOfKind(lookup, kind, namespace));
  return lists.flatMap(({ found }) => found.flatMap(({ link }) => link ?? []));
}
