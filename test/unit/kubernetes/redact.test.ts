import { createHash } from "node:crypto";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import * as z from "zod";
import { parseCaller } from "../../../functions/adapters/audit-log/event-fields.ts";
import { redactReply } from "../../../functions/adapters/kubernetes/transport/redact-reply.ts";
import { records } from "../../../functions/adapters/state/records.ts";
import { redactTokens, tokensNamedIn } from "../../../functions/domain/base/redact.ts";

const UID = "0b1e7c52-6f0d-4c58-9a43-5d2f8e7a1c90";
const NAMED = { namespace: "ci", secret: "deployer-token", serviceAccountUid: UID };
const MARKER = `[token of ci/deployer-token, account ${UID}, not shown]`;

const base64 = (text: string | Buffer, as: BufferEncoding = "base64") => Buffer.from(text).toString(as);
const noise = (length: number) => createHash("shake256", { outputLength: length }).update("made up").digest();
const wrap = (text: string, width: number, gap = "\n") =>
  text.replace(new RegExp(`.{${width}}(?=.)`, "g"), (line) => line + gap);
const jwt = (claims: object) =>
  ['{"alg":"RS256","kid":"made-up"}', JSON.stringify(claims), noise(256)]
    .map((part) => base64(part, "base64url"))
    .join(".");
const tokenOf = (secret: string) =>
  jwt({
    iss: "kubernetes/serviceaccount",
    "kubernetes.io/serviceaccount/namespace": "ci",
    "kubernetes.io/serviceaccount/secret.name": secret,
    "kubernetes.io/serviceaccount/service-account.name": "deployer",
    "kubernetes.io/serviceaccount/service-account.uid": UID,
  });
const TOKEN = tokenOf("deployer-token");
const kubeconfig = (pad = "") => `ca: ${base64(noise(600))}\nusers:\n- user:${pad}\n    token: ${TOKEN}\n`;
const bytes = (text: string) => [...Buffer.from(text)];

const FORMS = {
  bare: TOKEN,
  "bare and wrapped": wrap(TOKEN, 70, "\n    "),
  "without its header": TOKEN.slice(TOKEN.indexOf(".") + 1),
  "in base64": base64(TOKEN),
  "in a kubeconfig in base64": base64(kubeconfig()),
  "one byte further on": base64(kubeconfig(" ")),
  "two bytes further on": base64(kubeconfig("  ")),
  "in base64 after other letters": `abc${base64(TOKEN)}`,
  "in URL-safe base64": base64(Buffer.concat([noise(200), Buffer.from(` ${TOKEN}`)]), "base64url"),
  "in base64 that is wrapped twice": wrap(base64(wrap(base64(kubeconfig()), 76)), 64, "\r\n  "),
  "in base64 whose lines became spaces": wrap(base64(TOKEN), 76, " "),
  "in a registry's login": base64(JSON.stringify({ auth: base64(`user:${TOKEN}`) })),
  "in gzip": base64(gzipSync(kubeconfig())),
  "in a Helm release": base64(base64(gzipSync(JSON.stringify({ manifest: `token: ${base64(TOKEN)}` })))),
  "as Go's %v": bytes(TOKEN).join(" "),
  "as Go's %#v": bytes(TOKEN)
    .map((byte) => `0x${byte.toString(16)}`)
    .join(", "),
  "as Go's %x": base64(TOKEN, "hex"),
};

test.each(Object.entries(FORMS))("a token %s becomes its marker, at any depth of JSON", (_, form) => {
  for (const [before, after] of [
    ["map[token:[", "]]"],
    ["a-secret-before\n", "\na-secret-after"],
    ["--token=", " --secret=other"],
    ["\t", "\t"],
    ["\u0001", "\u001f"],
  ]) {
    let [text, expected] = [before + form + after, before + MARKER + after];
    for (let depth = 0; depth < 3; depth++) {
      expect(redactReply(text)).toBe(expected);
      [text, expected] = [JSON.stringify({ text }), JSON.stringify({ text: expected })];
    }
  }
});

const STAMP = "\n2026-11-20T08:30:00.123Z [get a-secret] ";

test.each([40, 64, 76, 200])(
  "a token in log lines of %i characters goes, and their prefixes stay",
  (width) => {
    for (const form of [TOKEN, base64(TOKEN), base64(kubeconfig())]) {
      const lines = wrap(form, width).split("\n");
      const pieces = lines.filter((line) => line.replaceAll("=", "").length >= 40);
      for (const text of [STAMP + lines.join(STAMP), JSON.stringify(STAMP + lines.join(STAMP))]) {
        const redacted = redactReply(text);
        expect(pieces.filter((piece) => redacted.includes(piece))).toEqual([]);
        expect(tokensNamedIn(redacted)).toEqual([NAMED]);
        expect(redacted.split("[get a-secret]")).toHaveLength(lines.length + 1);
      }
    }
  },
);

