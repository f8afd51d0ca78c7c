import { gzipSync } from "node:zlib";
import { type SearchOptions, searchFile } from "../../../functions/adapters/leaks/search-file.ts";

export const UID = "0b1e6c1e-5f0a-4a57-9d0e-3c2b1a098765";
const SIGNATURE = Buffer.alloc(256, "a signature").toString("base64url");
export const base64 = (value: string | Buffer) => Buffer.from(value).toString("base64");
export const jwt = (payload: object) =>
  [
    ...[{ alg: "RS256" }, payload].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")),
    SIGNATURE,
  ].join(".");
export const tokenOf = (secret: string, namespace = "ci") =>
  jwt({
    iss: "kubernetes/serviceaccount",
    "kubernetes.io/serviceaccount/namespace": namespace,
    "kubernetes.io/serviceaccount/secret.name": secret,
    "kubernetes.io/serviceaccount/service-account.name": "deployer",
    "kubernetes.io/serviceaccount/service-account.uid": UID,
  });
export const TOKEN = tokenOf("deployer-token");

export const FILE_FORMS = {
  utf8: (text: string) => Buffer.from(text),
  utf16le: (text: string) => Buffer.from(`\uFEFF${text}`, "utf16le"),
  utf16be: (text: string) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16(),
  gzip: (text: string) => gzipSync(text),
  gzipOfUtf16: (text: string) => gzipSync(Buffer.from(`\uFEFF${text}`, "utf16le")),
};
export const LAYERS = {
  plain: base64,
  url: (text: string) => Buffer.from(text).toString("base64url"),
  wrapped: (text: string) => base64(text).replace(/.{76}/g, "$&\r\n    "),
  wrappedInJson: (text: string) => JSON.stringify(base64(text).replace(/.{64}/g, "$&\n")),
  ofUtf16: (text: string) => base64(Buffer.from(text, "utf16le")),
  ofGzip: (text: string) => base64(gzipSync(text + UID)),
};

export async function search(input: string | Buffer, sizes = [65_536], options: SearchOptions = {}) {
  const bytes = Buffer.from(input);
  async function* chunks() {
    for (let at = 0, i = 0; at < bytes.length; i++) {
      const end = at + sizes[i % sizes.length];
      yield bytes.subarray(at, end);
      at = end;
    }
  }
  const found = [];
  const errors = await searchFile(
    chunks(),
    "input",
    (claims, place) => found.push({ claims, ...place }),
    options,
  );
  return { found, errors };
}
