import type { AuditEvent, AuditFinding, SecretUse, StaleUse } from "../../../domain/audit/event.ts";
import { parseJson } from "../../../domain/base/json.ts";
import type { FileEvent } from "../../../domain/report/file-event.ts";
import { AuditInputError } from "../audit-input-error.ts";
import { isObject, type JsonObject, parseTime, scalarText } from "../event-fields.ts";
import { hasOnlyServerFields, isUntrusted, marksRecord } from "../layouts/field-names.ts";
import { restoreEvent } from "../layouts/restore-event.ts";
import { isSubjectResult, parseSubjectRow } from "../layouts/subject-result.ts";
import { parseEvent } from "../parse-event.ts";
import { namesStaleToken, STALE_TOKEN } from "../token-use.ts";
import { ANY_FINDING, lostFindings, lostInCells } from "./lost-findings.ts";
import { findMarker } from "./text-markers.ts";

export const DAMAGED = "a record is cut off or is not valid JSON";
const INVALID = "a record holds an invalid name, time or annotation";
const BAD_TIME = "a time is in an unknown format or zone; export times such as 2026-11-20T08:30:00Z";
const BODY_FIELDS =
  "it mixes in fields of request bodies; export it as CSV or JSON, or copy the annotation alone";
const NO_FIELDS: Record<AuditFinding, string> = {
  stale: `no record has the field annotations.${STALE_TOKEN}`,
  lockout: "no record has all of both times, the status code, verb, user and objectRef",
};
const YAML = "it is YAML; export it as JSON (--output json)";
const NOTHING = "no audit record found; expected Kubernetes audit events (@message in Logs Insights)";

/** Parses and counts what the scanners find in one input, and decides at the end whether it was usable. */
export class RecordTally {
  events = 0;
  unreadable = 0;
  /** How many objects were passed to `record`, readable or not. */
  candidates = 0;
  /** For each kind of finding, one reason why the input may have had more than were read. */
  readonly blindSpots = new Map<AuditFinding, string>();
  readonly #onEvent: (event: FileEvent) => void;
  readonly #onUnreadable: (reason: string) => void;
  readonly #loose = new Map<string, StaleUse | SecretUse>();
  /** The ServiceAccounts that whole events name. */
  readonly #inWholeEvents = new Set<string>();
  readonly #search: (text: string) => void;
  readonly #canShow = new Set<AuditFinding>();
  readonly #unsafe = new Set<"bodyField" | "yaml">();
  /** What to say if no record can be read. */
  #reason: string | null = null;
  #sawDamage = false;
  #justSawDamage = false;

  /** `search` looks for records in the text of a cell, and gives them to this tally. */
  constructor(
    onEvent: (event: FileEvent) => void,
    onUnreadable: (reason: string) => void,
    search: (text: string) => void,
  ) {
    this.#search = search;
    this.#onEvent = onEvent;
    this.#onUnreadable = onUnreadable;
  }

