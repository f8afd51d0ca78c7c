import type { Origin } from "../../shell-commands.ts";
import { nextSteps, remedies } from "../../token-guide.ts";
import { isBlind } from "../claims.ts";
import type { Cell, Part } from "../kit/table-data.ts";
import type { FleetToken, PageModel } from "../page-model.ts";

function whatHappensNext(token: FleetToken): Cell {
  const { cluster } = token;
  const steps = nextSteps(token);
  if (steps.length === 0) return [];
  return [
    ["heading", "What happens next"],
    isBlind(cluster) && ["text", "Its cluster is blind, so this is as last seen."],
    cluster.paused !== null && [
      "text",
      "Its cluster is paused, and token-reaper takes no step until that ends.",
    ],
    ...steps.map((step): Part => ["text", step]),
  ];
}

function whatToDo(token: FleetToken, origin: Origin, now: number): Cell {
  const { shell, ownerTerms: terms } = token.cluster;
  return remedies(token, { shell, origin, now, terms }).flatMap(({ purpose, commands }): Part[] => [
    ["heading", purpose],
    ...commands.map((line): Part => ["command", line]),
  ]);
}

/** What a token's row opens to. */
export function tokenDetails({ origin, today }: PageModel): ((token: FleetToken) => Cell)[] {
  const now = Date.parse(today);
  return [whatHappensNext, (token) => whatToDo(token, origin, now)];
}
