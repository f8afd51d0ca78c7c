import * as z from "zod";
import { lastCallSchema } from "../audit/secret-callers.ts";
import { qualified, type TokenName } from "../base/names.ts";
import type { EventType, EvidenceOf } from "../events/kinds.ts";
import { worstPower, worstPowerOf } from "../events/severity.ts";
import type { HistorySubject } from "../history/history-entry.ts";
import { type Actor, append, detailsSchema, transitionSchema } from "../history/transition.ts";
import { power } from "../kubernetes/rbac.ts";
import { referencesSchema } from "../kubernetes/references.ts";
import { secretFactsSchema } from "../kubernetes/token-secret.ts";
import { tokenKind } from "../policy/policy.ts";
import { copySchema } from "./copies.ts";
import { noticeSchema } from "./notice-schema.ts";
import { stampFactsSchema } from "./rules/stamps.ts";
import { notedStandingSchema } from "./standing-schema.ts";

/** What was seen beside the Secret. With the Secret's facts, it is all that a decision needs. */
const contextSchema = z.object({
  account: z.enum(["present", "missing", "unknown"]),
  kind: tokenKind,
  /** Its index in the `.secrets` of its ServiceAccount, where that is not the first. */
  listedAt: z.number().optional(),
  owner: z.string().nullable(),
  namespaceKeepUntil: z.string().nullable(),
  namespaceKeepReason: z.string().optional(),
  /** Why the ServiceAccount or the Namespace could not be read. */
  unread: z.string().nullable(),
  references: referencesSchema,
  callers: z.array(lastCallSchema),
  refusedCaller: lastCallSchema.nullable(),
  powers: z.array(power),
  /** The cluster's RBAC has never been read for this token. */
  powersUnknown: z.literal(true).optional(),
  stamps: stampFactsSchema.optional(),
});
export type TokenContext = z.infer<typeof contextSchema>;

export const cause = z.enum(["disuse", "adopted", "revoked"]);

const invalidationSchema = z.object({
  cause,
  /** A last-used date from this day on is a refused use. */
  since: z.string(),
  /** The invalid period is counted from no earlier than this day, whatever the label says. */
  waitFrom: z.string(),
  /** The last-used date that needs no further alert. */
  alertedFor: z.string().nullable(),
  /** The label as we wrote it, where that was a date in the future and `since` had to be moved back. */
  label: z.string().optional(),
  /** A use on this day may have come before someone else's label or after it. */
  uncertainDay: z.string().optional(),
  /** For our own revocation, the version of the Secret that we labelled. */
  resourceVersionBefore: z.string().optional(),
});

const writeAction = z.enum(["invalidate", "delete", "revoke", "restore"]);
export type WriteAction = z.infer<typeof writeAction>;

const intentSchema = z.object({
  action: writeAction,
  resourceVersion: z.string(),
  at: z.string(),
  by: z.string(),
  why: z.string(),
  evidence: detailsSchema,
  policy: z.string(),
  /** The invocation that is writing. */
  attempt: z.string(),
  /** An earlier write on the same resourceVersion that may yet land. */
  earlierWrite: writeAction.nullable(),
});
export type Intent = z.infer<typeof intentSchema>;

export const heldReason = z.enum(["over-budget", "paused", "write-refused", "write-unconfirmed", "changed"]);

const heldSchema = z.object({
  reason: heldReason,
  detail: z.string(),
  /** The pass that tried the write, and will not try it again. */
  pass: z.string().nullable(),
});
export type Held = z.infer<typeof heldSchema>;

const appliedSchema = z.object({
  pass: z.string(),
  action: z.enum(["notify", "invalidate", "delete"]),
  detail: z.string(),
});

export const exemptionSchema = z.object({ until: z.string(), by: z.string(), reason: z.string() });

/** A person's word that the token is being replaced, and may go once it has been quiet for this long. */
export const retirementSchema = z.object({
  at: z.string(),
  by: z.string(),
  reason: z.string(),
  quietForDays: z.number(),
  /** Absent for a mark by `retire`. */
  from: z.literal("annotation").optional(),
  /** The references that were known then, and that the person said do not need the token. */
  ignoredReferences: z.array(z.string()).optional(),
});

