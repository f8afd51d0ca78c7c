import { type Claims, parseClaims } from "../../domain/migration/claims.ts";
import type { Encoding } from "../../domain/migration/found-tokens.ts";
import { inflateGzip } from "../files/inflate.ts";
import { packedDataIn } from "../files/packed-formats.ts";
import { hexDumps, prefixedLines } from "./rejoined-lines.ts";

/** A Helm release that holds a kubeconfig in a Secret takes four layers. */
export const MAX_LAYERS = 8;
export const MAX_INFLATED_MIB = 64;

/** A token, or something that may hide one. Neither holds any of the text. */
export type Hit = { offset: number; encodings: Encoding[] } & ({ claims: Claims } | { doubt: string });

/** What can interrupt a token or its base64: a line break, plain or escaped, with its indent, and UTF-16's zeros. */
const BREAK = /(?:\\?[\r\n]|(?:\\\0?){1,8}[rn])[ \t\0]*|\0+/g;
const ZEROS = /\0+/g;
/** The middle part of a JWT. Its JSON begins with `{"`. */
const PAYLOAD = /(?<=\.)eyJ[\w-]*(?=\.)/g;
/** The base64 of a token's claims is longer than this, in either alphabet. */
const BASE64 = /(?<![\w+/-])[\w+/-]{128}[\w+/-]*/g;
/** The narrowest wrapped line that is searched. */
const SHORTEST_RUN = 40;
const IN_RUN = Array.from({ length: 128 }, (_, code) => /[\w+/.-]/.test(String.fromCharCode(code)));
/** The base64 of gzip's header, with no flags or with a file name. */
const GZIP = /H4sI[AC][A-P]/g;

/** Finds the tokens in a text, however many times they were encoded, in the order of the text. */
export function searchText(text: string): Hit[] {
  return searchEveryWay(text, [], { bytes: MAX_INFLATED_MIB * 2 ** 20 });
}

/** Searches the text as it is, without its lines' prefixes, and as a hex dump. Decoded text can be any of these too. */
function searchEveryWay(text: string, encodings: Encoding[], allowance: Allowance): Hit[] {
  if (text.includes("\0"))
    return withBreaksCounted(searchEveryWay(text.replace(ZEROS, ""), encodings, allowance), text, ZEROS);
  const dumps = hexDumps(text);
  if (dumps.text === "" && !hasEncodedRun(text.replace(BREAK, ""))) return [];
  const lines = prefixedLines(text);
  const inHex: Encoding[] = [...encodings, "hex"];
  const inDumps = [...search(dumps.text, inHex, allowance), ...packedDoubts(dumps.text, inHex)];
  const plain = search(text, encodings, allowance);
  const inLines = search(lines.text, encodings, allowance).map((hit) => ({
    ...hit,
    offset: lines.originOf(hit.offset),
  }));
  // The text may show the same thing with and without its prefixes, or a token one way and only a doubt the other.
  const tokensAt = (hits: Hit[]): Set<number> =>
    new Set(hits.flatMap((hit) => ("claims" in hit ? hit.offset : [])));
  const [plainTokens, lineTokens] = [tokensAt(plain), tokensAt(inLines)];
  const plainOffsets = new Set(plain.map(({ offset }) => offset));
  return [
    ...plain.filter((hit) => "claims" in hit || !lineTokens.has(hit.offset)),
    ...inLines.filter((hit) => !("claims" in hit ? plainTokens : plainOffsets).has(hit.offset)),
    ...inDumps.sort(byOffset).map((hit) => ({ ...hit, offset: dumps.originOf(hit.offset) })),
  ].sort(byOffset);
}

/** Most text has nothing that could be a token or one line of it. To tell so, most of its characters need no look. */
function hasEncodedRun(text: string): boolean {
  const isInRun = (at: number): boolean =>
    at >= 0 && at < text.length && IN_RUN[text.charCodeAt(at)] === true;
  for (let at = SHORTEST_RUN - 1; at < text.length; at += SHORTEST_RUN) {
    let start = at;
    if (!isInRun(at)) continue;
    while (isInRun(start - 1)) start--;
    while (isInRun(at)) at++;
    if (at - start >= SHORTEST_RUN && /[A-Z]/.test(text.slice(start, at))) return true;
  }
  return false;
}

