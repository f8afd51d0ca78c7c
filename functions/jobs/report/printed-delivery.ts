import type { Scope } from "../../domain/fleet/scope.ts";
import { USUAL } from "../../domain/history/delivery.ts";
import type { Notification } from "../../domain/history/history-entry.ts";
import { mergeEscalations } from "../../domain/history/merge-escalations.ts";
import { alertsFor } from "../../domain/report/alerts.ts";
import type { ClusterReport } from "../../domain/report/cluster-view.ts";
import { entryInScope } from "../../domain/report/team-view.ts";
import type { Notifier } from "../../ports/notifier.ts";
import type { Services } from "../base/session.ts";
import { deliver } from "../history/deliver.ts";
import { type Outbox, pendingIn } from "../history/outbox.ts";

// The command's usual destination is its output. A scan delivers an outbox by printing all of it, and marks it only afterwards.

/** The report, led by whatever the outbox holds that its rows do not tell. Nothing is marked as delivered. */
export function withAlerts(
  services: Services,
  report: ClusterReport,
  outbox: Outbox,
  scope: Scope,
): ClusterReport {
  const alerts = unprinted(services, outbox).map((one) => entryInScope(one, scope));
  return { alerts: alertsFor(report, alerts), ...report };
}

export function unprinted(services: Services, outbox: Outbox): Notification[] {
  const waiting = pendingIn(services, outbox).filter(({ sentTo }) => !sentTo.includes(USUAL));
  return mergeEscalations(waiting.map(({ notification }) => notification)).map(
    ({ notification }) => notification,
  );
}

const DISCARDED = "the output goes to /dev/null. Keep it, or add a channel under notify";

/**
 * To be called once the report that `withAlerts` gave for this outbox has been printed in full. Output that is discarded
 * tells nobody, so it starts no notice. Gives why, where that holds one back.
 */
export async function markPrinted(
  services: Services,
  outbox: Outbox,
  isDiscarded: boolean,
): Promise<string[]> {
  const usual: Notifier = {
    publish: async (all) => ({ accepted: all.map(({ id }) => id), failure: null }),
    findUnheard: async (all) => ({ unheard: isDiscarded ? all.map(({ id }) => id) : [], doubt: DISCARDED }),
  };
  return (await deliver(services, { usual, channel: null }, outbox)).failures;
}

/** Whether these outboxes hold notices to deliver, in a state that shows no earlier notice as delivered. */
export function holdFirstNotices(outboxes: Outbox[]): boolean {
  const notices = outboxes
    .flatMap(({ tokens = [], withNotices }) => (withNotices ? tokens : []))
    .flatMap(({ history }) => history.filter(({ type }) => type === "notice"));
  return notices.length > 0 && notices.every(({ pending }) => pending);
}
