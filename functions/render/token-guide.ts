import { compact } from "es-toolkit";
import type { HistoryEntry } from "../domain/history/history-entry.ts";
import type { OwnerTerms } from "../domain/report/owner-terms.ts";
import type { TokenView } from "../domain/report/token-view.ts";
import { REASON_PLACEHOLDER, suggestedEnd } from "../domain/tokens/keep-command.ts";
import type { Origin, Shell } from "./shell-commands.ts";

// What comes next for a token, and what a person can do about it. `explain` and the page both say this.

export interface Remedy {
  purpose: string;
  commands: string[];
}

export interface Setting {
  shell: Shell;
  origin: Origin;
  now: number;
  /** A deployment of an earlier release does not give these. */
  terms: OwnerTerms | undefined;
}

export function nextSteps(token: TokenView): string[] {
  const { state, mode, invalidateOn, deleteOn, managedBy, kubernetesCleaner: cleaner } = token;
  if (state === "deleted") return [];
  const steps = compact([
    state !== "invalidated" && invalidateOn && `invalidated on ${invalidateOn}`,
    deleteOn && `deleted on ${deleteOn}`,
  ]);
  const plan = `If nobody ${state === "invalidated" ? "tries" : "uses"} it, it ${mode === "enforce" ? "is" : "would be"} ${steps.join(" and ")}.`;
  return compact([
    steps.length === 0
      ? "token-reaper leaves it as it is."
      : mode === "enforce"
        ? plan
        : `Nothing, in report mode. ${plan}`,
    managedBy && `It comes from ${managedBy}, so annotate or remove it there too.`,
    cleaner &&
      `Kubernetes' own cleaner will ${cleaner.action} it on ${cleaner.on}. No exemption of ours stops that.`,
  ]);
}

/** Each kubectl command needs rights only in the token's namespace. */
export function remedies(token: TokenView, setting: Setting): Remedy[] {
  const { shell, now, terms } = setting;
  const { state, disposition } = token;
  if (token.cause === "revoked") return [];
  const restore = shell.tokenReaper("restore", token);
  if (state === "deleted") {
    const commands = [`${restore} | ${shell.kubectl("apply", "-f", "-")}`, shell.kubectlRecreate(token, now)];
    return [{ purpose: "To bring it back, either of", commands }];
  }
  const works = state !== "invalidated";
  return compact([
    token.revocationLifted && {
      purpose: "To revoke it again",
      commands: [shell.tokenReaper("revoke", token, "--reason", "leaked")],
    },
    token.atRisk &&
      token.kind === "auto-generated" && {
        purpose: "To keep Kubernetes' own cleaner from it",
        commands: [shell.kubectlUnlist(token)],
      },
    !works && {
      purpose: "To make it work again, either of",
      commands: [restore, shell.kubectlRestore(token)],
    },
    ...(works ? waysToKeep(token, setting) : []),
    works && disposition !== "retiring" && !token.retirement && wayToRetire(token, shell),
    terms?.ownerKey && {
      purpose: "If it is not yours, with its owner in place of OWNER",
      commands: [shell.kubectlHandOver(token, terms.ownerKey)],
    },
  ]);
}

function waysToKeep(token: TokenView, { shell, origin, now, terms }: Setting): Remedy[] {
  const until = terms?.keepUntil ?? suggestedEnd(now);
  const pattern = terms?.reasonPattern ? ` that matches ${terms.reasonPattern}` : "";
  const withReason = `with a reason${pattern} in place of ${REASON_PLACEHOLDER}`;
  const verb = token.disposition === "justified" ? "renew its justification" : "keep it";
  const exempt = shell.tokenReaper("exempt", token, "--until", until, "--reason", REASON_PLACEHOLDER);
  if (!token.needsReview) {
    const hasState = (origin.api ?? origin.state ?? origin.table) !== undefined;
    const commands = [...(hasState ? [exempt] : []), shell.kubectlKeep(token, until)];
    return [{ purpose: `To ${verb}, ${withReason}${hasState ? ", either of" : ""}`, commands }];
  }
  const ask = `To ${verb}, ask the platform team: only the policy file or the API can justify it`;
  return compact([
    origin.api === undefined
      ? { purpose: `${ask}.`, commands: [] }
      : { purpose: `${ask}, ${withReason}`, commands: [exempt] },
    token.invalidateOn !== null &&
      token.disposition !== "justified" && {
        purpose: "To hold it meanwhile, which leaves it unjustified",
        commands: [shell.kubectlKeep(token, suggestedEnd(now))],
      },
  ]);
}

function wayToRetire(token: TokenView, shell: Shell): Remedy {
  const caveat =
    token.mode === "report"
      ? ". The policy only reports here, so delete the Secret yourself once its clients have moved"
      : token.justification
        ? ". Its exemption holds it until that ends or is removed"
        : "";
  return {
    purpose: `To retire it once nobody uses it, with a reason in place of ${REASON_PLACEHOLDER}${caveat}`,
    commands: [shell.kubectlRetire(token)],
  };
}

const REVOKE_REASONS: Partial<Record<HistoryEntry["type"], string>> = {
  awakening: "unexpected use",
  "revocation-lifted": "leaked",
};

/** For an alert that says that a token works when perhaps it should not. */
export function revokeCommand({ type, token }: HistoryEntry, shell: Shell): string | undefined {
  const reason = REVOKE_REASONS[type];
  return token && reason ? shell.tokenReaper("revoke", token, "--reason", reason) : undefined;
}
