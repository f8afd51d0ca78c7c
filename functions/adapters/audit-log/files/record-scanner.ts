import { AuditInputError } from "../audit-input-error.ts";
import { unpackPayload } from "../cloudwatch-subscription.ts";
import { MAX_LAYERS, MAX_RECORD_LENGTH, RECORD_TOO_LONG, TOO_MANY_LAYERS } from "../limits.ts";
import {
  endOfScalar,
  expectsKey,
  expectsValue,
  isWhitespace,
  opensObject,
  startsNewRecord,
  type Token,
} from "./json-grammar.ts";
import { ANY_FINDING } from "./lost-findings.ts";
import { OpenBrackets } from "./open-brackets.ts";
import { type Quoting, skipQuoted, unquote } from "./quoted-text.ts";
import type { RecordTally } from "./record-tally.ts";
import { annotationsAt, findMarker } from "./text-markers.ts";
import { TextWindow } from "./text-window.ts";

const MAX_KEY_LENGTH = 256;

/**
 * Finds audit records in any text, in one pass. Outside JSON it searches for the next marker of audit data.
 * Inside JSON it reads tokens for as long as they are valid. Quoted or base64 text is decoded and given to a
 * nested scanner. A streaming JSON parser would stop at the first line prefix or cut-off record.
 */
export class RecordScanner {
  readonly #window = new TextWindow();
  readonly #tally: RecordTally;
  readonly #brackets: OpenBrackets;
  readonly #layer: number;
  readonly #inPayload: boolean;
  #unscanned = "";
  #last: Token = "open";
  #quoted: { start: number; quoting: Quoting } | null = null;

  constructor(tally: RecordTally, layer = 0, inPayload = false) {
    this.#tally = tally;
    this.#brackets = new OpenBrackets(this.#window, tally);
    this.#layer = layer;
    this.#inPayload = inPayload;
  }

  line(): number {
    return this.#window.line();
  }

