import { count } from "../../domain/base/wording.ts";
import { describeScope } from "../../domain/fleet/scope.ts";
import type { Report } from "../../domain/report/cluster-view.ts";
import { narrowedTo } from "../../domain/report/team-view.ts";
import type { Origin } from "../shell-commands.ts";
import { minute } from "../text.ts";
import { html } from "./kit/markup.ts";
import { page } from "./kit/page.ts";
import { pageModelOf } from "./page-model.ts";
import { liveChart } from "./register/live-chart.ts";
import { remaining } from "./register/remaining.ts";
import { alerts } from "./sections/alerts.ts";
import { atRisk } from "./sections/at-risk.ts";
import { blindSpots } from "./sections/blind-spots.ts";
import { clusterTable } from "./sections/cluster-table.ts";
import { forOwners } from "./sections/for-owners.ts";
import { idleChart } from "./sections/idle-chart.ts";
import { leftoversSection } from "./sections/leftovers.ts";
import { lockouts } from "./sections/lockouts.ts";
import { rbacTable } from "./sections/rbac-table.ts";
import { staleTable } from "./sections/stale-table.ts";
import { timeline } from "./sections/timeline.ts";
import { tokenTable } from "./sections/token-table.ts";
import { totals } from "./sections/totals.ts";
import { verdict } from "./sections/verdict.ts";

/** The fleet report as one self-contained page. */
export function renderHtml(report: Report, origin: Origin = {}): string {
  const fleet = pageModelOf(report, origin);
  const { scope } = report;
  return page(
    `Service-account tokens${scope ? ` of ${describeScope(scope)}` : ""}, ${fleet.today}`,
    html`<header>
      <div><h1>Service-account tokens</h1>
      <p class="note">token-reaper's report on ${count(fleet.clusters.length, "cluster")}, made
      ${minute(report.generatedAt)}. All times are UTC.</p>
      ${scope ? html`<p id="scope"><strong>${narrowedTo(scope)}</strong></p>` : null}</div>
      <nav aria-label="Tables"><a href="#tokens">Tokens</a> <a href="#stale">Stale workloads</a>
      <a href="#rbac">RBAC findings</a> <a href="#clusters">Clusters</a></nav>
      </header>
      <main>
      ${verdict(fleet)}
      ${alerts(fleet)}
      ${blindSpots(fleet)}
      ${lockouts(fleet)}
      ${atRisk(fleet)}
      ${totals(fleet)}
      <div class="pair">${timeline(fleet)}${idleChart(fleet)}</div>
      <div class="pair uneven">${remaining(fleet)}${liveChart(fleet)}</div>
      ${forOwners(fleet)}
      ${tokenTable(fleet)}
      ${staleTable(fleet)}
      ${leftoversSection(report.clusters, origin)}
      ${rbacTable(fleet)}
      ${clusterTable(fleet)}
      </main>`,
  );
}
