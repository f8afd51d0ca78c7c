import { compact } from "es-toolkit";
import { groupBy } from "../domain/base/collections.ts";
import { qualified, type TokenName } from "../domain/base/names.ts";
import { count } from "../domain/base/wording.ts";
import { labelsAmong, type NamedCluster } from "../domain/fleet/cluster-label.ts";
import type { TokenChange, TokenView } from "../domain/report/token-view.ts";
import { placesKeeping } from "../domain/tokens/copies.ts";
import { describeJustification } from "./justification-text.ts";
import { type Origin, shellFor } from "./shell-commands.ts";
import { table } from "./terminal/table.ts";
import { annotationFor, setAside, type Terms, unreadWarning, type Verb } from "./terminal/token-change.ts";
import { blocks, paragraph } from "./text.ts";

export type MarkVerb = Exclude<Verb, "restore" | "revoke">;
export type MarkTerms = Terms & { quietFor?: number; ignoreReferences?: boolean };
export type Chosen = Pick<TokenChange, "cluster" | "token">;

/** One without a token is about a whole cluster. */
export interface Failure {
  cluster: NamedCluster | null;
  token: TokenName | null;
  message: string;
}

export interface Outcome {
  tokens: TokenChange[];
  failures: Failure[];
}

function tokenTable(tokens: Chosen[], notesOf: (token: TokenView) => (string | false | null)[]): string[] {
  if (tokens.length === 0) return [];
  const labelOf = labelsAmong(tokens.map(({ cluster }) => cluster));
  return table(
    ["CLUSTER", "TOKEN", "OWNER", "LAST USED", "DISPOSITION"],
    tokens.map(({ cluster, token }) => ({
      cells: [labelOf(cluster), qualified(token), token.owner, token.lastUsed, token.disposition],
      notes: compact(notesOf(token)),
    })),
  );
}

/** What is about to be done, with what a person might not expect of it. */
export function proposalText(verb: MarkVerb, chosen: Chosen[], terms: MarkTerms): string {
  const tokens = count(chosen.length, "token");
  const quiet = terms.quietFor ? `, with a quiet period of ${count(terms.quietFor, "day")}` : "";
  const references = terms.ignoreReferences ? ", and sets aside what refers to each" : "";
  const sentences: Record<MarkVerb, string> = {
    exempt: `This exempts ${tokens} until ${terms.until}:`,
    liftExemption: `This lifts any exemption that token-reaper exempt has given to ${tokens}:`,
    retire: `This marks ${tokens} for retirement${quiet}${references}:`,
    liftRetirement: `This removes any mark for retirement from ${tokens}:`,
  };
  return blocks(
    paragraph(sentences[verb]),
    tokenTable(chosen, (token) => [
      token.justification && `exempt now: ${describeJustification(token.justification)}`,
      ...(verb === "retire" ? placesKeeping(token) : []).map(
        (place) => `the copy in ${place} will no longer keep it`,
      ),
    ]),
  );
}

export function changesText(verb: MarkVerb, { tokens, failures }: Outcome): string {
  const changed = tokens.filter((one) => one.changed).length;
  const done: Record<MarkVerb, string> = {
    exempt: `Exempted ${count(changed, "token")}.`,
    liftExemption: `Lifted the exemption of ${count(changed, "token")}.`,
    retire: `Marked ${count(changed, "token")} for retirement.`,
    liftRetirement: `Removed the mark for retirement from ${count(changed, "token")}.`,
  };
  const sentences = [
    done[verb],
    tokens.length > changed && `${count(tokens.length - changed, "token")} needed no change.`,
    failures.length > 0 &&
      `There ${failures.length === 1 ? "was" : "were"} ${count(failures.length, "failure")}.`,
  ];
  return blocks(
    tokenTable(tokens, (token) => [
      token.state === "invalidated" && "It is invalidated, and gets 401 until it is restored.",
      verb === "retire" && setAside(token),
      verb === "retire" && token.disposition === "justified" && "Its exemption holds it.",
      verb === "liftExemption" &&
        token.justification &&
        `still exempt: ${describeJustification(token.justification)}`,
      (verb === "exempt" || verb === "retire") && token.whyUnjustified,
    ]),
    paragraph(compact(sentences).join(" ")),
  );
}

export function failureLines(failures: Failure[]): string[] {
  const labelOf = labelsAmong(failures.flatMap(({ cluster }) => cluster ?? []));
  return failures.map(({ cluster, token, message }) =>
    compact([
      cluster && labelOf(cluster),
      token && !message.includes(qualified(token)) && qualified(token),
      message,
    ]).join(": "),
  );
}

/** Empty where there is no such token. */
export function unreadText(unread: Chosen[], holder: string, terms: Terms, origin: Origin): string {
  const labelOf = labelsAmong(unread.map(({ cluster }) => cluster));
  const parts = [...groupBy(unread, ({ cluster }) => labelOf(cluster))].map(([label, here]) => [
    ...paragraph(unreadWarning(holder, label, terms)),
    ...here.map(({ cluster, token }) => `  ${annotationFor(token, terms, shellFor(cluster, origin))}`),
  ]);
  return parts.length > 0 ? blocks(...parts) : "";
}
