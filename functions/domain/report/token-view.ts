import { omit, uniq } from "es-toolkit";
import * as z from "zod";
import { lastCallSchema } from "../audit/secret-callers.ts";
import type { ClusterRef } from "../base/names.ts";
import { clusterRefSchema } from "../base/names.ts";
import { instant } from "../base/time.ts";
import { severity, tokenSeverity, worstPowerOf } from "../events/severity.ts";
import { type HistoryEntry, historyEntrySchema } from "../history/history-entry.ts";
import { clusterHold } from "../kubernetes/cluster.ts";
import { power } from "../kubernetes/rbac.ts";
import { hasGeneratedName } from "../kubernetes/token-secret.ts";
import { tokenKind } from "../policy/policy.ts";
import { copySchema } from "../tokens/copies.ts";
import { needsReview } from "../tokens/justification.ts";
import { cause, exemptionSchema, heldReason, retirementSchema, type TokenRecord } from "../tokens/record.ts";
import { disposition, standingOf } from "../tokens/register.ts";
import { lastAcceptedUse, lastActivity } from "../tokens/rules/activity.ts";
import { type Decision, decide, stepReason, tokenAction, tokenState } from "../tokens/rules/decide.ts";
import { type DecisionInput, isWanted, keepReason } from "../tokens/rules/keep-rules.ts";
import { cleanerStep, isNear } from "../tokens/rules/kubernetes-cleaner.ts";
import { lastRefusal } from "../tokens/rules/last-used.ts";
import { policyOf } from "../tokens/rules/token-policy.ts";
import { justificationSchema } from "../tokens/standing-schema.ts";
import { isRevocationLifted } from "../tokens/transitions.ts";
import { ownerTerms, ownerTermsSchema } from "./owner-terms.ts";

export const tokenReason = z.enum([...stepReason.options, ...heldReason.options]);

/** A token as the command line and the HTTP API show it. */
export const tokenViewSchema = z.object({
  namespace: z.string(),
  name: z.string(),
  uid: z.string(),
  serviceAccount: z.string().nullable(),
  serviceAccountUid: z.string().nullable(),
  owner: z.string().nullable(),
  kind: tokenKind,
  /** Only for a `manual` token that Kubernetes plainly made, and that its ServiceAccount's `.secrets` no longer lists. */
  droppedFromSecrets: z.boolean().optional(),
  lastUsed: z.string().nullable(),
  state: tokenState,
  action: tokenAction,
  applied: z.boolean(),
  reason: tokenReason,
  detail: z.string(),
  /** Only where the reason is about the whole cluster: its cause, with nothing about this token. */
  clusterCause: z.string().optional(),
  invalidateOn: z.string().nullable(),
  deleteOn: z.string().nullable(),
  createdAt: z.string(),
  lastActivity: z.string(),
  cause: cause.nullable(),
  lastTried: z.string().nullable(),
  managedBy: z.string().nullable(),
  recreated: z.boolean(),
  powers: z.array(power),
  /** The cluster's RBAC has never been read for it, so an empty `powers` says nothing. */
  powersUnknown: z.boolean().optional(),
  severity,
  /** Only the policy file or the API can justify it. An annotation keeps it, and leaves it unjustified. */
  needsReview: z.boolean().optional(),
  /** Null for a token that is gone. */
  disposition: disposition.nullable(),
  /** One sentence, for a token that is unjustified. */
  whyUnjustified: z.string().nullable(),
  /** Its exemption, whatever rule keeps it now. */
  justification: justificationSchema.nullable(),
  retirement: retirementSchema.nullable(),
  /** Where its value was found outside its own Secret. */
  copies: z.array(copySchema),
  /** The latest accepted callers that the audit log has shown. */
  callers: z.array(lastCallSchema),
  goneAt: z.string().nullable(),
  /** The mode that holds in its namespace. */
  mode: z.enum(["report", "enforce"]),
  /** Someone outside removed its label after it was revoked, and no operator has revoked or restored it since. */
  revocationLifted: z.boolean(),
  kubernetesCleaner: z.object({ action: z.enum(["invalidate", "delete"]), on: z.string() }).nullable(),
  /** It is exempt, referenced or copied, and yet it is invalidated, or Kubernetes' cleaner will act on it within three weeks. */
  atRisk: z.boolean(),
});
export type TokenView = z.infer<typeof tokenViewSchema>;

