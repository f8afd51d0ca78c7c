import { compact } from "es-toolkit";
import { qualified } from "../../domain/base/names.ts";
import { count, figure } from "../../domain/base/wording.ts";
import { isAtLeast, type Severity } from "../../domain/events/severity.ts";
import { needsActionNow, statusOf } from "../../domain/report/token-urgency.ts";
import { isKeptByCluster, type TokenView } from "../../domain/report/token-view.ts";
import { keepReason } from "../../domain/tokens/rules/keep-rules.ts";
import { alarmNotes, faultNotes } from "../register-text.ts";
import { rescueCommands, type Shell } from "../shell-commands.ts";
import { paragraph } from "../text.ts";
import { table } from "./table.ts";

export type TokenColumn<Token = TokenView> = [title: string, textOf: (token: Token) => string | null];

export const LAST_USED: TokenColumn = ["LAST USED", ({ lastUsed }) => lastUsed];
export const INVALIDATE: TokenColumn = ["INVALIDATE", ({ invalidateOn }) => invalidateOn];
export const DELETE: TokenColumn = ["DELETE", ({ deleteOn }) => deleteOn];

/** The row of a token with one of these reasons needs no detail under it. */
const SELF_EXPLAINING: TokenView["reason"][] = [
  "recently-used",
  "recently-created",
  "restored",
  "soon-unused",
  "unused",
  "notice-running",
  "invalid-period-running",
  "invalid-period-over",
  "paused",
  "kind-not-enforced",
  "revoked",
  "deleted",
];

interface Layout<Token> {
  before?: TokenColumn<Token>[];
  after: TokenColumn<Token>[];
  shellOf(token: Token): Shell;
}

/** One line for each token. More goes under it only where the status does not say what holds it up, or what to do. */
export function tokenLines<Token extends TokenView>(
  tokens: Token[],
  { before = [], after, shellOf }: Layout<Token>,
): string[] {
  const owner: TokenColumn = ["OWNER", (token) => token.owner];
  const columns: TokenColumn<Token>[] = [
    ...before,
    ["TOKEN", qualified],
    ...(tokens.some((token) => token.owner !== null) ? [owner] : []),
    ["SEVERITY", ({ severity }) => severity],
    ["STATUS", statusOf],
    ...after,
  ];
  return table(
    columns.map(([title]) => title),
    tokens.map((token) => ({
      cells: columns.map(([, textOf]) => textOf(token)),
      notes: notesOf(token),
      command: token.atRisk
        ? rescueCommands(token, shellOf(token)).join(" && ")
        : token.reason === "locked-out"
          ? shellOf(token).tokenReaper("restore", token)
          : undefined,
    })),
  );
}

function notesOf(token: TokenView): string[] {
  const { state, action, reason, kubernetesCleaner: cleaner } = token;
  const status = statusOf(token);
  // A rule would keep this token, yet it does not work, and its detail says so.
  const isKeptInvalid =
    state === "invalidated" && reason !== "server-too-old" && keepReason.safeParse(reason).success;
  const isPlain = SELF_EXPLAINING.includes(reason) || status === "justified" || isKeptByCluster(token);
  const isQuiet = state === "active" && action === "keep";
  return compact([
    token.applied && action === "notify" && status !== "under notice" && "this run gave notice",
    ...alarmNotes(token),
    (isKeptInvalid || !isPlain) && token.detail,
    ...faultNotes(token),
    cleaner &&
      (token.atRisk || !isQuiet) &&
      `Kubernetes' own cleaner will ${cleaner.action} it on ${cleaner.on}`,
  ]);
}

/** A step that this run took is always printed, since printing it is what tells of it. */
export function isPrinted({ applied, severity }: TokenView, least: Severity = "low"): boolean {
  return applied || isAtLeast(severity, least);
}

/** Says what `--min-severity` hides, so that a short list is not taken for a clean one. */
export function hiddenLines(tokens: TokenView[], least: Severity | undefined): string[] {
  const hidden = tokens.filter((token) => !isPrinted(token, least));
  const urgent = hidden.filter(needsActionNow).length;
  const ofThem =
    urgent > 0 ? `, of which ${figure(urgent)} ${urgent === 1 ? "needs" : "need"} action now` : "";
  return hidden.length > 0
    ? paragraph(`Not listed: ${count(hidden.length, "token")} below ${least}${ofThem}.`)
    : [];
}
