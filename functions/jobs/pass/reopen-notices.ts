import { collect } from "../../domain/base/collections.ts";
import { predatesRecovery, WHY_NEW_NOTICE } from "../../domain/fleet/pause.ts";
import { noticeEvent, reopenNotice } from "../../domain/history/delivery.ts";
import { channelsFor, channelsOf } from "../../domain/policy/channels.ts";
import type { StaleFinding } from "../../domain/stale/finding.ts";
import { noticeChannels, voidNotice } from "../../domain/tokens/notice.ts";
import { decide } from "../../domain/tokens/rules/decide.ts";
import { FLEET } from "../../ports/state.ts";
import { decisionInputOf, type Judging, type Pass } from "../base/pass.ts";
import { actorOf } from "../base/session.ts";
import { update } from "../base/update-record.ts";
import { pauseRecordOf } from "../fleet/pause.ts";
import type { LiveEntry } from "../tokens/entry.ts";

/** Voids the notices that started before the table was recovered. */
export async function voidNoticesOfCopy(pass: Judging, entries: LiveEntry[]): Promise<LiveEntry[]> {
  if (!entries.some(({ record }) => record.notice?.deliveredAt)) return entries;
  const { recoveredAt } = await pauseRecordOf(pass, FLEET);
  return entries.map((entry) =>
    predatesRecovery(entry.record, recoveredAt)
      ? { ...entry, record: voidNotice(entry.record, WHY_NEW_NOTICE, actorOf(pass)) }
      : entry,
  );
}

/** Makes the notice due again for each token that has a channel which has not had it. */
export function reopenTokenNotices(pass: Judging, entries: LiveEntry[]): LiveEntry[] {
  const { cluster, policyFile } = pass;
  const all = channelsOf(policyFile.notify);
  return entries.map((entry) => {
    const { notice, namespace } = entry.record;
    // A pass that only reports would stop the period, and could not start it again.
    if (notice === null || (pass.apply && !pass.enforcesIn(namespace))) return entry;
    const record = reopenNotice(entry.record, noticeChannels(all, cluster, entry.record));
    const isDue = record !== entry.record && decide(record, decisionInputOf(pass)).action === "notify";
    return isDue ? { ...entry, record } : entry;
  });
}

/** The same for the notices that come before evictions. */
export async function reopenEvictionNotices(pass: Pass): Promise<void> {
  const { state, cluster, policyFile, scope } = pass;
  const all = channelsOf(policyFile.notify);
  if (all.length === 0) return;
  for (const finding of await collect(state.findings.list(cluster.id))) {
    const { namespace } = finding;
    const { owner } = finding.facts;
    const isInScope = namespace === (scope.namespace ?? namespace) && owner === (scope.owner ?? owner);
    if (!isInScope || !pass.enforcesIn(namespace)) continue;
    const channels = channelsFor(all, { cluster, namespace, owner }, noticeEvent(finding, "none"));
    await update(state.findings, cluster.id, finding, (latest: StaleFinding) =>
      reopenNotice(latest, channels),
    );
  }
}
