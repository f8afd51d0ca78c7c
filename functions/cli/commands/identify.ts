import { createReadStream, existsSync, statSync } from "node:fs";
import { type Command, Option } from "commander";
import { searchFile } from "../../adapters/leaks/search-file.ts";
import { searchText } from "../../adapters/leaks/search-text.ts";
import { InputError } from "../../domain/base/errors.ts";
import { instant } from "../../domain/base/time.ts";
import { count, someOf } from "../../domain/base/wording.ts";
import { FoundTokens, isCopied, type ObjectIdentity } from "../../domain/migration/found-tokens.ts";
import { type Identification, identification } from "../../domain/migration/identification.ts";
import { SearchedObjects } from "../../domain/migration/searched-objects.ts";
import { rememberCopies } from "../../jobs/migration/remember-copies.ts";
import { identificationJson, identificationText } from "../../render/migration/identification.ts";
import { addCommand, type OutputFlags } from "../options.ts";
import { complain, EXIT, failWith, print, progress, styleOf } from "../terminal.ts";
import { clusterAsker } from "../wiring/ask-clusters.ts";
import { copyStore } from "../wiring/operations.ts";

interface IdentifyFlags extends Omit<OutputFlags, "failOn"> {
  allContexts?: boolean;
  offline?: boolean;
  failOn?: "copy" | "live";
}

const TOKEN_AS_ARGUMENT =
  "an argument holds a token; give it in a file or on standard input, and clear it from your shell's history";

export function addIdentify(program: Command): void {
  const elsewhere = ["context", "api", "cluster"];
  addCommand(program, "identify", {
    summary: "find service-account tokens in any text, and say whose they are",
    description:
      "Find service-account tokens in any text, bare or in base64, and say whose they are and whether they work. It never prints, stores, sends or tries a token, and does not verify signatures. With --state, --table or --api it records where a Kubernetes object holds a copy, which keeps that token.",
    examples: [
      "token-reaper identify build.log --all-contexts",
      "kubectl get secrets -A -o json | token-reaper identify - --api $API",
      "token-reaper identify artifacts/* --offline --fail-on copy",
    ],
  })
    .argument("[files...]", "logs, kubeconfigs, lists of Secrets or any other text; - is standard input")
    .addOption(new Option("--all-contexts", "ask every context of the kubeconfig").conflicts(elsewhere))
    .addOption(
      new Option("--offline", "ask no cluster, and show only the claims").conflicts([
        ...elsewhere,
        "allContexts",
      ]),
    )
    .addOption(
      new Option(
        "--fail-on <finding>",
        "exit 3 on a token outside its own Secret, or only on one that works",
      ).choices(["copy", "live"]),
    )
    .action(runIdentify);
}

async function runIdentify(named: string[], flags: IdentifyFlags): Promise<void> {
  // An error repeats a file's name, and the check on every argument does not see a token deep inside base64.
  if (searchText(named.join(" ")).length > 0) throw new InputError(TOKEN_AS_ARGUMENT);
  if (named.length === 0 && process.stdin.isTTY)
    throw new InputError(
      "identify needs files, or text on standard input; to paste a token, give - and end with Ctrl-D",
    );
  const ask = flags.offline ? null : clusterAsker(flags, flags.allContexts ?? false);

  const found = new FoundTokens();
  const errors: string[] = [];
  const searched = new Map<string, SearchedObjects>();
  const forCheck = new Set<string>();
  const remembers = ask !== null && (flags.state ?? flags.table ?? flags.api) !== undefined;
  for (const file of new Set(named.length > 0 ? named : ["-"])) {
    const name = file === "-" ? "standard input" : file;
    progress(`reading ${name}`);
    const source = file === "-" ? process.stdin : createReadStream(file);
    const objects: ObjectIdentity[] = [];
    const onObject = (object: ObjectIdentity): unknown => remembers && objects.push(object);
    const onTokenType = (): unknown => forCheck.add(name);
    const faults = await searchFile(source, name, (claims, place) => found.add(claims, place), {
      onObject,
      onTokenType,
    });
    errors.push(...faults);
    if (file !== "-" && existsSync(file) && statSync(file).isDirectory())
      errors.push(`token-reaper check ${file} searches a folder for token values and declared token Secrets`);
    if (objects.length > 0)
      searched.set(name, new SearchedObjects(name, objects, faults.length + found.errors.length === 0));
  }

  const { tokens } = found;
  const identify = async (): Promise<Identification> => {
    const answers = ask && tokens.length > 0 ? await ask(tokens.map(({ claims }) => claims)) : [];
    return identification(tokens, answers, [...errors, ...found.errors], instant(Date.now()));
  };
  let result = await identify();
  if (searched.size > 0) {
    const change = await rememberCopies(copyStore(flags), result, searched);
    errors.push(...change.errors);
    if (change.found > 0)
      complain(`recorded ${count(change.found, "copy", "copies")}; a recorded copy keeps its token`);
    if (change.gone > 0)
      complain(`forgot ${count(change.gone, "copy", "copies")} that this search no longer finds`);
    if (change.found + change.gone + change.errors.length > 0) result = await identify();
  }
  const style = styleOf(flags);
  await print(
    flags.output === "json" ? identificationJson(result, style.origin) : identificationText(result, style),
  );
  if (tokens.length === 0 && forCheck.size > 0)
    complain(
      `a token Secret seems to be declared, without its value, in ${someOf([...forCheck], 3)}; token-reaper check reports those`,
    );
  judge(result, flags);
}

/** A gate passes only if no copy can be a token that works. */
function judge({ tokens, errors }: Identification, { failOn, offline }: IdentifyFlags): void {
  const copies = tokens.filter(isCopied);
  const unsettled = [
    ...tokens.filter(({ status }) => status === "unknown" && !offline),
    ...copies.filter(({ status }) => failOn === "live" && status === (offline ? "unknown" : "not-found")),
  ];
  failWith(errors.map(({ message }) => message));
  if (unsettled.length > 0)
    failWith([`could not tell whether ${count(unsettled.length, "token works", "tokens work")}`]);
  if (!copies.some(({ status }) => failOn === "copy" || status === failOn)) return;
  complain(`found what --fail-on names: ${failOn}`);
  process.exitCode = EXIT.findings;
}