  /** Takes the JSON of a record, in any layout. Returns false if it is unreadable. */
  record(text: string): boolean {
    this.candidates++;
    const unreadableBefore = this.unreadable;
    // Deleting a field before sharing an event often leaves a comma behind.
    const parsed = parseJson(text) ?? parseJson(text.replace(/,\s*(?=[}\]])/g, ""));
    if (Array.isArray(parsed)) {
      this.row(
        Object.fromEntries(parsed.filter(isObject).map(({ field, value }) => [scalarText(field), value])),
      );
      // What the row's cells may have shown has been noted as each was searched.
      return true;
    }
    if (isObject(parsed)) this.#restore(parsed, false);
    else this.damaged(DAMAGED);
    return this.unreadable === unreadableBefore;
  }

  /** Takes the text only if it is one readable event with no field added. Anything else is left to the scanner. */
  serverEvent(text: string): boolean {
    const parsed = parseJson(text);
    const restored = isObject(parsed) && hasOnlyServerFields(parsed) ? restoreEvent(parsed) : null;
    const event = restored && !restored.isBare && parseWholeEvent(restored.event);
    if (!event) return false;
    this.candidates++;
    this.#noteEvent(restored.canShow);
    this.#accept(event);
    return true;
  }

  /** Takes a table's row. If a cell holds the whole event, the other cells only repeat it. */
  row(cells: JsonObject): void {
    const candidatesBefore = this.candidates;
    for (const [name, cell] of Object.entries(cells)) {
      if (typeof cell !== "string" || isUntrusted(name) || marksRecord(name) || !findMarker(cell, 0))
        continue;
      this.#search(cell);
      if (this.candidates > candidatesBefore) return;
    }
    this.#restore(cells, true);
  }

  /** Takes annotations with no event around them. `finish` decides whether they can be trusted. */
  looseAnnotations(annotations: JsonObject): void {
    const use = parseEvent({ annotations });
    if (use === null && namesStaleToken(annotations)) this.lost(["stale"]);
    if (use === null && !this.#justSawDamage) this.#count(INVALID);
    if (use?.type !== "stale-use" && use?.type !== "secret-use") return;
    const key = `${accountKey(use)}/${use.type === "secret-use" ? use.secret : ""}`;
    const known = this.#loose.get(key);
    // The names are slices that keep the whole input text in memory. A clone does not.
    if (known === undefined || ageOf(use) > ageOf(known)) this.#loose.set(key, structuredClone(use));
  }

  damaged(reason: string): void {
    this.#sawDamage = true;
    this.#justSawDamage = true;
    this.#count(reason);
  }

  /** Counts damage unless the last record was damaged too, because this may be another piece of that record. */
  damagedUnlessCounted(reason: string): void {
    if (!this.#justSawDamage) this.damaged(reason);
  }

  /** Counts text that could not be searched at all, and so may have held any number of records. */
  skipped(reason: string): void {
    this.damaged(reason);
    this.lost(ANY_FINDING, reason);
  }

  /** Counts a fault of the input as a whole. It may be the cause of earlier damage, so its reason replaces theirs. */
  incomplete(reason: string): void {
    this.damagedUnlessCounted(reason);
    this.#reason = reason;
    for (const finding of ANY_FINDING) this.blindSpots.set(finding, reason);
  }

  lost(findings: readonly AuditFinding[], reason = "a record that may show one could not be read"): void {
    for (const finding of findings) if (!this.blindSpots.has(finding)) this.blindSpots.set(finding, reason);
  }

  /** Notes text in which an annotation cannot be told from a body's copy of one. */
  unsafeText(kind: "bodyField" | "yaml"): void {
    this.#unsafe.add(kind);
  }

  /** @throws AuditInputError if the input was not understood, so that it is never reported as clean. */
  finish(): void {
    // YAML wraps long lines, which breaks only some of the JSON inside it, so a result would be incomplete.
    if (this.#unsafe.has("yaml") && (this.events === 0 || this.#sawDamage)) throw new AuditInputError(YAML);
    if (this.#unsafe.has("bodyField") && this.events + this.unreadable === 0)
      throw new AuditInputError(BODY_FIELDS);
    // Where records are broken up, a loose annotation may be from a request body, which a client can forge.
    const withoutEvent = [...this.#loose.values()].filter((use) => !this.#inWholeEvents.has(accountKey(use)));
    if (!this.#sawDamage && this.#unsafe.size === 0) for (const use of withoutEvent) this.#accept(use);
    else if (withoutEvent.some(({ type }) => type === "stale-use")) this.lost(["stale"]);
    if (withoutEvent.length > 0) this.#canShow.add("stale");
    for (const finding of ANY_FINDING)
      if (!this.#canShow.has(finding)) this.lost([finding], NO_FIELDS[finding]);
    if (this.events > 0) return;
    throw new AuditInputError(this.#reason ? `no audit record could be read: ${this.#reason}` : NOTHING);
  }

  #restore(record: JsonObject, isRow: boolean): void {
    if (isSubjectResult(Object.keys(record))) {
      this.#takeSubject(record, isRow);
      return;
    }
    const restored = restoreEvent(record);
    if (restored === null) return;
    const { event, isBare, canShow } = restored;
    const { annotations, requestReceivedTimestamp: time } = event;
    if (isBare && !isRow && isObject(annotations)) {
      this.looseAnnotations(annotations);
      return;
    }
    this.#noteEvent(canShow);
    const parsed = parseWholeEvent(event);
    if (parsed !== null) {
      this.#accept(parsed);
      return;
    }
    this.#count(time !== undefined && parseTime(time) === null ? BAD_TIME : INVALID);
    const hasStaleAnnotation = !isObject(annotations) || namesStaleToken(annotations);
    const text = isRow ? JSON.stringify(event) : "";
    this.lost(lostFindings({ hasStaleAnnotation, hasAllAnnotations: true }, text));
    // The row's cells may have slipped into other columns.
    if (isRow) this.lost(lostInCells(Object.values(record)));
  }

  #takeSubject(row: JsonObject, isRow: boolean): void {
    const subject = parseSubjectRow(row, isRow);
    if (subject === null) return;
    this.#noteEvent(["stale"]);
    if (typeof subject === "object") this.#accept(subject);
    else {
      this.#count(subject === "bad-time" ? BAD_TIME : INVALID);
      this.lost(["stale"]);
    }
  }

  #noteEvent(canShow: readonly AuditFinding[]): void {
    for (const finding of canShow) this.#canShow.add(finding);
    this.#justSawDamage = false;
  }

  #accept(event: FileEvent): void {
    if (event.type === "stale-use" || event.type === "secret-use") this.#inWholeEvents.add(accountKey(event));
    this.events++;
    this.#onEvent(event);
  }

  #count(reason: string): void {
    this.unreadable++;
    this.#reason ??= reason;
    this.#onUnreadable(reason);
  }
}

/** A caller that the event names was let in, so its 401 came from a backend behind the API server. */
function parseWholeEvent(event: JsonObject): AuditEvent | null {
  const parsed = parseEvent(event);
  const username = isObject(event.user) ? event.user.username : null;
  const wasLetIn = Boolean(username) && username !== "system:anonymous";
  return parsed?.type === "refusal" && wasLetIn ? { type: "other", at: parsed.at } : parsed;
}

function accountKey({ type, namespace, serviceAccount }: StaleUse | SecretUse): string {
  return `${type}/${namespace}/${serviceAccount}`;
}

function ageOf(use: StaleUse | SecretUse): number {
  return use.type === "stale-use" ? use.secondsPastWarning : 0;
}
