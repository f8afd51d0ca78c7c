import type { TokenName } from "../base/names.ts";
import type { ServiceAccount } from "../kubernetes/token-secret.ts";
import {
  ACCOUNT_NAME_ANNOTATION,
  KEEP_REASON_ANNOTATION,
  KEEP_UNTIL_ANNOTATION,
  TOKEN_SECRET_TYPE,
} from "../kubernetes/token-secret.ts";
import { reasonForRestore, suggestedEnd } from "./keep-command.ts";
import type { TokenRecord } from "./record.ts";

function annotationsFor(serviceAccount: string | null, now: number): Record<string, string> {
  return {
    [ACCOUNT_NAME_ANNOTATION]: serviceAccount ?? "",
    [KEEP_UNTIL_ANNOTATION]: suggestedEnd(now),
    [KEEP_REASON_ANNOTATION]: reasonForRestore(now),
  };
}

/**
 * An empty Secret of the same name for the same ServiceAccount. The token controller fills in the same
 * token, for as long as the ServiceAccount and the cluster's signing key are the same. It has a reason and an
 * end, which the guard asks of every new token Secret.
 */
export function secretManifest({ namespace, name, secret }: TokenRecord, now: number): string {
  return [
    "apiVersion: v1",
    "kind: Secret",
    `type: ${TOKEN_SECRET_TYPE}`,
    "metadata:",
    `  namespace: ${JSON.stringify(namespace)}`,
    `  name: ${JSON.stringify(name)}`,
    "  annotations:",
    ...Object.entries(annotationsFor(secret.serviceAccount, now)).map(
      ([key, value]) => `    ${key}: ${JSON.stringify(value)}`,
    ),
    "",
  ].join("\n");
}

/** The same Secret on one line, for a command. */
export function secretJson(
  { namespace, name, serviceAccount }: TokenName & { serviceAccount: string | null },
  now: number,
): string {
  const metadata = { namespace, name, annotations: annotationsFor(serviceAccount, now) };
  return JSON.stringify({ apiVersion: "v1", kind: "Secret", type: TOKEN_SECRET_TYPE, metadata });
}

/**
 * For a token that its ServiceAccount listed in `.secrets`, the strategic merge patch that lists it there again, at
 * its old place. Some clients look only there, and only at the first entry. It can be applied twice.
 */
export function relistStep(
  { name, context, secret }: TokenRecord,
  accounts: ServiceAccount[],
): { serviceAccount: string; patch: string } | undefined {
  const account = accounts.find((one) => one.name === secret.serviceAccount);
  if (context.kind !== "auto-generated" || !account) return undefined;
  const order = account.secrets.filter((other) => other !== name).toSpliced(context.listedAt ?? 0, 0, name);
  const patch = { "$setElementOrder/secrets": order.map((one) => ({ name: one })), secrets: [{ name }] };
  return { serviceAccount: account.name, patch: JSON.stringify(patch) };
}