  write(text: string): void {
    this.#unscanned += text;
    // Appending copies the whole window, so text is collected until it would double the window's size.
    if (this.#unscanned.length < this.#window.text.length) return;
    this.#scan(false);
    const { offset } = this.#window;
    const quoteStart = this.#quoted?.start ?? offset;
    const quoteFrom = offset - quoteStart > MAX_RECORD_LENGTH ? offset : quoteStart;
    this.#window.dropBefore(Math.min(this.#brackets.neededFrom(), quoteFrom));
  }

  end(text = ""): void {
    this.#unscanned += text;
    this.#scan(true);
    const lostRecords = this.#brackets.containRecords();
    this.#brackets.abandon();
    if (lostRecords) this.#tally.incomplete("a JSON document is cut off");
  }

  #scan(isLast: boolean): void {
    const window = this.#window;
    window.append(this.#unscanned, isLast);
    this.#unscanned = "";
    while (window.index < window.end || (isLast && this.#quoted)) {
      if (this.#quoted) this.#readQuoted(this.#quoted.start, this.#quoted.quoting);
      else if (this.#brackets.depth === 0) this.#readPlainText();
      else if (!this.#readToken()) this.#brackets.abandon();
    }
  }

  #readPlainText(): void {
    const window = this.#window;
    const found = findMarker(window.text, window.index);
    if (found === null || found.start >= window.end) {
      window.index = window.end;
      return;
    }
    const { marker, start, end } = found;
    window.index = start;
    switch (marker) {
      case "object":
        if (!this.#readLine()) this.#open(true);
        return;
      case "doubled":
      case "backslash":
        this.#quoted = { start: window.offset, quoting: marker };
        return;
      case "payload":
        this.#quoted = { start: window.offset, quoting: "base64" };
        return;
      case "body":
        this.#brackets.openAtBody();
        this.#last = "colon";
        window.index = end - 1;
        return;
      case "strayField":
        this.#brackets.strayField();
        break;
      case "header":
        this.#tally.lost(
          ANY_FINDING,
          "a table in it follows other text, and was not read; pass it by itself",
        );
        break;
      case "gzip":
        this.#tally.skipped("gzip data follows plain text; pass each file by itself");
        break;
      case "bodyField":
      case "yaml":
        this.#tally.unsafeText(marker);
        break;
      case "stale":
      case "legacy":
        this.#tally.looseAnnotations(annotationsAt(window.text, start, marker));
        break;
    }
    window.index = end;
  }

  /** Reads one JSON token. Returns false if it is not valid here. */
  #readToken(): boolean {
    const window = this.#window;
    const { text } = window;
    while (window.index < window.end && isWhitespace(text.charCodeAt(window.index))) window.index++;
    if (window.index >= window.end) return true;
    const char = text[window.index];
    const { inObject } = this.#brackets;
    const isValueNext = expectsValue(this.#last, inObject);
    switch (char) {
      case '"':
        if (!isValueNext && !expectsKey(this.#last, inObject)) return false;
        this.#advance(isValueNext ? "value" : "key");
        this.#quoted = { start: window.offset, quoting: "backslash" };
        return true;
      case "{":
      case "[":
        if (!isValueNext || (startsNewRecord(text, window.index) && this.#brackets.inRecord())) return false;
        this.#open(char === "{");
        return true;
      case "}":
      case "]":
        this.#advance("value");
        this.#brackets.close();
        return true;
      case ":":
        return (this.#last === "key" || this.#brackets.isPastLimit) && this.#advance("colon");
      case ",":
        return this.#last === "value" && this.#advance("comma");
      default: {
        const length = endOfScalar(text, window.index) - window.index;
        return isValueNext && length > 0 && this.#advance("value", length);
      }
    }
  }

  /** Reads an event that has a line to itself, or waits for the line's end. Returns false if it is no such event. */
  #readLine(): boolean {
    const window = this.#window;
    const { text, index, isLast } = window;
    if (index > 0 && text[index - 1] !== "\n") return false;
    const lineBreak = text.indexOf("\n", index);
    const end = lineBreak === -1 ? text.length : lineBreak;
    if (end - index > MAX_RECORD_LENGTH) return false;
    if (lineBreak === -1 && !isLast) window.end = index;
    else if (this.#tally.serverEvent(text.slice(index, end))) window.index = end;
    else return false;
    return true;
  }

  #advance(token: Token, length = 1): true {
    this.#last = token;
    this.#window.index += length;
    return true;
  }

  #open(isObject: boolean): void {
    this.#brackets.open(isObject);
    this.#advance("open");
  }

  #readQuoted(start: number, quoting: Quoting): void {
    const window = this.#window;
    const brackets = this.#brackets;
    const outcome = skipQuoted(window, quoting);
    if (outcome === "open") return;
    this.#quoted = null;

    const length = window.offset - start;
    const isKey = brackets.depth > 0 && this.#last === "key";
    if (isKey) brackets.key(length <= MAX_KEY_LENGTH ? window.since(start) : "");
    if (isKey ? !brackets.inUntrustedValue : !brackets.inUntrustedField) {
      if (length > MAX_RECORD_LENGTH) this.#tally.skipped(RECORD_TOO_LONG);
      else this.#search(window.since(start), quoting);
    }

    if (outcome === "cut") brackets.abandon();
    else if (length > 0 && opensObject(window.text, window.index)) {
      // This quote does not close the string. It opens the first key of a new record, so the string was cut off
      // or began at a stray quote.
      window.index--;
      brackets.abandon();
    } else window.index++;
  }

  #search(raw: string, quoting: Quoting): void {
    if (quoting !== "base64" && findMarker(raw, 0) === null) return;
    // Payloads inside payloads would multiply the limit on their size.
    if (this.#layer === MAX_LAYERS || (quoting === "base64" && this.#inPayload)) {
      this.#tally.skipped(this.#layer === MAX_LAYERS ? TOO_MANY_LAYERS : "a payload holds another payload");
      return;
    }
    const text = quoting === "base64" ? this.#unpack(raw) : unquote(raw, quoting);
    new RecordScanner(this.#tally, this.#layer + 1, this.#inPayload || quoting === "base64").end(text);
  }

  #unpack(base64: string): string {
    try {
      return unpackPayload(base64);
    } catch (error) {
      if (!(error instanceof AuditInputError)) throw error;
      this.#tally.skipped(error.message);
      return "";
    }
  }
}
