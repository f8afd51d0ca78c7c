import type { Severity, WorstPower } from "../../domain/events/severity.ts";
import type { Origin } from "../shell-commands.ts";

/** A message as every medium says it. */
export interface Draft {
  subject: string;
  parts: MessagePart[];
}
export type MessagePart = { text: string; commands?: string[] } | { heading: string; items: Item[] };

export interface Item {
  text: string;
  actions: { purpose: string; command: string }[];
}

/** Who reads a message. A team has rights in its namespaces, and none on our state or API. */
export interface Readers {
  origin: Origin;
  isTeam: boolean;
}

/** Stands for a token in a command that is given once for many. */
export const ANY_TOKEN = { namespace: "NAMESPACE", name: "NAME", serviceAccount: "ACCOUNT" };

/** Such as "critical, cluster-admin". */
export function describeRisk(severity: Severity, power: WorstPower): string {
  const words = { none: "no special power", unknown: "powers unknown" };
  return `${severity}, ${power === "none" || power === "unknown" ? words[power] : power}`;
}
