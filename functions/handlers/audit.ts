import middy from "@middy/core";
import type {
  CloudWatchLogsEvent,
  Context,
  KinesisStreamBatchResponse,
  KinesisStreamEvent,
} from "aws-lambda";
import { decodeSubscription } from "../adapters/audit-log/cloudwatch-subscription.ts";
import { sqsQueue } from "../adapters/queue/sqs-queue.ts";
import { foldAudit } from "../domain/audit/batch.ts";
import { InputError } from "../domain/base/errors.ts";
import { sourceOf } from "../domain/kubernetes/eks-address.ts";
import { ingestAudit } from "../jobs/audit/ingest.ts";
import { type Environment, LAMBDA, once, setting, stateIn } from "./wiring/environment.ts";
import { logger, logging } from "./wiring/logging.ts";
import { processRecords } from "./wiring/records.ts";

type Event = CloudWatchLogsEvent | KinesisStreamEvent;
type Result = KinesisStreamBatchResponse;

/** This function has no access to any cluster. It can only queue a check of a token for `reconcile` to run. */
export function createHandler(environment: Environment): (event: Event, context: Context) => Promise<Result> {
  const wired = once(() => ({
    state: stateIn(environment),
    queue: sqsQueue(setting(environment, "QUEUE_URL")),
  }));

  /** `receiver` is the ARN of the function or the stream that the payload was sent to. */
  async function ingest(payload: string, receiver: string): Promise<void> {
    const delivery = decodeSubscription(payload);
    if (delivery === null) return;
    const [, partition = "aws", , region = ""] = receiver.split(":");
    const cluster = sourceOf(delivery, { partition, region });
    if (cluster === null)
      return logger.warn("ignored a log group that is not an EKS cluster's", { logGroup: delivery.logGroup });
    if (delivery.unreadable > 0)
      logger.warn("some records could not be read", { cluster, unreadable: delivery.unreadable });

    const { state, queue } = wired();
    const tried = await ingestAudit(state, cluster, foldAudit(delivery.events, environment.now()), "push");
    await queue.send(tried.map((token) => ({ type: "check", cluster, token })));
  }

  return middy<Event, Result>()
    .use(logging())
    .handler(async (event, context) => {
      if ("awslogs" in event) {
        await ingest(event.awslogs.data, context.invokedFunctionArn);
        return { batchItemFailures: [] };
      }
      if (!Array.isArray(event.Records))
        throw new InputError("the event is neither a CloudWatch Logs nor a Kinesis delivery");

      // Kinesis sends a failed record again with all that follow it. Those are still processed now, so that
      // a record that can never be read does not take the later ones with it.
      return processRecords("KinesisDataStreams", event.Records, ({ kinesis, eventSourceARN }) =>
        ingest(kinesis.data, eventSourceARN),
      );
    });
}

export const handler = createHandler(LAMBDA);
