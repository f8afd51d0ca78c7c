import middy from "@middy/core";
import type { Context, ScheduledEvent } from "aws-lambda";
import { SELF } from "../domain/history/transition.ts";
import { fleetCounts } from "../jobs/fleet/counts.ts";
import { schedule } from "../jobs/schedule.ts";
import { type Environment, LAMBDA, once } from "./wiring/environment.ts";
import { wireFleet } from "./wiring/fleet.ts";
import { logFault, logger, logging } from "./wiring/logging.ts";
import { publishCounts, publishFleetCounts } from "./wiring/metrics.ts";

type Result = { queued: number };

export function createHandler(
  environment: Environment,
): (event: ScheduledEvent, context: Context) => Promise<Result> {
  const wired = once(() => wireFleet(environment));
  return middy<ScheduledEvent, Result>()
    .use(logging())
    .handler(async () => {
      const queued = await schedule(wired(), { type: "scan", by: SELF, run: null, dryRun: false });
      logger.info("queued a pass for each cluster", { queued });
      publishCounts({ ClustersQueued: queued });
      // If this failed the invocation, Lambda's retry would queue every pass again.
      await fleetCounts(wired().state).then(publishFleetCounts, (error) =>
        logFault("the fleet's tokens could not be counted", error),
      );
      return { queued };
    });
}

export const handler = createHandler(LAMBDA);
