import { compact } from "es-toolkit";
import { distinctSorted } from "../../../domain/base/collections.ts";
import { qualified } from "../../../domain/base/names.ts";
import { type Day, daysBetween } from "../../../domain/base/time.ts";
import { count } from "../../../domain/base/wording.ts";
import { comparePowers, severity, worstPowerOf } from "../../../domain/events/severity.ts";
import { isEnforced, stepDate, type TokenStep, tokenSteps } from "../../../domain/report/coming-steps.ts";
import {
  needsActionNow,
  statusOf,
  statusRank,
  type TokenStatus,
} from "../../../domain/report/token-urgency.ts";
import { disposition } from "../../../domain/tokens/register.ts";
import { referencesChecked } from "../../references-text.ts";
import { alarmNotes, describePowers, registerNotes } from "../../register-text.ts";
import { relativeDay } from "../../text.ts";
import { noneFound } from "../claims.ts";
import type { Markup } from "../kit/markup.ts";
import { tableSection } from "../kit/table.ts";
import type { Cell, Column, Part } from "../kit/table-data.ts";
import type { FleetToken, PageModel } from "../page-model.ts";
import { dueFilter } from "./due.ts";
import {
  CLUSTER_COLUMN,
  CLUSTER_FILTER,
  OWNER_COLUMN,
  OWNER_FILTER,
  SEVERITY_STYLES,
} from "./shared-columns.ts";
import { tokenDetails } from "./token-details.ts";

const STATUS_STYLES: Partial<Record<TokenStatus, Part[0]>> = {
  unused: "warn",
  "to be removed": "warn",
  "soon unused": "warn",
  "use unknown": "warn",
  unjustified: "warn",
  justified: "good",
};
const DONE = { notify: "notified", invalidate: "invalidated", delete: "deleted" };
/** The detail of these reasons only repeats a date that has a column. */
const TOLD_BY_DATES: FleetToken["reason"][] = [
  "recently-used",
  "soon-unused",
  "unused",
  "invalid-period-running",
];

function nameCell(token: FleetToken): Cell {
  const { name, serviceAccount, kind, managedBy } = token;
  const facts = [
    kind,
    // Most Secrets are named after their ServiceAccount, which then need not be repeated.
    serviceAccount !== null && !name.startsWith(`${serviceAccount}-token`) && `for ${serviceAccount}`,
    managedBy !== null && `managed by ${managedBy}`,
  ];
  return [
    ["name", qualified(token)],
    ["note", facts.filter(Boolean).join(", ")],
  ];
}

function stepNote(token: FleetToken): string | null {
  const { action, applied, cluster } = token;
  if (action === "keep") return null;
  if (applied) return `${DONE[action]} by this run`;
  return isEnforced(token, cluster) ? `due: ${action}` : `would ${action}`;
}

function statusCell(token: FleetToken): Cell {
  const { reason, detail, kubernetesCleaner: cleaner } = token;
  const status = statusOf(token);
  const notes = compact([
    ...alarmNotes(token),
    !TOLD_BY_DATES.includes(reason) && detail,
    stepNote(token),
    ...registerNotes(token),
    cleaner && `Kubernetes' own cleaner will ${cleaner.action} it on ${cleaner.on}`,
  ]);
  return [
    [needsActionNow(token) ? "bad" : (STATUS_STYLES[status] ?? "info"), status],
    ...notes.map((note): Part => ["note", note]),
  ];
}

function severityCell({ severity, powers, powersUnknown, needsReview }: FleetToken): Cell {
  return [
    [SEVERITY_STYLES[severity], severity],
    powers.length > 0 && ["note", describePowers(powers)],
    powersUnknown ? ["note", "powers unknown"] : null,
    needsReview ? ["note", "needs review"] : null,
  ];
}

