import * as z from "zod";
import type { ClusterRef } from "../base/names.ts";
import { clusterRefSchema } from "../base/names.ts";
import { eventSeverity, severity, worstPower } from "../events/severity.ts";
import { type Transition, transitionSchema } from "./transition.ts";

/** What a transition happened to. With neither a token nor a workload, it is the cluster itself or the fleet. */
export const subjectSchema = z.object({
  owner: z.string().nullable(),
  token: z
    .object({
      namespace: z.string(),
      name: z.string(),
      uid: z.string(),
      serviceAccount: z.string().nullable(),
    })
    .nullable(),
  workload: z.object({ namespace: z.string(), name: z.string(), serviceAccount: z.string() }).nullable(),
});
export type HistorySubject = z.infer<typeof subjectSchema>;

export const WHOLE_CLUSTER: HistorySubject = { owner: null, token: null, workload: null };

/** One of the tokens of a notification that is about several. */
const listedTokenSchema = z.object({
  cluster: clusterRefSchema,
  owner: z.string().nullable(),
  ...subjectSchema.shape.token.unwrap().shape,
  power: worstPower,
});
export type ListedToken = z.infer<typeof listedTokenSchema>;

/** A transition as the history and the notifications show it. `cluster` is null for a pause of the fleet. */
export const historyEntrySchema = z.object({
  ...transitionSchema.omit({ pending: true, sentTo: true }).shape,
  severity,
  cluster: clusterRefSchema.nullable(),
  ...subjectSchema.shape,
  /** Only where one notification stands for the events of many tokens. */
  tokens: z.array(listedTokenSchema).optional(),
});
export type HistoryEntry = z.infer<typeof historyEntrySchema>;
export type Notification = HistoryEntry & { cluster: ClusterRef };

export function historyEntry<C extends ClusterRef | null>(
  { pending: _, sentTo: __, ...transition }: Transition,
  cluster: C,
  subject: HistorySubject,
): HistoryEntry & { cluster: C } {
  return { ...transition, severity: eventSeverity(transition), cluster, ...subject };
}

/** Fields may be added under one version, and never changed. */
const EVENT_VERSION = 1;

/** A notification as programs get it, through EventBridge or a webhook. */
export function eventJson(notification: object): string {
  return JSON.stringify({ version: EVENT_VERSION, ...notification });
}