function byOffset(a: Hit, b: Hit): number {
  return a.offset - b.offset;
}

/** A doubt about the first compressed data among these bytes, apart from the gzip that `isInflated` accepts. */
function packedDoubts(
  bytes: string,
  encodings: Encoding[],
  isInflated = (_: number): boolean => false,
): Hit[] {
  for (const { format, offset } of packedDataIn(bytes)) {
    if (format !== "gzip" || !isInflated(offset))
      return [{ offset, encodings, doubt: `${format} data inside ${encodings.at(-1)} was not read` }];
  }
  return [];
}

/** How much more may be inflated for this text. */
interface Allowance {
  bytes: number;
}

function search(text: string, encodings: Encoding[], allowance: Allowance): Hit[] {
  const joined = text.replace(BREAK, "");
  const hits: Hit[] = [];
  for (const { 0: payload, index: offset } of joined.matchAll(PAYLOAD)) {
    const claims = parseClaims(Buffer.from(payload, "base64url").toString());
    if (claims === "malformed")
      hits.push({ offset, encodings, doubt: "a token has claims that Kubernetes would not write" });
    else if (claims) hits.push({ offset, encodings, claims });
  }
  if (encodings.length < MAX_LAYERS) {
    for (const { 0: run, index } of joined.matchAll(BASE64)) {
      for (const hit of searchBase64(run, [...encodings, "base64"], allowance))
        hits.push({ ...hit, offset: index + hit.offset });
    }
  }
  return withBreaksCounted(hits, text);
}

function* searchBase64(run: string, encodings: Encoding[], allowance: Allowance): Generator<Hit> {
  // The run may begin with letters that are no part of the base64, so each of the four alignments is tried.
  const alignments = [0, 1, 2, 3].map((shift) => Buffer.from(run.slice(shift), "base64"));
  for (const [shift, bytes] of alignments.entries()) {
    const decoded = bytes.toString("latin1");
    const isInflated = (at: number): boolean => at % 3 === 0 && "\0\x08".includes(decoded.charAt(at + 3));
    for (const hit of [
      ...searchEveryWay(decoded, encodings, allowance),
      ...packedDoubts(decoded, encodings, isInflated),
    ])
      yield { ...hit, offset: shift + Math.floor((hit.offset * 4) / 3) };
  }
  for (const { index: offset } of run.matchAll(GZIP)) {
    // Decoding the rest of the run for each header would take time that grows with the square of its length.
    const gzip = alignments[offset % 4]?.subarray(Math.floor(offset / 4) * 3);
    const inflated = gzip ? inflate(gzip, allowance) : null;
    if (inflated === null) {
      const doubt = `gzip data inside base64 is damaged or unpacks to more than ${MAX_INFLATED_MIB} MiB`;
      yield { offset, encodings, doubt };
      return;
    }
    const inside: Encoding[] = [...encodings, "gzip"];
    for (const hit of [...searchEveryWay(inflated, inside, allowance), ...packedDoubts(inflated, inside)])
      yield { ...hit, offset };
  }
}

function inflate(gzip: Buffer, allowance: Allowance): string | null {
  try {
    const bytes = inflateGzip(gzip, allowance.bytes);
    allowance.bytes -= bytes.length;
    return bytes.toString("latin1");
  } catch (error) {
    // Otherwise each of many oversized values would be inflated up to the limit.
    if (error instanceof RangeError) allowance.bytes = 0;
    return null;
  }
}

/** Turns offsets in the text without its breaks into offsets in the text itself. */
function withBreaksCounted(hits: Hit[], text: string, removedBy = BREAK): Hit[] {
  if (hits.length === 0) return hits;
  const breaks = text.matchAll(removedBy);
  let next = breaks.next();
  let removed = 0;
  return hits.sort(byOffset).map((hit) => {
    for (; !next.done && next.value.index - removed <= hit.offset; next = breaks.next())
      removed += next.value[0].length;
    return { ...hit, offset: hit.offset + removed };
  });
}
