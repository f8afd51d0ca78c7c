import * as z from "zod";
import { severity } from "../events/severity.ts";

export const tokenKind = z.enum(["auto-generated", "manual"]);

/** The settings that can differ between the namespaces of a cluster. */
const namespaceSettingsSchema = z.object({
  mode: z.enum(["report", "enforce"]),
  unusedForDays: z.number(),
  noticeForDays: z.number(),
  deleteAfterDays: z.number().nullable(),
  kinds: z.array(tokenKind),
});
export type NamespaceSettings = z.infer<typeof namespaceSettingsSchema>;

/** The policy that holds for one cluster, with its overrides merged in. A null period is "never". */
export const policySchema = z.object({
  ...namespaceSettingsSchema.shape,
  budget: z.object({
    invalidationsPerDay: z.number(),
    deletionsPerDay: z.number(),
    evictionsPerDay: z.number(),
  }),
  onLockout: z.enum(["alert", "restore"]),
  exempt: z.array(
    z.object({
      namespace: z.string(),
      name: z.string(),
      until: z.string().nullable(),
      reason: z.string().nullable(),
    }),
  ),
  ownerFrom: z.array(z.string()),
  /** For namespace patterns, the owner of what has no label for one. */
  owners: z.record(z.string(), z.string()).optional(),
  impersonate: z.record(z.string(), z.string()),
  audit: z.enum(["auto", "push", "off"]),
  /** Read it through `assumedTokenAge`, since the default depends on the cluster. */
  maxTokenAgeHours: z.number(),
  /** Absent unless the policy file sets `stale.maxTokenAge`. */
  isMaxTokenAgeSet: z.literal(true).optional(),
  evictBeforeHours: z.number().nullable(),
  /** Absent where it is the default, which stored policies rely on. */
  justifyForDays: z.number().optional(),
  /** A regular expression that a reason must match to justify a token. */
  reasonPattern: z.string().optional(),
  /** Tokens of this severity and above are justified only in the policy file or through the API. */
  reviewFrom: severity.optional(),
  /** Patterns of the custom kinds that are not read for references. */
  skippedKinds: z.array(z.string()).optional(),
  /** The admission rules that a person has seen to let the server's stamps through. */
  checkedAdmission: z.array(z.string()).optional(),
  /** The overrides that match on a namespace, in order. `policyIn` applies them. */
  namespaces: z
    .array(z.object({ patterns: z.array(z.string()), settings: namespaceSettingsSchema.partial() }))
    .optional(),
  hash: z.string(),
});
export type Policy = z.infer<typeof policySchema>;

export const DEFAULTS: Omit<Policy, "hash"> = {
  mode: "report",
  unusedForDays: 100,
  noticeForDays: 7,
  deleteAfterDays: 30,
  kinds: ["auto-generated"],
  budget: { invalidationsPerDay: 50, deletionsPerDay: 50, evictionsPerDay: 10 },
  onLockout: "alert",
  exempt: [],
  ownerFrom: ["team"],
  impersonate: {},
  audit: "auto",
  maxTokenAgeHours: 90 * 24,
  evictBeforeHours: null,
};

export const DEFAULT_JUSTIFY_DAYS = 365;

/** A period as the policy file would spell it. */
export function spellHours(hours: number): string {
  return hours % 24 === 0 ? `${hours / 24}d` : `${hours}h`;
}
