import type { Notification } from "../../domain/history/history-entry.ts";
import type { Origin } from "../shell-commands.ts";
import { eventBody } from "./draft.ts";
import { slackMessage } from "./slack.ts";

/** What is posted to each kind of channel. */
export function channelBodies(origin: Origin): {
  slackMessage(notifications: Notification[], isTeam: boolean): object;
  eventBody(notification: Notification, isTeam: boolean): string;
} {
  return {
    slackMessage: (notifications, isTeam) => slackMessage(notifications, { origin, isTeam }),
    eventBody: (notification, isTeam) => eventBody(notification, { origin, isTeam }),
  };
}
