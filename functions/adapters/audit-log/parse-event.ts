import type { AuditEvent, LastUsedPatch, Refusal } from "../../domain/audit/event.ts";
import { parseJson } from "../../domain/base/json.ts";
import {
  isNamespace,
  isObject,
  isObjectName,
  type JsonObject,
  parseCaller,
  parseTime,
} from "./event-fields.ts";
import { MAX_RECORD_LENGTH } from "./limits.ts";
import { namesSecretToken, namesStaleToken, parseSecretUse, parseStaleUse } from "./token-use.ts";

const ABSENT: JsonObject = {};

/** Parses one line of the audit log. Returns null if it is unreadable. */
export function parseMessage(text: string): AuditEvent | null {
  if (text.length > MAX_RECORD_LENGTH) return null;
  const value = parseJson(text);
  return isObject(value) && isAuditEvent(value) ? parseEvent(value) : null;
}

/** The items of an EventList have no `kind`, and people trim events with jq, so no one field is required. */
export function isAuditEvent(value: JsonObject): boolean {
  const { user, annotations } = value;
  const auditOnlyField = value.auditID ?? value.requestReceivedTimestamp ?? value.stageTimestamp;
  if (typeof auditOnlyField === "string") return isObject(user) || isObject(annotations);
  const namesCaller = isObject(user) || typeof value.userAgent === "string";
  return (
    namesCaller && isObject(annotations) && (namesStaleToken(annotations) || namesSecretToken(annotations))
  );
}

/** Returns null if the event is unreadable. Bodies are never looked at. */
export function parseEvent(event: JsonObject): AuditEvent | null {
  const annotations = event.annotations ?? ABSENT;
  const time = event.requestReceivedTimestamp ?? event.stageTimestamp ?? null;
  const at = parseTime(time);
  if (!isObject(annotations) || (at === null && time !== null)) return null;

  const user = isObject(event.user) ? event.user : ABSENT;
  const code = statusCode(event.responseStatus);
  // A 401 that has a user came from a backend behind the API server, which had accepted the token.
  if (code !== 401 || user.username !== undefined) {
    if (namesStaleToken(annotations)) return parseStaleUse(event, annotations, at);
    if (namesSecretToken(annotations)) return parseSecretUse(event, annotations, at);
  }
  if (code === 401) return parseRefusal(event, at);
  const wasRefused = typeof code === "number" && code >= 400;
  if ((code === 200 || wasRefused) && event.verb === "patch" && user.username === "system:apiserver") {
    const target = event.objectRef;
    if (isObject(target) && target.resource === "secrets" && !target.apiGroup)
      return parseLastUsedPatch(target, at, wasRefused);
  }
  return { type: "other", at };
}

/** Some log stores turn every number into text. */
function statusCode(status: unknown): unknown {
  const code = isObject(status) ? status.code : null;
  return typeof code === "string" ? Number(code) : code;
}

function parseRefusal(event: JsonObject, at: number | null): Refusal | null {
  // Taking an invalid end for the start would hide the patch that this refusal spans.
  const end = (event.stageTimestamp ?? null) === null ? at : parseTime(event.stageTimestamp);
  if (at === null || end === null) return null;
  return { type: "refusal", at, until: Math.max(at, end), caller: parseCaller(event) };
}

function parseLastUsedPatch(
  { namespace, name }: JsonObject,
  at: number | null,
  wasRefused: boolean,
): LastUsedPatch | null {
  if (at === null || !isNamespace(namespace) || !isObjectName(name)) return null;
  return { type: "last-used-patch", at, namespace, secret: name, ...(wasRefused && { wasRefused }) };
}
