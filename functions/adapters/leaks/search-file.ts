import { groupBy } from "es-toolkit";
import { InputError } from "../../domain/base/errors.ts";
import { count } from "../../domain/base/wording.ts";
import { type Claims, claimsKey } from "../../domain/migration/claims.ts";
import {
  MAX_PLACES,
  type ObjectIdentity,
  type Place,
  TOO_MANY_PLACES,
} from "../../domain/migration/found-tokens.ts";
import { openText } from "../files/open-text.ts";
import { unreadableFile } from "../files/read-text.ts";
import { SETS_TOKEN_TYPE } from "../manifests/values.ts";
import { placesInObject } from "./object-places.ts";
import { lineBreaksIn, PIECE_LIMITS, type Piece, type PieceLimits, piecesOf } from "./pieces.ts";
import { type Hit, searchText } from "./search-text.ts";
import { kubectlErrorIn, slipIn } from "./slips.ts";

const HEAD_LENGTH = 4096;
const MAX_DOUBTS = 5;

export interface SearchOptions {
  /**
   * Told of each object that was searched whole, with or without a token in it, after the last `onToken`. It is told
   * of none where the input holds anything but objects, is cut off or cannot be read to its end.
   */
  onObject?: (object: ObjectIdentity) => void;
  /** Told of each text that seems to give a Secret the type of a token. */
  onTokenType?: () => void;
  /** Places each token by its own line, and takes the input for no answer of kubectl's, so it cannot be a failed one. */
  asText?: boolean;
  limits?: PieceLimits;
}

/** One token's place, as it is if the input turns out to be objects alone, and as it is otherwise. */
interface Finding {
  claims: Claims;
  inObjects: Place;
  inText: Place;
}

/**
 * Streams a file, and tells `onToken` of each place that holds a token. The value itself never leaves this
 * folder. Gives the reasons why a token may have been missed, in words that never quote the input.
 */
export async function searchFile(
  source: AsyncIterable<Buffer>,
  file: string,
  onToken: (claims: Claims, place: Place) => void,
  { onObject, onTokenType, asText = false, limits = PIECE_LIMITS }: SearchOptions = {},
): Promise<string[]> {
  const doubts: string[] = [];
  let doubtCount = 0;
  const faults = new Set<string>();
  // Only its end shows that an input is objects and nothing else, so what is found in them waits until then.
  let waiting: { findings: Finding[]; objects: ObjectIdentity[] } | null = asText
    ? null
    : { findings: [], objects: [] };
  const fault = (reason: string | null): unknown => reason && faults.add(`${file}: ${reason}`);
  try {
    const { head, all, finish } = await openText(source, HEAD_LENGTH, { mayBeBinary: true });
    let before = new Set<number>();
    for await (const piece of piecesOf(head, all, limits)) {
      if (waiting && !piece.objects) {
        for (const { claims, inText } of waiting.findings) onToken(claims, inText);
        waiting = null;
        fault(kubectlErrorIn(piece.text, /\w/.test(head.slice(0, piece.offset))));
      }
      if (onTokenType && SETS_TOKEN_TYPE.test(piece.text)) onTokenType();
      const hits = searchText(piece.text);
      // Where two pieces overlap, both have the same hit.
      const fresh = withLines(piece, hits).filter(({ offset }) => !before.has(piece.offset + offset));
      before = new Set(hits.map(({ offset }) => piece.offset + offset));
      for (const hit of fresh)
        if ("doubt" in hit && ++doubtCount <= MAX_DOUBTS) doubts.push(`${file}:${hit.line}: ${hit.doubt}`);
      for (const finding of findingsOf(piece, fresh, file)) {
        if (!waiting) onToken(finding.claims, finding.inText);
        else if (waiting.findings.length < MAX_PLACES) waiting.findings.push(finding);
        else fault(TOO_MANY_PLACES);
      }
      if (onObject && fresh.every((hit) => "claims" in hit))
        for (const { identity } of piece.objects ?? []) waiting?.objects.push(identity);
      if (piece.isCutOff && !asText) fault("it is cut short, in the middle of an object or a list");
    }
    finish().forEach(fault);
    if (faults.size === 0 && !asText) fault(slipIn(head));
  } catch (error) {
    if (error instanceof InputError) fault(error.message);
    else faults.add(unreadableFile(file, "file", error).message);
  }
  for (const { claims, inObjects } of waiting?.findings ?? []) onToken(claims, inObjects);
  if (faults.size === 0) for (const object of waiting?.objects ?? []) onObject?.(object);
  if (doubtCount > MAX_DOUBTS)
    doubts.push(`${file}: ${count(doubtCount - MAX_DOUBTS, "more place")} could not be read`);
  return [...doubts, ...faults];
}

type HitOnLine = Hit & { line: number };

function withLines({ text, line }: Piece, hits: Hit[]): HitOnLine[] {
  return hits.map((hit, i) => {
    line += lineBreaksIn(text.slice(hits[i - 1]?.offset ?? 0, hit.offset));
    return { ...hit, line };
  });
}

/** Pairs the hits in the text with those in the objects' values. One that is left over, as in a comment, is a copy. */
function* findingsOf(piece: Piece, hits: HitOnLine[], file: string): Generator<Finding> {
  if (hits.length === 0) return;
  const budget = { length: 4 * piece.text.length };
  const inValues = groupBy(
    (piece.objects ?? []).flatMap((object) => [...placesInObject(object, budget)]).reverse(),
    ([claims]) => claimsKey(claims),
  );
  for (const hit of hits) {
    if (!("claims" in hit)) continue;
    const { claims, line, encodings } = hit;
    const inText = { file, line, encodings, secret: null, object: null, isCopy: true };
    const place = inValues[claimsKey(claims)]?.pop()?.[1];
    yield { claims, inText, inObjects: { ...inText, ...place, line: place?.secret ? piece.line : line } };
  }
  // An escape or an alias can hide from the text what a value holds.
  for (const [claims, place] of Object.values(inValues).flat()) {
    const inObjects = { file, line: piece.line, ...place };
    yield { claims, inObjects, inText: { ...inObjects, secret: null, object: null, isCopy: true } };
  }
}
