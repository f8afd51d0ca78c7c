import { attempt } from "es-toolkit";
import * as z from "zod";
import { InputError } from "../base/errors.ts";
import { tokenNameSchema } from "../base/names.ts";
import { withRenamedKeys } from "../base/renamed-keys.ts";
import { daySchema } from "../base/time.ts";
import { SELF } from "../history/transition.ts";
import { parseClusterArn } from "../kubernetes/eks-address.ts";
import { scopeSchema } from "./scope.ts";

const cluster = z.string().refine((arn) => parseClusterArn(arn) !== null, "expected an EKS cluster ARN");

const request = {
  by: z.string().default(SELF),
  /** The run to report to, when a person asked for this. */
  run: z.string().nullable().default(null),
};

const scanTask = z.object({
  type: z.literal("scan"),
  ...request,
  dryRun: z.boolean().default(false),
  scope: scopeSchema.optional(),
});
const restoreAllTask = z.object({
  type: z.literal("restore-all"),
  ...request,
  since: daySchema.nullable(),
  reason: z.string().nullable(),
});
const task = z.discriminatedUnion("type", [scanTask, restoreAllTask]);
export type Task = z.infer<typeof task>;

/** Where a pass that ran out of time goes on. All else that it did is in the table. */
const checkpointSchema = z.object({
  pass: z.string(),
  /** References have been read up to this namespace. */
  referencesReadTo: z.string(),
  /** Stale findings are up to date up to this namespace, or up to this `namespace/workload`. */
  findingsUpdatedTo: z.string(),
  errors: z.array(z.string()),
  /** Why the audit log could not be read in this pass. */
  auditFailure: z.string().optional(),
});
export type Checkpoint = z.infer<typeof checkpointSchema>;

/** What a message of format 1 or 2 calls the checkpoint and its fields. */
const OLD_NAMES = { place: "checkpoint", surveyed: "referencesReadTo", followed: "findingsUpdatedTo" };
const queuedCheckpoint = z.preprocess((queued) => withRenamedKeys(queued, OLD_NAMES), checkpointSchema);

const restoreCheckpointSchema = z.object({
  after: z.string(),
  restored: z.number(),
  errors: z.array(z.string()),
});
export type RestoreCheckpoint = z.infer<typeof restoreCheckpointSchema>;

/** Set where `cluster` stands for an account and region whose clusters could not be listed. */
const listingFailure = z.string().optional();

const messageSchema = z.discriminatedUnion("type", [
  scanTask.extend({
    cluster,
    listingFailure,
    checkpoint: queuedCheckpoint.nullable().default(null),
    /** One cluster's pass also delivers the news of the fleet's pause. */
    withFleet: z.boolean().optional(),
  }),
  restoreAllTask.extend({
    cluster,
    listingFailure,
    checkpoint: restoreCheckpointSchema.nullable().default(null),
  }),
  z.object({ type: z.literal("check"), cluster, token: tokenNameSchema }),
  z.object({ type: z.literal("fleet"), task }),
  /** Sends the campaign's reminders that are due. `clusters` is how many passes were queued with it. */
  z.object({ type: z.literal("remind"), clusters: z.number() }),
]);
export type Message = z.infer<typeof messageSchema>;

export function parseQueueMessage(body: string): Message {
  const [notJson, json] = attempt((): unknown => JSON.parse(body));
  if (notJson) throw new InputError("the queue message is not JSON");
  const result = messageSchema.safeParse(withRenamedKeys(json, OLD_NAMES));
  if (result.success) return result.data;
  const causes = result.error.issues.map(({ path, message }) => `${path.join(".") || "body"}: ${message}`);
  throw new InputError(`the queue message is not valid: ${causes.join("; ")}`);
}
