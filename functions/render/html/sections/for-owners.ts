import { uniq } from "es-toolkit";
import { earlier } from "../../../domain/base/time.ts";
import { REASON_PLACEHOLDER, suggestedEnd } from "../../../domain/tokens/keep-command.ts";
import { ANY_TOKEN } from "../../notifications/parts.ts";
import { shellFor } from "../../shell-commands.ts";
import { html, type Markup } from "../kit/markup.ts";
import { command, section } from "../kit/page.ts";
import type { PageModel } from "../page-model.ts";

const WORDS = {
  Unjustified: "It is not on its way out, and has no reason to stay with an end date. Keep it, or retire it.",
  Retire: "Once nobody uses it, its owner gets a notice. It is then invalidated, and later deleted.",
  Invalidate: "A label makes the cluster refuse it with 401. Removing that label makes it work again.",
  Severity: "How much harm its powers allow. With cluster-admin it is critical.",
};

/** The page's words, and an owner's three answers. Rows open to the same commands, but not on paper or in a mail preview. */
export function forOwners({ clusters, tokens, today }: PageModel): Markup | null {
  if (tokens.length === 0) return null;
  const shell = shellFor({ id: null, name: "CONTEXT" }, {});
  const terms = clusters.flatMap(({ ownerTerms }) => ownerTerms ?? []);
  const until =
    terms.length > 0 ? terms.map((one) => one.keepUntil).reduce(earlier) : suggestedEnd(Date.parse(today));
  const patterns = uniq(terms.flatMap(({ reasonPattern }) => reasonPattern ?? []));
  const ownerKeys = uniq(terms.flatMap(({ ownerKey }) => ownerKey ?? []));
  const answers = Object.entries({
    "To keep it": [shell.kubectlKeep(ANY_TOKEN, until)],
    "To retire it": [shell.kubectlRetire(ANY_TOKEN)],
    "If it is not yours": ownerKeys.map((key) => shell.kubectlHandOver(ANY_TOKEN, key)),
  }).filter(([, lines]) => lines.length > 0);
  return section(
    "owners",
    "If a token is yours",
    html`<div class="card"><dl>
    ${Object.entries(WORDS).map(([word, meaning]) => html`<dt>${word}</dt><dd>${meaning}</dd>`)}
    ${answers.map(([purpose, lines]) => html`<dt>${purpose}</dt><dd>${lines.map(command)}</dd>`)}</dl>
    <p class="note remark">Write your reason in place of ${REASON_PLACEHOLDER}.
    ${patterns.length > 0 && `A reason to keep a token must match ${patterns.join(" or ")}.`}
    ${tokens.some(({ needsReview }) => needsReview) && 'No annotation justifies a token that "needs review": ask the platform team.'}
    <span class="hint">A token's row opens to these commands, filled in.</span></p></div>`,
  );
}
