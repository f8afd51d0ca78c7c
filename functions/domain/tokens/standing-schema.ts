import * as z from "zod";
import { power } from "../kubernetes/rbac.ts";

/** Why a token is meant to stay. */
export const justificationSchema = z.object({
  reason: z.string().nullable(),
  /** Known only for an exemption by `token-reaper exempt`. */
  by: z.string().nullable(),
  /** Null where it has no end. */
  until: z.string().nullable(),
  from: z.enum(["policy", "secret", "namespace", "command"]),
});

/** What held for a token from `at` until the next such note. A key is absent where there was nothing. */
export const notedStandingSchema = z.object({
  at: z.string(),
  owner: z.string().optional(),
  /** Null where the cluster's RBAC had never been read for it. */
  powers: z.array(power).nullable().optional(),
  justification: justificationSchema.optional(),
  /** Why that exemption kept it without justifying it. */
  fault: z.string().optional(),
});
export type NotedStanding = z.infer<typeof notedStandingSchema>;
