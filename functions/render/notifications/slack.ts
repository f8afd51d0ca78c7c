import type { Notification } from "../../domain/history/history-entry.ts";
import { escapeControls } from "../text.ts";
import { draftOf } from "./draft.ts";
import type { MessagePart, Readers } from "./parts.ts";

// Slack's limits on a header and on the text of one section.
const MAX_HEADER_LENGTH = 150;
const MAX_SECTION_LENGTH = 3000;

function escaped(text: string): string {
  return escapeControls(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** Names and reasons are other people's words. They go in plain text, where nothing is a mention or a link. */
function inert(text: string): string {
  return escaped(text).replaceAll("://", "[:]//");
}

function plainText(text: string, most: number): object {
  return {
    type: "plain_text",
    text: text.length > most ? `${text.slice(0, most - 1)}…` : text,
    emoji: false,
  };
}

/** As few sections as hold these lines. */
function sections(lines: string[]): object[] {
  const texts: string[] = [];
  for (const line of lines.map(inert)) {
    const last = texts.at(-1);
    if (last !== undefined && last.length + line.length < MAX_SECTION_LENGTH)
      texts[texts.length - 1] = `${last}\n${line}`;
    else texts.push(line);
  }
  return texts.map((text) => ({ type: "section", text: plainText(text, MAX_SECTION_LENGTH) }));
}

function markup(text: string): object {
  return { type: "section", text: { type: "mrkdwn", text, verbatim: true } };
}

function code(command: string): object {
  return markup(`\`\`\`${escaped(command).replaceAll("`", "'")}\`\`\``);
}

/** The body of one post to a Slack incoming webhook. */
export function slackMessage(notifications: Notification[], readers: Readers): object {
  const { subject, parts } = draftOf(notifications, readers);
  const blocksOf = (part: MessagePart): object[] => {
    if (!("heading" in part)) return [...sections([part.text]), ...(part.commands ?? []).map(code)];
    const blocks = [markup(`*${part.heading}*`)];
    // Slack allows 50 blocks, so the lines between two commands share their sections.
    let lines: string[] = [];
    for (const { text, actions } of part.items) {
      lines.push(`• ${text}`);
      for (const { purpose, command } of actions) {
        blocks.push(...sections([...lines, purpose]), code(command));
        lines = [];
      }
    }
    return [...blocks, ...sections(lines)];
  };
  const title = inert(`token-reaper: ${subject}`);
  return {
    text: title,
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
    blocks: [{ type: "header", text: plainText(title, MAX_HEADER_LENGTH) }, ...parts.flatMap(blocksOf)],
  };
}
