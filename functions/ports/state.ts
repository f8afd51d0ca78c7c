import type { Coverage } from "../domain/audit/coverage.ts";
import type { SecretCallers } from "../domain/audit/secret-callers.ts";
import type { Sighting } from "../domain/audit/sighting.ts";
import type { Reminder, Round } from "../domain/campaign/round.ts";
import type { Budget } from "../domain/fleet/budget.ts";
import { WHOLE_FLEET } from "../domain/fleet/cluster-label.ts";
import type { ClusterRecord, Listing, Unmatched } from "../domain/fleet/cluster-record.ts";
import type { PauseRecord } from "../domain/fleet/pause.ts";
import type { Run, RunResult } from "../domain/fleet/run.ts";
import type { Archive } from "../domain/history/archive.ts";
import type { Pace } from "../domain/history/delivery.ts";
import type { ConfigMapCopies } from "../domain/kubernetes/copies.ts";
import type { ReportPart } from "../domain/report/dry-run-report.ts";
import type { StaleFinding } from "../domain/stale/finding.ts";
import type { ExemptionsSeen } from "../domain/tokens/justification.ts";
import type { TokenRecord } from "../domain/tokens/record.ts";

/** The partition of what belongs to no one cluster. Every other partition is a cluster's id or a run's. */
export const FLEET = WHOLE_FLEET.id;

/** The key of a record that is the only one of its kind in its partition. */
export const SINGLETON_KEY = "";

export interface Versioned {
  /** 0 for a record that has never been stored. */
  version: number;
}

/** The records of one kind. Reads are strongly consistent. */
export interface Records<T extends Versioned> {
  keyOf(record: T): string;
  get(partition: string, key: string): Promise<T | null>;
  /** In key order. `pageSize` is a hint for a reader that will stop early. */
  list(partition: string, range?: { prefix?: string; after?: string; pageSize?: number }): AsyncIterable<T>;
  /** Stores the next version, or gives null if the table no longer holds this one. */
  save(partition: string, record: T): Promise<T | null>;
  /** Does nothing if the table no longer holds this version. */
  remove(partition: string, record: T): Promise<void>;
}

export interface State {
  tokens: Records<TokenRecord>;
  uses: Records<SecretCallers>;
  sightings: Records<Sighting>;
  findings: Records<StaleFinding>;
  budgets: Records<Budget>;
  clusters: Records<ClusterRecord>;
  coverage: Records<Coverage>;
  exemptionsSeen: Records<ExemptionsSeen>;
  configMaps: Records<ConfigMapCopies>;
  /** `tableName` is null for a state folder. */
  pauses: Records<PauseRecord> & { tableName: string | null };
  paces: Records<Pace>;
  campaign: Records<Round>;
  reminders: Records<Reminder>;
  archives: Records<Archive>;
  directory: Records<Listing>;
  unmatched: Records<Unmatched>;
  runs: Records<Run>;
  runResults: Records<RunResult>;
  runReports: Records<ReportPart>;
  /** The fleet has one such record once an applying pass has run on any cluster. */
  applied: Records<Versioned>;
}

export type StateReads = { [Kind in keyof State]: Omit<State[Kind], "keyOf" | "save" | "remove"> };
