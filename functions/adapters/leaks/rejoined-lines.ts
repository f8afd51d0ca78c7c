/** Text that was spread over lines, with other text on each of them, put together again. */
export interface Rejoined {
  text: string;
  /** Where a character of `text` is in the original. It must be asked in rising order. */
  originOf(offset: number): number;
}

interface Part {
  text: string;
  origin: number;
}

function rejoin(parts: Part[]): Rejoined {
  let [index, start] = [0, 0];
  return {
    text: parts.map(({ text }) => text).join(""),
    originOf(offset) {
      for (let part = parts[index]; part; part = parts[++index]) {
        if (offset < start + part.text.length) return part.origin + offset - start;
        start += part.text.length;
      }
      return 0;
    },
  };
}

/** An address and up to 16 bytes, as kubectl at -v=9, `hexdump -C`, `xxd` and `od -Ax -tx1` print them. */
const HEX_ROW = /[0-9a-f]{5}0:? {1,2}(?![0-9a-f]{5})((?:[0-9a-f]{2} {0,2}){1,16})/gi;

/** The bytes of every hex dump in the text, as Latin-1. */
export function hexDumps(text: string): Rejoined {
  // The end of an address is much quicker to look for than its start.
  if (!/0:? {1,2}[0-9a-f]{2}/i.test(text)) return rejoin([]);
  return rejoin(
    Array.from(text.matchAll(HEX_ROW), ({ 1: bytes = "", index }) => ({
      text: Buffer.from(bytes.replaceAll(" ", ""), "hex").toString("latin1"),
      origin: index,
    })),
  );
}

/** A line ends with a line break, plain or escaped. */
const LINE_END = /[\r\n]|\\n|$/g;
/** One line's share of wrapped base64 or of a wrapped token. */
const SHARE = /(?<![\w+/.-])[\w+/.-]{40,256}(?![\w+/.-])={0,2}/g;
const LAST_SHARE = /^[\w+/.-]+={0,2}/;
/** So many lines of something else, such as another stream's, may come between two shares. */
const MAX_GAP = 4;

/** Wrapped text whose lines each have a prefix, such as a time, a stream's name or the sign of a diff. */
export function prefixedLines(text: string): Rejoined {
  const parts: Part[] = [];
  let block: Part[] = [];
  let prefixed = 0;
  let last = { column: 0, next: "", gap: 0 };
  const endBlock = (): void => {
    // Where only line breaks and indents are in the way, the text is searched as it is.
    if (prefixed > 1) for (const part of [...block, { text: " ", origin: 0 }]) parts.push(part);
    [block, prefixed] = [[], 0];
  };

  let start = 0;
  for (const { 0: lineEnd, index: end } of text.matchAll(LINE_END)) {
    const line = text.slice(start, end);
    const share = shareOf(line);
    if (share) {
      const { column, run } = share;
      block.push({ text: run, origin: start + column });
      if (line.trim() !== run) prefixed++;
      last = { column, next: line.charAt(column + run.length), gap: 0 };
    } else if (block.length > 0) {
      // The last share is short, so it is known by standing where the one before it did.
      const run = LAST_SHARE.exec(line.slice(last.column))?.[0];
      if (run && line.charAt(last.column + run.length) === last.next)
        block.push({ text: run, origin: start + last.column });
      if (++last.gap > MAX_GAP) endBlock();
    }
    start = end + lineEnd.length;
  }
  endBlock();
  return rejoin(parts);
}

function shareOf(line: string): { column: number; run: string } | null {
  if (line.length < 40) return null;
  // Names and hashes around it can be as long, but seldom have capitals.
  const match = [...line.matchAll(SHARE)].findLast(([run]) => /[A-Z]/.test(run));
  if (!match) return null;
  const { 0: run, index } = match;
  // A diff's sign is a letter of base64 too, which is wrapped at a multiple of four.
  const sign = /^[+-]/.test(run) && (index === 0 || run.length % 4 === 1) ? 1 : 0;
  return { column: index + sign, run: run.slice(sign) };
}
