import { sumBy } from "es-toolkit";
import type { StateReads } from "../../ports/state.ts";
import { readClusters } from "./directory.ts";

export interface FleetCounts {
  /** Null until some cluster has been counted, since a zero would call the fleet clean. */
  tokens: { unjustified: number; critical: number } | null;
  /** The clusters that no whole pass has read. */
  uncounted: number;
}

/** Adds up what each cluster's last whole pass counted. A blind cluster counts as it was last seen. */
export async function fleetCounts(state: StateReads): Promise<FleetCounts> {
  const records = await readClusters(state);
  const counted = records.flatMap(({ counts }) => counts ?? []);
  const tokens = {
    unjustified: sumBy(counted, ({ unjustified }) => unjustified),
    critical: sumBy(counted, ({ critical }) => critical),
  };
  return { tokens: counted.length > 0 ? tokens : null, uncounted: records.length - counted.length };
}
