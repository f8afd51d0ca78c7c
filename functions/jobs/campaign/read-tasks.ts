import { addToken, type ClusterTasks } from "../../domain/campaign/open-tokens.ts";
import type { ClusterRecord } from "../../domain/fleet/cluster-record.ts";
import { failsBlind, MAX_AGE } from "../../domain/report/blind-spots.ts";
import type { Services } from "../base/session.ts";
import { storedTokens, viewOfCluster } from "../report/queries.ts";

/** What is left to do in one cluster, as its last pass saw it. Only the open tokens are held in memory. */
export async function readTasks(services: Services, record: ClusterRecord): Promise<ClusterTasks> {
  const { cluster, judged } = record;
  const { blindSpots } = await viewOfCluster(services, record, null, { maxAge: MAX_AGE.command });
  const tasks: ClusterTasks = { cluster, isBlind: blindSpots.some(failsBlind), open: [], settled: new Map() };
  if (judged)
    for await (const { rows } of storedTokens(services, record, {}))
      for (const token of rows) addToken(tasks, token, judged.policy, services.now());
  return tasks;
}
