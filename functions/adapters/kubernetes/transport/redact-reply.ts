import { attempt } from "es-toolkit";
import * as z from "zod";
import { parseJson } from "../../../domain/base/json.ts";
import { redactTokens } from "../../../domain/base/redact.ts";
import { inflateGzip } from "../../files/inflate.ts";

/** Text seldom packs better than this. Without a limit, one small object could hold up a pass. */
const MAX_GZIP_RATIO = 32;

const pageSchema = z.looseObject({ metadata: z.looseObject({ continue: z.string() }) });

function gunzip(bytes: Buffer): Buffer | null {
  return attempt(() => inflateGzip(bytes, bytes.length * MAX_GZIP_RATIO, { mayBeCutOff: true }))[1];
}

/** A reply's text with no token in it. */
export function redactReply(raw: string): string {
  const text = redactTokens(raw, gunzip);
  if (text === raw || !/"continue":\s*"[^"[]*\[/.test(text)) return text;
  // A list's cursor holds the name of an object, and a Role can be named like a token. It is only ever sent back.
  const [page, original] = [text, raw].map((json) => pageSchema.safeParse(parseJson(json)).data);
  if (!page || !original) return text;
  return JSON.stringify({ ...page, metadata: { ...page.metadata, continue: original.metadata.continue } });
}
