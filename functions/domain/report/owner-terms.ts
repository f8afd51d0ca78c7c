import * as z from "zod";
import type { Policy } from "../policy/policy.ts";
import { suggestedJustificationEnd } from "../tokens/keep-command.ts";

/** What a cluster's policy means for the commands with which an owner answers. */
export const ownerTermsSchema = z.object({
  /** An end that is near enough to justify a token. */
  keepUntil: z.string(),
  reasonPattern: z.string().nullable(),
  /** The label that hands a token to another owner. */
  ownerKey: z.string().nullable(),
});
export type OwnerTerms = z.infer<typeof ownerTermsSchema>;

export function ownerTerms(policy: Policy, now: number): OwnerTerms {
  return {
    keepUntil: suggestedJustificationEnd(now, policy),
    reasonPattern: policy.reasonPattern ?? null,
    ownerKey: policy.ownerFrom[0] ?? null,
  };
}
