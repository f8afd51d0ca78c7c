// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Terraform's and envsubst's placeholders
import { readdirSync, readFileSync } from "node:fs";
import { load } from "js-yaml";
import { describe, expect, test } from "vitest";
import { parseHcl } from "../../../functions/adapters/manifests/hcl.ts";
import { checkFiles, indent, KEPT, REASON, secret, TYPE, UNTIL } from "./repository.ts";

const object = (name = "deployer", annotations = {}) => load(secret(name, annotations)) as object;
const item = (text: string) => `- ${indent(text, 2).trimStart()}`;
const typed = (type: string) => secret("deployer", {}, type);
const kept = indent(`${UNTIL}: "${KEPT[UNTIL]}"\n${REASON}: Jenkins\n`, 4);
const annotated = (lines: string) => secret().replace("type:", `${lines}type:`);

/** Each case is a name, a file's text, and what is found in it. */
function shapes(file: string, cases: [string, string, ...string[]][]) {
  test.each(cases)("%s", async (_, text, ...expected) => {
    const { brief, errors } = await checkFiles({ [file]: text });
    expect({ errors, brief }).toEqual({ errors: [], brief: expected.map((one) => `${file}:${one}`) });
  });
}

describe("YAML", () => {
  // biome-ignore format: one case to a line
  shapes("a.yaml", [
    ["one Secret", `# A comment\n\n${secret()}\n# Another\n`, "3-10 ci/deployer unjustified"],
    ["several documents", `---\n${secret("a")}---\n${secret("b", {}, "Opaque")}--- # c\n${secret("c")}...\n`, "2-9 ci/a unjustified", "20-27 ci/c unjustified"],
    ["a List", `kind: List\nitems:\n${item(secret("a"))}${item(secret("b", KEPT))}`, "3-10 ci/a unjustified", "11-20 ci/b justified"],
    ["a SecretList, whose items have no kind", `kind: SecretList\nitems:\n- {metadata: {name: a}, type: ${TYPE}}\n`, "3-3 null/a unjustified"],
    ["flow style and quoted keys", `{"kind": Secret, 'type': '${TYPE}', metadata: {name: a}}`, "1-1 null/a unjustified"],
    ["an anchor and a merge", `kind: List\nitems:\n- &base\n  kind: Secret\n  type: &t ${TYPE}\n  metadata: {name: a}\n- <<: *base\n  metadata: {name: b}\n- {kind: Secret, type: *t, metadata: {name: c}}\n`, "3-6 null/a unjustified", "7-8 null/b unjustified", "9-9 null/c unjustified"],
    ["a type that is folded, tagged or escaped", [`>-\n  ${TYPE}`, `!!str ${TYPE}`, `"${TYPE.replace("-t", "\\x2dt")}"`].map(typed).join("---\n"), "1-9 ci/deployer unjustified", "11-18 ci/deployer unjustified", "20-27 ci/deployer unjustified"],
    ["a date without quotes", secret("a", KEPT).replaceAll('"', ""), "1-10 ci/a justified"],
    ["a key that is given twice", annotated("  labels: {a: b, a: b}\n"), "1-9 ci/deployer unjustified"],
    ["annotations in the data", `${secret()}stringData:\n${kept}`, "1-11 ci/deployer unjustified"],
    ["a variable of Flux or envsubst", typed("${TYPE}"), "1-8 ci/deployer open"],
    ["a type that SOPS has encrypted", typed("ENC[AES256_GCM,data:abc,type:str]"), "1-8 ci/deployer open"],
    ["a SealedSecret", `apiVersion: bitnami.com/v1alpha1\nkind: SealedSecret\nmetadata: {name: a, namespace: ci}\nspec:\n  template:\n    type: ${TYPE}\n`, "6-6 ci/a open"],
    ["a JSON patch", `- op: add\n  path: /type\n  value: ${TYPE}\n`, "1-3 null/* open"],
    ["a script that applies one", `steps:\n- run: |\n    kubectl apply -f - <<EOF\n${indent(secret(), 4)}    EOF\n`, "2-12 null/* open"],
    ["comments", `${secret().replace(/^(?=.)/gm, "# ")}${typed(`Opaque # not ${TYPE}`)}`],
    ["other types", ["Opaque", "kubernetes.io/tls", "bootstrap.kubernetes.io/token", `${TYPE}s`].map(typed).join("---\n")],
    ["the data of a ConfigMap or a Secret", `kind: ConfigMap\nmetadata: {name: a}\ndata:\n  type: ${TYPE}\n  example: |\n${indent(secret(), 4)}---\n${typed("Opaque")}stringData: {type: ${TYPE}}\n`],
    ["a rule against token Secrets", `kind: ClusterPolicy\nspec:\n  message: "type: ${TYPE} is forbidden"\n  pattern: {type: "!${TYPE}"}\n  forbidden: [${TYPE}]\n`],
    ["a broken document that cannot hold one", `a: [\n---\n${secret()}`, "3-10 ci/deployer unjustified"],
    ["another tool's tags", `a: !Ref b\nc: !If [Secret, !Sub {d: e}]\nf: ${TYPE}\n`],
  ]);
});

describe("JSON", () => {
  const pretty = (value: object) => JSON.stringify(value, null, "\t");
  // biome-ignore format: one case to a line
  shapes("a.json", [
    ["with tabs and escaped slashes", pretty(object()).replaceAll("/", "\\/"), "1-12 ci/deployer unjustified"],
    ["a List on one line", JSON.stringify({ items: [object("a"), object("b")] }), "1-1 ci/a unjustified", "1-1 ci/b unjustified"],
    ["objects that follow one another", `${pretty(object("a"))}\n${pretty(object("b"))}\n`, "1-12 ci/a unjustified", "13-24 ci/b unjustified"],
  ]);
});

describe("a Helm template", () => {
  const labels = '  labels:\n    {{- include "labels" . | nindent 4 }}\n';
  // biome-ignore format: one case to a line
  shapes("templates/a.yaml", [
    ["behind a condition", `{{- if .Values.on }}\n${secret('{{ include "name" . }}-token', {}, TYPE, "{{ .Release.Namespace }}")}{{- end }}\n`, "2-9 */*-token unjustified"],
    ["in a loop", `{{- range $i, $n := .Values.names }}\n{{- $x := 1 }}\n---\n${secret("{{ $n }}")}{{- end }}\n`, "4-11 ci/* unjustified"],
    ["with included labels", annotated(labels), "1-10 ci/deployer unjustified"],
    ["with labels that are included and then added to", annotated('  labels: {{- include "labels" . | nindent 4 }}\n    a: b\n'), "1-10 ci/deployer unjustified"],
    ["justified as it is written", annotated(kept + labels), "1-12 ci/deployer justified"],
    ["justified only under a condition", annotated(`{{- if .Values.keep }}\n${kept}{{- end }}\n`), "1-12 ci/deployer open"],
    ["with annotations from values", annotated("{{ toYaml .Values.annotations | indent 4 }}\n"), "1-9 ci/deployer open"],
    ["with a date from values", secret("a", { ...KEPT, [UNTIL]: "{{ .Values.until }}" }), "1-10 ci/a open"],
    ["with a type from values", typed('{{ .Values.type | default "Opaque" }}'), "1-8 ci/deployer open"],
    ["with an open type, and justified", secret("a", KEPT, "{{ .Values.type }}"), "1-10 ci/a justified"],
    ["with a type that may be included", secret().replace(/type: .*/, '{{ include "rest" . }}'), "1-8 ci/deployer open"],
    ["with the type in an inner else", secret().replace(/type: .*/, `{{- if .a }}\ntype: Opaque\n{{- else if .b }}\n{{- if .c }}\ntype: Opaque\n{{- else }}\ntype: ${TYPE}\n{{- end }}\n{{- end }}`), "1-14 ci/deployer unjustified"],
    ["with the type chosen on one line", typed(`{{ if .a }}Opaque{{ else }}${TYPE}{{ end }}`), "1-8 ci/deployer unjustified"],
    ["with an else after a document's start", `{{ if .a }}\n---\n${secret("a")}{{ else }}\n${typed("Opaque")}{{ end }}\n`, "3-10 ci/a unjustified"],
    ["built by a function", `{{ dict "kind" "Secret" "type" "${TYPE}" | toYaml }}\n`, "1-1 null/* open"],
    ["with a choice of other types", typed("{{ if .a }}Opaque{{ else }}kubernetes.io/tls{{ end }}")],
    ["with an open type that cannot be a token's", typed("example.com/{{ .Values.type }}")],
    ["in a comment", `{{- /*\n---\n${secret()}*/ -}}\n{{/* type: ${TYPE} */}}\n`],
    ["that only tests the type", `{{- if eq .type "${TYPE}" }}\n{{- fail "no" }}\n{{- end }}\n`],
  ]);
  // biome-ignore format: one case to a line
  shapes("templates/_helpers.tpl", [
    ["in a named template", `{{- define "name" -}}\n{{ .Chart.Name | trunc 63 }}\n{{- end }}\n{{- define "token" -}}\n${secret()}{{- end }}\n`, "5-12 ci/deployer unjustified"],
  ]);
  // biome-ignore format: one case to a line
  shapes("values.yaml", [
    ["a type among its values", `image: a\nsecret:\n  name: a\n  secretType: ${TYPE}\n`, "3-4 null/a open"],
    ["an object among its values", `extraObjects:\n${item(secret())}`, "2-9 ci/deployer unjustified"],
    ["an object in the text of a value", `extra:\n  one: |\n${indent(secret(), 4)}`, "2-10 ci/deployer open"],
  ]);
});

describe("a shell script", () => {
  // biome-ignore format: one case to a line
  shapes("setup.sh", [
    ["with heredocs", `echo "type: ${TYPE}"\ncat <<EOF | kubectl apply -f -\n${secret("$NAME")}EOF\nkubectl apply -f - <<-'END'\n${secret("b", KEPT).replace(/^/gm, "\t")}END\n`, "3-10 ci/* unjustified", "13-22 ci/b justified"],
    ["that only mentions one", `# cat <<EOF\nkubectl get secrets --field-selector type=${TYPE}\ncat <<EOF\nFinds [Secrets of type: ${TYPE}\nEOF\n`],
  ]);
});

describe("Kustomize", () => {
  const generator = `namespace: ci\nsecretGenerator:\n- name: plain\n  literals: [a=b]\n- name: a\n  type: ${TYPE}\n`;
  const annotations = JSON.stringify(KEPT);
  // biome-ignore format: one case to a line
  shapes("kustomization.yaml", [
    ["a generator", generator, "5-6 ci/a-* unjustified"],
    ["with options", `${generator}  options: {disableNameSuffixHash: true, annotations: ${annotations}}\n`, "5-7 ci/a justified"],
    ["with generatorOptions", `${generator}generatorOptions: {annotations: ${annotations}}\nnamePrefix: p-\n`, "5-6 ci/p-a-* justified"],
    ["with commonAnnotations, which win", `${generator}  options: {annotations: ${annotations}}\ncommonAnnotations: {${UNTIL}: forever}\n`, "5-7 ci/a-* unjustified"],
  ]);

  test("a Secret is judged as each overlay builds it", async () => {
    const { items } = await checkFiles({
      "base/token.yaml": secret(),
      "base/kustomization.yaml": "resources: [./token.yaml]",
      "dev/kustomization.yaml": "resources: [../base/]\nnamespace: dev",
      "kustomization.yml": `resources: [base]\nnameSuffix: -prod\ncommonAnnotations: ${annotations}`,
    });
    expect(items).toMatchObject([
      { kind: "unjustified", namespace: "dev", name: "deployer", via: "dev/kustomization.yaml" },
      { kind: "justified", namespace: "ci", name: "deployer-prod", via: "kustomization.yml" },
    ]);
  });

  test("kustomizations in a loop leave it open", async () => {
    const files = { "a.yaml": secret("a", KEPT), "kustomization.yaml": "resources: [a.yaml, .]" };
    expect((await checkFiles(files)).brief).toEqual(["a.yaml:1-10 ci/* open"]);
  });
});

describe("Terraform", () => {
  const resource = (type: string, annotations = "{}", kind = "kubernetes_secret") =>
    `resource "${kind}" "a" {\n  metadata {\n    name = "a" # its name\n    annotations = ${annotations}\n  }\n  type = ${type}\n}\n`;
  const [type, annotations] = [JSON.stringify(TYPE), JSON.stringify(KEPT)];
  const manifest = (value: string, kind = "kubernetes_manifest", key = "manifest") =>
    `resource "${kind}" "a" {\n  ${key} = ${value}\n}\n`;
  const heredoc = (text: string) => `<<-YAML\n${indent(text, 4)}  YAML\n`;
  const inline = `{ kind = "Secret", metadata = { name = "a" }, "type" : ${type} }`;
  // biome-ignore format: one case to a line
  shapes("main.tf", [
    ["kubernetes_secret", resource(type), "1-7 default/a unjustified"],
    ["kubernetes_secret_v1, justified", resource(type, annotations, "kubernetes_secret_v1"), "1-7 default/a justified"],
    ["with merged annotations", resource(type, `merge(var.common, ${annotations})`), "1-7 default/a justified"],
    ["with annotations from a variable", resource(type, "var.annotations"), "1-7 default/a open"],
    ["with a name from a variable", resource(type).replace('name = "a"', 'name = "${var.team}-token"'), "1-7 default/*-token unjustified"],
    ["with a type from an expression", resource("local.type") + resource(`var.on ? ${type} : "Opaque"`), "1-7 default/a open", "8-14 default/a open"],
    ["kubernetes_manifest", manifest(inline), "1-3 null/a unjustified"],
    ["kubernetes_manifest with yamldecode", manifest(`yamldecode(${heredoc(secret())})`), "1-13 ci/deployer unjustified"],
    ["kubectl_manifest with a heredoc", manifest(heredoc(secret("${var.name}", KEPT)), "kubectl_manifest", "yaml_body"), "1-15 ci/* justified"],
    ["kubectl_manifest with yamlencode", manifest(`yamlencode(${inline})`, "kubectl_manifest", "yaml_body"), "1-3 null/a unjustified"],
    ["objects that a loop makes", `locals {\n  all = [for n in var.names : ${inline}]\n}\n`, "2-2 null/a unjustified"],
    ["after expressions of every kind", `a = concat([b], [for c in d : c if c != 1e3])\nü = {\n  if = "\${f("}")} $\${ \\" #"\n  (k) = -x[*].y.0\n}\nm = { for k, v in x : k => v... }\n${resource(type)}`, "7-13 default/a unjustified"],
    ["a module's input", `module "a" {\n  secret_type = ${type}\n}\n`, "1-3 null/* open"],
    ["comments, other types and a data source", `/*\n${resource(type)}*/\n// type = ${type}\n${resource('"Opaque"')}data "kubernetes_secret" "b" {\n  metadata { name = "b" }\n}\n`],
  ]);
  // biome-ignore format: one case to a line
  shapes("main.tf.json", [
    ["in JSON", JSON.stringify({ resource: { kubernetes_secret_v1: { a: { metadata: [{ name: "a", namespace: "${var.ns}" }], type: TYPE } } } }), "1-1 */a unjustified"],
  ]);
});

test("the project's own Terraform modules parse", () => {
  const files = readdirSync("infra/terraform", { recursive: true }).filter((file) => file.endsWith(".tf"));
  expect(files.length).toBeGreaterThan(3);
  for (const file of files)
    expect(parseHcl(readFileSync(`infra/terraform/${file}`, "utf8")).value).not.toEqual({});
});

test("prose and source code declare nothing, and a manifest is known without its extension", async () => {
  const { brief, errors } = await checkFiles({
    "README.md": secret(),
    "docs/how.txt": `Apply this:\n\n${secret()}`,
    "templates/NOTES.txt": secret(),
    "main.go": `const SecretType = "${TYPE}"`,
    rendered: `NAME: app\n---\n# Source: chart/templates/a.yaml\n${secret()}`,
  });
  expect({ brief, errors }).toEqual({ brief: ["rendered:4-11 ci/deployer unjustified"], errors: [] });
});

test.each([
  ["a.yaml", secret().replace("  name", "\tname"), /a.yaml:4 may declare .* not valid YAML or JSON \(tab/],
  ["a.yaml", secret() + secret("b", {}, "Opaque"), /a.yaml:10 .* put --- between/],
  ["a.yaml", `${secret("a", {}, "{{ .type }}")}]\n`, /not valid YAML/],
  ["a.yaml", `Secret\ntype:${TYPE}\n`, /it is text/],
  ["a.yaml", secret() + "{{ if .a }}{{ end }}\n".repeat(300), /too many branches/],
  ["a.yaml", Buffer.from(secret(), "utf16le"), /cannot read the file a.yaml: it holds NUL bytes/],
  ["a.json", JSON.stringify(object()).slice(0, -1), /not valid YAML or JSON/],
  ["a.tf", `resource "kubernetes_secret" "a" {\n  type = "${TYPE}"\n`, /a.tf:\d .* not valid Terraform/],
])("%s that may hold one and cannot be parsed is an error (%#)", async (file, text, error) => {
  expect((await checkFiles({ [file]: text })).errors).toEqual([expect.stringMatching(error)]);
});
