import { digest } from "../../domain/base/digest.ts";
import { figure } from "../../domain/base/wording.ts";
import { ADVICE } from "../../domain/check/advice.ts";
import type { CheckResult, Item } from "../../domain/check/result.ts";
import { json } from "../text.ts";
import { sentencesOf, tokenOf } from "./text.ts";

/** GitHub refuses a run with more. */
const MAX_RESULTS = 25_000;

const RULES = [
  {
    kind: "unjustified",
    level: "error",
    severity: "7.0",
    title: "A token Secret is declared without a justification",
    text: "A token Secret never expires. This one has no reason and end date that a scan would accept.",
  },
  {
    kind: "open",
    level: "warning",
    severity: "5.0",
    title: "A token Secret may be declared without a justification",
    text: "The files do not settle whether this is a token Secret, or whether it is justified.",
  },
  {
    kind: "value",
    level: "error",
    severity: "9.0",
    title: "A service-account token is committed",
    text: "Whoever can read the repository or its history can act as this ServiceAccount while the token works.",
  },
] as const;

/** SARIF reads brackets in a message as a link, and braces as a placeholder. */
function message(text: string): { text: string } {
  return { text: text.replace(/[\\[\]]/g, "\\$&").replace(/[{}]/g, "$&$&") };
}

/** SARIF 2.1.0, as GitHub's code scanning takes it. It has no snippets, since a line can hold a token. */
export function checkSarif({ findings, errors }: CheckResult, version: string): string {
  const occurrences = new Map<string, number>();
  const resultOf = (item: Item): object => {
    const { kind, file, line, endLine, advice } = item;
    // The line is left out, so that an alert stays the same one when lines are added above it.
    const hash = digest([kind, file, tokenOf(item)]);
    occurrences.set(hash, (occurrences.get(hash) ?? 0) + 1);
    const uri = file.split("/").map(encodeURIComponent).join("/");
    return {
      ruleId: `token-reaper/${kind}`,
      level: RULES.find((rule) => rule.kind === kind)?.level,
      message: message([`${tokenOf(item)}:`, ...sentencesOf(item), advice].join(" ")),
      locations: [{ physicalLocation: { artifactLocation: { uri }, region: { startLine: line, endLine } } }],
      partialFingerprints: { primaryLocationLineHash: `${hash}:${occurrences.get(hash)}` },
    };
  };
  const rules = RULES.map(({ kind, level, severity, title, text }) => ({
    id: `token-reaper/${kind}`,
    shortDescription: { text: title },
    fullDescription: { text },
    help: { text: ADVICE[kind] },
    defaultConfiguration: { level },
    properties: { tags: ["security"], "security-severity": severity },
  }));
  const cut = `only the first ${figure(MAX_RESULTS)} of ${figure(findings.length)} findings are listed`;
  const faults = [...errors.map((one) => one.message), ...(findings.length > MAX_RESULTS ? [cut] : [])];
  const invocation = {
    executionSuccessful: errors.length === 0,
    toolExecutionNotifications: faults.map((text) => ({ level: "error", message: message(text) })),
  };
  return json({
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [
      {
        tool: { driver: { name: "token-reaper", semanticVersion: version, rules } },
        invocations: [invocation],
        results: findings.slice(0, MAX_RESULTS).map(resultOf),
      },
    ],
  });
}
