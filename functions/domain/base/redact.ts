import { MIN_LENGTH, replaceLongStretches } from "./long-stretches.ts";
import { markerFor, markersIn, PLAIN_MARKER } from "./token-markers.ts";

export { type NamedToken, tokensNamedIn } from "./token-markers.ts";

/** Unpacks gzip data, or gives null. */
type Gunzip = (bytes: Buffer) => Buffer | null;

const MAX_LAYERS = 8;
const GZIP = Uint8Array.of(0x1f, 0x8b, 0x08);

/** A JWT's header and claims are both JSON in base64, which starts with eyJ. So does much else. */
const JWT_LIKE = /eyJ[\w.=-]*/g;
const WHOLE_JWT = /^[^.]+\.eyJ[^.]+\.[^.]{43}/;
/** A JWT that may have lost either end. The base64 of `{"alg":` marks a header. */
const PART_OF_JWT = /\.eyJ|eyJhbGciOi|^[\w-]{33}[\w-]*\.[\w-]/;
/** A JWT that has lost the start of its claims still ends in an RSA signature, which is longer than any name. */
const SIGNATURE = /\.[\w-]{342}/;
/** A bearer token for EKS, which is a URL in base64. */
const EKS_TOKEN = "k8s-aws-v1.aHR0c";

const CHAR = String.raw`[\w+/.-]`;
const NEW_LINE = String.raw`(?:\\*[\r\n]|\\+[rn])`;
/** A line break, plain or escaped, with its indent, or the space that YAML or a shell has made of one. */
const BREAK = String.raw`(?:${NEW_LINE}[ \t]*)+| (?<=${CHAR}{60} )`;
/** Kubernetes' names have no capitals, so one on the line before or after a token is not taken for part of it. */
const LINE = String.raw`(?=[a-z\d_+/.-]*(?:[A-Z]|==?(?![\w+/.=-])))${CHAR}+`;
/** Base64 in either alphabet, or a JWT, over any number of lines. */
const RUN = new RegExp(`(?<!${CHAR})${LINE}(?:(?:${BREAK})${LINE})*={0,2}`, "g");
const BREAKS = new RegExp(BREAK, "g");
/** A line break, and what a log puts before each line, such as a time. */
const PREFIX = String.raw`${NEW_LINE}+[ \t]*(?!${CHAR}{40})[^\s"\\][^"\\\r\n]{0,100}[ \t]`;
const PREFIXES = new RegExp(PREFIX, "g");
const LONG_LINE = `(?<!${CHAR})(?=${CHAR}{40})${LINE}`;
/** A run whose lines have prefixes. A last line that is shorter stays, and is too little to be of use. */
const PREFIXED_RUN = new RegExp(`${LONG_LINE}(?:${PREFIX}${LONG_LINE}(?:(?:${BREAK})${LONG_LINE})*)+`, "g");
/** Most text has no such line, and this is much quicker to look for. */
const END_OF_LONG_LINE = new RegExp(String.raw`(?:[\r\n]|\\[rn])(?<=${CHAR}{40}(?:[\r\n]|\\+[rn]))`);
/** What follows the backslash of an escape in JSON. */
const ESCAPE = /^(?:u[\da-fA-F]{4}|[bfnrt/])/;
const WORD_START = String.raw`(?<=^|[^\w\\]|\\[bfnrt]|\\u[\da-fA-F]{4})`;
const BYTE = String.raw`(?:0x[\da-f]{1,2}|\d{1,3})`;
/** A byte slice as Go prints it with %v and with %#v. Plain numbers with commas may be an array in JSON. */
const BYTE_LIST = new RegExp(String.raw`(?=\d)${WORD_START}${BYTE}(?:(?: |, (?=0x))${BYTE}){39,}\b`, "g");
/** And with %x. This is longer than any object's name. */
const HEX = new RegExp(String.raw`${WORD_START}[\da-f]{256}[\da-f]*`, "g");

/**
 * The text with a marker in place of each token, however it is encoded. An encoded value that holds a token, such as
 * a kubeconfig in base64, is replaced as a whole. JSON stays JSON, and all else stays as it is.
 */
export function redactTokens(text: string, gunzip?: Gunzip): string {
  return redact(text, 0, gunzip);
}

export function holdsToken(text: string): boolean {
  return redactTokens(text) !== text;
}

function redact(text: string, layer: number, gunzip?: Gunzip): string {
  const markersInside = (bytes: Buffer): string[] => {
    if (layer === MAX_LAYERS || bytes.length < MIN_LENGTH) return [];
    const gzipAt = bytes.indexOf(GZIP);
    const unpacked = gzipAt === -1 ? null : gunzip?.(bytes.subarray(gzipAt));
    // Without its zeros, UTF-16 reads as ASCII. PowerShell puts that in base64.
    const decoded = `${bytes.toString("latin1")}"${unpacked?.toString("latin1") ?? ""}`.replaceAll("\0", "");
    const redacted = redact(decoded, layer + 1, gunzip);
    return redacted === decoded ? [] : markersIn(redacted);
  };
  const redactRun = (run: string, index: number, stretch: string): string => {
    if (run.length < MIN_LENGTH) return run;
    const kept = (stretch[index - 1] === "\\" && ESCAPE.exec(run)?.[0]) || "";
    const joined = run.slice(kept.length).replace(BREAKS, "");
    // The run may begin with letters that are no part of the base64, so each of the four alignments is tried.
    const inside = [0, 1, 2, 3].flatMap((shift) => markersInside(Buffer.from(joined.slice(shift), "base64")));
    const markers = together([...bareMarkers(joined), ...inside]);
    return markers ? kept + markers : run;
  };
  const redactPrefixed = (lines: string, index: number): string => {
    const run = lines.replace(PREFIXES, "");
    const redacted = redactRun(run, index, text);
    // The prefixes stay, since one may name a Secret.
    return redacted === run ? lines : redacted + lines.match(PREFIXES)?.join("");
  };
  const redactBytes = (list: string): string =>
    together(markersInside(Buffer.from(list.split(/,? /).map(Number)))) || list;
  const redactHex = (hex: string): string => together(markersInside(Buffer.from(hex, "hex"))) || hex;

  const withoutPrefixed = END_OF_LONG_LINE.test(text) ? text.replace(PREFIXED_RUN, redactPrefixed) : text;
  return replaceLongStretches(withoutPrefixed, (stretch) => {
    let rest = /\d[ ,]/.test(stretch) ? stretch.replace(BYTE_LIST, redactBytes) : stretch;
    if (/\d{4}/.test(rest)) rest = rest.replace(HEX, redactHex);
    if (!/[A-Z]/.test(rest)) return rest;
    return rest
      .replace(JWT_LIKE, (jwt) => (WHOLE_JWT.test(jwt) ? together(bareMarkers(jwt)) : jwt))
      .replace(RUN, redactRun);
  });
}

function bareMarkers(run: string): string[] {
  const jwts = (run.match(JWT_LIKE) ?? []).filter((jwt) => PART_OF_JWT.test(jwt));
  const parts = jwts.flatMap((jwt) => jwt.split(".")).filter((part) => part.startsWith("eyJ"));
  return [...parts.map(markerFor), ...(run.includes(EKS_TOKEN) || SIGNATURE.test(run) ? [PLAIN_MARKER] : [])];
}

/** One value's markers, each once. The plain one adds nothing beside one that names a token. */
function together(markers: string[]): string {
  const named = new Set(markers.filter((marker) => marker !== PLAIN_MARKER));
  return [...named].join(" ") || (markers[0] ?? "");
}
