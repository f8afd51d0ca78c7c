import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { dump } from "js-yaml";
import { expect, test, vi } from "vitest";
import { redactReply } from "../../../functions/adapters/kubernetes/transport/redact-reply.ts";
import { addIdentify } from "../../../functions/cli/commands/identify.ts";
import { base64, FILE_FORMS, LAYERS, search, TOKEN, tokenOf, UID } from "../migration/search-input.ts";
import { runOn } from "./command.ts";
import { chunkSizes, damage, damaged, NO_TIME_LIMIT, nameIn, runs, VALUE } from "./damage.ts";
import { allowWork } from "./work.ts";

// The search calls itself on what it decodes, and all of that goes through this function too.
vi.mock("../../../functions/adapters/files/packed-formats.ts", async (real) =>
  (await import("./work.ts")).counted(await real(), "packedDataIn", (text) => 1 + text.length),
);

const json = JSON.stringify;
const secret = (name: string, data: object, type = "Opaque") => ({
  apiVersion: "v1",
  data,
  kind: "Secret",
  metadata: { annotations: { "kubernetes.io/service-account.uid": UID }, name, namespace: "ci" },
  type,
});
const OWN = secret("own", { token: base64(tokenOf("own")) }, "kubernetes.io/service-account-token");
const OTHER = secret("other", { password: "hunter2" });
const items = (value: string) => [OWN, secret("copy", { value }), OTHER];
const list = (value: string) => ({ apiVersion: "v1", items: items(value), kind: "List" });
const yaml = (value: object) => dump(value, { lineWidth: -1, noArrayIndent: true });

/** Each puts one line where people leave a token. */
const LAYOUTS = {
  "kubectl's JSON": (value: string) => json(list(value), null, 4),
  "kubectl's YAML": (value: string) => yaml(list(value)),
  "JSON lines": (value: string) =>
    items(value)
      .map((item) => json(item))
      .join("\n"),
  "YAML documents": (value: string) => items(value).map(yaml).join("---\n"),
  kubeconfig: (token: string) => yaml({ kind: "Config", users: [{ name: "ci", user: { token } }] }),
  log: (value: string) =>
    `Step 3: deploy\n+ curl -H "Authorization: Bearer ${value}" $URL\nPASSWORD=hunter2\n`,
};
const wrapped = (text: string, width: number) => text.match(new RegExp(`.{1,${width}}`, "g"));
const ENCODINGS = {
  ...LAYERS,
  "in a string": (text: string) => json({ log: text }),
  "in a Helm release": (text: string) => LAYOUTS["kubectl's JSON"](base64(base64(gzipSync(text)))),
};
const NESTINGS = {
  ...ENCODINGS,
  "wrapped in a log": (text: string) =>
    wrapped(base64(text), 76)
      .map((line) => `08:30:00 out ${line}\n`)
      .join(""),
  "wrapped in a diff": (text: string) =>
    wrapped(base64(text), 64)
      .map((line) => `+${line}\n`)
      .join(""),
};

const input = (nestings: object) =>
  fc.record({
    layout: nameIn(LAYOUTS),
    isEncoded: fc.boolean(),
    damages: fc.array(damage, { maxLength: 3 }),
    nestings: fc.array(nameIn(nestings), { maxLength: 2 }),
  });

function textOf({ layout, isEncoded, damages, nestings }): string {
  const value = isEncoded ? base64(TOKEN) : TOKEN;
  const kept = new RegExp(value.replace(/[+.]/g, "\\$&"));
  const text = damages.reduce((text, step) => damaged(text, kept, step), LAYOUTS[layout](value));
  return nestings.reduce((inner, name) => NESTINGS[name](inner), text);
}

test(
  "identify reports a copy that is planted in a damaged file, or says why it cannot",
  async () => {
    const saved = fc.record({ form: nameIn(FILE_FORMS), lost: fc.oneof(fc.constant(0), fc.nat(2000)) });
    const format = fc.constantFrom("json", "table");
    const property = fc.asyncProperty(
      input(NESTINGS),
      saved,
      chunkSizes,
      format,
      async (input, { form, lost }, sizes, format) => {
        const text = textOf(input);
        const whole = FILE_FORMS[form](text);
        // Only gzip shows that it is cut short.
        const bytes = form.startsWith("gzip") ? whole.subarray(0, Math.max(20, whole.length - lost)) : whole;
        allowWork(10_000 + 100 * text.length);
        const args = ["identify", "-", "--offline", "--fail-on", "copy", "-o", format];
        const { code, stdout, stderr } = await runOn(addIdentify, args, bytes, sizes);
        // This is how the command words an exception that it did not expect.
        expect(stderr).not.toContain("cannot read");
        expect(stdout + stderr).not.toMatch(/eyJ|ZXlK|hunter2/);
        expect(stdout + stderr).not.toContain(VALUE);
        if (bytes.length === whole.length)
          expect([code, stdout]).toEqual([3, expect.stringContaining("deployer-token")]);
        else expect([code > 0, stderr]).toEqual([true, expect.stringContaining("cut short")]);
      },
    );
    await fc.assert(property, runs(150));
  },
  NO_TIME_LIMIT,
);

test(
  "the search finds no token in what has been redacted",
  async () => {
    allowWork(Number.POSITIVE_INFINITY);
    const property = fc.asyncProperty(input(ENCODINGS), async (input) => {
      const redacted = redactReply(textOf(input));
      expect(redacted).not.toContain(VALUE);
      expect((await search(redacted)).found).toEqual([]);
    });
    await fc.assert(property, runs(100));
  },
  NO_TIME_LIMIT,
);
