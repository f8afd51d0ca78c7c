import fc from "fast-check";
import { dump, load } from "js-yaml";
import { expect, test } from "vitest";
import { readManifest } from "../../../functions/adapters/manifests/read-manifest.ts";
import { TOKEN } from "../migration/search-input.ts";
import { checkInput, secret, TYPE } from "./repository.ts";

const RUNS = { seed: 25, numRuns: 150 };
// biome-ignore format: a list of signs
const SIGNS = ["\n", "\n---\n", "\n...\n", " ", "  ", "\t", ": ", "- ", "#", '"', "'", "{", "}", "[", "]", "(", ")", ",", "|\n", "&a ", "*a", "<<: *a", "!a ", "? ", "=", "\\", "{{", "}}", "${", "%{", "{%", "/*", "*/", "{{ .a }}", "{{ if .a }}", "{{ else }}", "{{- end }}", "{{ a | indent 2 }}", '{{ define "a" }}', "<<EOT\n", "\nEOT\n", "kind: Secret", "type", "metadata", "__proto__", "secretGenerator", "merge(", "ü", TOKEN];
const noise = fc.array(fc.constantFrom(...SIGNS), { maxLength: 12 }).map((signs) => signs.join(""));
const TERRAFORM = `resource "kubernetes_secret" "a" {\n  metadata {\n    name = "a"\n  }\n  type = "${TYPE}"\n}\n`;

test("a damaged manifest never crashes the check, or gets a token into its result", async () => {
  const edits = fc.array(fc.tuple(fc.nat(), noise), { maxLength: 3 });
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(secret(), TERRAFORM), edits, async (text, inserts) => {
      for (const [n, more] of inserts)
        text = text.slice(0, n % text.length) + more + text.slice(n % text.length);
      const result = await checkInput(text);
      expect(result.errors.filter((error) => error.startsWith("cannot read"))).toEqual([]);
      for (const part of TOKEN.split(".")) expect(JSON.stringify(result)).not.toContain(part.slice(0, 20));
    }),
    RUNS,
  );
});

test("a Secret in a document of its own is found, whatever the other documents hold", async () => {
  await fc.assert(
    fc.asyncProperty(noise, noise, async (before, after) => {
      const { findings } = await checkInput(`${before}\n---\n${secret("planted")}---\n${after}`);
      expect(findings).toContainEqual(expect.objectContaining({ name: "planted", kind: "unjustified" }));
    }),
    RUNS,
  );
});

test("a Secret is found at any depth, in any style, under any branch and beside any text", () => {
  const wrappers = fc.array(fc.tuple(fc.boolean(), noise, noise), { maxLength: 3 });
  const style = fc.record({ flowLevel: fc.integer({ min: -1, max: 3 }), forceQuotes: fc.boolean() });
  const opening = fc.array(fc.constantFrom("{{ if .a }}\n", "{{- with .a }}\n{{- else }}\n"), {
    maxLength: 3,
  });
  fc.assert(
    fc.property(wrappers, style, opening, (layers, options, blocks) => {
      let value = load(secret());
      for (const [isList, a, b] of layers) value = isList ? [a, value, b] : { a, items: value, b };
      const text = blocks.join("") + dump(value, options) + "{{ end }}\n".repeat(blocks.length);
      const { declarations, faults } = readManifest(text, "a.yaml", "yaml");
      expect(declarations.length + faults.length).toBeGreaterThan(0);
    }),
    RUNS,
  );
});

test("a Terraform resource is found or is an error, whatever follows it", () => {
  fc.assert(
    fc.property(noise, (after) => {
      const { declarations, faults } = readManifest(TERRAFORM + after, "a.tf", "terraform");
      expect(declarations.length + faults.length).toBeGreaterThan(0);
    }),
    RUNS,
  );
});

// Time that grew with the square of these lengths would pass the test's limit.
test.each(["{{", "{{/*\n", "${", "{{ a }}", "{{ if a }}", "[", " ", "\n", "}\n", "- &a [*a, *a]\n"])(
  "a long run of %j ends in a finding or an error",
  (sign) => {
    const { declarations, faults } = readManifest(secret() + sign.repeat(100_000), "a.yaml", "yaml");
    expect(declarations.length + faults.length).toBeGreaterThan(0);
  },
);

test.each(["/*", '"${', "a = <<E\n", "a = [", "a ", "a = f(1)\n"])(
  "and so does one of %j in Terraform",
  (sign) => {
    const { declarations, faults } = readManifest(TERRAFORM + sign.repeat(30_000), "a.tf", "terraform");
    expect(declarations.length + faults.length).toBeGreaterThan(0);
  },
);
