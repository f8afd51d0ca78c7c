import * as z from "zod";
import type { Day } from "../base/time.ts";
import { asDay } from "../base/time.ts";

export const LAST_USED_LABEL = "kubernetes.io/legacy-token-last-used";
export const INVALID_SINCE_LABEL = "kubernetes.io/legacy-token-invalid-since";
export const KEEP_UNTIL_ANNOTATION = "token-reaper/keep-until";
export const KEEP_REASON_ANNOTATION = "token-reaper/keep-reason";
export const RETIRE_ANNOTATION = "token-reaper/retire";
/** The rest of a longer annotation is not read. */
export const MAX_ANNOTATION_LENGTH = 253;
/** The field manager of our writes to a Secret. */
export const LABEL_WRITER = "token-reaper";
export const ACCOUNT_NAME_ANNOTATION = "kubernetes.io/service-account.name";
export const ACCOUNT_UID_ANNOTATION = "kubernetes.io/service-account.uid";
export const TOKEN_SECRET_TYPE = "kubernetes.io/service-account-token";
export const TRACKING_CONFIG_MAP = "kube-apiserver-legacy-service-account-token-tracking";

export type Labels = Readonly<Record<string, string>>;

/** What a token Secret's metadata says. The token itself never gets this far. */
export const secretFactsSchema = z.object({
  createdAt: z.string(),
  terminating: z.boolean(),
  /** The label as written, which may not be a date. */
  lastUsed: z.string().nullable(),
  /** The label as written. An empty label is null. */
  invalidSince: z.string().nullable(),
  serviceAccount: z.string().nullable(),
  /** The UID in its annotation, which the token's own claims hold too. */
  serviceAccountUid: z.string().optional(),
  keepUntil: z.string().nullable(),
  keepReason: z.string().optional(),
  /** The annotation as written, which may not ask for a retirement. */
  retire: z.string().optional(),
  /** What would create the Secret again, such as "Helm release ci/runner". */
  manager: z.string().nullable(),
  /** Set where it is named as Kubernetes named its own tokens, but its metadata shows that something else made it. */
  isLookalike: z.literal(true).optional(),
});
export type SecretFacts = z.infer<typeof secretFactsSchema>;

export interface TokenSecret {
  namespace: string;
  name: string;
  uid: string;
  resourceVersion: string;
  /** Without the two that `facts` holds. */
  labels: Labels;
  /** The labels alone, where `labels` also holds an annotation that names an owner. */
  ownLabels?: Labels;
  /** The field manager that created it, where the server has recorded one. */
  createdBy?: string;
  /** The server has recorded that token-reaper, with whatever state, wrote its invalid-since label. */
  isLabelledByReaper?: true;
  facts: SecretFacts;
}

export interface ServiceAccount {
  namespace: string;
  name: string;
  uid: string;
  labels: Labels;
  /** The names in `.secrets`. Being listed there is all that makes a token auto-generated. */
  secrets: string[];
}

export interface Namespace {
  name: string;
  uid: string;
  labels: Labels;
  /** As for a Secret. */
  ownLabels?: Labels;
  keepUntil: string | null;
  keepReason?: string | undefined;
}

/** The first of the policy's keys on the nearest object that has one. Annotations of those keys are among its labels. */
export function ownerOf(keys: readonly string[], nearestFirst: (Labels | undefined)[]): string | null {
  for (const labels of nearestFirst) {
    for (const key of keys) {
      const value = labels && Object.hasOwn(labels, key) ? labels[key] : undefined;
      if (value) return value;
    }
  }
  return null;
}

/** Kubernetes named its tokens ACCOUNT-token-, cut to 58 characters, and five more from an alphabet with no vowels. */
export function hasGeneratedName(name: string, account: string | null | undefined): boolean {
  const isPrefixed = Boolean(account) && name.slice(0, -5) === `${account}-token-`.slice(0, 58);
  return isPrefixed && /[bcdfghjklmnpqrstvwxz24-9]{5}$/.test(name);
}

/** The invalid-since label of a revoked token. The server refuses a token with any value there, and this one says why. */
export function revokedLabel(day: Day): string {
  return `revoked-${day}`;
}

/** People who set the label by hand may leave the date out. */
export function saysRevoked(label: string | null): boolean {
  return label !== null && /^revoked/i.test(label);
}

/** The date in an invalid-since label, of a revocation too. */
export function labelDay(label: string | null): Day | null {
  return asDay(label?.replace(/^revoked-/i, "") ?? null);
}
