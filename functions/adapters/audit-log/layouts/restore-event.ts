import type { AuditFinding } from "../../../domain/audit/event.ts";
import { isObject, type JsonObject, scalarText } from "../event-fields.ts";
import { isAuditEvent } from "../parse-event.ts";
import { POD_NAME, POD_UID, STALE_TOKEN, staleAnnotation, TOKEN_ANNOTATIONS } from "../token-use.ts";
import { hasOnlyServerFields } from "./field-names.ts";
import { type Fields, flatten } from "./flatten.ts";
import { isOtherService, layoutOf } from "./layouts.ts";

export interface Restored {
  /** As the API server wrote it, as far as the record tells. */
  event: JsonObject;
  /** The record has annotations and nothing else of an event, so it may be a piece of a body. */
  isBare: boolean;
  /** The findings for which the record has the fields. */
  canShow: readonly AuditFinding[];
}

const NO_ZONE = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?$/;
const EPOCH_MILLISECONDS = /^\d{13}$/;
const OBJECT_FIELDS = ["objectref.resource", "objectref.namespace", "objectref.name"];
const REWRITTEN_KEY = /^authentication(?:$|_)/;

/** Turns a record in any layout back into a Kubernetes audit event. Returns null if it is no audit record. */
export function restoreEvent(record: JsonObject): Restored | null {
  if (isUntouched(record)) return { event: record, isBare: false, canShow: ["stale", "lockout"] };
  // Up to half of a whole log is this first stage of a request, which has no annotations and no status yet.
  if (isJustReceived(record)) return { event: record, isBare: false, canShow: [] };
  if (isUntouchedRefusal(record)) return { event: record, isBare: false, canShow: ["lockout"] };
  const fields = flatten(record);
  if (isOtherService(fields)) return null;
  const layout = layoutOf(fields);
  const first = (...names: string[]): unknown =>
    names.map((name) => fields.get(name)).find((value) => value !== undefined && value !== null);
  const has = (...names: string[]): boolean => names.some((name) => fields.has(name));

  const time = first(...layout.time);
  const username = first(...layout.username);
  const userAgent = first(...layout.userAgent);
  const annotations = annotationsOf(fields, layout.annotations);
  const brokenCell = [first("user"), first("objectref"), first("responsestatus")].find(
    (cell) => isText(cell) && cell.startsWith("{"),
  );
  const event = {
    requestReceivedTimestamp: withZone(time, layout.isUtc),
    stageTimestamp: withZone(first(...layout.endTime), layout.isUtc),
    verb: first(...layout.verb),
    user: {
      username,
      uid: first("user.uid"),
      extra: { [POD_NAME]: first(`user.extra.${POD_NAME}`), [POD_UID]: first(`user.extra.${POD_UID}`) },
    },
    userAgent,
    sourceIPs: [first(...layout.sourceIp)],
    objectRef: {
      resource: first("objectref.resource"),
      apiGroup: first("objectref.apigroup"),
      namespace: first("objectref.namespace"),
      name: first("objectref.name"),
    },
    responseStatus: { code: first(...layout.code) },
    // A cell that should be JSON and is not is passed on as the annotations, which makes the event unreadable.
    annotations: [first(layout.annotations), first("unmapped"), brokenCell].find(isText) ?? annotations,
  };

  const canShow: AuditFinding[] = [];
  const staleColumns = [`${layout.annotations}.${STALE_TOKEN}`, STALE_TOKEN, "elapsedtime"];
  if (has(layout.annotations, "unmapped", ...staleColumns)) canShow.push("stale");
  const hasBothTimes = has(...layout.time.slice(0, 1)) && has(...layout.endTime);
  // The API server leaves out the user's name and the object where a request has none. An export may drop them all.
  const hasObject = has("objectref") || OBJECT_FIELDS.every((name) => has(name));
  const namesPatch = isAuditEvent(record) || (has("user", ...layout.username) && hasObject);
  if (hasBothTimes && has(...layout.code) && has(...layout.verb) && namesPatch) canShow.push("lockout");
  const namesCaller = (username ?? userAgent ?? event.responseStatus.code) !== undefined;
  if (canShow.length === 0 && !namesCaller && Object.keys(annotations).length === 0) return null;
  return { event, isBare: !namesCaller && time === undefined && !has("elapsedtime"), canShow };
}

/** Whether the record is as the API server wrote it, so that there is nothing to restore. */
function isUntouched(record: JsonObject): boolean {
  const { annotations, user, requestReceivedTimestamp } = record;
  if (!isUtcTime(requestReceivedTimestamp) || !isAuditEvent(record)) return false;
  return (
    isObject(user) && isObject(annotations) && !hasRewrittenKey(annotations) && !hasRewrittenKey(user.extra)
  );
}

function isJustReceived(record: JsonObject): boolean {
  const { stage, annotations, responseStatus, user, requestReceivedTimestamp } = record;
  if (stage !== "RequestReceived" || (annotations ?? responseStatus) !== undefined) return false;
  return isObject(user) && isUtcTime(requestReceivedTimestamp) && hasOnlyServerFields(record);
}

/** A request that gets 401 has no annotations, since it never reaches authorization. */
function isUntouchedRefusal(record: JsonObject): boolean {
  const { annotations, responseStatus, user, verb, sourceIPs } = record;
  if (annotations !== undefined || !isObject(responseStatus) || responseStatus.code !== 401) return false;
  const hasTimes = isUtcTime(record.requestReceivedTimestamp) && isUtcTime(record.stageTimestamp);
  return (
    hasTimes && isObject(user) && isText(verb) && Array.isArray(sourceIPs) && hasOnlyServerFields(record)
  );
}

function hasRewrittenKey(fields: unknown): boolean {
  return isObject(fields) && Object.keys(fields).some((key) => REWRITTEN_KEY.test(key));
}

function isUtcTime(time: unknown): boolean {
  return isText(time) && time.endsWith("Z");
}

function annotationsOf(fields: Fields, parent: string): JsonObject {
  const annotations: JsonObject = {};
  for (const key of TOKEN_ANNOTATIONS) {
    const value = fields.get(`${parent}.${key}`) ?? fields.get(key) ?? null;
    if (value !== null) annotations[key] = value;
  }
  // The query in the EKS user guide splits the annotation into these two columns.
  const [subject, seconds] = [fields.get("subject"), fields.get("elapsedtime")];
  if (fields.has("elapsedtime") && (subject ?? seconds ?? null) !== null) {
    annotations[STALE_TOKEN] ??= staleAnnotation(scalarText(subject), scalarText(seconds));
  }
  return annotations;
}

/** A time that cannot be completed is left as it is, which makes the event unreadable. */
export function withZone(time: unknown, isUtc: boolean): unknown {
  const text = scalarText(time);
  if (EPOCH_MILLISECONDS.test(text)) return new Date(Number(text)).toISOString();
  if (text.endsWith(" UTC")) return `${text.slice(0, -4)}Z`;
  return isUtc && NO_ZONE.test(text) ? `${text}Z` : time;
}

function isText(value: unknown): value is string {
  return typeof value === "string";
}
