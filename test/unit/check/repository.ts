import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { readFiles } from "../../../functions/adapters/repository/read-files.ts";
import { parsePolicy } from "../../../functions/domain/policy/parse.ts";
import { check } from "../../../functions/jobs/check/check.ts";
import { temporaryFolder } from "../../sandbox/process/leftovers.ts";
import { day } from "../../sandbox/tokens.ts";

export const TYPE = "kubernetes.io/service-account-token";
export const UNTIL = "token-reaper/keep-until";
export const REASON = "token-reaper/keep-reason";
export const KEPT = { [UNTIL]: day(30), [REASON]: "Jenkins cannot use IAM" };

/** Eight lines, and one more for each annotation. */
export const secret = (name = "deployer", annotations = {}, type = TYPE, namespace = "ci") =>
  [
    "apiVersion: v1",
    "kind: Secret",
    "metadata:",
    `  name: ${name}`,
    namespace ? `  namespace: ${namespace}` : "  labels: {}",
    "  annotations:",
    "    kubernetes.io/service-account.name: default",
    ...Object.entries(annotations).map(([key, value]) => `    ${key}: ${JSON.stringify(value)}`),
    `type: ${type}\n`,
  ].join("\n");

export const indent = (text: string, by: number) => text.replace(/^(?=.)/gm, " ".repeat(by));

type Files = Record<string, string | Buffer>;
let base: string | undefined;
let made = 0;

export function repository(files: Files): string {
  base ??= temporaryFolder("check").path;
  const root = join(base, String(++made));
  // Git takes these three for a repository, and running git init for each would take longer than the tests.
  const git = {
    ".git/HEAD": "ref: refs/heads/main\n",
    ".git/objects/info/packs": "",
    ".git/refs/heads/.keep": "",
  };
  for (const [file, contents] of Object.entries({ ...git, ...files })) {
    mkdirSync(dirname(join(root, file)), { recursive: true });
    writeFileSync(join(root, file), contents);
  }
  return root;
}

/** Runs the command's job in this process. `brief` has a line for each declaration and value. */
export async function checkPaths(paths: string[], options = {}) {
  const { policy, cluster, namespace, exclude = [], input = "", withReads = null } = options;
  const contents = await readFiles(paths, exclude, () => Readable.from([Buffer.from(input)]));
  const policyFile = policy ? parsePolicy(policy, "policy") : {};
  const result = await check(contents, { policyFile, cluster, namespace, withReads, now: Date.now() });
  const items = [...result.findings, ...result.justified];
  return {
    ...result,
    items,
    errors: result.errors.map(({ message }) => message),
    brief: items.map(
      (one) => `${one.file}:${one.line}-${one.endLine} ${one.namespace}/${one.name} ${one.kind}`,
    ),
  };
}

export const checkFiles = (files: Files, options = {}) => checkPaths([repository(files)], options);
export const checkInput = (input: string | Buffer, options = {}) => checkPaths(["-"], { ...options, input });
