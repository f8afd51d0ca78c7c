import type { Notification } from "../../domain/history/history-entry.ts";
import type { Origin } from "../shell-commands.ts";
import { blocks, escapeControls, paragraph } from "../text.ts";
import { draftOf } from "./draft.ts";
import type { Item, MessagePart } from "./parts.ts";

export interface Composed {
  subject: string;
  body: string;
}

/** One SNS message, in plain text. */
export function composeMessage(notifications: Notification[], origin: Origin): Composed {
  const { subject, parts } = draftOf(notifications, { origin, isTeam: false });
  const itemLines = ({ text, actions }: Item): string[] => [
    ...paragraph(text, "  - "),
    ...actions.flatMap(({ purpose, command }) => [...paragraph(purpose, "    "), `      ${command}`]),
  ];
  const linesOf = (part: MessagePart): string[] =>
    "heading" in part
      ? [part.heading, ...part.items.flatMap(itemLines)]
      : [...paragraph(part.text), ...(part.commands ?? []).map((command) => `  ${command}`)];
  const [first] = notifications;
  const footer = [`Cluster: ${first?.cluster.id}`, `Owner: ${escapeControls(first?.owner ?? "no owner")}`];
  // SNS takes a subject of under 100 ASCII characters.
  return {
    subject: `token-reaper: ${subject}`.replace(/[^ -~]/g, "?").slice(0, 99),
    body: blocks(...parts.map(linesOf), footer),
  };
}
