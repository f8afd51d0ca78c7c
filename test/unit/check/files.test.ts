import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import Ajv from "ajv";
import addFormats from "ajv-formats";
import { describe, expect, test } from "vitest";
import { checkSarif } from "../../../functions/render/check/sarif.ts";
import { checkText } from "../../../functions/render/check/text.ts";
import { noColour } from "../../../functions/render/terminal/style.ts";
import { base64, TOKEN } from "../migration/search-input.ts";
import { checkFiles, checkInput, checkPaths, KEPT, REASON, repository, secret, TYPE } from "./repository.ts";

const filesOf = ({ items }) => items.map(({ file }) => file);
const asResult = (result) => ({ ...result, errors: result.errors.map((message) => ({ message })) });

describe("which files are read", () => {
  const manifests = [
    "a",
    "out/a",
    "app/a",
    "app/b.tmp",
    "app/c.tmp",
    "app/out/a",
    "app/local",
    "local",
    "OUT/a",
  ];
  const root = repository({
    ...Object.fromEntries(manifests.map((name) => [`${name}.yaml`, secret()])),
    ".gitignore": "\ufeffout/\r\n*.tmp.yaml\r\n",
    "app/.gitignore": "!c.tmp.yaml\n!out\n/local.yaml\n",
    ".git/a.yaml": secret(),
  });
  const inApp = ["app/a.yaml", "app/c.tmp.yaml", "app/out/a.yaml"];

  test("each .gitignore holds below its folder, and a nearer one wins", async () => {
    expect(filesOf(await checkPaths([root]))).toEqual(["OUT/a.yaml", "a.yaml", ...inApp, "local.yaml"]);
  });

  test("a subfolder has the same rules and paths, and a file is read once", async () => {
    expect(filesOf(await checkPaths([join(root, "app"), join(root, "app/../app/a.yaml")]))).toEqual(inApp);
  });

  test("what is named is read although Git ignores it, unless it is excluded", async () => {
    const named = [join(root, "out"), join(root, "app/b.tmp.yaml")];
    expect(filesOf(await checkPaths(named))).toEqual(["app/b.tmp.yaml", "out/a.yaml"]);
    expect(filesOf(await checkPaths(named, { exclude: ["./app/"] }))).toEqual(["out/a.yaml"]);
  });

  test("an ignored file that is committed is read, and Git runs nothing that the repository names", async () => {
    const names = ["out/forced.yaml", "out/built.yaml", "forced.tmp.yaml", "gone.tmp.yaml", "a.yaml"];
    const root = repository({
      ...Object.fromEntries(names.map((name) => [name, secret()])),
      ".gitignore": "out/\n*.tmp.yaml\n",
    });
    execFileSync("git", ["add", "--force", "out/forced.yaml", "forced.tmp.yaml", "gone.tmp.yaml"], {
      cwd: root,
    });
    rmSync(join(root, "gone.tmp.yaml"));
    writeFileSync(join(root, ".git/config"), "[core]\nfsmonitor = touch ran\n");
    const found = await checkPaths([root]);
    expect([filesOf(found), found.errors]).toEqual([["a.yaml", "forced.tmp.yaml", "out/forced.yaml"], []]);
    expect(existsSync(join(root, "ran"))).toBe(false);
    expect(filesOf(await checkPaths([root], { exclude: ["forced.*"] }))).toEqual(["a.yaml"]);

    writeFileSync(join(root, ".git/index"), "damaged");
    expect((await checkPaths([root])).errors).toEqual([expect.stringMatching(/^git could not say/)]);
  });

  test("a missing path, and a run that reads nothing, are errors", async () => {
    expect((await checkPaths([join(root, "typo"), root])).errors).toEqual([
      expect.stringMatching(/no such file/),
    ]);
    expect((await checkPaths([root], { exclude: ["*"] })).errors).toEqual([
      expect.stringMatching(/no file was read/),
    ]);
  });

  test("a file that a failed renderer left empty is not taken for a clean one", async () => {
    expect((await checkFiles({ "out.yaml": "\n" })).errors).toEqual([expect.stringMatching(/all are empty/)]);
  });

  test("binary files and links that lead outside are passed over, and other links are followed once", async () => {
    const inner = repository({
      "app/a.png": `\0${TOKEN}`,
      "app/a.tgz": gzipSync(secret()),
      "lib/a.yaml": secret(),
    });
    const links = {
      out: root,
      "out.yaml": join(root, "a.yaml"),
      lib: "../lib",
      up: "..",
      self: "self",
      gone: "x",
    };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(inner, "app", name));
    const result = await checkPaths([join(inner, "app")]);
    expect(result).toMatchObject({ errors: [], files: { read: 1, binary: 2, linksOutside: 2 } });
    expect(filesOf(result)).toEqual(["lib/a.yaml"]);
    expect((await checkPaths([join(inner, "app/out.yaml")])).items).toEqual([]);
  });

  test("a manifest past the limit is an error", async () => {
    const large = repository({ "a.yaml": "# A comment\n".repeat(1000) });
    truncateSync(join(large, "a.yaml"), 33 * 2 ** 20);
    expect((await checkPaths([large])).errors).toEqual([expect.stringMatching(/over the limit of 32 MiB/)]);
  });

  test.each(["", "\n", "Error: chart not found\n"])(
    "piped input that is only %j is an error",
    async (input) => {
      expect((await checkInput(input)).errors).toEqual([
        expect.stringMatching(/did the command that writes it fail/),
      ]);
    },
  );
});

