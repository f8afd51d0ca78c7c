import type { Command } from "commander";
import { InputError } from "../../domain/base/errors.ts";
import { addsUp, evidenceDocument } from "../../domain/evidence/document.ts";
import { type Scope, scopeOf } from "../../domain/fleet/scope.ts";
import { allPages } from "../../jobs/base/paging.ts";
import { evidenceCsv } from "../../render/evidence/csv.ts";
import { evidenceHtml } from "../../render/evidence/html.ts";
import { evidenceText } from "../../render/evidence/text.ts";
import { ALL_FORMATS, addCommand, type OutputFlags, parseDay, withScopeOptions } from "../options.ts";
import { EXIT, printResult } from "../terminal.ts";
import { withOperations } from "../wiring/operations.ts";
import { Targets } from "../wiring/targets.ts";

interface Flags extends OutputFlags, Scope {
  from: string;
  to: string;
}

export function addEvidence(program: Command): void {
  const command = addCommand(program, "evidence", {
    summary: "account for every token between two dates, in one document for an auditor",
    formats: ALL_FORMATS,
    examples: [
      "token-reaper evidence --from 2026-10-01 --to 2026-12-31 --api $API --output html > evidence.html",
    ],
  });
  withScopeOptions(command)
    .requiredOption("--from <date>", "the first day", parseDay)
    .requiredOption("--to <date>", "the last day", parseDay)
    .action(runEvidence);
}

async function runEvidence(flags: Flags): Promise<void> {
  const { from, to } = flags;
  if (from > to) throw new InputError(`--from ${from} is after --to ${to}`);
  const query = { from, to, ...scopeOf(flags) };
  const rows = await withOperations(flags, async (operations, state) => {
    const cluster = await new Targets(flags).storedAs(state);
    return allPages((paging) => operations.evidence({ cluster, ...query, ...paging }));
  });
  const document = evidenceDocument(rows, query);
  await printResult(flags, document, flags.output === "html" ? evidenceHtml : evidenceText, evidenceCsv);
  if (!addsUp(document)) process.exitCode = EXIT.incomplete;
}
