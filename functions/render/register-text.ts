import { compact, lowerFirst, uniq } from "es-toolkit";
import { describeCall } from "../domain/audit/secret-callers.ts";
import { count, figure } from "../domain/base/wording.ts";
import { describePlace } from "../domain/kubernetes/copies.ts";
import type { Power } from "../domain/kubernetes/rbac.ts";
import type { RbacFinding } from "../domain/kubernetes/rbac-findings.ts";
import { dispositionCounts } from "../domain/report/register-view.ts";
import { statusOf } from "../domain/report/token-urgency.ts";
import type { TokenView } from "../domain/report/token-view.ts";
import { describeJustification } from "./justification-text.ts";

export const RBAC_FINDINGS: Record<RbacFinding["type"], string> = {
  "mints-any-token": "mints any token",
  "dangling-binding": "does not exist",
};

/** A cluster-admin has every other power too, so those are not named. */
export function describePowers(powers: readonly Power[]): string {
  return powers.includes("cluster-admin") ? "cluster-admin" : powers.join(", ");
}

export function describeRetirement({
  reason,
  by,
  at,
  quietForDays,
}: NonNullable<TokenView["retirement"]>): string {
  return `${reason}, once it is quiet for ${count(quietForDays, "day")} (by ${by} on ${at.slice(0, 10)})`;
}

export function describeCopies(copies: TokenView["copies"]): string {
  return uniq(
    copies.map((copy) => describePlace(copy) + (copy.isSetAside ? ", set aside by retire" : "")),
  ).join("; ");
}

/** What is alarming about a token, where neither its status nor its detail says it in full. */
export function alarmNotes({ revocationLifted, recreated, reason, lastTried }: TokenView): string[] {
  return compact([
    revocationLifted && "it was revoked, and works again: revoke it again, or restore it to accept that",
    reason === "revoked" && lastTried !== null && `last tried on ${lastTried}`,
    recreated && "re-created under the name of a token that was retired: it is probably the same token",
  ]);
}

/** Why a token is unjustified despite an exemption, a mark or a notice. That it has none of them goes without saying. */
export function faultNotes(token: TokenView): string[] {
  const { whyUnjustified, justification, retirement } = token;
  const hasAnswer = justification !== null || retirement !== null || statusOf(token) === "under notice";
  return whyUnjustified && hasAnswer ? [lowerFirst(whyUnjustified).slice(0, -1)] : [];
}

/** Why a token stays or goes, and who uses it. */
export function registerNotes(token: TokenView): string[] {
  const { justification, retirement, callers, reason, copies } = token;
  // Where the exemption is what keeps the token, its detail has told all but the reason.
  const isTold = reason === "exempt" && justification?.reason === null;
  return [
    ...faultNotes(token),
    ...(justification && !isTold ? [`exemption: ${describeJustification(justification)}`] : []),
    ...(retirement ? [`to be retired: ${describeRetirement(retirement)}`] : []),
    ...(copies.length > 0 && reason !== "copied" ? [`copied to: ${describeCopies(copies)}`] : []),
    ...(callers.length > 0 ? [`called by: ${callers.map(describeCall).join("; ")}`] : []),
  ];
}

export function describeDispositions(tokens: readonly TokenView[]): string {
  const counts = dispositionCounts(tokens).map(([name, n]) => `${figure(n)} ${name}`);
  return `Of the live tokens: ${counts.join(", ")}.`;
}
