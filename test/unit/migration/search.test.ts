import { randomBytes } from "node:crypto";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { MAX_LAYERS } from "../../../functions/adapters/leaks/search-text.ts";
import { FoundTokens, MAX_PLACES_PER_TOKEN } from "../../../functions/domain/migration/found-tokens.ts";
import { base64, FILE_FORMS, jwt, LAYERS, search, TOKEN, tokenOf, UID } from "./search-input.ts";

const noise = fc.string({ maxLength: 40, unit: fc.constantFrom(..."abzAZ09+/=_-. \n\"':,{}[]\\é") });
const chunkSizes = fc.array(fc.integer({ min: 1, max: 700 }), { minLength: 1, maxLength: 5 });
const secretName = fc.stringMatching(/^[a-z][a-z0-9-]{0,40}[a-z]$/);
const fileForm = fc.constantFrom(...Object.keys(FILE_FORMS));
/** Up to three layers of base64, each with text on both sides, which moves the alignment. */
const layers = fc.array(fc.tuple(fc.constantFrom(...Object.keys(LAYERS)), noise, noise), { maxLength: 3 });

describe("in any text", () => {
  test("a token is found once, whatever surrounds, encodes or splits it", async () => {
    await fc.assert(
      fc.asyncProperty(
        secretName,
        noise,
        noise,
        layers,
        fileForm,
        chunkSizes,
        async (name, before, after, wraps, form, sizes) => {
          const text = wraps.reduce(
            (inner, [layer, left, right]) => left + LAYERS[layer](inner) + right,
            before + tokenOf(name) + after,
          );
          const result = await search(FILE_FORMS[form](text), sizes);
          expect(result).toMatchObject({
            errors: [],
            found: [{ claims: { secret: name, serviceAccountUid: UID } }],
          });
          expect(result.found[0].encodings.filter((one) => one === "base64")).toHaveLength(wraps.length);
          expect(JSON.stringify(result)).not.toMatch(/eyJ|ZXlK/);
        },
      ),
      { numRuns: 300 },
    );
  });

  test("each token has its own line, wherever a long input is cut into pieces", async () => {
    const line = fc.record({ filler: fc.nat(3000), depth: fc.nat(2), mark: fc.constantFrom("", " ", ",") });
    await fc.assert(
      fc.asyncProperty(fc.array(line, { minLength: 1, maxLength: 12 }), chunkSizes, async (lines, sizes) => {
        const text = lines.map(({ filler, depth, mark }, i) => {
          const token = tokenOf(`t${i + 1}`);
          return "x".repeat(filler) + mark + [token, base64(token), base64(base64(token))][depth];
        });
        const { found } = await search(text.join("\n"), sizes, { limits: { length: 5000, overlap: 2000 } });
        expect(found.map(({ claims, line }) => [claims.secret, line])).toEqual(
          lines.map((_, i) => [`t${i + 1}`, i + 1]),
        );
      }),
    );
  });

  test("arbitrary bytes give no token and no exception", async () => {
    await fc.assert(
      fc.asyncProperty(fc.uint8Array({ maxLength: 3000, size: "max" }), async (bytes) => {
        expect((await search(Buffer.from(bytes))).found).toEqual([]);
        expect((await search(base64(Buffer.from(bytes)))).found).toEqual([]);
      }),
    );
  });

  test.each([
    ["a kubeconfig", stringify({ kind: "Config", users: [{ name: "ci", user: { token: TOKEN } }] }), 5],
    ["a coloured log", `start\n\u001b[32mcurl -H "Authorization: Bearer ${TOKEN}"\u001b[0m\n`, 2],
    ["a terminal that wrapped it", TOKEN.replace(/.{80}/g, "$&\n"), 1],
    ["one run of base64 that is longer than a piece", base64(`${"x".repeat(3_300_000)}${TOKEN}`), 1],
  ])("a token is found in %s", async (_, text, line) => {
    expect(await search(text)).toMatchObject({ errors: [], found: [{ line, secret: null, isCopy: true }] });
  });

  test("a token among NULs is found", async () => {
    expect(await search(Buffer.from(`\0\0\x01 ${TOKEN} \0`))).toMatchObject({
      errors: [],
      found: [{ line: 1 }],
    });
  });

  test("the limit on layers is the stated one", async () => {
    const nested = (depth: number) => (depth === 0 ? TOKEN : base64(nested(depth - 1)));
    expect((await search(nested(MAX_LAYERS))).found).toHaveLength(1);
    expect((await search(nested(MAX_LAYERS + 1))).found).toHaveLength(0);
  });

  test("the places of a token that fills a log are counted beyond the limit", async () => {
    const tokens = new FoundTokens();
    for (const { claims, ...place } of (await search(`${TOKEN}\n`.repeat(MAX_PLACES_PER_TOKEN + 7))).found)
      tokens.add(claims, place);
    expect(tokens.tokens.map(({ places, morePlaces }) => [places.length, morePlaces])).toEqual([
      [MAX_PLACES_PER_TOKEN, 7],
    ]);
  });
});

