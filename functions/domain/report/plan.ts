import { isEqual, pick, sortBy } from "es-toolkit";
import * as z from "zod";
import { distinctSorted } from "../base/collections.ts";
import { clusterRefSchema, qualified, refOf } from "../base/names.ts";
import { dayOf, daysBetween } from "../base/time.ts";
import { count, someOf } from "../base/wording.ts";
import type { ClusterRecord } from "../fleet/cluster-record.ts";
import { departureOf } from "../fleet/departure.ts";
import { describePause, type Pause } from "../fleet/pause.ts";
import { reopenNotice } from "../history/delivery.ts";
import { channelsOf } from "../policy/channels.ts";
import type { PolicyFile } from "../policy/file-schema.ts";
import { resolvePolicy } from "../policy/overrides.ts";
import type { Policy } from "../policy/policy.ts";
import { type Fate, fateOf, fateSchema, forecast, keptFate } from "../tokens/forecast.ts";
import { faultOf } from "../tokens/justification.ts";
import { mayBeOursToRestore } from "../tokens/label.ts";
import { noticeChannels } from "../tokens/notice.ts";
import type { TokenRecord } from "../tokens/record.ts";
import { lastActivity } from "../tokens/rules/activity.ts";
import { exemptionsOf } from "../tokens/rules/exemptions.ts";
import type { DecisionInput } from "../tokens/rules/keep-rules.ts";
import { withoutDoubt, withStamps } from "../tokens/rules/stamps.ts";

/** A token that was used this shortly before the last pass counts as in use. */
export const IN_USE_DAYS = 14;

export const clusterPlanSchema = z.object({
  cluster: clusterRefSchema,
  membership: z.enum(["stays", "joins", "leaves", "unknown"]),
  /** The hashes of its policy, with the overrides merged in. */
  policy: z.object({ inForce: z.string().nullable(), draft: z.string().nullable() }),
  /** When the facts were read. Null where no pass has read the cluster. */
  seenAt: z.string().nullable(),
  /** What the plan cannot tell, and what else the reader should know. */
  notes: z.array(z.string()),
  /** The owners of live tokens that no channel of the draft matches. Null stands for the tokens with no owner. */
  ownersWithoutChannel: z.array(z.string().nullable()),
  tokensInUse: z.number(),
  /** Only those whose fate changes. */
  tokens: z.array(
    z.object({
      namespace: z.string(),
      name: z.string(),
      owner: z.string().nullable(),
      lastActivity: z.string(),
      isInvalidated: z.boolean(),
      inForce: fateSchema,
      draft: fateSchema,
    }),
  ),
});
export type ClusterPlan = z.infer<typeof clusterPlanSchema>;

/** All that is stored of one cluster, and where the draft's `fleet` puts it. */
export interface Planned {
  record: ClusterRecord;
  tokens: TokenRecord[];
  pause: Pause | null;
  spent: { invalidate: number; delete: number };
  /** A sentence where AWS did not tell. */
  isInDraft: boolean | string;
}

const DATES = ["notifyOn", "invalidateOn", "deleteOn"] as const;

