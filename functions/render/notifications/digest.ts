import { sortBy } from "es-toolkit";
import { groupBy } from "../../domain/base/collections.ts";
import { later } from "../../domain/base/time.ts";
import { count } from "../../domain/base/wording.ts";
import { EVENT_TYPES, type EventType, kindOf } from "../../domain/events/kinds.ts";
import { compareSeverities, powerIn } from "../../domain/events/severity.ts";
import { fullName } from "../../domain/fleet/cluster-label.ts";
import type { Notification } from "../../domain/history/history-entry.ts";
import { REASON_PLACEHOLDER, suggestedEnd } from "../../domain/tokens/keep-command.ts";
import { referencesChecked } from "../references-text.ts";
import { type Shell, shellFor } from "../shell-commands.ts";
import { subjectName } from "../terminal/status.ts";
import { ANY_TOKEN, type Draft, describeRisk, type MessagePart, type Readers } from "./parts.ts";

const MAX_LINE_LENGTH = 900;
/** With more entries than this, one command with placeholders reads better than one for each. */
const MAX_WITH_COMMANDS = 10;

interface Answer {
  purpose: string;
  command(token: typeof ANY_TOKEN | NonNullable<Notification["token"]>): string;
}

/** What an owner can do about each kind of event. Each command needs rights only in the token's namespace. */
function answersIn(shell: Shell, now: number): Partial<Record<EventType, Answer>> {
  const keep: Answer = {
    purpose: `To keep it, use it, or run this with your own reason in place of ${REASON_PLACEHOLDER}:`,
    command: (token) => shell.kubectlKeep(token, suggestedEnd(now)),
  };
  return {
    "cleaner-warning": {
      purpose: "The cleaner leaves it alone once its ServiceAccount no longer lists it:",
      command: shell.kubectlUnlist,
    },
    notice: keep,
    "exemption-ending": {
      ...keep,
      purpose: `To keep it, run this with your own reason in place of ${REASON_PLACEHOLDER}:`,
    },
    invalidation: { purpose: "To make it work again:", command: shell.kubectlRestore },
    deletion: { purpose: "To bring it back:", command: (token) => shell.kubectlRecreate(token, now) },
  };
}

/** The news of one cluster and owner, by kind. Under each heading the worst comes first. */
export function digestDraft(
  notifications: Notification[],
  { cluster, owner, tokens }: Notification,
  { origin }: Readers,
): Draft {
  const worstFirst = notifications.toSorted((a, b) => compareSeverities(a.severity, b.severity));
  const byType = groupBy(worstFirst, ({ type }): string => type);
  const now = Date.parse(notifications.map((one) => one.at).reduce(later));
  const answers = answersIn(shellFor(cluster, origin), now);
  const hasOwnCommands = notifications.length <= MAX_WITH_COMMANDS;

  const parts = EVENT_TYPES.flatMap((type): MessagePart[] => {
    const { heading } = kindOf({ type });
    const [all, answer] = [byType.get(type), answers[type]];
    if (!all || !heading) return [];
    const items = all.map((one) => ({
      text: lineFor(one).slice(0, MAX_LINE_LENGTH),
      actions:
        answer && one.token && hasOwnCommands
          ? [{ purpose: answer.purpose, command: answer.command(one.token) }]
          : [],
    }));
    const general = answer &&
      !hasOwnCommands && {
        text: `For any of these. ${answer.purpose}`,
        commands: [answer.command(ANY_TOKEN)],
      };
    return [{ heading, items }, ...(general ? [general] : [])];
  });
  const notices = byType.get("notice") ?? [];
  if (notices[0]) parts.push({ text: referencesChecked(notices[0].evidence.skippedKinds?.split(" ") ?? []) });
  if (notices.some(({ evidence }) => evidence.managedBy))
    parts.push({ text: "In a repository, token-reaper check finds the lines that declare a token." });

  const news = sortBy(notifications, ["at"]).flatMap((one) => kindOf(one).outcome ?? []);
  const whose = owner ? `, for ${owner}` : tokens ? "" : ", with no owner";
  const subject =
    news.length > 0
      ? `${fullName(cluster)} ${news.at(-1)}`
      : `${count(notifications.length, "change")} in ${fullName(cluster)}${whose}`;
  return { subject, parts };
}

function lineFor(notification: Notification): string {
  const { type, why, by, evidence, severity, token, tokens } = notification;
  const isStep = type === "notice" || type === "invalidation";
  const risk = (token ?? tokens) ? `(${describeRisk(severity, powerIn(evidence))})` : "";
  const name = [subjectName(notification), risk].filter(Boolean).join(" ");
  return [
    `${name ? `${name}: ` : ""}${why}${kindOf(notification).namesActor ? ` (by ${by})` : ""}.`,
    type === "notice" &&
      !evidence.invalidSince &&
      evidence.invalidateOn &&
      `It will be invalidated on ${evidence.invalidateOn}.`,
    isStep && evidence.deleteOn && `It will be deleted on ${evidence.deleteOn}.`,
    type === "exemption" && !evidence.on && `It is kept until ${evidence.until}.`,
    evidence.managedBy && `To end it for good, remove it from ${evidence.managedBy}.`,
    evidence.evictFrom && `Its pods will be evicted from ${evidence.evictFrom.slice(0, 10)}.`,
    evidence.advice,
  ]
    .filter(Boolean)
    .join(" ");
}
