import * as z from "zod";
import { power } from "../kubernetes/rbac.ts";

/** A ServiceAccount that has lost its last token Secret, still has bindings, and has no user that we know of. */
export const leftoverSchema = z.object({
  namespace: z.string(),
  name: z.string(),
  uid: z.string(),
  /** That of its last token. */
  owner: z.string().nullable(),
  /** When its last token was deleted, or found gone. */
  since: z.string(),
  powers: z.array(power),
  /** `namespace` is null for a ClusterRoleBinding. */
  bindings: z.array(z.object({ namespace: z.string().nullable(), name: z.string(), role: z.string() })),
  /** How many more it has, which are too many to list or lie outside a narrowed view. */
  moreBindings: z.number(),
  /** What would create it again. */
  managedBy: z.string().nullable(),
  /** Why it may be in use all the same. Only with null is it offered for removal. */
  doubt: z.string().nullable(),
});
export type Leftover = z.infer<typeof leftoverSchema>;

export const leftoverCheckSchema = z.object({
  at: z.string(),
  /** False where the list may lack some accounts. */
  isComplete: z.boolean(),
  /** What was checked, or why nothing was. */
  detail: z.string(),
});

export const storedLeftoversSchema = z.object({
  accounts: z.array(leftoverSchema),
  check: leftoverCheckSchema,
  /** When all the accounts without a token were last checked, and a digest of which those were. */
  checkedAll: z.object({ at: z.string(), key: z.string() }).optional(),
});
export type StoredLeftovers = z.infer<typeof storedLeftoversSchema>;
