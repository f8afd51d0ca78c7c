import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { temporaryFolder } from "../sandbox/process/leftovers.ts";
import { indent, secret, TYPE } from "../unit/check/repository.ts";
import { tokenOf } from "../unit/migration/search-input.ts";
import { measureCommand } from "./command.ts";
import { type Measurement, megabytes, seconds, times } from "./measurement.ts";

const SIZES = [12_500, 25_000, 50_000];
const MAX_MS = 10_000;
const MAX_PEAK_BYTES = 250e6;
const FILES_IN_SERVICE = 100;
const FINDINGS_IN_SERVICE = 2;

const lines = (length: number, line: (i: number) => string) =>
  Array.from({ length }, (_, i) => line(i)).join("\n");
const hash = (text: string) => createHash("sha512").update(text);

const deployment = (name: string) => `apiVersion: apps/v1
kind: Deployment
metadata:
  name: ${name}
spec:
  template:
    spec:
      containers:
        - name: app
          image: registry.example.com/app@sha256:${hash(name).digest("hex").slice(0, 64)}
          env:
${indent(
  lines(25, (i) => `- name: SETTING_${i}\n  value: "the value of setting ${i}"`),
  12,
)}
`;
const source = (name: string) =>
  lines(
    20,
    (i) =>
      `// Handles step ${i} of ${name}.\nexport function step${i}(input) {\n  return validate(input, ${i});\n}`,
  );
const queue = (i: number) =>
  `resource "aws_sqs_queue" "q${i}" {\n  name = "\${var.name}-${i}"\n  tags = { team = "delivery" }\n}`;
const terraform = (type: string) =>
  `${lines(8, queue)}\nresource "kubernetes_secret" "a" {\n  metadata {\n    name = "a"\n  }\n  type = "${type}"\n}\n`;
const template = (type: string) =>
  `{{- if .Values.on }}\n${secret("{{ .Release.Name }}", {}, type)}data:\n  {{- range .Values.keys }}\n  {{ . }}: {{ randAlphaNum 9 | b64enc }}\n  {{- end }}\n{{- end }}\n`;

/** One service of a monorepo. It has an unjustified manifest, and one more finding of a kind that goes by turns. */
function service(n: number): Record<string, string | Buffer> {
  const typeIf = (turn: number) => (n % 3 === turn ? TYPE : "Opaque");
  const many = (length: number, path: string, text: (name: string) => string | Buffer) =>
    Array.from({ length }, (_, i) => [path.replaceAll("#", String(i)), text(`s${n}-${i}`)]);
  return Object.fromEntries([
    [".gitignore", "build/\n*.log\n"],
    [".env", `TOKEN=${n % 3 === 0 ? tokenOf(`s${n}`) : "none"}\n`],
    ["infra/main.tf", terraform(typeIf(1))],
    ["chart/templates/secret.yaml", template(typeIf(2))],
    ["deploy/token.yaml", secret(`s${n}`)],
    ["deploy/kustomization.yaml", `namespace: s${n}\nresources: [token.yaml]\n`],
    [
      "lock.json",
      `[${lines(60, (i) => `{"integrity": "sha512-${hash(`${n}.${i}`).digest("base64")}"},`)}{}]`,
    ],
    ...many(5, "deploy/secret-#.yaml", (name) => secret(name, {}, "Opaque")),
    ...many(30, "deploy/app-#.yaml", deployment),
    ...many(10, "chart/templates/app-#.yaml", () => deployment("{{ .Release.Name }}")),
    ...many(40, "src/steps/part-#.js", source),
    ...many(6, "docs/page-#.md", (name) =>
      lines(30, (i) => `Step ${i} of ${name} is described here in a plain sentence.`),
    ),
    ...many(2, "docs/picture-#.png", () => Buffer.alloc(4000)),
  ]);
}

export async function benchCheck(): Promise<Measurement[]> {
  const root = temporaryFolder("check").path;
  mkdirSync(join(root, ".git"));
  const runs = [];
  let [services, bytes] = [0, 0];
  for (const size of SIZES) {
    for (; services < size / FILES_IN_SERVICE; services++) {
      for (const [file, contents] of Object.entries(service(services))) {
        const path = join(root, `team-${services % 20}`, `service-${services}`, file);
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, contents);
        bytes += contents.length;
      }
    }
    const run = await measureCommand(["check", root, "-o", "json"], 3);
    const { files, findings, errors } = JSON.parse(readFileSync(run.output, "utf8"));
    if (
      files.read + files.binary !== size ||
      findings.length !== services * FINDINGS_IN_SERVICE ||
      errors.length > 0
    )
      throw new Error(`of ${size} files, it read ${JSON.stringify(files)}, with ${findings.length} findings`);
    runs.push(run);
  }
  const [least, , most] = runs;
  const [growth, sizeGrowth] = [most.cpuMs / least.cpuMs, SIZES[2] / SIZES[0]];
  const label = (size: number) => size.toLocaleString("en");
  return [
    {
      measure: `check on ${label(SIZES[2])} files of ${megabytes(bytes)} in all`,
      result: `${seconds(most.wallMs)} (${seconds(most.cpuMs)} of CPU time)`,
      reach: seconds(MAX_MS),
      met: most.wallMs <= MAX_MS,
    },
    {
      measure: "Its peak memory",
      result: megabytes(most.peakBytes),
      reach: megabytes(MAX_PEAK_BYTES),
      met: most.peakBytes <= MAX_PEAK_BYTES,
    },
    {
      measure: `Its CPU time on ${SIZES.map(label).join(", ")} files`,
      result: `${runs.map(({ cpuMs }) => seconds(cpuMs)).join(", ")}: ${times(growth)}`,
      reach: times(sizeGrowth),
      met: growth <= sizeGrowth,
    },
  ];
}
