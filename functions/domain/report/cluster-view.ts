import * as z from "zod";
import { type Coverage, coverageView, coverageViewSchema } from "../audit/coverage.ts";
import { compareText } from "../base/collections.ts";
import { type ClusterRecord, passStatus } from "../fleet/cluster-record.ts";
import { departureOf, departureSchema, describeDeparture } from "../fleet/departure.ts";
import { leftoverCheckSchema, leftoverSchema } from "../fleet/leftovers.ts";
import { type Pause, pauseSchema } from "../fleet/pause.ts";
import { scopeSchema } from "../fleet/scope.ts";
import { historyEntrySchema } from "../history/history-entry.ts";
import { rbacFindingSchema } from "../kubernetes/rbac-findings.ts";
import { adviceFor } from "../stale/client-advice.ts";
import { type StaleFinding, staleFactsSchema } from "../stale/finding.ts";
import { describeStale } from "../stale/reminders.ts";
import { blindSpotSchema, blindSpotsOf, MAX_AGE, trackingGapOf } from "./blind-spots.ts";
import { ownerTerms, ownerTermsSchema } from "./owner-terms.ts";
import { liveOverTimeSchema } from "./register-view.ts";
import { tokenViewSchema } from "./token-view.ts";

const messages = z.array(z.object({ message: z.string() }));

export const clusterViewSchema = z.object({
  name: z.string(),
  /** Null for a kubeconfig context that has never answered. */
  id: z.string().nullable(),
  status: passStatus,
  errors: messages,
  warnings: messages,
  version: z.string().nullable(),
  mode: z.enum(["report", "enforce"]).nullable(),
  /** The custom kinds that the policy leaves out of the search for references. */
  skippedKinds: z.array(z.string()),
  /** Where the policy has channels: how many live tokens none of them matches. */
  tokensWithoutChannel: z.number().optional(),
  unusedForDays: z.number().nullable(),
  ownerTerms: ownerTermsSchema.optional(),
  /** The longest wait between two passes of a deployment, if its schedule repeats every week. */
  passIntervalMinutes: z.number().optional(),
  lastPassAt: z.string().nullable(),
  /** The end of its first whole applying pass. A change after that is an event. */
  watchedSince: z.string().optional(),
  /** When the pass before the last one that read it ended. */
  previousPassAt: z.string().optional(),
  lastCompleteAt: z.string().nullable(),
  blindSince: z.string().nullable(),
  paused: pauseSchema.nullable(),
  /** Only for a cluster that is no longer scanned. Its status is then `failed`. */
  departure: departureSchema.optional(),
  audit: coverageViewSchema,
  rbacFindings: z.array(rbacFindingSchema),
  /** As the last whole pass found them, the most powerful first. Both are absent before that pass. */
  leftovers: z.array(leftoverSchema).optional(),
  leftoverCheck: leftoverCheckSchema.optional(),
  blindSpots: z.array(blindSpotSchema),
});
export type ClusterView = z.infer<typeof clusterViewSchema>;

export const clusterWithAlertsSchema = clusterViewSchema.extend({
  /** The alerts that wait to be delivered, the most urgent first. Only a scan gives them, and a deployment's dry run 50 at most. */
  alerts: z.array(historyEntrySchema).optional(),
});

export function clusterView(
  record: ClusterRecord,
  coverage: Coverage,
  paused: Pause | null,
  now: number,
  maxAge = MAX_AGE.deployment,
): ClusterView {
  const { cluster, judged, lastPass, leftovers } = record;
  const departure = departureOf(record);
  const view: Omit<ClusterView, "blindSpots"> = {
    name: cluster.name,
    id: cluster.id || null,
    status: lastPass?.status ?? "partial",
    errors: (lastPass?.errors ?? ["no pass has finished yet"]).map((message) => ({ message })),
    warnings: (lastPass?.warnings ?? []).map((message) => ({ message })),
    version: judged?.facts.version ?? null,
    mode: judged?.policy.mode ?? null,
    skippedKinds: judged?.policy.skippedKinds ?? [],
    tokensWithoutChannel: lastPass?.tokensWithoutChannel,
    unusedForDays: judged?.policy.unusedForDays ?? null,
    ...(judged && { ownerTerms: ownerTerms(judged.policy, now) }),
    lastPassAt: lastPass?.at ?? null,
    watchedSince: record.watchedSince,
    previousPassAt: record.previousPassAt,
    lastCompleteAt: record.lastCompleteAt,
    blindSince: record.blindSince,
    paused,
    audit: {
      ...coverageView(coverage, cluster, judged?.policy ?? null, now),
      ...(record.staleCounter && lastPass?.status !== "failed" && { staleTokenCounter: record.staleCounter }),
    },
    rbacFindings: record.rbacFindings,
    ...(leftovers && !departure && { leftovers: leftovers.accounts, leftoverCheck: leftovers.check }),
  };
  if (!departure)
    return { ...view, blindSpots: blindSpotsOf(view, { now, maxAge, trackingGap: trackingGapOf(judged) }) };
  const message = describeDeparture(departure, record.left?.error);
  const kind = departure.how === "deleted" ? "deleted" : "left";
  return {
    ...view,
    departure,
    status: "failed",
    errors: [{ message }],
    warnings: [],
    blindSpots: [{ kind, message }],
  };
}

/** Whether a step that falls due here is taken. Anywhere else, a date is only what enforce mode would do. */
export function isEnforcing({ mode, paused, status }: ClusterView): boolean {
  return mode === "enforce" && paused === null && status !== "failed";
}

/** Clusters that could not be read are listed first. */
export const STATUS_ORDER = { failed: 0, partial: 1, complete: 2 };

export const staleViewSchema = z.object({
  namespace: z.string(),
  workload: z.string(),
  ...staleFactsSchema.shape,
  detail: z.string(),
  advice: z.string(),
  /** Why the eviction that is due has not happened. */
  evictionHeld: z.string().nullable(),
});
export type StaleView = z.infer<typeof staleViewSchema>;

export function staleView({ namespace, workload, facts, held }: StaleFinding, now: number): StaleView {
  return {
    namespace,
    workload,
    ...facts,
    detail: describeStale(facts, now),
    advice: adviceFor(facts),
    evictionHeld: held,
  };
}

export function soonestFirst(a: StaleView, b: StaleView): number {
  return compareText(a.expiresAt ?? "never", b.expiresAt ?? "never");
}

/** What `scan` prints, and what the report shows. */
export const reportSchema = z.object({
  generatedAt: z.string(),
  /** Only where the report is narrowed to a namespace or an owner. */
  scope: scopeSchema.optional(),
  clusters: z.array(
    clusterWithAlertsSchema.extend({
      tokens: z.array(tokenViewSchema),
      stale: z.array(staleViewSchema),
      /** From a scan that the command ran itself, and for the page. It counts the tokens that are gone too. */
      liveOverTime: liveOverTimeSchema.optional(),
      /** Only from `status` on a kubeconfig: when it read the invalidated tokens from the cluster itself. */
      readLiveAt: z.string().optional(),
      /** Why it could not. */
      liveError: z.string().optional(),
    }),
  ),
});
export type Report = z.infer<typeof reportSchema>;
export type ClusterReport = Report["clusters"][number];