describe("a file as people save it gives the same findings", () => {
  const files = {
    "a.yaml": `# first\n${secret()}data:\n  token: ${base64(TOKEN)}\n---\n${secret("b", KEPT)}`,
    "b.yaml": `# first\n{{- if .a }}\n${secret("{{ .b }}")}{{- end }}\n`,
    "c.tf": `# first\nresource "kubectl_manifest" "a" {\n  yaml_body = <<EOT\n${secret("c", KEPT)}EOT\n}\n`,
  };
  const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, "utf16le");
  test.each([
    ["as it is", (text: string) => text],
    ["with a byte-order mark", (text: string) => `\ufeff${text}`],
    ["with Windows line ends", (text: string) => text.replaceAll("\n", "\r\n")],
    ["from PowerShell", (text: string) => utf16(text.replaceAll("\n", "\r\n"))],
    ["in big-endian UTF-16", (text: string) => utf16(text).swap16()],
    ["in other scripts", (text: string) => text.replace(/first|Jenkins/g, "令牌 токен رمز 🔑")],
    ["in Latin-1", (text: string) => Buffer.from(text.replace(/first|Jenkins/g, "für"), "latin1")],
    ["with no-break spaces", (text: string) => text.replaceAll("  ", "\u00a0\u00a0")],
  ])("%s", async (_, save) => {
    const saved = Object.entries(files).map(([file, text]) => [file, save(text)]);
    expect(await checkFiles(Object.fromEntries(saved))).toMatchObject({
      errors: [],
      brief: [
        "a.yaml:2-11 ci/deployer unjustified",
        "a.yaml:11-11 ci/deployer-token value",
        "b.yaml:3-10 ci/* unjustified",
        "a.yaml:13-22 ci/b justified",
        "c.tf:2-15 ci/c justified",
      ],
    });
  });
});

describe("a token's value", () => {
  const packed = base64(gzipSync(TOKEN));
  const files = {
    "README.md": `Use\n\n    curl -H "Authorization: Bearer ${TOKEN}"\n`,
    "a b/[ü]#.env": `TOKEN=${packed}`,
    "build.log": `${TOKEN.slice(0, 60)}\u001b[0m${TOKEN.slice(60)}`,
    "fields.yaml": `${secret(TOKEN, { ...KEPT, [REASON]: packed }, TYPE, TOKEN)}---\n${secret("{{ .a }}", {}, "{{ .b }}")}`,
    "kept.yaml": `${secret("a", KEPT)}stringData:\n  token: ${TOKEN}\n---\n${secret()}`,
    "broken.yaml": `${secret()}a: *${TOKEN}\n---\n${secret()}a: !<${TOKEN}%> b\n`,
  };

  test("is found in any file, in a justified Secret too, and no output has it", async () => {
    const result = await checkFiles(files);
    const values = result.findings
      .filter(({ kind }) => kind === "value")
      .map(({ file, line }) => `${file}:${line}`);
    expect(values).toEqual(
      expect.arrayContaining([
        "README.md:3",
        "a b/[ü]#.env:1",
        "kept.yaml:12",
        "broken.yaml:9",
        "build.log:1",
      ]),
    );
    const outputs = [
      JSON.stringify(result),
      checkSarif(asResult(result), "1.0.0"),
      checkText(asResult(result), { paint: noColour }),
    ];
    for (const part of [...TOKEN.split("."), packed])
      expect(outputs.join("")).not.toContain(part.slice(0, 20));
  });

  test("the SARIF is valid against its schema, and has what GitHub needs", async () => {
    // The schema uses nothing in which its draft, the fourth, differs from Ajv's.
    const { $schema, id, ...schema } = JSON.parse(
      readFileSync("test/fixtures/sarif/sarif-2.1.0-rtm.5.json", "utf8"),
    );
    const validate = addFormats(new Ajv({ strict: false, unicodeRegExp: false })).compile(schema);
    const result = asResult(await checkFiles(files));
    const sarif = JSON.parse(checkSarif(result, "1.0.0"));
    expect([validate(sarif), validate.errors]).toEqual([true, null]);
    expect(validate({ ...sarif, runs: [{ results: [] }] })).toBe(false);

    const [{ tool, results, invocations }] = sarif.runs;
    const text = { text: expect.any(String) };
    for (const rule of tool.driver.rules)
      expect(rule).toMatchObject({ shortDescription: text, fullDescription: text, help: text });
    expect(new Set(results.map(({ ruleId }) => ruleId))).toEqual(
      new Set(tool.driver.rules.map(({ id }) => id)),
    );
    expect(results[1].locations[0].physicalLocation).toEqual({
      artifactLocation: { uri: "a%20b/%5B%C3%BC%5D%23.env" },
      region: { startLine: 1, endLine: 1 },
    });
    const hashes = results.map((one) => one.partialFingerprints.primaryLocationLineHash);
    expect(new Set(hashes).size).toBe(results.length);
    expect(invocations[0].executionSuccessful).toBe(false);

    const many = { ...result, findings: Array(25_001).fill({ ...result.findings[0], advice: "" }) };
    expect(JSON.parse(checkSarif(many, "1.0.0")).runs[0].results).toHaveLength(25_000);
  });
});
