import { gzipSync } from "node:zlib";
import { expect, test, vi } from "vitest";
import { redactReply } from "../../../functions/adapters/kubernetes/transport/redact-reply.ts";
import { searchText } from "../../../functions/adapters/leaks/search-text.ts";
import { base64, TOKEN } from "../migration/search-input.ts";

const PACKED = base64(gzipSync(`${TOKEN}\n`)).replaceAll("=", "");
test.each([
  ["that has lost the start of its claims", TOKEN.slice(60)],
  ["in base64 of UTF-16", base64(Buffer.from(TOKEN, "utf16le"))],
  ["in gzip that a word follows", `${PACKED}\nError`],
  ["in gzip that follows a word", `Value\n${PACKED}`],
  ["in gzip that is cut off", PACKED.slice(0, -8)],
])("a token %s is redacted", (_, text) => {
  expect(redactReply(text)).toMatch(/^\[[^\]]*, not shown\]$/);
});

const DIFF = base64(TOKEN).replace(/.{1,64}/g, "+$&\n");
test.each([
  ["base64", base64(DIFF)],
  ["gzip", base64(gzipSync(DIFF))],
  ["base64 of UTF-16", base64(Buffer.from(DIFF, "utf16le"))],
])("a token in a diff inside %s is found", (_, text) => {
  expect(searchText(text)).toMatchObject([{ claims: { secret: "deployer-token" } }]);
});

test("a run of many gzip members is not decoded again for each", () => {
  const run = base64(gzipSync("a")).repeat(500);
  const decode = vi.spyOn(Buffer, "from");
  searchText(run);
  const decoded = decode.mock.calls.reduce((sum, [text, as]) => sum + (as === "base64" ? text.length : 0), 0);
  decode.mockRestore();
  expect(run).not.toContain("=");
  expect(decoded).toBeLessThan(10 * run.length);
});
