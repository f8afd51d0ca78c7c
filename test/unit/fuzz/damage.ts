import fc from "fast-check";
import { TOKEN } from "../migration/search-input.ts";

/** FUZZ_SCALE multiplies the number of runs, and FUZZ_SEED picks other inputs. */
export const runs = (usual: number) => ({
  numRuns: usual * Number(process.env.FUZZ_SCALE || 1),
  seed: Number(process.env.FUZZ_SEED || 1),
  includeErrorInReport: true,
});
export const NO_TIME_LIMIT = process.env.FUZZ_SCALE ? 0 : undefined;

export const nameIn = (table: object) => fc.constantFrom(...Object.keys(table));
export const chunkSizes = fc.array(fc.integer({ min: 1, max: 3000 }), { minLength: 1, maxLength: 4 });

/** A share of a length, in thousandths. Without `noBias`, most would fall near the ends. */
const share = fc.noBias(fc.nat(1000));
const at = (text: string, thousandths: number) => Math.round((text.length * thousandths) / 1000);

// biome-ignore format: a list of signs
const SIGNS = [..."{}[]\":,;|\\\n\r\t #'é", "  ", '""', '{"', '\\"', "\n---\n", "- ", "[Truncated]", "\u001b[0m", "\ufeff"];
const noise = fc.array(fc.constantFrom(...SIGNS), { maxLength: 3 }).map((signs) => signs.join(""));

/** What copying, rotation, a full disk and two writers do to a text. */
export const damage = fc.record({
  side: fc.constantFrom("before", "after"),
  kind: fc.constantFrom("insert", "drop", "drop the start", "drop the end", "repeat"),
  from: share,
  to: share,
  noise,
});

/** Damages the text on one side of `planted`, which stays as it is. Where that is encoded, all the text stays. */
export function damaged(text: string, planted: RegExp, { side, kind, from, to, noise }): string {
  const { 0: kept, index } = planted.exec(text) ?? { 0: text, index: 0 };
  const sides = { before: text.slice(0, index), after: text.slice(index + kept.length) };
  const part = sides[side];
  const [start, end] = [at(part, Math.min(from, to)), at(part, Math.max(from, to))];
  const [upTo, resumeAt] = {
    insert: [at(part, from), at(part, from)],
    drop: [start, end],
    "drop the start": [0, at(part, from)],
    "drop the end": [at(part, from), part.length],
    repeat: [end, start],
  }[kind];
  // Halves that are joined with no line break can make a valid record, which no reader could tell from a real one.
  sides[side] = part.slice(0, upTo) + noise + (kind === "insert" ? "" : "\n") + part.slice(resumeAt);
  return sides.before + kept + sides.after;
}

/** Where the token's claims meet its signature. Its header and the start of its claims are the same in every token. */
export const VALUE = /\.[\w-]+\.\w{8}/.exec(TOKEN)[0].slice(-17);
