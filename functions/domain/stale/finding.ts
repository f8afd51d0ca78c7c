import * as z from "zod";
import { instant } from "../base/time.ts";
import type { EventType, EvidenceOf } from "../events/kinds.ts";
import { noticeDeliverySchema } from "../history/delivery.ts";
import type { HistorySubject } from "../history/history-entry.ts";
import { type Actor, append, SELF, transitionSchema } from "../history/transition.ts";

export const staleState = z.enum(["stale", "expired", "restarted", "resolved"]);

export const staleFactsSchema = z.object({
  state: staleState,
  serviceAccount: z.string(),
  owner: z.string().nullable(),
  /** The first of the flagged pods that still run. */
  pods: z.array(z.string()),
  podCount: z.number(),
  images: z.array(z.string()),
  userAgent: z.string().nullable(),
  /** Of the token that expires first. Null once no flagged pod runs. */
  issuedAt: z.string().nullable(),
  expiresAt: z.string().nullable(),
  assumedMaxTokenAge: z.string(),
  assumedHours: z.number().optional(),
  /** Where that age comes from, such as "as on EKS 1.34 and later". */
  assumedBecause: z.string().optional(),
  /** The token was accepted after `expiresAt`, so the age that the policy sets is too short. */
  outlived: z.boolean().optional(),
  /** Set where the cluster's next upgrade will shorten the life of its tokens. */
  upgradeWarning: z.string().nullable().optional(),
  lastSeen: z.string(),
});
export type StaleFacts = z.infer<typeof staleFactsSchema>;

export const staleFindingSchema = z.object({
  version: z.number(),
  namespace: z.string(),
  /** Such as "Deployment/shipper", or "ServiceAccount/shipper" where no pod is known. */
  workload: z.string(),
  facts: staleFactsSchema,
  /** The nearest reminder given for this deadline, in days. */
  remindedDays: z.number().nullable(),
  /** When its owner was last told that it is stale, and when that its token has expired. */
  toldAt: z.string().optional(),
  toldExpiredAt: z.string().optional(),
  /** It was flagged again within a week of being resolved. */
  relapsed: z.boolean().optional(),
  /** The notification that told the owner of the coming evictions. */
  notice: noticeDeliverySchema.nullable(),
  /** The latest eviction. It is the intent until `done`. */
  eviction: z.object({ pod: z.string(), uid: z.string(), at: z.string(), done: z.boolean() }).nullable(),
  /** Why the eviction that is due has not happened. */
  held: z.string().nullable(),
  resolvedAt: z.string().nullable(),
  history: z.array(transitionSchema),
});
export type StaleFinding = z.infer<typeof staleFindingSchema>;

export function findingKey({ namespace, workload }: Pick<StaleFinding, "namespace" | "workload">): string {
  return `${namespace}/${workload}`;
}

export function addFindingTransition<Type extends EventType>(
  finding: StaleFinding,
  actor: Actor,
  type: Type,
  why: string,
  more: EvidenceOf<Type> = {},
): StaleFinding {
  const { userAgent, issuedAt, expiresAt, assumedMaxTokenAge, pods } = finding.facts;
  const evidence = { pods: pods.join(", "), userAgent, issuedAt, expiresAt, assumedMaxTokenAge, ...more };
  // Whoever ran the pass only saw what the workload did, but for an eviction.
  const by = type === "eviction" ? actor.by : SELF;
  return append(finding, findingKey(finding), { ...actor, by }, { type, why, evidence });
}

export function resolved(finding: StaleFinding, why: string, actor: Actor): StaleFinding {
  const facts: StaleFacts = {
    ...finding.facts,
    state: "resolved",
    pods: [],
    podCount: 0,
    issuedAt: null,
    expiresAt: null,
  };
  const resolvedAt = instant(actor.now);
  const cleared = { ...finding, facts, remindedDays: null, notice: null, held: null, resolvedAt };
  return addFindingTransition(cleared, actor, "stale-resolved", why);
}

export function findingSubject({ namespace, workload, facts }: StaleFinding): HistorySubject {
  const { owner, serviceAccount } = facts;
  return { owner, token: null, workload: { namespace, name: workload, serviceAccount } };
}
