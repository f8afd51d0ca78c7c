import { isCampaignMessage } from "../../domain/campaign/messages.ts";
import { eventJson, type Notification } from "../../domain/history/history-entry.ts";
import { campaignDraft } from "./campaign.ts";
import { digestDraft } from "./digest.ts";
import type { Draft, Readers } from "./parts.ts";
import { urgentDraft } from "./urgent.ts";

/** Words an urgent notification by itself, or a digest of one cluster and owner. */
export function draftOf(notifications: Notification[], readers: Readers): Draft {
  const [first] = notifications;
  if (!first) throw new Error("a message needs a notification");
  if (isCampaignMessage(first)) return campaignDraft(first, readers);
  return urgentDraft(first, readers) ?? digestDraft(notifications, first, readers);
}

/** A notification as programs get it, with the commands that its message gives. */
export function eventBody(notification: Notification, readers: Readers): string {
  const commands = draftOf([notification], readers).parts.flatMap((part) =>
    "heading" in part
      ? part.items.flatMap(({ actions }) => actions.map(({ command }) => command))
      : (part.commands ?? []),
  );
  return eventJson({ ...notification, commands });
}