export function planCluster(planned: Planned, file: PolicyFile, now: number): ClusterPlan {
  const { record, tokens, spent, isInDraft } = planned;
  const { cluster, judged } = record;
  const wasIn = record.version > 0 && departureOf(record) === null;
  const { policy, doubts } = resolvePolicy(file, cluster);
  const plan: ClusterPlan = {
    cluster: refOf(cluster),
    membership:
      typeof isInDraft === "string"
        ? "unknown"
        : isInDraft === wasIn
          ? "stays"
          : isInDraft
            ? "joins"
            : "leaves",
    policy: { inForce: judged?.policy.hash ?? null, draft: isInDraft === true ? policy.hash : null },
    seenAt: judged?.at ?? null,
    notes: typeof isInDraft === "string" ? [isInDraft] : isInDraft ? doubts : [],
    ownersWithoutChannel: [],
    tokensInUse: 0,
    tokens: [],
  };
  if (!judged) return { ...plan, notes: [...plan.notes, "no pass has read it, so its tokens are unknown"] };

  const channels = channelsOf(file.notify);
  const channelsTo = (token: TokenRecord): string[] => noticeChannels(channels, cluster, token);
  const inputs = { inForce: { ...judged, now }, draft: { facts: judged.facts, policy, now } };
  const underDraft = (token: TokenRecord): TokenRecord =>
    asKnownUnder(reopenNotice(token, channelsTo(token)), judged.policy, policy);
  const idle = tokens.filter((token) => !isInUse(underDraft(token), judged.at, inputs.draft));
  const before = wasIn ? forecast(idle, inputs.inForce, spent) : null;
  const after = isInDraft ? forecast(idle.map(underDraft), inputs.draft, spent) : null;
  const fateIn = (fates: Map<string, Fate> | null, { uid }: TokenRecord): Fate =>
    fates?.get(uid) ?? keptFate("outside-fleet");

  const changed = idle
    .map((token) => ({
      namespace: token.namespace,
      name: token.name,
      owner: token.context.owner,
      lastActivity: lastActivity(token).day,
      isInvalidated: token.secret.invalidSince !== null,
      inForce: fateIn(before, token),
      draft: fateIn(after, token),
    }))
    .filter(({ inForce, draft }) => !isEqual(pick(inForce, DATES), pick(draft, DATES)));
  const unreached = isInDraft ? tokens.filter((token) => channelsTo(token).length === 0) : [];
  const owners = distinctSorted(unreached.map(({ context }) => context.owner ?? ""));
  return {
    ...plan,
    notes: [
      ...plan.notes,
      ...(isInDraft ? notesOn(planned, judged.policy, policy, now) : leavingNotes(tokens)),
    ],
    ownersWithoutChannel: owners.map((owner) => owner || null),
    tokensInUse: tokens.length - idle.length,
    tokens: sortBy(changed, [
      ({ owner }) => owner ?? "",
      ({ draft }) => draft.invalidateOn ?? "never",
      qualified,
    ]),
  };
}

/** One that the draft would act on today is never left out. */
function isInUse(token: TokenRecord, seenAt: string, draft: DecisionInput): boolean {
  const { reason, day } = lastActivity(token);
  if (reason !== "recently-used" || token.invalidation || daysBetween(day, seenAt) > IN_USE_DAYS)
    return false;
  const { notifyOn, invalidateOn } = fateOf(token, draft);
  return ![notifyOn, invalidateOn].includes(dayOf(draft.now));
}

/** Forgets what was read under settings that the draft changes. */
function asKnownUnder(token: TokenRecord, inForce: Policy, draft: Policy): TokenRecord {
  const readWith = (policy: Policy): unknown => [policy.skippedKinds ?? [], policy.checkedAdmission ?? []];
  if (isEqual(readWith(inForce), readWith(draft))) return token;
  const context = withStamps(token.context, withoutDoubt(token.context.stamps));
  return { ...token, context: { ...context, references: { status: "not-needed" } } };
}

function notesOn({ record, tokens, pause }: Planned, inForce: Policy, draft: Policy, now: number): string[] {
  const isJustified = (token: TokenRecord, policy: Policy): boolean =>
    exemptionsOf(token, policy, now).some((one) => faultOf(one, token, policy, now) === null);
  const lapsing = tokens.filter(
    (token) => token.invalidation === null && isJustified(token, inForce) && !isJustified(token, draft),
  );
  return [
    pause && `the dates hold only if it is resumed today; it was ${describePause(pause)}`,
    record.blindSince &&
      `it has been blind since ${record.blindSince.slice(0, 10)}, and no step is taken until it can be read`,
    !isEqual(inForce.ownerFrom, draft.ownerFrom) &&
      "the owners under the draft's ownerFrom are unknown, so these are today's",
    !isEqual(inForce.owners ?? {}, draft.owners ?? {}) &&
      "the draft changes owners, which counts from the next pass, so these are today's owners",
    lapsing.length > 0 &&
      `${count(lapsing.length, "token")} would no longer be justified: ${someOf(lapsing.map(qualified), 3)}`,
    inForce.audit === "off" && draft.audit !== "off" && "the uses that the audit log would show are unknown",
  ].filter((note) => typeof note === "string");
}

function leavingNotes(tokens: TokenRecord[]): string[] {
  const names = tokens.filter(mayBeOursToRestore).map(qualified);
  return names.length > 0
    ? [`a client of ${someOf(names, 3)} would go on getting 401; run token-reaper offboard first`]
    : [];
}
