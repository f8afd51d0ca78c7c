import { uniqBy } from "es-toolkit";
import * as z from "zod";
import { daysBetween } from "../base/time.ts";
import { policyIn } from "../policy/namespaces.ts";
import { faultOf } from "./justification.ts";
import type { TokenRecord } from "./record.ts";
import { lastActivity } from "./rules/activity.ts";
import { exemptionsOf, type Justification } from "./rules/exemptions.ts";
import type { DecisionInput, Keep } from "./rules/keep-rules.ts";

export const disposition = z.enum(["retiring", "justified", "unjustified"]);

/** Where a token stands in the job of having each one gone or justified. Null for one that is gone. */
export interface Standing {
  disposition: z.infer<typeof disposition> | null;
  justification: Justification | null;
  /** One sentence, for a token that is unjustified. */
  whyUnjustified: string | null;
}

export interface Circumstances extends Pick<DecisionInput, "policy" | "now"> {
  /** The keep rules that match the token. */
  rules: Keep[];
  /** The pass that is being reported is about to deliver its notice. */
  isBeingTold?: boolean;
  isPaused?: boolean | undefined;
}

/** A marked token that is still used after this long is not on its way out. */
const MARK_PATIENCE_DAYS = 30;
const END_BY_THEMSELVES: Keep["reason"][] = [
  "recently-used",
  "recently-created",
  "restored",
  "tracking-too-young",
];

export function standingOf(record: TokenRecord, circumstances: Circumstances): Standing {
  if (record.deleted || record.goneAt !== null)
    return { disposition: null, justification: null, whyUnjustified: null };
  const { policy, now } = circumstances;
  const exemptions = exemptionsOf(record, policy, now).map((one) => ({
    ...one,
    fault: faultOf(one, record, policy, now),
  }));
  const shown =
    exemptions.find(({ fault }) => fault === null) ??
    exemptions.find(({ reason }) => reason !== null) ??
    exemptions[0];
  const justification = shown
    ? { reason: shown.reason, by: shown.by, until: shown.until, from: shown.from }
    : null;
  const hasStarted = record.notice !== null || Boolean(record.retirement);
  const obstacle = hasStarted ? obstacleTo(record, circumstances) : null;

  if (record.invalidation !== null || (hasStarted && obstacle === null))
    return { disposition: "retiring", justification, whyUnjustified: null };
  if (shown?.fault === null) return { disposition: "justified", justification, whyUnjustified: null };
  // Whoever gave one of them must learn what is wrong with their own.
  const faults = uniqBy(
    exemptions.filter((one) => one === shown || one.reason !== null),
    ({ from }) => from,
  ).map(({ source, fault }) => `by ${source} ${fault}`);
  const whyUnjustified = shown
    ? `Its exemption ${faults.join("; that ")}${record.retirement ? ", and holds up its retirement" : ""}.`
    : obstacle
      ? `It is ${record.retirement ? "marked for retirement" : "under notice"}, but ${obstacle}.`
      : "Nobody has given a reason to keep it, and it is not being retired.";
  return { disposition: "unjustified", justification, whyUnjustified };
}

/** What other than time stands between a notice or a mark and the invalidation. */
function obstacleTo(
  record: TokenRecord,
  { rules, policy, isBeingTold, isPaused }: Circumstances,
): string | null {
  const { retirement, notice, held, context } = record;
  const { mode, unusedForDays, budget } = policyIn(policy, record.namespace);
  const rule = rules.find(({ reason }) => !END_BY_THEMSELVES.includes(reason));
  if (mode !== "enforce") return "the policy only reports here";
  if (rule) return `it is kept as ${rule.reason}: ${rule.detail.replace(/\.$/, "")}`;
  if (context.references.status === "not-needed") return "no scan has read its references yet";
  if (isPaused || held?.reason === "paused") return "invalidations are paused";
  if (budget.invalidationsPerDay === 0) return "the budget allows no invalidation";
  if (held?.reason === "write-refused") return "the server refuses to invalidate it";
  if (notice) return notice.deliveredAt !== null || isBeingTold ? null : "its notice has not been delivered";
  if (!retirement) return null;
  if (retirement.quietForDays > unusedForDays)
    return `its quiet period is longer than unusedFor, ${unusedForDays}d`;
  const { day } = lastActivity(record);
  return daysBetween(retirement.at, day) >= MARK_PATIENCE_DAYS
    ? `it was still in use on ${day}, ${MARK_PATIENCE_DAYS} days or more after the mark`
    : null;
}
