import { existsSync } from "node:fs";
import { type Command, Option } from "commander";
import manifest from "../../../package.json" with { type: "json" };
import { readPolicy } from "../../adapters/files/read-policy.ts";
import { readFiles } from "../../adapters/repository/read-files.ts";
import { InputError } from "../../domain/base/errors.ts";
import { namespaceName } from "../../domain/base/names.ts";
import { check, type WithReads } from "../../jobs/check/check.ts";
import { checkSarif } from "../../render/check/sarif.ts";
import { checkText } from "../../render/check/text.ts";
import { json } from "../../render/text.ts";
import { addCommand, single, type TargetFlags } from "../options.ts";
import { EXIT, failWith, print, progress, styleOf } from "../terminal.ts";
import { withOperations } from "../wiring/operations.ts";

interface CheckFlags extends TargetFlags {
  output: "table" | "json" | "sarif";
  namespace?: string;
  exclude?: string[];
}

export function addCheck(program: Command): void {
  addCommand(program, "check", {
    summary: "find token Secrets and token values in a repository or in rendered manifests",
    description:
      "Find the token Secrets that YAML, JSON, Helm templates, Kustomize and Terraform declare without a justification, and committed token values. It needs no cluster, runs nothing that it finds and shows no value. With --state, --table or --api it says what the fleet knows of each token. It exits 3 on a finding.",
    flags: ["state", "table", "api", "cluster"],
    formats: ["table", "json", "sarif"],
    examples: [
      "token-reaper check . --policy policy.yml",
      "helm template ./chart | token-reaper check - --namespace ci",
      "token-reaper check . --api $API --output sarif > token-reaper.sarif",
    ],
  })
    .argument("<paths...>", "files and folders; - is standard input")
    // The shared --policy cannot go with --api. Here it judges the files, wherever the fleet is read.
    .addOption(single(new Option("--policy <file>", "the policy whose exemptions and limits count")))
    .addOption(single(new Option("-n, --namespace <name>", "the namespace of a Secret that names none")))
    .option(
      "--exclude <pattern>",
      "leave out what this line of a .gitignore would; can be repeated",
      (pattern: string, earlier: string[] = []) => [...earlier, pattern],
    )
    .action(runCheck);
}

async function runCheck(paths: string[], flags: CheckFlags): Promise<void> {
  const { cluster, namespace, exclude = [], state, table, api, output } = flags;
  const policyFile = readPolicy(flags.policy);
  if (!namespaceName.optional().safeParse(namespace).success)
    throw new InputError("--namespace expects the name of one namespace, such as ci");
  if (state !== undefined && !existsSync(state))
    throw new InputError(`there is no state folder ${state}; give the one that scan --apply uses`);
  const withReads: WithReads | null =
    (state ?? table ?? api) === undefined ? null : (work) => withOperations(flags, work);

  progress("reading");
  const contents = await readFiles(paths, exclude, () => process.stdin);
  const result = await check(contents, { policyFile, cluster, namespace, withReads, now: Date.now() });
  if (output === "table") await print(checkText(result, styleOf(flags)));
  else await print(output === "json" ? json(result) : checkSarif(result, manifest.version));

  failWith(result.errors.map(({ message }) => message));
  if (result.findings.length > 0) process.exitCode = EXIT.findings;
}
