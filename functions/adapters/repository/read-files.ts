import { closeSync, createReadStream, fstatSync, openSync, readFileSync, readSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { decodeBuffer } from "encoding-sniffer";
import { InputError } from "../../domain/base/errors.ts";
import { redactTokens } from "../../domain/base/redact.ts";
import { type Contents, noContents } from "../../domain/check/declaration.ts";
import { HOLDS_NULS, UTF_8_UNLESS_MARKED } from "../files/decoding.ts";
import { packedFormatOf, SIGNATURE_LENGTH } from "../files/packed-formats.ts";
import { unreadableFile } from "../files/read-text.ts";
import { PIECE_LIMITS } from "../leaks/pieces.ts";
import { searchFile } from "../leaks/search-file.ts";
import { searchText } from "../leaks/search-text.ts";
import { formatByName, formatOf, readManifest } from "../manifests/read-manifest.ts";
import { listFiles } from "./list-files.ts";

const MAX_MANIFEST_MIB = 32;
const MAX_BYTES = MAX_MANIFEST_MIB * 2 ** 20;
const TOO_LARGE = `it is over the limit of ${MAX_MANIFEST_MIB} MiB for a manifest`;
/** Git looks as far for a NUL to tell that a file is binary. */
const HEAD_BYTES = 8000;
const MAX_FAULTS_IN_FILE = 5;

/** Reads the files at these paths, where `-` is standard input. It runs nothing that it finds. */
export async function readFiles(
  named: string[],
  exclude: string[],
  standardInput: () => AsyncIterable<Buffer>,
): Promise<Contents> {
  const onDisk = named.filter((name) => name !== "-");
  const { root, files, pipes, linksOutside, errors } = listFiles(onDisk, exclude);
  const contents = { ...noContents(), errors };
  contents.files.linksOutside = linksOutside;
  const attempt = (file: string, read: Promise<void>): Promise<unknown> =>
    read.catch((error) => errors.push(unreadableFile(file, "file", error).message));

  for (const file of files) await attempt(file, readFile(join(root, file), file, contents));
  for (const pipe of pipes) await attempt(pipe, readPipe(createReadStream(pipe), pipe, contents));
  if (named.includes("-")) await attempt("stdin", readPipe(standardInput(), "stdin", contents));
  if (contents.files.read + errors.length === 0)
    errors.push("no file was read: all are empty, ignored, excluded, binary or links that lead outside");

  // A path is other people's text too.
  for (const found of [...contents.declarations, ...contents.values]) found.file = redactTokens(found.file);
  return { ...contents, errors: errors.map((message) => redactTokens(message)) };
}

function decode(bytes: Buffer): string {
  return decodeBuffer(bytes, UTF_8_UNLESS_MARKED).replace(/\r\n?/g, "\n");
}

/** The calls are synchronous, which for many small files takes a fraction of the time. */
async function readFile(path: string, file: string, contents: Contents): Promise<void> {
  const descriptor = openSync(path, "r");
  try {
    const { size } = fstatSync(descriptor);
    const start = Buffer.allocUnsafe(Math.min(size, HEAD_BYTES));
    const bytes = start.subarray(0, readSync(descriptor, start, 0, start.length, 0));
    const head = decode(bytes);
    const isPacked = packedFormatOf(bytes.toString("latin1", 0, SIGNATURE_LENGTH)) && head.includes("\ufffd");
    if (isPacked || head.includes("\0")) {
      if (formatByName(file)) throw new InputError(HOLDS_NULS);
      contents.files.binary++;
    } else if (size > MAX_BYTES) {
      if (formatOf(file, head, false)) throw new InputError(TOO_LARGE);
      await addValues(createReadStream(path), file, contents);
      contents.files.read++;
    } else await addText(size > HEAD_BYTES ? decode(readFileSync(descriptor)) : head, file, false, contents);
  } finally {
    closeSync(descriptor);
  }
}

async function readPipe(source: AsyncIterable<Buffer>, file: string, contents: Contents): Promise<void> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of source) {
    size += chunk.length;
    if (size > MAX_BYTES) throw new InputError(TOO_LARGE);
    chunks.push(chunk);
  }
  const text = decode(Buffer.concat(chunks));
  if (text.includes("\0")) throw new InputError(HOLDS_NULS);
  await addText(text, file, true, contents);
  // A renderer that fails prints nothing, or only its error, and the shell goes on.
  if (!/\b(?:kind|resource)["']?\s*[:"]/.test(text) || /^Error: /m.test(text))
    contents.errors.push(`${file} holds an error or no manifest; did the command that writes it fail?`);
}

async function addText(text: string, file: string, isPiped: boolean, contents: Contents): Promise<void> {
  // A renderer that failed leaves an empty file, which must not count as one that was checked.
  if (!/\S/.test(text)) return;
  const format = formatOf(file, text, isPiped);
  // The streaming search costs too much to start for each file, and only sees through colour codes besides.
  if (text.length > PIECE_LIMITS.length || text.includes("\u001b") || searchText(text).length > 0)
    await addValues(Readable.from([Buffer.from(text)]), file, contents);

  if (format) {
    const { declarations, namespaces, kustomizations, faults } = readManifest(text, file, format);
    for (const one of declarations) contents.declarations.push(one);
    for (const one of namespaces) contents.namespaces.push(one);
    contents.kustomizations.push(...kustomizations);
    for (const { line, message } of faults.slice(0, MAX_FAULTS_IN_FILE))
      contents.errors.push(`${file}:${line} may declare a token Secret, but ${message}`);
  }
  contents.files.read++;
}

async function addValues(source: AsyncIterable<Buffer>, file: string, contents: Contents): Promise<void> {
  const doubts = await searchFile(
    source,
    file,
    (claims, { line }) => contents.values.push({ file, line, claims }),
    { asText: true },
  );
  contents.errors.push(...doubts);
}