function lastUsedCell({ lastUsed, createdAt }: FleetToken, today: Day): Cell {
  if (lastUsed !== null)
    return [
      ["text", lastUsed],
      ["note", relativeDay(lastUsed, today)],
    ];
  return [
    ["note", "no use seen"],
    ["note", `${count(Math.max(0, daysBetween(createdAt.slice(0, 10), today)), "day")} old`],
  ];
}

function stepColumn(title: string, step: TokenStep, today: Day): Column<FleetToken> {
  const cell = (token: FleetToken): Cell => {
    const date = stepDate(token, step);
    if (date === null) return [];
    const day: Part = ["text", date.on];
    if (date.by === "cleaner") return [day, ["note", `${relativeDay(date.on, today)}, by Kubernetes`]];
    const isDone = token.state === "deleted" || (token.state === "invalidated" && step === "invalidate");
    if (isDone && date.on <= today) return [day, ["note", "done"]];
    return [day, ["note", isEnforced(token, token.cluster) ? relativeDay(date.on, today) : "if enforced"]];
  };
  return { title, cell, sortBy: (token) => stepDate(token, step)?.on ?? null };
}

/** The tiles count by state, so "unused" must include a justified token, and "invalidated" a lockout. */
function statusChoices(token: FleetToken): string[] {
  const { state } = token;
  return compact([statusOf(token), state, state !== "deleted" && "live"]);
}

function isUnderNotice({ action, reason }: FleetToken): boolean {
  return action === "notify" || reason === "notice-running";
}

export function tokenTable(fleet: PageModel): Markup {
  const { today } = fleet;
  const skippedKinds = distinctSorted(fleet.clusters.flatMap((cluster) => cluster.skippedKinds));
  const columns: Column<FleetToken>[] = [
    { title: "Token", cell: nameCell, sortBy: qualified },
    CLUSTER_COLUMN,
    OWNER_COLUMN,
    { title: "Status", cell: statusCell, sortBy: statusRank },
    { title: "Severity", cell: severityCell, sortBy: (token) => comparePowers(worstPowerOf(token), "none") },
    {
      title: "Last used",
      cell: (token) => lastUsedCell(token, today),
      // Tokens with no use seen sort before all others, the oldest first.
      sortBy: ({ lastUsed, createdAt }) => (lastUsed === null ? `0 ${createdAt}` : `1 ${lastUsed}`),
    },
    stepColumn("Invalidate", "invalidate", today),
    stepColumn("Delete", "delete", today),
  ];
  return tableSection(
    {
      id: "tokens",
      title: "Tokens",
      lead: "What needs action comes first, and then the most powerful. A date ahead holds only if nobody uses the token.",
      footnote:
        fleet.tokens.some(isUnderNotice) &&
        `A token gets a notice only if nothing was found that refers to it. ${referencesChecked(skippedKinds)}`,
      empty: noneFound("token Secrets", "tokens", fleet),
      today,
    },
    {
      rows: fleet.tokens,
      columns,
      exported: [
        {
          title: "Disposition",
          cell: (token) => [token.disposition && ["text", token.disposition]],
          sortBy: () => null,
        },
        { title: "Reason", cell: ({ reason }) => [["text", reason]], sortBy: () => null },
      ],
      details: tokenDetails(fleet),
      filters: [
        { title: "Status", choicesOf: statusChoices },
        {
          title: "Disposition",
          choicesOf: (token) => (token.disposition ? [token.disposition] : []),
          offered: disposition.options,
          isSearched: true,
        },
        { title: "Severity", choicesOf: (token) => [token.severity], offered: severity.options.toReversed() },
        CLUSTER_FILTER,
        OWNER_FILTER,
        {
          title: "Worst power",
          choicesOf: ({ powers, powersUnknown }) => [powers[0] ?? (powersUnknown ? "(unknown)" : "(none)")],
        },
        dueFilter(
          ["invalidate", "delete"],
          (token: FleetToken) => tokenSteps(token, token.cluster, today),
          today,
        ),
      ],
    },
  );
}
