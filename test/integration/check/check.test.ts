import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { load } from "js-yaml";
import { expect, test } from "vitest";
import { GUARD_NAME, guardFor, guardPolicy } from "../../../functions/domain/access/guard.ts";
import { mergePolicy } from "../../../functions/domain/policy/merge.ts";
import { builtCommand, scratchPath, tokenReaper } from "../../sandbox/command.ts";
import { command, plane, seed, useControlPlane } from "../../sandbox/setup.ts";
import { day, unusedToken } from "../../sandbox/tokens.ts";
import { actionlintProgram } from "../../sandbox/tools/actionlint.ts";
import { helmProgram } from "../../sandbox/tools/helm.ts";
import { kustomizeProgram } from "../../sandbox/tools/kustomize.ts";
import { needs } from "../../sandbox/tools/needs.ts";
import {
  checkInput,
  checkPaths,
  KEPT,
  REASON,
  repository,
  secret,
  TYPE,
  UNTIL,
} from "../../unit/check/repository.ts";

const withHelm = await needs(helmProgram());
const withKustomize = await needs(kustomizeProgram());
const withActionlint = await needs(actionlintProgram());
const PAGE = readFileSync("docs/check.md", "utf8");

useControlPlane();

const verdicts = ({ items }) => items.map((one) => `${one.namespace}/${one.name} ${one.kind}`).sort();

test(
  "a chart's findings are those of what helm renders, which also settles what was open",
  withHelm,
  async () => {
    const named = (name: string, annotations = {}, type = TYPE) =>
      secret(`{{ .Release.Name }}-${name}`, annotations, type, "");
    const chart = repository({
      "Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n",
      "values.yaml": `token: true\ntype: Opaque\nuntil: ${day(5)}\n`,
      "templates/_helpers.tpl": `{{- define "token" }}\n${named("helper")}{{- end }}\n`,
      "templates/helper.yaml": '{{ include "token" . }}',
      "templates/plain.yaml": `{{- if .Values.token }}\n${named("plain")}{{- end }}\n`,
      "templates/kept.yaml": named("kept", KEPT),
      "templates/dated.yaml": named("dated", { ...KEPT, [UNTIL]: "{{ .Values.until }}" }),
      "templates/typed.yaml": named("typed", {}, "{{ .Values.type }}"),
    });
    expect(verdicts(await checkPaths([chart], { namespace: "ci" }))).toEqual([
      "ci/*-dated open",
      "ci/*-helper unjustified",
      "ci/*-kept justified",
      "ci/*-plain unjustified",
      "ci/*-typed open",
    ]);
    const rendered = await checkInput(execFileSync(await helmProgram(), ["template", "web", chart]), {
      namespace: "ci",
    });
    expect(verdicts(rendered)).toEqual([
      "ci/web-dated justified",
      "ci/web-helper unjustified",
      "ci/web-kept justified",
      "ci/web-plain unjustified",
    ]);
    expect(rendered.findings.map(({ via }) => via)).toContain("app/templates/plain.yaml");
  },
);

test("a kustomization's findings are those of what kustomize builds", withKustomize, async () => {
  const generator = (name: string, options: object) => ({ name, type: TYPE, literals: ["a=b"], options });
  const root = repository({
    "base/token.yaml": secret("listed", { [UNTIL]: day(5) }),
    "base/kustomization.yaml": JSON.stringify({
      resources: ["token.yaml"],
      generatorOptions: { annotations: { [UNTIL]: day(-1) } },
      secretGenerator: [
        generator("ended", { disableNameSuffixHash: true }),
        generator("hashed", { annotations: { [UNTIL]: day(5) } }),
      ],
    }),
    "prod/kustomization.yaml": `resources: [../base]\nnamespace: prod\nnamePrefix: p-\nnameSuffix: -s\ncommonAnnotations: {${REASON}: Jenkins}\n`,
  });
  const expected = ["prod/p-ended-s unjustified", "prod/p-hashed-s-* justified", "prod/p-listed-s justified"];
  expect(verdicts(await checkPaths([root]))).toEqual(expected);
  const built = await checkInput(execFileSync(await kustomizeProgram(), ["build", join(root, "prod")]));
  expect(verdicts(built).map((one) => one.replace(/-\w{10} /, "-* "))).toEqual(expected);
});

test("the guard and a scan give the same verdicts on the same manifests", async () => {
  const cases = {
    kept: KEPT,
    today: { ...KEPT, [UNTIL]: day(0) },
    spaced: { ...KEPT, [UNTIL]: ` ${day(365)} ` },
    bare: {},
    ended: { ...KEPT, [UNTIL]: day(-1) },
    far: { ...KEPT, [UNTIL]: day(366) },
    forever: { ...KEPT, [UNTIL]: "forever" },
    "no-date": { ...KEPT, [UNTIL]: "30/06/2027" },
    "no-reason": { [UNTIL]: day(5) },
    "no-end": { [REASON]: "Jenkins" },
    blank: { ...KEPT, [REASON]: " " },
    placeholder: { ...KEPT, [REASON]: "TEXT" },
  };
  const manifests = Object.entries(cases).map(([name, annotations]) => secret(name, annotations));
  const passing = ["kept", "spaced", "today"];
  const { justified, findings } = await checkInput(manifests.join("---\n"));
  expect(justified.map(({ name }) => name).sort()).toEqual(passing);
  expect(findings).toHaveLength(manifests.length - passing.length);

  await seed.namespace("ci");
  await plane.request("POST", "/api/v1/namespaces/ci/serviceaccounts", { metadata: { name: "default" } });
  const create = async (manifest: string, query = "") =>
    (await plane.request("POST", `/api/v1/namespaces/ci/secrets${query}`, load(manifest))).status;
  for (const manifest of manifests) expect(await create(manifest)).toBe(201);
  const { tokens } = (await command.scan()).cluster;
  expect(tokens).toHaveLength(manifests.length);
  expect(tokens.flatMap((one) => (one.disposition === "justified" ? one.name : [])).sort()).toEqual(passing);

  const { policy, binding } = guardPolicy(guardFor({ mode: "deny", tokenHours: 48 }, mergePolicy()));
  const admission = "/apis/admissionregistration.k8s.io/v1";
  await plane.request("POST", `${admission}/validatingadmissionpolicies`, {
    metadata: { name: GUARD_NAME },
    spec: policy,
  });
  await plane.request("POST", `${admission}/validatingadmissionpolicybindings`, {
    metadata: { name: GUARD_NAME },
    spec: binding,
  });
  const tryNew = (manifest: string) => create(manifest.replace("  name: ", "  name: new-"), "?dryRun=All");
  await expect.poll(() => tryNew(secret()), { timeout: 60_000 }).toBe(422);
  const statuses = await Promise.all(manifests.map(tryNew));
  expect(statuses).toEqual(Object.keys(cases).map((name) => (passing.includes(name) ? 201 : 422)));
  await plane.remove(`${admission}/validatingadmissionpolicybindings/${GUARD_NAME}`);
});