export const tokenRecordSchema = z.object({
  /** 0 until it is first stored. */
  version: z.number(),
  namespace: z.string(),
  name: z.string(),
  uid: z.string(),
  secret: secretFactsSchema,
  context: contextSchema,
  lastUsedSeen: z.string().nullable(),
  restoredAt: z.string().nullable(),
  notice: noticeSchema.nullable(),
  invalidation: invalidationSchema.nullable(),
  exemption: exemptionSchema.nullable(),
  retirement: retirementSchema.nullable().optional(),
  copies: z.array(copySchema).optional(),
  /** The exemptions by annotation that the history has last recorded. */
  annotated: z
    .array(
      z.object({ on: z.enum(["Secret", "Namespace"]), until: z.string(), reason: z.string().nullable() }),
    )
    .optional(),
  /** For each exemption that has a reason, what the token was when that first covered it. */
  exemptedAs: z
    .array(z.object({ key: z.string(), isOlder: z.boolean(), powers: z.array(power).nullable() }))
    .optional(),
  /** The step of Kubernetes' cleaner that its owner has been warned of, and the last activity then. */
  warnedOfCleaner: z.string().optional(),
  /** The end of the exemption that its owner has been reminded of. */
  remindedOfEnd: z.string().optional(),
  /** When its owner was last told who still calls with a token that is marked for retirement. */
  remindedOfUseAt: z.string().optional(),
  /** Its last activity at the time that a pass saw it unused. */
  unusedSince: z.string().optional(),
  /** No pass has judged the token yet. A request can store it before one does. */
  isUnannounced: z.literal(true).optional(),
  /** What a pass last saw of it. A difference from this is news. Each key is absent where there was nothing. */
  announced: z
    .object({
      power: worstPower.optional(),
      /** The places of its copies. */
      places: z.array(z.string()).optional(),
      /** Its exemptions that have an end. */
      ends: z.array(z.object({ from: z.string(), until: z.string() })).optional(),
    })
    .optional(),
  /** Its owner, powers and justification each time that they changed, oldest first, for the evidence. */
  standings: z.array(notedStandingSchema).optional(),
  intent: intentSchema.nullable(),
  /** Why the step that is due has not been taken. */
  held: heldSchema.nullable(),
  /** The last step that a pass took, so that the pass's result can be read back later. */
  applied: appliedSchema.nullable(),
  /** It brought back a token that was invalidated, deleted or revoked. */
  recreated: z.boolean(),
  /** That token was revoked, and had the ServiceAccount of this UID. Set until it is revoked again or restored. */
  revokeAgainFor: z.string().optional(),
  /** We deleted it. A finalizer may still hold the Secret. */
  deleted: z.boolean(),
  goneAt: z.string().nullable(),
  /** Its cluster was deleted, so a later Secret of this name has nothing to do with it. */
  closed: z.boolean(),
  history: z.array(transitionSchema),
});
export type TokenRecord = z.infer<typeof tokenRecordSchema>;

/** Every record of one name starts with this. */
export function namePrefix(token: TokenName): string {
  return `${qualified(token)}#`;
}

export function tokenKey(token: TokenName & { uid: string }): string {
  return namePrefix(token) + token.uid;
}

/** Adds a transition, with the facts that the record holds as its evidence. */
export function addTransition<Type extends EventType>(
  record: TokenRecord,
  actor: Actor,
  type: Type,
  why: string,
  more: EvidenceOf<Type> = {},
): TokenRecord {
  const { createdAt, lastUsed, invalidSince } = record.secret;
  const { context } = record;
  const evidence = {
    kind: context.kind,
    power: worstPowerOf(context),
    createdAt,
    lastUsed,
    invalidSince,
    ...more,
  };
  return append(record, tokenKey(record), actor, { type, why, evidence });
}

export function tokenSubject({ namespace, name, uid, secret, context }: TokenRecord): HistorySubject {
  return {
    owner: context.owner,
    token: { namespace, name, uid, serviceAccount: secret.serviceAccount },
    workload: null,
  };
}