test.each([
  ["wrapped after another long value", `ca: ${base64(noise(600))}\ntoken: ${wrap(TOKEN, 76, "\n  ")}`],
  ["on one line after another long value", `ca: ${base64(noise(600))}\ntoken: ${base64(TOKEN)}`],
  ["with every other line break made a space", wrap(wrap(TOKEN, 70, " "), 142).replaceAll(" \n", "\n")],
])("a token %s is still named, and no line of it stays", (_, text) => {
  const redacted = redactReply(text);
  expect(tokensNamedIn(redacted)).toEqual([NAMED]);
  expect(redacted.replace(MARKER, "").replace(base64(noise(600)), "")).not.toMatch(/[\w-]{40}/);
});

test("the markers name each Secret's token once, and no other JWT", () => {
  const text = redactTokens(`${base64(`${TOKEN}\n${tokenOf("b.c")}\n`)}, ${TOKEN}, ${jwt({ sub: "me" })}`);
  expect(tokensNamedIn(text)).toEqual([NAMED, { ...NAMED, secret: "b.c" }]);
  expect(text).toMatch(/, \[a token, not shown\]$/);
  expect(redactTokens(text)).toBe(text);
});

test("claims that Kubernetes would not write stay out of the marker", () => {
  expect(redactTokens(tokenOf('a","b'))).toBe("[a token, not shown]");
});

test.each([
  ["a list's cursor", base64('{"v":"meta.k8s.io/v1","rv":4711,"start":"ci/a-token\\u0000"}', "base64url")],
  [
    "a CA",
    base64(`-----BEGIN CERTIFICATE-----\n${wrap(base64(noise(900)), 64)}\n-----END CERTIFICATE-----\n`),
  ],
  ["a certificate in log lines", wrap(base64(noise(900)), 64, STAMP)],
  ["a megabyte of such lines", wrap("Ab1".repeat(350_000), 40, STAMP)],
  ["a name that is like an EKS token", "k8s-aws-v1.a-rather-long-name-for-a-token-secret"],
  ["an array of numbers", JSON.stringify(bytes(TOKEN))],
  ["a megabyte of beginnings", "eyJ".repeat(350_000)],
])("%s stays as it is", (_, text) => {
  expect(redactReply(text) === text).toBe(true);
});

test("JSON stays JSON, whatever stands around a token", () => {
  const piece = fc.oneof(
    fc.constantFrom(...Object.values(FORMS)),
    fc.constantFrom("\\", "\n", "\\n", '"', "\u0000", "\b", "/", "=", " ", "1 ", "Aa", STAMP),
  );
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 6 }), (pieces) => {
      expect(JSON.parse(redactReply(JSON.stringify(pieces.join(""))))).toBeTypeOf("string");
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("a list's cursor is kept even if the name in it is like a token", () => {
  const cursor = base64(JSON.stringify({ v: "meta.k8s.io/v1", start: TOKEN }), "base64url");
  const page = (name: string) => ({ metadata: { continue: cursor }, items: [{ name }] });
  expect(JSON.parse(redactReply(JSON.stringify(page(TOKEN))))).toEqual(page(MARKER));
});

test("an audit event's caller is redacted before it is cut", () => {
  const caller = parseCaller({
    userAgent: `sync/1 ${base64(kubeconfig())}`,
    sourceIPs: [jwt({ sub: "me" })],
  });
  expect(caller).toEqual({ userAgent: `sync/1 ${MARKER}`, sourceIp: "[a token, not shown]" });
});

test.each([1, 2])(
  "what format %i stored is clean when it is read, even a token that was cut",
  async (format) => {
    const data = JSON.stringify({ refusal: `no: ${base64(TOKEN)}`, agent: `sync/1 ${TOKEN}`.slice(0, 256) });
    const table = { get: async () => ({ pk: "a", sk: "note#", format, version: 1, data, expiresAt: null }) };
    const schema = z.object({ version: z.number(), refusal: z.string(), agent: z.string() });
    const notes = records(table as never, { name: "note", schema, keyOf: () => "" });
    expect(await notes.get("a", "")).toEqual({
      version: 1,
      refusal: `no: ${MARKER}`,
      agent: "sync/1 [a token, not shown]",
    });
  },
);
