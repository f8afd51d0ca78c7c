import { count, figure } from "../../../domain/base/wording.ts";
import { isEnforced } from "../../../domain/report/coming-steps.ts";
import { isLockout } from "../../../domain/report/token-view.ts";
import { isBlind, isSeen, type Subject } from "../claims.ts";
import { toView } from "../kit/links.ts";
import { html, type Markup } from "../kit/markup.ts";
import { section } from "../kit/page.ts";
import type { FleetToken, PageModel } from "../page-model.ts";
import { passChoices } from "./cluster-table.ts";

/** A tile leads to the rows that it counts: a section, and the one view in which they are all shown. */
interface Rows {
  section: string;
  view?: Record<string, string>;
}

function tile(value: string, label: string, note: string, tone: string, { section, view }: Rows): Markup {
  return html`<li class="${tone}"><a ${toView(section, view)}>
    <strong>${value}</strong> ${label} <span class="note">${note}</span></a></li>`;
}

/** Counts the clusters that are worst off. */
function clusterTile(clusters: PageModel["clusters"]): Markup {
  const having = (choice: string): number =>
    clusters.filter((one) => passChoices(one).includes(choice)).length;
  const worst = ["blind", "partial"].find((choice) => having(choice) > 0) ?? "complete";
  const n = having(worst);
  const label = `${n === 1 ? "cluster" : "clusters"} ${{ blind: "blind", partial: "read in part" }[worst] ?? "read in full"}`;
  const note =
    n === clusters.length
      ? `of ${figure(n)}`
      : `of ${figure(clusters.length)}; ${figure(having("complete"))} read in full`;
  const tone = { blind: "bad", partial: "warn" }[worst] ?? "";
  return tile(figure(n), label, note, tone, { section: "clusters", view: { "clusters.last-pass": worst } });
}

function tiles({ clusters, tokens, stale }: PageModel): Markup[] {
  const inState = (wanted: FleetToken["state"]): FleetToken[] =>
    tokens.filter(({ state }) => state === wanted);
  const unused = inState("unused");
  const deleted = inState("deleted").length;
  const manual = tokens.filter(({ kind }) => kind === "manual").length;
  const admins = unused.filter(({ powers }) => powers.includes("cluster-admin")).length;
  const lockouts = tokens.filter(isLockout).length;
  const expired = stale.filter(({ state }) => state === "expired").length;
  const findings = clusters.flatMap(({ rbacFindings }) => rbacFindings);
  const minters = findings.filter(({ type }) => type === "mints-any-token").length;

  const total = (
    n: number,
    subject: Subject,
    label: string,
    note: string,
    tone: string,
    rows: Rows,
  ): Markup => {
    if (n > 0) return tile(figure(n), label, note, tone, rows);
    // Behind a blind spot, a total of zero would wrongly say that all is clean.
    const seen = clusters.filter((cluster) => isSeen(cluster, subject)).length;
    if (seen === 0) return tile("?", label, "unknown", "", rows);
    return tile(
      "0",
      label,
      seen < clusters.length ? `unknown in ${count(clusters.length - seen, "cluster")}` : note,
      "",
      rows,
    );
  };
  const withStatus = (status: string): Rows => ({ section: "tokens", view: { "tokens.status": status } });
  return [
    clusterTile(clusters),
    total(
      tokens.length - deleted,
      "tokens",
      "token Secrets",
      deleted > 0 ? `and ${figure(deleted)} deleted` : `${figure(manual)} manual`,
      "",
      withStatus("live"),
    ),
    total(
      unused.length,
      "use",
      "unused",
      `${figure(admins)} with cluster-admin`,
      "warn",
      withStatus("unused"),
    ),
    total(
      inState("invalidated").length,
      "tokens",
      "invalidated",
      `${figure(lockouts)} locked out`,
      "",
      withStatus("invalidated"),
    ),
    total(stale.length, "stale", "stale workloads", `${figure(expired)} past the deadline`, "warn", {
      section: "stale",
    }),
    total(findings.length, "rbac", "RBAC findings", `${figure(minters)} can mint any token`, "warn", {
      section: "rbac",
    }),
  ];
}

function remarks({ clusters, tokens }: PageModel): Markup[] {
  const said: Markup[] = [];
  if (clusters.some(isBlind)) {
    const lastSeen = tokens.filter(({ cluster }) => isBlind(cluster)).length;
    said.push(html`Blind clusters may hold more.
      ${lastSeen > 0 && `The totals include ${count(lastSeen, "token")} from them, as last seen.`}`);
  }
  if (tokens.length > 0 && !tokens.some((token) => isEnforced(token, token.cluster)))
    said.push(html`No token here is being enforced, so token-reaper changes none of them by itself.`);
  for (const kind of ["manual", "auto-generated"]) {
    const kept = tokens.filter((token) => token.reason === "kind-not-enforced" && token.kind === kind).length;
    if (kept > 0) {
      said.push(html`${count(kept, `${kind} token is`, `${kind} tokens are`)} kept as
        <code>kind-not-enforced</code>. To retire ${kept === 1 ? "it" : "them"}, add <code>${kind}</code> to
        <code>kinds</code> in the policy.`);
    }
  }
  return said;
}

export function totals(fleet: PageModel): Markup {
  return section(
    "totals",
    "Fleet totals",
    html`<ul class="tiles">${tiles(fleet)}</ul>${remarks(fleet).map((said) => html`<p class="remark">${said}</p>`)}`,
  );
}
