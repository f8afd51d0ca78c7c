import * as z from "zod";
import { clusterRefSchema } from "../base/names.ts";
import { transitionSchema } from "../history/transition.ts";
import { power } from "../kubernetes/rbac.ts";
import { tokenKind } from "../policy/policy.ts";
import { justificationSchema } from "../tokens/standing-schema.ts";

/** A time in which a cluster was not seen. It may begin before the period, or end after it. */
const gapSchema = z.object({
  kind: z.enum(["before-records", "blind", "no-pass", "out-of-fleet"]),
  /** Null where the records do not go back to its start. */
  from: z.string().nullable(),
  /** Null while it lasts. */
  to: z.string().nullable(),
  detail: z.string(),
});
export type Gap = z.infer<typeof gapSchema>;

const policyPeriodSchema = z.object({
  hash: z.string(),
  from: z.string(),
  /** Null while it is in force. */
  to: z.string().nullable(),
  settings: z.string(),
  /** The overrides for namespaces. A narrowed view only says that there are some. */
  namespaces: z.string().nullable(),
});
export type PolicyPeriod = z.infer<typeof policyPeriodSchema>;

const clusterEvidenceSchema = z.object({
  type: z.literal("cluster"),
  cluster: clusterRefSchema,
  readAt: z.string(),
  /** When a pass found that the cluster had been deleted, if that was in the period. */
  deletedAt: z.string().nullable(),
  policies: z.array(policyPeriodSchema),
  gaps: z.array(gapSchema),
});
export type ClusterEvidence = z.infer<typeof clusterEvidenceSchema>;

const removalSchema = z.object({
  /** For what token-reaper did not delete, this is when it was found gone. */
  at: z.string(),
  how: z.enum(["by-token-reaper", "by-others", "with-cluster"]),
  /** It went while the cluster was not seen, which had been so since this time. */
  unseenSince: z.string().nullable(),
  /** The notice that stood when it went. */
  notice: z.object({ at: z.string(), deliveredAt: z.string().nullable() }).nullable(),
  steps: z.array(transitionSchema.pick({ at: true, type: true, by: true, why: true, policy: true })),
  /** How many older steps only the history has. */
  earlierSteps: z.number(),
});
export type Removal = z.infer<typeof removalSchema>;

/** From the worst to the best. */
export const endStatus = z.enum([
  "unjustified",
  "unknown",
  "marked",
  "under-notice",
  "invalidated",
  "justified",
]);

const atEndSchema = z.object({
  status: endStatus,
  detail: z.string().nullable(),
  /** Its exemption then, whether or not that justified it. `seenAt` is when token-reaper first saw it. */
  justification: justificationSchema.extend({ seenAt: z.string() }).nullable(),
});
export type AtEnd = z.infer<typeof atEndSchema>;

/** A token Secret that existed at some time in the period, as it was at its removal or at the period's end. */
const tokenEvidenceSchema = z.object({
  type: z.literal("token"),
  cluster: clusterRefSchema,
  namespace: z.string(),
  name: z.string(),
  uid: z.string(),
  serviceAccount: z.string().nullable(),
  owner: z.string().nullable(),
  kind: tokenKind,
  createdAt: z.string(),
  powers: z.array(power),
  lastUsed: z.string().nullable(),
  /** The fields that are empty only because the records cannot show them. */
  unknown: z.array(z.enum(["powers", "lastUsed"])),
  /** It was once found gone, and a backup has brought it back. It counts as live throughout. */
  wasBroughtBack: z.boolean(),
  wasLiveAtStart: z.boolean(),
  isNew: z.boolean(),
  /** Only for a token that was removed in the period. */
  removal: removalSchema.nullable(),
  /** Only for a token that was live at the end. */
  atEnd: atEndSchema.nullable(),
});
export type TokenEvidence = z.infer<typeof tokenEvidenceSchema>;

export const evidenceRowSchema = z.discriminatedUnion("type", [clusterEvidenceSchema, tokenEvidenceSchema]);
export type EvidenceRow = z.infer<typeof evidenceRowSchema>;
