import type { Slot } from "../world/cluster.ts";

/** All that a channel's `types` and `minSeverity` depend on. */
export interface Rated {
  type: string;
  evidence: { power?: string | null };
}

export const LEVELS = ["low", "medium", "high", "critical"];

/** The powers that the model's bindings give, from the least to the worst. */
export const POWERS = ["reads-secrets", "mints-tokens", "cluster-admin"] as const;

/** The events that give someone access, or show that someone has it. */
const WARNINGS = [
  "creation",
  "re-creation",
  "awakening",
  "exposure",
  "escalation",
  "revocation-lifted",
  "revoked-token-tried",
];

/** The events that are about no token. */
const FIXED: Record<string, string> = {
  blind: "high",
  pause: "high",
  "pause-reminder": "high",
  resume: "high",
  eviction: "medium",
  "stale-expired": "medium",
  "stale-reminder": "medium",
  "stale-finding": "low",
  "stale-resolved": "low",
};

/** The table in docs/reference/notifications.md. A power that is not known counts as a grave one. */
export function severityOf({ type, evidence: { power } }: Rated): string {
  const isWarning = WARNINGS.includes(type);
  if (FIXED[type]) return FIXED[type];
  if (power === "cluster-admin") return isWarning ? "critical" : "high";
  if (power === "reads-secrets") return isWarning ? "high" : "low";
  if (power === "none") return isWarning ? "medium" : "low";
  return isWarning ? "high" : "medium";
}

export function hasAccount({ account }: Slot): boolean {
  return account === "lists-it" || account === "omits-it";
}

/** A token whose ServiceAccount is gone can do nothing. */
export function powerOf(slot: Slot): string {
  return (hasAccount(slot) && slot.power) || "none";
}

/** This power and every lesser one. */
export function powersUpTo(power: string | null | undefined): string[] {
  return POWERS.slice(0, POWERS.indexOf(power) + 1);
}
