import * as z from "zod";
import { subjectSchema } from "./history-entry.ts";
import { transitionSchema } from "./transition.ts";

/** How long a record is kept once what it is about has ended. */
export const HISTORY_DAYS = 400;
/** An item holds 400 KB. A history that reaches twice this many transitions moves this many to an archive. */
export const ARCHIVE_SIZE = 40;

/** The oldest transitions of a record whose history grew long. */
export const archiveSchema = z.object({
  version: z.number(),
  key: z.string(),
  subject: subjectSchema,
  history: z.array(transitionSchema),
});
export type Archive = z.infer<typeof archiveSchema>;

export function archivePrefix(kind: string, recordKey: string): string {
  return `${kind}#${recordKey}`;
}
