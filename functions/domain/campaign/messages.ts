import { countBy, sumBy } from "es-toolkit";
import { compareText, groupBy } from "../base/collections.ts";
import { digest } from "../base/digest.ts";
import { dayOf, instant } from "../base/time.ts";
import { count, someOf } from "../base/wording.ts";
import { eventSeverity, worstAmong } from "../events/severity.ts";
import { labelsAmong, WHOLE_FLEET } from "../fleet/cluster-label.ts";
import type { Notification } from "../history/history-entry.ts";
import type { Actor } from "../history/transition.ts";
import { type ClusterTasks, type OpenToken, worstFirst } from "./open-tokens.ts";

/** With the longest names, this many still fit in one of EventBridge's events. */
const MAX_TOKENS = 100;
const MAX_OWNERS = 300;
const MAX_BLIND_NAMED = 10;

export interface OwnerProgress {
  owner: string | null;
  unjustified: number;
  toRemove: number;
  justified: number;
  retiring: number;
  overdue: boolean;
  /** A channel of its own gets its reminders. */
  hasChannel: boolean;
}

/** A reminder lists one owner's open tokens. The progress lists those that have no owner. The worst come first. */
export interface CampaignMessage extends Notification {
  type: "campaign-reminder" | "campaign-progress";
  tokens: OpenToken[];
  owners?: OwnerProgress[];
}

export function isCampaignMessage(notification: Notification): notification is CampaignMessage {
  return notification.type === "campaign-reminder" || notification.type === "campaign-progress";
}

/** What the messages of one round share. */
export interface Occasion {
  round: string;
  justifyBy: string;
  actor: Actor;
}

export function isOverdue(justifyBy: string, now: number): boolean {
  return dayOf(now) > justifyBy;
}

/** The names of the clusters that could not be seen, in a few words. */
export function blindAmong(clusters: readonly ClusterTasks[]): string | null {
  const labelOf = labelsAmong(clusters.map(({ cluster }) => cluster));
  const blind = clusters.filter(({ isBlind }) => isBlind).map(({ cluster }) => labelOf(cluster));
  return someOf(blind.sort(), MAX_BLIND_NAMED) || null;
}

function message(
  type: CampaignMessage["type"],
  owner: string | null,
  open: readonly OpenToken[],
  blind: string | null,
  { round, justifyBy, actor }: Occasion,
): Omit<CampaignMessage, "tokens"> {
  const { justify = 0, remove = 0 } = countBy(open, ({ task }) => task);
  const power = worstAmong(open.map((token) => token.power));
  const evidence = { power, justifyBy, unjustified: String(justify), toRemove: String(remove), blind };
  const due = isOverdue(justifyBy, actor.now) ? `overdue since ${justifyBy}` : `due by ${justifyBy}`;
  const tasks = [
    ...(justify > 0 || remove === 0
      ? [`${count(justify, "unjustified token")}${justify > 0 ? `, ${due}` : ""}`]
      : []),
    ...(remove > 0 ? [`${count(remove, "invalidated token")} to remove`] : []),
  ];
  return {
    id: digest([type, owner, round], 24),
    at: instant(actor.now),
    type,
    by: actor.by,
    why: tasks.join("; "),
    evidence,
    policy: actor.policy,
    severity: eventSeverity({ type, evidence }),
    cluster: WHOLE_FLEET,
    owner,
    token: null,
    workload: null,
  };
}

function listed(open: readonly OpenToken[]): OpenToken[] {
  return open.toSorted(worstFirst).slice(0, MAX_TOKENS);
}

export function reminderFor(
  owner: string | null,
  open: readonly OpenToken[],
  blind: string | null,
  occasion: Occasion,
): CampaignMessage {
  return { ...message("campaign-reminder", owner, open, blind, occasion), tokens: listed(open) };
}

/** `reached` holds the owners that have a channel of their own. */
export function progressOf(
  clusters: readonly ClusterTasks[],
  reached: ReadonlySet<string | null>,
  occasion: Occasion,
): CampaignMessage {
  const open = clusters.flatMap((cluster) => cluster.open);
  const openOf = groupBy(open, ({ owner }) => owner);
  const settledOf = groupBy(
    clusters.flatMap(({ settled }) => [...settled]),
    ([owner]) => owner,
  );
  const isLate = isOverdue(occasion.justifyBy, occasion.actor.now);
  const owners = [...new Set([...openOf.keys(), ...settledOf.keys()])].map((owner): OwnerProgress => {
    const { justify = 0, remove = 0 } = countBy(openOf.get(owner) ?? [], ({ task }) => task);
    const settled = settledOf.get(owner) ?? [];
    return {
      owner,
      unjustified: justify,
      toRemove: remove,
      justified: sumBy(settled, ([, counts]) => counts.justified),
      retiring: sumBy(settled, ([, counts]) => counts.retiring),
      overdue: isLate && justify > 0,
      hasChannel: reached.has(owner),
    };
  });
  owners.sort(
    (a, b) =>
      b.unjustified - a.unjustified || b.toRemove - a.toRemove || compareText(a.owner ?? "", b.owner ?? ""),
  );
  return {
    ...message("campaign-progress", null, open, blindAmong(clusters), occasion),
    tokens: listed(openOf.get(null) ?? []),
    owners: owners.slice(0, MAX_OWNERS),
  };
}
