import type { JsonObject } from "../event-fields.ts";
import { LEGACY_TOKEN, MANUAL_SECRET, STALE_TOKEN, staleAnnotation } from "../token-use.ts";

/**
 * Patterns that show where audit data may begin in text that is not JSON. Every repetition has an upper
 * bound, so a search takes linear time.
 */
const MARKERS = {
  /** JSON in a CSV cell, where quotes are doubled. */
  doubled: /\{\s{0,200}"{2,16}[\w@]/,
  object: /\{\s{0,200}"/,
  /** JSON inside a string. */
  backslash: /\{(?: |\\{1,16}[nrt]){0,200}\\{1,64}(?:"|u0022)/,
  /** The body of a record whose beginning is missing. */
  body: /(?:request|response)Object"\s{0,8}:\s{0,8}\{/,
  /** Base64 of the first bytes of gzip. */
  payload: /H4sI[\w+/]{16}/,
  /** A field of a record that did not parse as one. */
  strayField: /(?:auditID|stageTimestamp)(?:(?:\\{0,16}(?:["'”]|u0022)){1,16}|&quot;) ?:/,
  /** Columns of a table that can show a finding. Only one at the start of a file is read. */
  header:
    /[rR]equestReceivedTime(?:stamp)?["`\\ ]{0,16}(?:[,;|\t]|\\t)|(?:subject|@timestamp)(?:["`\\ ,;|\t]|\\t){1,32}(?:elapsedtime|subject)["`\\ ]{0,16}(?:[,;|\t\r\n]|\\[trn])/,
  // biome-ignore lint/suspicious/noControlCharactersInRegex: the first bytes of gzip, read as UTF-8
  gzip: /\x1f\ufffd\x08/,
  /** The name of a body's field. Outside a table or JSON, nothing shows where its value ends. */
  bodyField:
    /(?:[rR]equest|[rR]esponse)_?[oO]bject[._]\w|protoPayload\.re(?:quest|sponse)\.|metadata\.annotations\./,
  yaml: /\n[ -]{0,32}(?:auditID|stageTimestamp|logStreamName|ingestionTime): /,
  /** This and the next are the text of an annotation with no event around it. */
  stale: /subject:\s{1,8}system:serviceaccount:/,
  legacy: /k8s\.io\/legacy-token["`|,\s:=]{1,64}system:serviceaccount:/,
};

export type Marker = keyof typeof MARKERS;

const NAMES = Object.keys(MARKERS).filter((name): name is Marker => name in MARKERS);
const ANY_MARKER = new RegExp(NAMES.map((name) => `(${MARKERS[name].source})`).join("|"), "g");
const STALE_TEXT =
  /^subject:\s+(\S+),\s+seconds\s+after\s+warning\s+threshold:\s+(\d+)(?![.,'_]?\d|[eE]\+| \d{3}\b)/;
const LEGACY_TEXT =
  /(system:serviceaccount:[\w:.-]*\w)(?:["`|\s,]+(?:annotations\.)?authentication\.k8s\.io\/legacy-token-\w+-secret["`|,\s:=]+([\w.-]*\w))?/;
const WHOLE_ANNOTATIONS =
  /^\{(\s*"annotations"\s*:\s*\{)?(?:\s*"[\w.-]+\/[\w.-]+"\s*:\s*"(?:[^"\\\n]|\\.)*"\s*,?)+/;
const MAX_FRAGMENT_LENGTH = 8192;
const MAX_ANNOTATION_LENGTH = 1024;

export function findMarker(
  text: string,
  from: number,
): { marker: Marker; start: number; end: number } | null {
  ANY_MARKER.lastIndex = from;
  const match = ANY_MARKER.exec(text);
  const marker = match && NAMES.find((_, group) => match[group + 1] !== undefined);
  return match && marker ? { marker, start: match.index, end: ANY_MARKER.lastIndex } : null;
}

/** Closes annotations that were copied without their last brace. A value that is itself cut off is left out. */
export function closeAnnotations(fragment: string): string | null {
  const match = WHOLE_ANNOTATIONS.exec(fragment.slice(0, MAX_FRAGMENT_LENGTH));
  if (!match?.[0].includes("authentication")) return null;
  return match[0] + (match[1] ? "}}" : "}");
}

/** Rebuilds the annotations at a "stale" or "legacy" marker, as the API server would write them. */
export function annotationsAt(text: string, start: number, marker: "stale" | "legacy"): JsonObject {
  const excerpt = text.slice(start, start + MAX_ANNOTATION_LENGTH);
  if (marker === "legacy") {
    const [, subject = "", secret] = LEGACY_TEXT.exec(excerpt) ?? [];
    return { [LEGACY_TOKEN]: subject, [MANUAL_SECRET]: secret };
  }
  const [, subject = "", seconds = ""] = STALE_TEXT.exec(excerpt) ?? [];
  return { [STALE_TOKEN]: staleAnnotation(subject, seconds) };
}
