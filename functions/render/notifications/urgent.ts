import { qualified, type TokenName } from "../../domain/base/names.ts";
import type { EventType } from "../../domain/events/kinds.ts";
import { powerIn } from "../../domain/events/severity.ts";
import { fullName } from "../../domain/fleet/cluster-label.ts";
import type { Notification } from "../../domain/history/history-entry.ts";
import { shellFor } from "../shell-commands.ts";
import { type Draft, describeRisk, type Readers } from "./parts.ts";

/** The phrases and commands that the urgent messages share. */
interface Phrases {
  name: string;
  caller: string;
  forGood: string;
  restore: string[];
  revoke(reason: string): string[];
}

const MESSAGES: Partial<Record<EventType, (notification: Notification, phrases: Phrases) => Draft>> = {
  lockout,
  awakening,
  "revoked-token-tried": revokedTokenTried,
  "revocation-lifted": revocationLifted,
};

/** Null for a notification that belongs in a digest. */
export function urgentDraft(notification: Notification, readers: Readers): Draft | null {
  const { type, token, severity, evidence } = notification;
  const draft = token && MESSAGES[type]?.(notification, phrasesOf(notification, token, readers));
  if (!draft) return null;
  return {
    ...draft,
    parts: [...draft.parts, { text: `Severity: ${describeRisk(severity, powerIn(evidence))}.` }],
  };
}

function phrasesOf(
  { cluster, evidence, at }: Notification,
  token: TokenName & { serviceAccount: string | null },
  { origin, isTeam }: Readers,
): Phrases {
  const { tokenReaper, kubectlRestore, kubectlRevoke } = shellFor(cluster, origin);
  return {
    name: `${qualified(token)} in ${fullName(cluster)}`,
    caller: evidence.probableCaller ? ` The caller is probably ${evidence.probableCaller}.` : "",
    forGood: `Only re-creating the ServiceAccount ${token.namespace}/${token.serviceAccount} ends it for good.`,
    restore: [...(isTeam ? [] : [tokenReaper("restore", token)]), kubectlRestore(token)],
    revoke: (reason) => [
      ...(isTeam ? [] : [tokenReaper("revoke", token, "--reason", reason)]),
      kubectlRevoke(token, at.slice(0, 10)),
    ],
  };
}

function run(commands: string[]): string {
  return commands.length > 1
    ? "run either of these; kubectl needs rights only in the token's namespace:"
    : "run:";
}

function awakening({ evidence }: Notification, { name, revoke }: Phrases): Draft {
  const caller = evidence.caller
    ? `The caller was ${evidence.caller}.`
    : "No audit log has shown the caller.";
  const text = `The token ${name} was used on ${evidence.usedOn}, and worked. It had been idle for ${evidence.idleDays} days, since ${evidence.idleSince}. ${caller}`;
  const commands = revoke("unexpected use");
  return {
    subject: `unused token was used: ${name}`,
    parts: [
      { text },
      {
        text: `If nobody expected this, revoke it, which can be undone. To do so, ${run(commands)}`,
        commands,
      },
    ],
  };
}

function revokedTokenTried({ evidence }: Notification, { name, caller, forGood }: Phrases): Draft {
  const text = `Someone tried the revoked token ${name} on ${evidence.triedOn}, and was refused.${caller} ${forGood}`;
  return { subject: `revoked token tried: ${name}`, parts: [{ text }] };
}

function revocationLifted({ by }: Notification, { name, forGood, revoke }: Phrases): Draft {
  const commands = revoke("leaked");
  const text = `The revoked token ${name} works again: its label was removed by ${by}. ${forGood} To revoke it again, ${run(commands)}`;
  return { subject: `revoked token works again: ${name}`, parts: [{ text, commands }] };
}

function lockout({ evidence }: Notification, { name, caller, restore: commands }: Phrases): Draft {
  const who =
    evidence.cause === "disuse"
      ? "token-reaper invalidated it, because nobody had used it,"
      : "Another run of token-reaper, Kubernetes' cleaner or a person invalidated it";
  const tried = evidence.uncertain
    ? `The token ${name} was used on ${evidence.triedOn}, the day that it was invalidated, so it may have been tried since.`
    : `A client tried the token ${name} on ${evidence.triedOn} and got 401.`;
  const text = `${tried} ${who} on ${evidence.invalidSince}.${caller} Its deletion is on hold.`;
  const outcome = evidence.restoring
    ? "The policy says onLockout: restore, so token-reaper restores it by itself. If the 401s go on,"
    : "To make it work again at once,";
  return {
    subject: `lockout: ${name}`,
    parts: [{ text }, { text: `${outcome} ${run(commands)}`, commands }],
  };
}
