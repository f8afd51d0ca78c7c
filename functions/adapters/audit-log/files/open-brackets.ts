import { holdsAnnotations, isUntrusted, marksRecord } from "../layouts/field-names.ts";
import { MAX_NESTING, MAX_RECORD_LENGTH, NESTED_TOO_DEEP, RECORD_TOO_LONG } from "../limits.ts";
import { type Clues, lostAround, lostFindings, noteKey } from "./lost-findings.ts";
import { DAMAGED, type RecordTally } from "./record-tally.ts";
import { closeAnnotations } from "./text-markers.ts";
import type { TextWindow } from "./text-window.ts";

const RECORD_OPENING = /^\{\s{0,200}"kind" ?:\s{0,8}"Event"/;
const RECORD_PAIR = /"(?:auditID|stageTimestamp)"/;

interface Bracket extends Clues {
  start: number;
  isObject: boolean;
  /** If this bracket is inside an untrusted field, the object that has that field. */
  owner: Bracket | null;
  /** The key that was read last in this object. */
  key: string;
  keyIsUntrusted: boolean;
  isRecord: boolean;
  /** It has already been counted as unreadable. */
  isReported: boolean;
  /** How many records had been found when it opened. If there are more now, they are inside it. */
  candidatesBefore: number;
}

/**
 * The JSON objects and arrays that have begun and not ended. An object that has a field of an audit event goes
 * to the tally when it ends, however deep it is. So the format that wraps the events need not be known, and
 * need not fit in memory.
 */
export class OpenBrackets {
  readonly #window: TextWindow;
  readonly #tally: RecordTally;
  readonly #stack: Bracket[] = [];
  #top: Bracket | undefined;
  /** Levels past the limit are only counted, which is enough to find where they end. */
  #levelsPastLimit = 0;

  constructor(window: TextWindow, tally: RecordTally) {
    this.#window = window;
    this.#tally = tally;
  }

  get depth(): number {
    return this.#stack.length;
  }

  get inObject(): boolean {
    return this.#levelsPastLimit === 0 && this.#top?.isObject === true;
  }

  get isPastLimit(): boolean {
    return this.#levelsPastLimit > 0;
  }

  /** Whether the innermost bracket is itself inside an untrusted field. */
  get inUntrustedValue(): boolean {
    return this.#levelsPastLimit > 0 || Boolean(this.#top?.owner);
  }

  get inUntrustedField(): boolean {
    return this.inUntrustedValue || this.#top?.keyIsUntrusted === true;
  }

  inRecord(): boolean {
    return this.inUntrustedField || this.#stack.some((bracket) => this.#looksLikeRecord(bracket));
  }

  /** The offset of the first text that may yet turn out to be a record. */
  neededFrom(): number {
    const { offset } = this.#window;
    return this.#stack.find(({ start }) => offset - start <= MAX_RECORD_LENGTH)?.start ?? offset;
  }

  open(isObject: boolean): void {
    const top = this.#top;
    if (top && this.#stack.length === MAX_NESTING) {
      this.#levelsPastLimit++;
      this.#reportOnce(top.owner ?? this.#stack[0] ?? top, NESTED_TOO_DEEP);
      return;
    }
    this.#top = {
      start: this.#window.offset,
      isObject,
      owner: top?.owner ?? (top?.keyIsUntrusted ? top : null),
      key: "",
      keyIsUntrusted: false,
      isRecord: false,
      isReported: false,
      candidatesBefore: this.#tally.candidates,
    };
    this.#stack.push(this.#top);
  }

  /** Opens a placeholder for a record whose beginning is missing, so that its body is still not searched. */
  openAtBody(): void {
    this.#tally.damagedUnlessCounted(DAMAGED);
    this.open(true);
    this.key("requestObject");
    // Its caller is unknown, so it may be a pod.
    if (this.#top) Object.assign(this.#top, { isRecord: true, isReported: true, isFromPod: true });
  }

  /** Counts a field of a record whose beginning is missing. */
  strayField(): void {
    this.#tally.damagedUnlessCounted(DAMAGED);
    this.#tally.lost(lostAround(this.#window.around()));
  }

  key(key: string): void {
    const top = this.#top;
    if (top?.owner === null) {
      // Logs Insights gives a row as an array of { field, value }. Only the whole row tells what a value is.
      const isPair = key === "value" && top.key === "field";
      const row = isPair ? this.#stack.at(-2) : undefined;
      if (isPair && !row && RECORD_PAIR.test(this.#window.since(top.start))) this.strayField();
      if (row?.isObject === false) row.isRecord = true;
      top.key = key;
      top.keyIsUntrusted = row?.isObject === false || isUntrusted(key);
      top.isRecord ||= marksRecord(key) || key === "subject";
    } else if (top) {
      noteKey(top.owner, top.owner.key, key);
      if (holdsAnnotations(top.owner.key)) top.owner.isRecord ||= marksRecord(key);
    }
  }

  close(): void {
    if (this.#levelsPastLimit > 0) {
      this.#levelsPastLimit--;
      return;
    }
    const closed = this.#stack.pop();
    this.#top = this.#stack.at(-1);
    if (this.#top && holdsAnnotations(this.#top.key)) this.#top.hasAllAnnotations = true;
    if (!closed?.isRecord || this.#isWrapper(closed)) return;
    const isRead =
      !closed.isReported && !this.#isTooLong(closed) && this.#tally.record(this.#window.since(closed.start));
    if (isRead) return;
    if (this.#isTooLong(closed)) this.#reportOnce(closed, RECORD_TOO_LONG);
    this.#reportLoss(closed);
  }

  /** Drops all open brackets where the JSON stops being valid. An open record is counted as unreadable. */
  abandon(): void {
    const record = this.#stack.findLast((bracket) => this.#looksLikeRecord(bracket));
    if (record && !this.#readFragment(record)) {
      this.#reportOnce(record, this.#isTooLong(record) ? RECORD_TOO_LONG : DAMAGED);
      this.#reportLoss(record);
    }
    this.#stack.length = 0;
    this.#top = undefined;
    this.#levelsPastLimit = 0;
  }

  /** Whether an open bracket has records inside it. */
  containRecords(): boolean {
    return this.#stack.some((bracket) => this.#isWrapper(bracket));
  }

  #looksLikeRecord(bracket: Bracket): boolean {
    if (bracket.owner !== null || this.#isWrapper(bracket)) return false;
    if (bracket.isRecord) return true;
    return !this.#isTooLong(bracket) && RECORD_OPENING.test(this.#window.since(bracket.start));
  }

  /** An object with records inside is not a record itself, even if a log store copied auditID onto it. */
  #isWrapper(bracket: Bracket): boolean {
    return this.#tally.candidates > bracket.candidatesBefore;
  }

  #isTooLong(bracket: Bracket): boolean {
    return this.#window.offset - bracket.start > MAX_RECORD_LENGTH;
  }

  #readFragment(record: Bracket): boolean {
    if (record !== this.#stack[0] || record.isReported || this.#isTooLong(record)) return false;
    const closed = closeAnnotations(this.#window.since(record.start));
    return closed !== null && this.#tally.record(closed);
  }

  #reportLoss(record: Bracket): void {
    const text = this.#isTooLong(record) ? "" : this.#window.since(record.start);
    this.#tally.lost(lostFindings(record, text));
  }

  #reportOnce(bracket: Bracket, reason: string): void {
    if (!bracket.isReported) this.#tally.damaged(reason);
    bracket.isReported = true;
  }
}
