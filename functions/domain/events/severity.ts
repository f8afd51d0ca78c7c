import * as z from "zod";
import { type Power, power } from "../kubernetes/rbac.ts";
import { type EventType, kindOf } from "./kinds.ts";

/** From the least to the worst. */
export const severity = z.enum(["low", "medium", "high", "critical"]);
export type Severity = z.infer<typeof severity>;

/** `unknown` stands for a token whose cluster's RBAC has never been read for it. */
export const worstPower = z.enum([...power.options, "none", "unknown"]);
export type WorstPower = z.infer<typeof worstPower>;

const HIGH = { token: "high", warning: "high", other: "medium" } as const;

/** The table in docs/reference/notifications.md. A warning is an event that gives someone access, or shows that someone has it. */
const SEVERITIES: Record<WorstPower, Record<"token" | "warning" | "other", Severity>> = {
  "cluster-admin": { token: "critical", warning: "critical", other: "high" },
  escalates: HIGH,
  impersonates: HIGH,
  "mints-tokens": HIGH,
  unknown: HIGH,
  "reads-secrets": { token: "medium", warning: "high", other: "low" },
  none: { token: "low", warning: "medium", other: "low" },
};
const WORST_FIRST = Object.keys(SEVERITIES);

interface WithPowers {
  powers: readonly Power[];
  powersUnknown?: boolean | undefined;
}

export function worstPowerOf(token: WithPowers): WorstPower {
  return token.powers[0] ?? (token.powersUnknown ? "unknown" : "none");
}

/** Sorts the worst first. */
export function comparePowers(a: WorstPower, b: WorstPower): number {
  return WORST_FIRST.indexOf(a) - WORST_FIRST.indexOf(b);
}

export function mostPowerfulFirst(a: WithPowers, b: WithPowers): number {
  return comparePowers(worstPowerOf(a), worstPowerOf(b));
}

export function worstAmong(powers: readonly WorstPower[]): WorstPower {
  return powers.reduce((worst, one) => (comparePowers(one, worst) < 0 ? one : worst), "none");
}

export function tokenSeverity(worst: WorstPower): Severity {
  return SEVERITIES[worst].token;
}

/** Formats 1 and 2 did not record a token's power with an event. */
export function powerIn(evidence: { power?: string | null | undefined }): WorstPower {
  return worstPower.catch("unknown").parse(evidence.power);
}

export function eventSeverity(event: {
  type: EventType;
  evidence: { power?: string | null | undefined };
}): Severity {
  const { severity: fixed, isWarning } = kindOf(event);
  return fixed ?? SEVERITIES[powerIn(event.evidence)][isWarning ? "warning" : "other"];
}

/** Sorts the worst first. */
export function compareSeverities(a: Severity, b: Severity): number {
  return severity.options.indexOf(b) - severity.options.indexOf(a);
}

export function isAtLeast(actual: Severity, least: Severity): boolean {
  return compareSeverities(actual, least) <= 0;
}