test("with --state it says what the fleet knows, from any folder of the repository, and changes nothing", async () => {
  await seed.token(unusedToken("team/old"));
  await seed.token(unusedToken("team/busy", { lastUsed: day(-1) }));
  await command.apply();
  const root = repository({
    "deploy/tokens.yaml": ["old", "busy", "new"].map((name) => secret(name, {}, TYPE, "team")).join("---\n"),
    "deploy/main.tf": `resource "kubernetes_secret" "a" {\n  type = "${TYPE}"\n}\n`,
  });
  const items = () => readFileSync(join(command.state, "items"));
  const before = items();
  const result = await tokenReaper(["check", ".", "--state", command.state], { cwd: join(root, "deploy") });
  expect(result).toMatchObject({ code: 3, stderr: "" });
  expect(result.stdout.replace(/\s+/g, " ")).toMatch(
    new RegExp(
      [
        "deploy/main.tf:1-3",
        String.raw`deploy/tokens.yaml:1-8 team/old unjustified .* is invalidated in \S+ and has been unused for 200 days. Delete these lines.`,
        String.raw`deploy/tokens.yaml:10-17 team/busy .* is active in \S+ and was last used on ${day(-1)}.`,
        "team/new .* No scan has seen",
        "4 findings in 2 files",
      ].join(".*"),
    ),
  );
  expect(items()).toEqual(before);
});

test("it exits 0 when clean, 1 when a file could not be read, and 2 for a state that is not there", async () => {
  const [clean, broken, stateless] = await Promise.all([
    tokenReaper(["check", "-", "-o", "sarif"], { input: secret("a", KEPT) }),
    tokenReaper(["check", "-"], { input: `${secret("a", KEPT)}]` }),
    tokenReaper(["check", "-", "--state", await scratchPath()]),
  ]);
  expect([clean.code, clean.stderr, clean.json().runs[0].results]).toEqual([0, "", []]);
  expect(broken).toMatchObject({ code: 1, stdout: expect.stringContaining("incomplete") });
  expect(stateless).toMatchObject({ code: 2, stderr: expect.stringContaining("no state folder") });
});

test("identify points to check, for a folder and for a file that declares a token Secret", async () => {
  const root = repository({ "a.yaml": secret() });
  const { stderr } = await tokenReaper(["identify", root, join(root, "a.yaml"), "--offline"]);
  expect(stderr).toContain(`token-reaper check ${root} searches a folder`);
  expect(stderr).toMatch(/declared, without its value, in .*a.yaml; token-reaper check/);
});

test("the workflow in docs/check.md passes actionlint", withActionlint, async () => {
  const input = /```yaml\n(# \.github\/workflows\/.*?)```/s.exec(PAGE)?.[1];
  expect(input).toContain("token-reaper check");
  expect(spawnSync(await actionlintProgram(), ["-"], { input, encoding: "utf8" })).toMatchObject({
    status: 0,
    stdout: "",
  });
});

test("the hook in docs/check.md stops a commit for what is staged, not for what is on the disk", async () => {
  const root = repository({ "a.yaml": secret(), "policy.yml": "mode: report\n", ".gitignore": "a.yaml" });
  const bin = repository({
    "token-reaper": `#!/bin/sh\nexec "${process.execPath}" "${(await builtCommand()).bin}" "$@"\n`,
  });
  const env = { ...process.env, PATH: `${bin}:${process.env.PATH}`, GIT_CONFIG_GLOBAL: "/dev/null" };
  const git = (...args: string[]) =>
    spawnSync("git", ["-c", "user.name=a", "-c", "user.email=a@example.com", ...args], {
      cwd: root,
      env,
      encoding: "utf8",
    });
  rmSync(join(root, ".git"), { recursive: true });
  git("init");
  chmodSync(join(bin, "token-reaper"), 0o755);
  writeFileSync(join(root, ".git/hooks/pre-commit"), /```sh\n(#!.*?)```/s.exec(PAGE)?.[1] ?? "", {
    mode: 0o755,
  });
  git("add", "--force", ".");
  writeFileSync(join(root, "a.yaml"), secret("deployer", KEPT));
  expect(git("commit", "-m", "a")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("\na.yaml:1-8"),
  });
  git("add", "--force", ".");
  expect(git("commit", "-m", "a").status).toBe(0);
});
