import * as z from "zod";
import { coverageSchema } from "../../domain/audit/coverage.ts";
import { type SecretCallers, secretCallersSchema } from "../../domain/audit/secret-callers.ts";
import { sightingKey, sightingSchema } from "../../domain/audit/sighting.ts";
import { qualified } from "../../domain/base/names.ts";
import { withRenamedKeys } from "../../domain/base/renamed-keys.ts";
import { DAY } from "../../domain/base/time.ts";
import { reminderSchema, roundSchema } from "../../domain/campaign/round.ts";
import { type Budget, budgetKey, budgetSchema } from "../../domain/fleet/budget.ts";
import { clusterRecordSchema, listingSchema, unmatchedSchema } from "../../domain/fleet/cluster-record.ts";
import { pauseRecordSchema } from "../../domain/fleet/pause.ts";
import { runResultSchema, runSchema } from "../../domain/fleet/run.ts";
import { ARCHIVE_SIZE, archivePrefix, archiveSchema, HISTORY_DAYS } from "../../domain/history/archive.ts";
import { paceSchema } from "../../domain/history/delivery.ts";
import { type HistorySubject, WHOLE_CLUSTER } from "../../domain/history/history-entry.ts";
import type { Journal } from "../../domain/history/transition.ts";
import { configMapCopiesSchema } from "../../domain/kubernetes/copies.ts";
import { reportPartSchema } from "../../domain/report/dry-run-report.ts";
import { findingKey, findingSubject, staleFindingSchema } from "../../domain/stale/finding.ts";
import { exemptionsSeenSchema } from "../../domain/tokens/justification.ts";
import { tokenKey, tokenRecordSchema, tokenSubject } from "../../domain/tokens/record.ts";
import { type Records, SINGLETON_KEY, type State, type Versioned } from "../../ports/state.ts";
import type { ItemTable } from "./item-table.ts";
import { withLargePolicies } from "./large-policy.ts";
import { type Kind, records } from "./records.ts";

const markerSchema = z.object({ version: z.number() });

const RUN_DAYS = 30;

function daysAfter(days: number, time: string | null | undefined): number | null {
  return time ? Date.parse(time) + days * DAY : null;
}

/** A record that holds an undelivered notification never expires. */
function historyExpiry({ history }: Journal, endedAt: string | null): number | null {
  return history.some(({ pending }) => pending) ? null : daysAfter(HISTORY_DAYS, endedAt);
}

/** The layout of the table, which docs/contributing/state-format.md describes. */
export function openState(table: ItemTable): State {
  const only = (): string => SINGLETON_KEY;
  const archives = records(table, { name: "archive", schema: archiveSchema, keyOf: ({ key }) => key });

  function journalled<T extends Versioned & Journal>(
    kind: Kind<T>,
    subjectOf: (record: T) => HistorySubject,
  ): Records<T> {
    const plain = records(table, kind);
    const save = async (partition: string, record: T): Promise<T | null> => {
      if (record.history.length < 2 * ARCHIVE_SIZE) return plain.save(partition, record);
      const history = record.history.slice(0, ARCHIVE_SIZE);
      if (history.some(({ pending }) => pending)) return plain.save(partition, record);
      // The copy is made first, under a key that any other writer would choose too.
      const key = `${archivePrefix(kind.name, kind.keyOf(record))}#${history[0]?.at}#${history[0]?.id}`;
      await archives.save(partition, { version: 0, key, subject: subjectOf(record), history });
      return plain.save(partition, { ...record, history: record.history.slice(ARCHIVE_SIZE) });
    };
    return { ...plain, save };
  }

  return {
    archives,
    tokens: journalled(
      {
        name: "token",
        schema: tokenRecordSchema,
        keyOf: tokenKey,
        migrate: ({ around, intent, ...token }) => ({
          ...token,
          context: around,
          intent: withRenamedKeys(intent, { rival: "earlierWrite" }),
        }),
        expiry: (token) => historyExpiry(token, token.goneAt),
      },
      tokenSubject,
    ),
    findings: journalled(
      {
        name: "stale",
        schema: staleFindingSchema,
        keyOf: findingKey,
        expiry: (finding) => historyExpiry(finding, finding.resolvedAt),
      },
      findingSubject,
    ),
    clusters: withLargePolicies(
      table,
      journalled({ name: "cluster", schema: clusterRecordSchema, keyOf: only }, () => WHOLE_CLUSTER),
    ),
    pauses: {
      ...journalled({ name: "pause", schema: pauseRecordSchema, keyOf: only }, () => WHOLE_CLUSTER),
      tableName: table.name ?? null,
    },
    uses: records<SecretCallers>(table, {
      name: "use",
      schema: secretCallersSchema,
      keyOf: qualified,
      expiry: ({ callers, refused, stampRefusedAt }) =>
        Math.max(
          daysAfter(HISTORY_DAYS, stampRefusedAt ?? null) ?? 0,
          ...[...callers, ...refused].map(({ lastSeen }) => daysAfter(HISTORY_DAYS, lastSeen) ?? 0),
        ),
    }),
    sightings: records(table, {
      name: "sighting",
      schema: sightingSchema,
      keyOf: sightingKey,
      expiry: ({ lastSeen }) => daysAfter(HISTORY_DAYS, lastSeen),
    }),
    budgets: records<Budget>(table, {
      name: "budget",
      schema: budgetSchema,
      keyOf: budgetKey,
      migrate: (budget) => withRenamedKeys(budget, { places: "reservations" }),
      expiry: ({ day }) => daysAfter(RUN_DAYS, day),
    }),
    paces: records(table, {
      name: "pace",
      schema: paceSchema,
      keyOf: ({ key }) => key,
      expiry: ({ nextAt }) => nextAt + DAY,
    }),
    campaign: records(table, { name: "campaign", schema: roundSchema, keyOf: only }),
    reminders: records(table, {
      name: "reminder",
      schema: reminderSchema,
      keyOf: ({ key }) => key,
      expiry: ({ round }) => daysAfter(HISTORY_DAYS, round),
    }),
    exemptionsSeen: records(table, { name: "exemptions", schema: exemptionsSeenSchema, keyOf: only }),
    configMaps: records(table, { name: "configmaps", schema: configMapCopiesSchema, keyOf: only }),
    coverage: records(table, { name: "coverage", schema: coverageSchema, keyOf: only }),
    directory: records(table, {
      name: "listing",
      schema: listingSchema,
      keyOf: ({ id }) => id,
      // Formats 1 and 2 closed a cluster that left the fleet, even with tokens that we had invalidated.
      migrate: (listing) => ({ ...listing, ...(listing.closed === true && { needsVisit: true }) }),
    }),
    unmatched: records(table, { name: "unmatched", schema: unmatchedSchema, keyOf: only }),
    runs: records(table, {
      name: "run",
      schema: runSchema,
      keyOf: only,
      expiry: ({ startedAt }) => daysAfter(RUN_DAYS, startedAt),
    }),
    runReports: records(table, {
      name: "report",
      schema: reportPartSchema,
      keyOf: ({ key }) => key,
      expiry: ({ at }) => daysAfter(RUN_DAYS, at),
    }),
    applied: records(table, { name: "applied", schema: markerSchema, keyOf: only }),
    runResults: records(table, {
      name: "result",
      schema: runResultSchema,
      keyOf: ({ outcome }) => outcome.cluster.id,
      expiry: ({ outcome }) => daysAfter(RUN_DAYS, outcome.finishedAt),
    }),
  };
}
