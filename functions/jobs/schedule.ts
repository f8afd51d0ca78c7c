import type { Task } from "../domain/fleet/queue-message.ts";
import { isNarrowed } from "../domain/fleet/scope.ts";
import type { PolicyFile } from "../domain/policy/file-schema.ts";
import type { Fleet } from "../ports/fleet.ts";
import type { Queue } from "../ports/queue.ts";
import type { State } from "../ports/state.ts";
import { clustersToVisit } from "./fleet/reach.ts";
import { saveUnmatched } from "./fleet/unmatched.ts";

/** Queues a task for each cluster, and gives how many. */
export async function schedule(
  { state, fleet, queue, policyFile }: { state: State; fleet: Fleet; queue: Queue; policyFile: PolicyFile },
  task: Task,
): Promise<number> {
  const { visits, unmatched } = await clustersToVisit(state, fleet);
  const isPass = task.type === "scan" && !task.dryRun;
  await queue.send(
    visits.map((visit, i) => ({
      ...task,
      ...visit,
      checkpoint: null,
      ...(isPass && i === 0 && { withFleet: true }),
    })),
  );
  if (isPass && policyFile.campaign && !isNarrowed(task.scope ?? {}))
    await queue.send([{ type: "remind", clusters: visits.length }]);
  if (isPass) await saveUnmatched(state, unmatched);
  return visits.length;
}