export function isLockout({ reason }: TokenView): boolean {
  return reason === "locked-out";
}

/** The cluster does not track the use of tokens, or has not done so for long enough. */
export function isUntracked({ reason }: Pick<TokenView, "reason">): boolean {
  return reason === "tracking-unavailable" || reason === "tracking-too-young";
}

/** The reason is a fact about the cluster, so it can be told once for all of its tokens. */
export function isKeptByCluster(token: Pick<TokenView, "reason">): boolean {
  return (
    isUntracked(token) || token.reason === "server-too-old" || clusterHold.safeParse(token.reason).success
  );
}

type Outcome = Pick<TokenView, "action" | "applied" | "reason" | "detail">;

function outcomeOf({ applied, held }: TokenRecord, decision: Decision, pass: string | null): Outcome {
  if (applied && applied.pass === pass) {
    const { action, detail } = applied;
    const reason =
      action === "delete" ? "invalid-period-over" : decision.state === "active" ? "soon-unused" : "unused";
    return { action, applied: true, reason, detail };
  }
  const { action, reason, detail } = decision;
  if (held === null) return { action, applied: false, reason, detail };
  // A restore that was refused must not hide the lockout behind it.
  if (action === "keep" || action === "notify")
    return { action, applied: false, reason, detail: `${detail}; ${held.detail}` };
  const isWaiting = held.reason === "over-budget" || held.reason === "paused";
  return { action: isWaiting ? "keep" : action, applied: false, reason: held.reason, detail: held.detail };
}

function wasDropped({ name, secret, context }: TokenRecord): boolean {
  const isUnlisted = context.kind === "manual" && context.account === "present";
  return isUnlisted && !secret.isLookalike && hasGeneratedName(name, secret.serviceAccount);
}

function withoutOtherTeams(record: TokenRecord): TokenRecord {
  const { context, retirement } = record;
  const { references } = context;
  const copies = record.copies?.map(({ search, ...copy }) =>
    copy.namespace === record.namespace && !search
      ? copy
      : { ...copy, kind: "an object", namespace: null, name: "that this view leaves out", field: "" },
  );
  const shown = { ...record, copies, retirement: retirement && omit(retirement, ["ignoredReferences"]) };
  if (references.status !== "read") return shown;
  // An earlier release did not note whose the objects are.
  const { by, elsewhere = by } = references;
  const named = uniq(by.map((one) => (elsewhere.includes(one) ? "an object of another team" : one)));
  return { ...shown, context: { ...context, references: { ...references, by: named } } };
}

export interface ViewInput extends DecisionInput {
  isPaused?: boolean;
  /** The view is one team's, so it names no object of another. */
  isNarrowed?: boolean;
}

/** `applied` is true for what `pass` did. */
export function tokenView(whole: TokenRecord, input: ViewInput, pass: string | null): TokenView {
  const record = input.isNarrowed ? withoutOtherTeams(whole) : whole;
  const { secret, context } = record;
  const decision = decide(record, input);
  const outcome = outcomeOf(record, decision, pass);
  const isKeptInvalid =
    decision.state === "invalidated" && decision.rules.length > 0 && decision.reason !== "locked-out";
  const isRefused = isKeptInvalid && decision.rules.every(({ reason }) => reason !== "server-too-old");
  const lastTried = lastRefusal(record);
  const cleaner = cleanerStep(record, input);
  const oursOn = cleaner?.action === "delete" ? decision.deleteOn : decision.invalidateOn;
  return {
    namespace: record.namespace,
    name: record.name,
    uid: record.uid,
    serviceAccount: secret.serviceAccount,
    serviceAccountUid: secret.serviceAccountUid ?? null,
    owner: context.owner,
    kind: context.kind,
    ...(wasDropped(record) && { droppedFromSecrets: true }),
    lastUsed: lastAcceptedUse(record),
    state: decision.state,
    ...outcome,
    detail: isRefused
      ? `${outcome.detail}; it is invalidated, and gets 401 until it is restored`
      : outcome.detail,
    ...(isKeptByCluster(outcome) && { clusterCause: decision.detail }),
    invalidateOn: decision.invalidateOn,
    deleteOn: decision.deleteOn,
    createdAt: secret.createdAt,
    lastActivity: lastActivity(record).day,
    cause: record.invalidation?.cause ?? null,
    lastTried: record.history.some(({ evidence }) => evidence.triedOn === lastTried) ? lastTried : null,
    managedBy: secret.manager,
    recreated: record.recreated,
    powers: context.powers,
    ...(context.powersUnknown && { powersUnknown: true }),
    severity: tokenSeverity(worstPowerOf(context)),
    ...(needsReview(context, input.policy) && { needsReview: true }),
    ...standingOf(record, { ...input, rules: decision.rules, isBeingTold: outcome.applied }),
    retirement: record.retirement ?? null,
    copies: record.copies ?? [],
    callers: context.callers,
    goneAt: record.goneAt,
    mode: policyOf(record, input.policy).mode,
    revocationLifted: isRevocationLifted(record),
    kubernetesCleaner: cleaner && (oursOn === null || cleaner.on < oursOn) ? cleaner : null,
    atRisk: isWanted(decision.rules) && (isRefused || isNear(cleaner, input.now)),
  };
}

