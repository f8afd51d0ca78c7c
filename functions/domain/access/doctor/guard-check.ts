import { isEqual } from "es-toolkit";
import * as z from "zod";
import { DEFAULT_TOKEN_HOURS, type GuardMode, guardPolicy } from "../guard.ts";
import type { AdmissionSpecs } from "./admission-check.ts";
import type { Verdict } from "./check.ts";

const bindingSchema = z.object({ validationActions: z.array(z.string()) });

const policySchema = z.object({
  variables: z.array(z.object({ name: z.string(), expression: z.string() })),
});

/** The guard's limits are chosen when it is printed, so they are read from the one that is installed. */
function limitIn(policy: unknown, name: "tokenHours" | "keepDays"): number | null {
  const found = policySchema.safeParse(policy).data?.variables.find((one) => one.name === name);
  return found && /^\d+$/.test(found.expression) ? Number(found.expression) : null;
}

const EFFECT: Record<GuardMode, string> = { warn: "gets a warning", deny: "is refused" };

/** The policy file does not say whether a guard is wanted, so only one that is damaged fails. */
export function guardVerdict({ policy, binding }: AdmissionSpecs): Verdict {
  if (policy === null && binding === null) {
    return {
      status: "skipped",
      detail:
        "not installed, so new token Secrets need no reason; rbac --guard adds it, from Kubernetes 1.30",
    };
  }
  const actions = bindingSchema.safeParse(binding).data?.validationActions ?? [];
  const mode = actions.includes("Deny") ? "deny" : actions.includes("Warn") ? "warn" : null;
  const [tokenHours, keepDays] = [limitIn(policy, "tokenHours"), limitIn(policy, "keepDays")];
  const limitFlag =
    tokenHours && tokenHours !== DEFAULT_TOKEN_HOURS ? ` --max-token-duration ${tokenHours}h` : "";
  const fault = (detail: string): Verdict => ({
    status: "failed",
    detail,
    fix: `Apply the manifests again, adding ${mode ? `--guard ${mode}` : "--guard warn or --guard deny"}${limitFlag} to the flags that you give rbac or onboard.`,
  });
  if (binding === null) return fault("its admission policy has no binding, so it does nothing");
  if (policy === null) return fault("its binding has no admission policy, so it does nothing");
  if (mode === null) return fault("its binding neither warns nor denies");
  if (tokenHours === null || keepDays === null)
    return fault(
      `in mode ${mode}, but from an older release: it allows keep-until: forever, and a request for a token of any duration`,
    );

  const printed = guardPolicy({ mode, tokenHours, keepDays });
  if (!isEqual(policy, printed.policy))
    return fault(`in mode ${mode}, but its admission policy is not the one that this release prints`);
  if (!isEqual(binding, printed.binding))
    return fault(`in mode ${mode}, but its binding is not the one that this release prints`);
  return {
    status: "ok",
    detail: `in mode ${mode}: a new token Secret with no reason or no end within ${keepDays} days, or a request for a token of over ${tokenHours}h, ${EFFECT[mode]}`,
  };
}
