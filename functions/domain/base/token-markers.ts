import * as z from "zod";
import { parseJson } from "./json.ts";
import { namespaceName, objectName } from "./names.ts";

/** What the claims of a Secret's token say. Its signature is not checked, so anyone could have written them. */
export interface NamedToken {
  namespace: string;
  secret: string;
  serviceAccountUid: string;
}

export const PLAIN_MARKER = "[a token, not shown]";
const MARKER = /\[(?:a token|token of ([a-z\d-]+)\/([a-z\d.-]+), account ([\da-fA-F-]{36})), not shown\]/g;

const CLAIM = "kubernetes.io/serviceaccount";
const markerSchema = z
  .object({
    [`${CLAIM}/namespace` as const]: namespaceName,
    [`${CLAIM}/secret.name` as const]: objectName,
    [`${CLAIM}/service-account.uid` as const]: z.guid(),
  })
  .transform((claims) => {
    const secret = `${claims[`${CLAIM}/namespace`]}/${claims[`${CLAIM}/secret.name`]}`;
    return `[token of ${secret}, account ${claims[`${CLAIM}/service-account.uid`]}, not shown]`;
  });

/** What stands for a JWT, given its claims in base64. No character of it needs an escape in JSON. */
export function markerFor(payload: string): string {
  const claims = Buffer.from(payload, "base64url").toString();
  return (claims.includes("secret.name") && markerSchema.safeParse(parseJson(claims)).data) || PLAIN_MARKER;
}

export function markersIn(text: string): string[] {
  return text.match(MARKER) ?? [];
}

/** The Secrets' tokens that were redacted from a text, each once. */
export function tokensNamedIn(text: string): NamedToken[] {
  // This is asked of every text in every object, and hardly any has a marker.
  if (!text.includes("[token of ")) return [];
  const named = new Map<string, NamedToken>();
  for (const [marker, namespace, secret, serviceAccountUid] of text.matchAll(MARKER)) {
    if (namespace && secret && serviceAccountUid) named.set(marker, { namespace, secret, serviceAccountUid });
  }
  // A match keeps the whole text alive, and a copy does not.
  return named.size === 0 ? [] : structuredClone([...named.values()]);
}