/** One token with its evidence and history. */
export const explanationSchema = z.object({
  cluster: clusterRefSchema,
  token: tokenViewSchema,
  /** Every rule that keeps it. */
  reasons: z.array(z.object({ reason: keepReason, detail: z.string() })),
  evidence: z.object({
    judgedAt: z.string(),
    lastUsedLabel: z.string().nullable(),
    invalidSinceLabel: z.string().nullable(),
    restoredAt: z.string().nullable(),
    noticeDeliveredAt: z.string().nullable(),
    trackingSince: z.string().nullable(),
    callers: z.array(lastCallSchema),
    probableRefusedCaller: lastCallSchema.nullable(),
    exemption: exemptionSchema.nullable(),
    /** Whether what refers to it has been read, and the custom kinds that the policy leaves out of that. */
    references: z.object({ read: z.boolean(), skippedKinds: z.array(z.string()) }),
  }),
  policy: z.object({
    hash: z.string(),
    mode: z.enum(["report", "enforce"]),
    unusedForDays: z.number(),
    noticeForDays: z.number(),
    deleteAfterDays: z.number().nullable(),
  }),
  ownerTerms: ownerTermsSchema.optional(),
  /** Of every Secret that has had this name, oldest first. */
  history: z.array(historyEntrySchema),
});
export type Explanation = z.infer<typeof explanationSchema>;

export function explanation(
  cluster: ClusterRef,
  record: TokenRecord,
  input: ViewInput,
  history: HistoryEntry[],
): Explanation {
  const {
    hash,
    mode,
    unusedForDays,
    noticeForDays,
    deleteAfterDays,
    skippedKinds = [],
  } = policyOf(record, input.policy);
  return {
    cluster,
    token: tokenView(record, input, null),
    reasons: decide(record, input).rules.map(({ reason, detail }) => ({ reason, detail })),
    evidence: {
      judgedAt: instant(input.now),
      lastUsedLabel: record.secret.lastUsed,
      invalidSinceLabel: record.secret.invalidSince,
      restoredAt: record.restoredAt,
      noticeDeliveredAt: record.notice?.deliveredAt ?? null,
      trackingSince: input.facts.tracking.since,
      callers: record.context.callers,
      probableRefusedCaller: record.context.refusedCaller,
      exemption: record.exemption,
      references: { read: record.context.references.status === "read", skippedKinds },
    },
    policy: { hash, mode, unusedForDays, noticeForDays, deleteAfterDays },
    ownerTerms: ownerTerms(input.policy, input.now),
    history,
  };
}

/** The answer to an operator's request on one token. */
export const tokenChangeSchema = z.object({
  cluster: clusterRefSchema,
  token: tokenViewSchema,
  /** False where the token was already as asked. */
  changed: z.boolean(),
  /** For a deleted token, the empty Secret that brings it back. */
  manifest: z.string().nullable(),
  /** With a manifest: the patch that lists the Secret in its ServiceAccount's `.secrets` again, if it was there. */
  relist: z.object({ serviceAccount: z.string(), patch: z.string() }).optional(),
  /** The token had been revoked before this request. */
  wasRevoked: z.boolean().optional(),
});
export type TokenChange = z.infer<typeof tokenChangeSchema>;
