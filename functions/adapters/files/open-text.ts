import { pipeline, Readable } from "node:stream";
import { DecodeStream } from "encoding-sniffer";
import { HOLDS_NULS, UTF_8_UNLESS_MARKED } from "./decoding.ts";
import { decompress } from "./decompress.ts";
import { packedDataIn, SIGNATURE_LENGTH } from "./packed-formats.ts";
import { peek } from "./peek.ts";

const MAX_DECORATION_LENGTH = 64;
// Terminal colour codes, and the "> " that quotes a line in e-mail or Markdown. Valid JSON can hold neither.
// biome-ignore lint/suspicious/noControlCharactersInRegex: colour codes begin with the escape character
const DECORATION = /\x1b\[[0-9;?]{0,32}[A-Za-z]|(\n)(?:> ?){1,8}/g;

export interface TextInput {
  head: string;
  /** The whole text, the head included. It ends quietly at a failure, so that what came before can be used. */
  all: AsyncIterable<string>;
  /**
   * Call this after the end of `all`. It gives the reasons why a part of the input was not read.
   * @throws whatever ended the reading early. An InputError's message does not name the file.
   */
  finish(): string[];
}

/**
 * Streams a file of any size as plain text: unpacked, decoded, and without what pasting adds.
 * `mayBeBinary` is for a search that needs no structure, and so can read an archive or a program too. NULs are then
 * dropped, and only compressed data inside the file counts as not read.
 */
export async function openText(
  source: AsyncIterable<Buffer>,
  headLength: number,
  { mayBeBinary = false } = {},
): Promise<TextInput> {
  let failure: unknown;
  const unread = new Set<string>();

  async function* bytes(): AsyncGenerator<Buffer> {
    try {
      let tail = "";
      for await (const chunk of decompress(source, () => unread.add("the gzip data is cut short"))) {
        if (mayBeBinary) {
          const searched = tail + chunk.toString("latin1");
          for (const { format } of packedDataIn(searched))
            unread.add(`it holds ${format} data, which was not read; unpack it, and search what is inside`);
          tail = searched.slice(-SIGNATURE_LENGTH);
        }
        yield chunk;
      }
    } catch (error) {
      failure = error;
    }
  }

  async function* texts(): AsyncGenerator<string> {
    let held = "";
    // The loop throws any error of the pipeline, so its callback has nothing to do.
    for await (const chunk of pipeline(bytes, new DecodeStream(UTF_8_UNLESS_MARKED), () => {})) {
      const text: string = held + (mayBeBinary ? chunk.replaceAll("\0", "") : chunk);
      if (text.includes("\0")) unread.add(HOLDS_NULS);
      const end = endOfWholeDecorations(text);
      held = text.slice(end);
      yield undecorate(text.slice(0, end));
    }
    yield undecorate(held);
  }

  const { first, all } = await peek(texts(), headLength);
  const head = first.join("").slice(0, headLength);
  // Among line feeds, a bare carriage return is a progress bar's, and editors count no line for it.
  const endsLinesWithCr = !head.includes("\n") && /\r./.test(head);
  return {
    head: endsLinesWithCr ? withLineFeeds(head) : head,
    all: endsLinesWithCr ? Readable.from(all).map(withLineFeeds) : all,
    finish() {
      if (failure) throw failure;
      return [...unread];
    },
  };
}

function withLineFeeds(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}

/** A colour code or a quote mark may continue in the next chunk, so the text is split before the last one. */
function endOfWholeDecorations(text: string): number {
  const tailStart = Math.max(0, text.length - MAX_DECORATION_LENGTH);
  const tail = text.slice(tailStart);
  const last = Math.max(tail.lastIndexOf("\x1b"), tail.lastIndexOf("\n"));
  return last === -1 ? text.length : tailStart + last;
}

function undecorate(text: string): string {
  // Most text has none, and a search for plain text is much quicker than the pattern.
  const plain = text.includes("\x1b") || text.includes(">") ? text.replace(DECORATION, "$1") : text;
  // Web pages and chat tools indent with no-break spaces.
  return plain.replaceAll("\u00a0", " ");
}
