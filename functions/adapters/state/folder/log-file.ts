// The file that holds a folder's items: a header, then one line for each change. See docs/reference/state-folder.md.
import { createHash, randomUUID } from "node:crypto";
import { fdatasyncSync, fstatSync, ftruncateSync } from "node:fs";
import { StateError } from "../../../domain/base/errors.ts";
import type { Item } from "../item-table.ts";
import { Damage } from "./faults.ts";
import { readAt, withFile, writeAt } from "./files.ts";

export const LOG_NAME = "items";
/** Within one sector, which a disk writes whole or not at all. */
export const HEADER_BYTES = 128;
const LAYOUT = 1;
const CHECKSUM_BYTES = 16;
const CHUNK_BYTES = 1 << 20;

export type Change = Item | { pk: string; sk: string; deleted: true };

export interface Header {
  /** New each time the file is rewritten. */
  id: string;
  /** Where the confirmed lines end. What lies beyond is from a write that never finished. */
  end: number;
}

export interface Place {
  offset: number;
  length: number;
}

/** `salt` ties a line to its file and offset, so that a whole line in the wrong place is damage too. */
function checksum(salt: string, body: string | Buffer): string {
  return createHash("sha256").update(salt).update(body).digest("hex").slice(0, CHECKSUM_BYTES);
}

function toLine(salt: string, json: string): Buffer {
  const body = ` ${json}\n`;
  return Buffer.from(checksum(salt, body) + body);
}

function jsonOf(salt: string, line: Buffer): string | null {
  const body = line.subarray(CHECKSUM_BYTES);
  return line.toString("latin1", 0, CHECKSUM_BYTES) === checksum(salt, body) ? body.toString() : null;
}

function toChange(id: string, offset: number, line: Buffer): Change {
  const json = jsonOf(`${id} ${offset}`, line);
  if (json === null) throw new Damage(`the record at byte ${offset} of "${LOG_NAME}" fails its checksum`);
  return JSON.parse(json);
}

export function readHeader(file: number): Header {
  // Readers take no lock, so one read can meet a header that is half written.
  const read = (): string | null => jsonOf("", readAt(file, 0, HEADER_BYTES));
  const json = read() ?? read() ?? read();
  if (json === null) throw new Damage(`the header of "${LOG_NAME}" fails its checksum`);
  const { layout, id, end }: Header & { layout: number } = JSON.parse(json);
  if (layout !== LAYOUT) {
    throw new StateError(
      `the state folder has layout ${layout}, and this release reads ${LAYOUT}; upgrade token-reaper`,
    );
  }
  const { size } = fstatSync(file);
  if (size < end) throw new Damage(`"${LOG_NAME}" is cut off after ${size} of its ${end} bytes`);
  return { id, end };
}

export function readChange(file: number, id: string, { offset, length }: Place): Change {
  return toChange(id, offset, readAt(file, offset, length));
}

/** The confirmed changes from the offset `from` on. */
export function* readChanges(file: number, { id, end }: Header, from: number): Generator<[Change, Place]> {
  let offset = from;
  for (let size = CHUNK_BYTES; offset < end; ) {
    const chunk = readAt(file, offset, Math.min(size, end - offset));
    let start = 0;
    for (let stop = chunk.indexOf("\n") + 1; stop > 0; stop = chunk.indexOf("\n", start) + 1) {
      const place = { offset, length: stop - start };
      yield [toChange(id, offset, chunk.subarray(start, stop)), place];
      offset += place.length;
      start = stop;
    }
    if (start > 0) continue;
    if (size >= end - offset) throw new Damage(`the record at byte ${offset} of "${LOG_NAME}" has no end`);
    size *= 2;
  }
}

/** The lines reach the disk before the header counts them, so a crash leaves all of them or none. */
export function append(file: number, { id, end: start }: Header, changes: Iterable<Change>): void {
  ftruncateSync(file, start);
  let end = start;
  for (const change of changes) {
    const line = toLine(`${id} ${end}`, JSON.stringify(change));
    writeAt(file, end, line);
    end += line.length;
  }
  fdatasyncSync(file);
  const header = JSON.stringify({ layout: LAYOUT, id, end });
  writeAt(file, 0, toLine("", header.padEnd(HEADER_BYTES - CHECKSUM_BYTES - 2)));
  fdatasyncSync(file);
}

export function createLog(path: string, items: Iterable<Change>): void {
  withFile(path, "w", (file) => append(file, { id: randomUUID(), end: HEADER_BYTES }, items));
}
