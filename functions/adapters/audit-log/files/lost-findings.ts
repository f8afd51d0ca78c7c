import type { AuditFinding } from "../../../domain/audit/event.ts";
import { holdsAnnotations } from "../layouts/field-names.ts";

/** What text that was never searched may have held. */
export const ANY_FINDING: readonly AuditFinding[] = ["stale", "lockout"];

const BODY = /"(?:request|response)Object[".]/i;
/** What stands between a field's name and its value, however a log store has quoted or paired them. */
const IS = String.raw`(?:\W|value|u0022|(?<=\\)[nrt]){1,200}`;
const REFUSAL = new RegExp(String.raw`code${IS}401\b`);
const PATCH = new RegExp(`[vV]erb${IS}patch`);
const OTHER_VERB = new RegExp(`[vV]erb${IS}(?:get|list|watch|create|update|delete)`);
const BY_API_SERVER = new RegExp(`username${IS}system:apiserver`);
const STALE_KEY = /stale-token$/;
const STALE_TEXT = /stale-token|"elapsedtime"/;
const POD_KEY = /pod-name$/;

/** What the keys of a record have shown so far. A body's keys are never among them. */
export interface Clues {
  isFromPod?: true;
  hasStaleAnnotation?: boolean;
  hasAllAnnotations?: true;
}

/** Notes a key that is inside the record's own field `field`. */
export function noteKey(clues: Clues, field: string, key: string): void {
  if (field === "user" && POD_KEY.test(key)) clues.isFromPod = true;
  else if (holdsAnnotations(field) && STALE_KEY.test(key)) clues.hasStaleAnnotation = true;
}

/**
 * What an unreadable record may have shown. The annotations come last in an event, so a pod's request that is
 * cut off before their end may have been stale.
 */
export function lostFindings(clues: Clues, text: string): AuditFinding[] {
  const lost: AuditFinding[] = [];
  const head = text.split(BODY, 1)[0] ?? "";
  // A log store may quote or flatten the fields, which hides their keys from the scanner.
  const isStale = clues.hasStaleAnnotation || STALE_TEXT.test(head);
  const isFromPod = clues.isFromPod || head.includes("pod-name");
  if (isStale || (isFromPod && !clues.hasAllAnnotations)) lost.push("stale");
  if (mayShowLockout(head)) lost.push("lockout");
  return lost;
}

/** A lockout takes a 401 and a patch by the API server, so the loss of either hides it. The verb may be lost too. */
function mayShowLockout(text: string): boolean {
  return REFUSAL.test(text) || (BY_API_SERVER.test(text) && (PATCH.test(text) || !OTHER_VERB.test(text)));
}

/** Judges a record whose fields are out of place by the text around them. With no verb there, it may be any request. */
export function lostAround(text: string): AuditFinding[] {
  return mayShowLockout(text) || !(PATCH.test(text) || OTHER_VERB.test(text)) ? ["lockout"] : [];
}

/** Judges a row by its cells alone, whichever columns they are in. */
export function lostInCells(cells: unknown[]): AuditFinding[] {
  return cells.some((cell) => cell === "401" || cell === "system:apiserver") ? ["lockout"] : [];
}
