import type { Command } from "commander";
import { InputError } from "../../domain/base/errors.ts";
import { type Scope, scopeField, scopeOf } from "../../domain/fleet/scope.ts";
import { allPages } from "../../jobs/base/paging.ts";
import { inOrder } from "../../jobs/history/history-of-name.ts";
import { historyCsv } from "../../render/csv.ts";
import { historyTable } from "../../render/terminal/status.ts";
import { addCommand, type OutputFlags, parseDay, withScopeOptions } from "../options.ts";
import { printResult } from "../terminal.ts";
import { withOperations } from "../wiring/operations.ts";
import { Targets } from "../wiring/targets.ts";

interface Flags extends OutputFlags, Scope {
  from?: string;
  to?: string;
}

export function addHistory(program: Command): void {
  const command = addCommand(program, "history", {
    summary: "list what happened between two dates, deleted tokens included",
    formats: ["table", "json", "csv"],
    examples: ["token-reaper history --from 2026-10-01 --to 2026-12-31 --api $API --output csv"],
  });
  withScopeOptions(command)
    .option("--from <date>", "the first day", parseDay)
    .option("--to <date>", "the last day", parseDay)
    .action(runHistory);
}

async function runHistory(flags: Flags): Promise<void> {
  const { from, to } = flags;
  if (from && to && from > to) throw new InputError(`--from ${from} is after --to ${to}`);
  const scope = scopeOf(flags);
  const { history, clusters } = await withOperations(flags, async (operations, state) => {
    const cluster = await new Targets(flags).storedAs(state);
    const entries = await allPages((paging) =>
      operations.history({ cluster, ...scope, from, to, ...paging }),
    );
    // A cluster with no entry in these days may have the name of one that has.
    const needsNames = cluster === undefined && flags.output === "table";
    return { history: inOrder(entries), clusters: needsNames ? await allPages(operations.clusters) : [] };
  });
  await printResult(
    flags,
    { ...scopeField(scope), history },
    () => historyTable(history, scope, clusters),
    () => historyCsv(history, scope),
  );
}
