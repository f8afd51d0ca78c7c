import { count, figure } from "../../../domain/base/wording.ts";
import { callsForAction } from "../../../domain/events/kinds.ts";
import { isUnjustified } from "../../../domain/report/register-view.ts";
import { statusOf, type TokenStatus } from "../../../domain/report/token-urgency.ts";
import { isBlind, isSeen } from "../claims.ts";
import { html, type Markup } from "../kit/markup.ts";
import type { PageModel } from "../page-model.ts";

/** The words for what calls for action at once, and for what can wait. */
function findings({ alerts, tokens, stale, clusters }: PageModel): { urgent: string[]; routine: string[] } {
  const some = (n: number, one: string, many?: string): string[] => (n > 0 ? [count(n, one, many)] : []);
  const statuses = tokens.map(statusOf);
  const having = (wanted: TokenStatus): number => statuses.filter((status) => status === wanted).length;
  const unused = tokens.filter(({ state }) => state === "unused").length;
  const pressing = alerts.filter(({ alert }) => callsForAction(alert)).length;
  const exempt = tokens.filter(({ state, reason }) => state === "unused" && reason === "exempt").length;
  const changes = alerts.filter(({ alert }) => alert.type !== "summary").length - pressing;
  return {
    urgent: [
      ...some(pressing, "alert"),
      ...some(having("locked out"), "lockout"),
      ...some(
        having("revoked, works again"),
        "revoked token that works again",
        "revoked tokens that work again",
      ),
      ...some(having("revoked, and tried"), "revoked token tried", "revoked tokens tried"),
      ...some(having("needed, and at risk"), "needed token at risk", "needed tokens at risk"),
      ...some(having("active again"), "token active again", "tokens active again"),
    ],
    routine: [
      ...some(changes, "change since the last scan", "changes since the last scan"),
      ...(unused > exempt ? [count(unused, "unused token")] : []),
      ...some(having("soon unused"), "token soon unused", "tokens soon unused"),
      ...some(having("under notice"), "token under notice", "tokens under notice"),
      ...some(having("to be removed"), "token to be removed", "tokens to be removed"),
      ...some(having("ready to delete"), "token ready to delete", "tokens ready to delete"),
      ...some(having("use unknown"), "token of unknown use", "tokens of unknown use"),
      ...some(tokens.filter(isUnjustified).length, "unjustified token"),
      ...some(stale.filter(({ state }) => state !== "resolved").length, "stale workload"),
      ...some(clusters.flatMap(({ rbacFindings }) => rbacFindings).length, "RBAC finding"),
    ],
  };
}

function line(tone: string, answer: string, reasons: string): Markup {
  return html`<p id="verdict" class="verdict ${tone}"><strong>${answer}</strong> ${reasons}</p>`;
}

/** The page's first line. It says "nothing to do" without a caveat only where no blind spot can hide anything. */
export function verdict(fleet: PageModel): Markup {
  const { clusters } = fleet;
  if (clusters.length === 0) return line("bad", "Unknown:", "no cluster was found.");
  const { urgent, routine } = findings(fleet);
  const found = [...urgent, ...routine].join(", ");
  const unseen = clusters.filter((cluster) => !isSeen(cluster)).length;
  const where = clusters.length > 1 ? ` in ${figure(unseen)} of ${figure(clusters.length)} clusters` : "";
  const caveat = unseen > 0 ? `There are blind spots${where}.` : "";
  const tone = urgent.length > 0 || clusters.some(isBlind) ? "bad" : "warn";
  if (clusters.every(isBlind) && urgent.length === 0)
    return line(tone, "Unknown:", `no cluster has a current result.${found && ` As last seen: ${found}.`}`);
  if (found) return line(tone, urgent.length > 0 ? "Act now:" : "To review:", `${found}. ${caveat}`);
  if (unseen > 0) return line(tone, "Nothing to do in what was seen.", caveat);
  return line("good", "Nothing to do.", "");
}
