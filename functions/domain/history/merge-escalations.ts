import { uniq } from "es-toolkit";
import { groupBy } from "../base/collections.ts";
import { digest } from "../base/digest.ts";
import { qualified } from "../base/names.ts";
import { earlier } from "../base/time.ts";
import { count, someOf } from "../base/wording.ts";
import { eventSeverity, powerIn, worstAmong } from "../events/severity.ts";
import type { ListedToken, Notification } from "./history-entry.ts";

/** A binding that reaches more tokens than this is told once. */
const MAX_APART = 5;
/** This many fit in one of EventBridge's events, even with the longest names. */
const MAX_LISTED = 200;

/** One notification to send, and the ids of the transitions that it stands for. */
export interface Merged {
  notification: Notification;
  ids: string[];
}

/** The notifications, with one in place of all the escalations through a binding that reaches many tokens. */
export function mergeEscalations(notifications: Notification[]): Merged[] {
  const groups = groupBy(notifications, ({ id, type, cluster, evidence }) =>
    type === "escalation" ? `${cluster.id} ${evidence.binding}` : id,
  );
  return [...groups.values()].flatMap((all) =>
    all[0] && all.length > MAX_APART
      ? { notification: merged(all[0], all), ids: all.map(({ id }) => id) }
      : all.map((notification) => ({ notification, ids: [notification.id] })),
  );
}

function merged(first: Notification, all: Notification[]): Notification {
  const { binding = null, role = null } = first.evidence;
  const tokens = all.flatMap(({ cluster, owner, token, evidence }): ListedToken[] =>
    token ? [{ cluster, owner, ...token, power: powerIn(evidence) }] : [],
  );
  const power = worstAmong(tokens.map((token) => token.power));
  const evidence = { power, binding, role, tokens: String(tokens.length) };
  const at = all.map((one) => one.at).reduce(earlier);
  return {
    ...first,
    id: digest([first.cluster.id, binding, at], 24),
    at,
    why: `${count(tokens.length, "token")} gained ${power} through ${binding}: ${someOf(tokens.map(qualified), MAX_APART)}`,
    evidence,
    severity: eventSeverity({ type: "escalation", evidence }),
    owner: uniq(all.map(({ owner }) => owner)).length === 1 ? first.owner : null,
    token: null,
    tokens: tokens.slice(0, MAX_LISTED),
  };
}
