import { uniq } from "es-toolkit";
import { qualified } from "../../../domain/base/names.ts";
import { someOf } from "../../../domain/base/wording.ts";
import { mostPowerfulFirst } from "../../../domain/events/severity.ts";
import { labelsAmong } from "../../../domain/fleet/cluster-label.ts";
import type { ClusterView } from "../../../domain/report/cluster-view.ts";
import { describeLeftover, removalCommand } from "../../leftovers.ts";
import { type Origin, shellFor } from "../../shell-commands.ts";
import { html, type Markup } from "../kit/markup.ts";
import { command, folded, section } from "../kit/page.ts";

const MAX_SHOWN = 5;

/** Null where there is nothing to say. */
export function leftoversSection(clusters: readonly ClusterView[], origin: Origin): Markup | null {
  const labelOf = labelsAmong(clusters);
  const leftovers = clusters
    .flatMap((cluster) => (cluster.leftovers ?? []).map((leftover) => ({ leftover, cluster })))
    .sort((a, b) => mostPowerfulFirst(a.leftover, b.leftover));
  const incomplete = clusters.filter(({ leftoverCheck }) => leftoverCheck?.isComplete === false);
  if (leftovers.length + incomplete.length === 0) return null;

  const items = leftovers.map(({ leftover, cluster }) => {
    const { powers, owner, doubt } = leftover;
    const removal = removalCommand(leftover, shellFor(cluster, origin));
    return html`<li class="${doubt ? "info" : powers.length > 0 ? "bad" : "warn"}">
      <span class="kind">${doubt ? "May be in use" : (powers[0] ?? "Unused")}</span>
      <div><strong>${qualified(leftover)}</strong> in ${labelOf(cluster)}${owner && `, owner ${owner}`}. ${describeLeftover(leftover)}
      ${removal && html`<details><summary>The command that removes it</summary>${command(removal)}</details>`}</div></li>`;
  });
  const checks = uniq(
    [...leftovers.map(({ cluster }) => cluster), ...incomplete].map((one) => one.leftoverCheck?.detail),
  );
  return section(
    "leftovers",
    "Leftover ServiceAccounts",
    html`<p class="lead">These have lost their last token Secret, still have bindings, and have no user that we know of. token-reaper never removes them.</p>
      ${items.length > 0 && folded(items, MAX_SHOWN)}
      <p class="note remark">${checks.join(" ")}
      ${incomplete.length > 0 && `The list is not complete for ${someOf(incomplete.map(labelOf), MAX_SHOWN)}.`}</p>`,
  );
}
