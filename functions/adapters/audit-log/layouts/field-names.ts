/** Where log stores put the event inside their own record. Any other prefix may be a field that a client wrote. */
const PREFIX = String.raw`(?:(?:_source|fields|kubernetes\.audit|properties\.log|unmapped|@?message|log)\.){0,2}`;
const STORE_PREFIX = new RegExp(`^${PREFIX}`);
/** An array's index, as Logs Insights and Splunk write it, and the zone in Azure's headers. */
const SUFFIX = /(?:\.\d+|\[\d+\]|\{\}| \[utc\])$/;

const BODY =
  /(?:request|response)[ _]?Object|^(?:protoPayload\.(?:request|response)|api\.\w+\.data)(?:$|\.)/i;
const CLIENT_FIELDS = [
  "user|impersonated[ _]?User|user[ _]?Agent|request[ _]?URI|object[ _]?Ref|response[ _]?Status|annotations|subject",
  // Cloud Logging
  "protoPayload|labels",
  // OCSF
  "actor|api|http_request|resources|unmapped",
].join("|");
const UNTRUSTED = new RegExp(`^${PREFIX}(?:${CLIENT_FIELDS})(?:$|\\.)|${BODY.source}`, "i");

const TOKEN_ANNOTATION = "(?:(?:annotations|labels)[._])?authentication(?:$|[._]k8s)";
const RECORD_FIELDS =
  "auditID|requestReceivedTime(?:stamp)?|stageTimestamp|protoPayload(?:\\.methodName)?|class_uid|elapsedtime";
const RECORD = new RegExp(`^${PREFIX}(?:(?:${RECORD_FIELDS})$|${TOKEN_ANNOTATION})`, "i");

const SERVER_FIELDS = new Set([
  "kind",
  "apiVersion",
  "level",
  "auditID",
  "stage",
  "requestURI",
  "verb",
  "user",
  "impersonatedUser",
  "sourceIPs",
  "userAgent",
  "objectRef",
  "responseStatus",
  "requestObject",
  "responseObject",
  "requestReceivedTimestamp",
  "stageTimestamp",
  "annotations",
]);

/** Whether this is an event with no field but the API server's. A log store's own field may hold other events. */
export function hasOnlyServerFields(record: object): boolean {
  return "requestReceivedTimestamp" in record && Object.keys(record).every((name) => SERVER_FIELDS.has(name));
}

/** Whether an object or a table with this field is an audit record, in any layout. */
export function marksRecord(name: string): boolean {
  return RECORD.test(name) || name === "Annotations";
}

/** A client can put anything in these fields, a whole forged event included, so they are never searched. */
export function isUntrusted(name: string): boolean {
  return UNTRUSTED.test(name);
}

export function isBody(name: string): boolean {
  return BODY.test(name);
}

/** Whether this field holds the event's own annotations. */
export function holdsAnnotations(name: string): boolean {
  return name === "annotations" || name === "Annotations" || name === "labels";
}

/** One spelling for a field. Reports write it as words, and stores avoid dots, which mean nesting to them. */
export function plainName(name: string): string {
  return name
    .toLowerCase()
    .replace(STORE_PREFIX, "")
    .replace(SUFFIX, "")
    .replaceAll(" token", "-token")
    .replaceAll(" ", "")
    .replaceAll("_slash_", "/")
    .replaceAll("_", ".");
}