describe("in a list of Secrets", () => {
  const secret = (name: string, data: Record<string, string>, more = {}, annotations = {}) => ({
    apiVersion: "v1",
    data: Object.fromEntries(Object.entries(data).map(([key, value]) => [key, base64(value)])),
    kind: "Secret",
    metadata: { annotations, name, namespace: "ci", ownerReferences: [{ apiVersion: "v1", name: '}]"' }] },
    type: "Opaque",
    ...more,
  });
  const tokenSecret = (uid: string) =>
    secret(
      "deployer-token",
      { token: TOKEN },
      { type: "kubernetes.io/service-account-token" },
      { "kubernetes.io/service-account.uid": uid },
    );
  const kubeconfig = `users:\n- user:\n    token: ${TOKEN}\n`;
  const items = [
    tokenSecret(UID),
    secret("unrelated", { password: "nothing" }),
    secret("argo", { name: "prod", config: JSON.stringify({ bearerToken: TOKEN }) }),
    secret("yearly", { kubeconfig }),
    secret("helm", { release: base64(gzipSync(`data:\n  config: ${base64(kubeconfig)}`)) }),
    secret("applied", {}, {}, { "kubectl.kubernetes.io/last-applied-configuration": `{"token":"${TOKEN}"}` }),
    // As a tool that copies whole Secrets would leave it in another cluster.
    tokenSecret("11111111-2222-4333-8444-555555555555"),
  ];
  const list = { apiVersion: "v1", items, kind: "List", metadata: { resourceVersion: "" } };
  const yaml = (value: object) => stringify(value, { indentSeq: false, lineWidth: 0 });

  test.each([
    ["kubectl's JSON", JSON.stringify(list, null, 4)],
    [
      "the server's JSON",
      JSON.stringify({ kind: "SecretList", items: items.map(({ kind, ...item }) => item) }),
    ],
    ["one Secret a line", items.map((item) => JSON.stringify(item)).join("\n")],
    ["kubectl's YAML", yaml(list)],
    ["YAML with indented items", stringify(list)],
    ["YAML documents with CRLF", items.map(yaml).join("---\n").replaceAll("\n", "\r\n")],
  ])("%s gives each copy its Secret and key", async (_, text) => {
    await fc.assert(
      fc.asyncProperty(fileForm, chunkSizes, async (form, sizes) => {
        const { found, errors } = await search(FILE_FORMS[form](text), sizes);
        expect(errors).toEqual([]);
        expect(
          found.map(({ secret, isCopy, encodings }) => [secret?.name, secret?.key, isCopy, encodings.join()]),
        ).toEqual([
          ["deployer-token", "token", false, "base64"],
          ["argo", "config", true, "base64"],
          ["yearly", "kubeconfig", true, "base64"],
          ["helm", "release", true, "base64,base64,gzip,base64"],
          ["applied", "kubectl.kubernetes.io/last-applied-configuration", true, ""],
          ["deployer-token", "token", true, "base64"],
        ]);
      }),
      { numRuns: 10 },
    );
  });

  test("a name or key that Kubernetes would refuse is not repeated", async () => {
    const text = JSON.stringify([secret("\u001b[2J", { token: TOKEN }), secret("odd", { [TOKEN]: TOKEN })]);
    const { found } = await search(text);
    expect(found.map(({ secret }) => secret)).toEqual([null, null, null]);
  });
});

describe("claims", () => {
  test("a pod's token is bound to the pod, and has an expiry", async () => {
    const [pod, node, serviceaccount] = ["web-1", "node-1", "web"].map((name) => ({ name, uid: UID }));
    const token = jwt({
      exp: 1_800_000_000,
      "kubernetes.io": { namespace: "shop", node, pod, serviceaccount },
    });
    expect((await search(token)).found[0].claims).toMatchObject({
      secret: null,
      boundTo: { kind: "Pod", name: "web-1" },
      expiresAt: "2027-01-15T08:00:00.000Z",
    });
  });

  test("another kind of JWT is passed over", async () => {
    expect(await search(jwt({ iss: "https://login.example", sub: "someone" }))).toEqual({
      found: [],
      errors: [],
    });
  });

  test.each(["../../secrets", "a b", "x; reboot", "\u001b[2J", "", "a".repeat(254)])(
    "a forged name is reported and not repeated (%#)",
    async (name) => {
      for (const token of [tokenOf(name), tokenOf("fine", name)])
        expect(await search(token)).toEqual({
          found: [],
          errors: ["input:1: a token has claims that Kubernetes would not write"],
        });
    },
  );
});

test.each([
  ["nothing", "", "it is empty"],
  ["an empty list", '{\n    "apiVersion": "v1",\n    "items": [],\n    "kind": "List"\n}', "no items"],
  ["an empty list in YAML", "apiVersion: v1\nitems: []\nkind: List\n", "no items"],
  ["kubectl's table", "NAMESPACE   NAME   TYPE   DATA   AGE\nci   a   Opaque   1   2d\n", "add -o json"],
  ["half a list", '{"apiVersion": "v1", "items": [{"data": {', "cut short"],
  ["half a gzip file", gzipSync(randomBytes(999).toString("hex")).subarray(0, 500), "cut short"],
  ["a zip file", Buffer.from("504b030400", "hex"), "unpack it first"],
  ["half a gzip value", base64(gzipSync(randomBytes(999)).subarray(0, 500)), "is damaged"],
  ["a gzip value that is too large", base64(gzipSync(Buffer.alloc(65 * 2 ** 20))), "more than 64 MiB"],
])("%s does not look clean", async (_, input, cause) => {
  expect((await search(input)).errors).toEqual([expect.stringContaining(cause)]);
});
