import { constants, inflateRawSync } from "node:zlib";

/**
 * Unpacks the gzip data that these bytes begin with. The header is skipped by hand, because gunzip fails when other
 * text follows the data, as it may in a run of base64.
 * @throws a RangeError past `maxBytes`, and another error if the data is damaged.
 */
export function inflateGzip(gzip: Buffer, maxBytes: number, { mayBeCutOff = false } = {}): Buffer {
  const start = gzip[3] === 0 ? 10 : gzip.indexOf(0, 10) + 1;
  const finishFlush = mayBeCutOff ? constants.Z_SYNC_FLUSH : constants.Z_FINISH;
  return inflateRawSync(gzip.subarray(start), { maxOutputLength: maxBytes, finishFlush });
}
