import { collect } from "../../domain/base/collections.ts";
import type { ClusterRef } from "../../domain/base/names.ts";
import { refOf } from "../../domain/base/names.ts";
import { eventSeverity } from "../../domain/events/severity.ts";
import type { ClusterRecord } from "../../domain/fleet/cluster-record.ts";
import type { PauseRecord } from "../../domain/fleet/pause.ts";
import type { Noticed } from "../../domain/history/delivery.ts";
import { markSent, USUAL } from "../../domain/history/delivery.ts";
import {
  type HistorySubject,
  historyEntry,
  type Notification,
  WHOLE_CLUSTER,
} from "../../domain/history/history-entry.ts";
import type { Transition } from "../../domain/history/transition.ts";
import type { Cluster } from "../../domain/kubernetes/cluster.ts";
import { channelsFor, channelsOf } from "../../domain/policy/channels.ts";
import type { StaleFinding } from "../../domain/stale/finding.ts";
import { findingSubject } from "../../domain/stale/finding.ts";
import type { TokenRecord } from "../../domain/tokens/record.ts";
import { tokenSubject } from "../../domain/tokens/record.ts";
import type { Records, Versioned } from "../../ports/state.ts";
import type { Services } from "../base/session.ts";
import { update } from "../base/update-record.ts";

/** Stored records of one cluster, which may hold notifications that are still to be delivered. */
export interface Outbox {
  cluster: ClusterRef & Pick<Cluster, "aliases">;
  tokens?: TokenRecord[];
  findings?: StaleFinding[];
  clusterRecord?: ClusterRecord;
  pause?: PauseRecord;
  /** The outbox of the fleet's pause, which one cluster's pass takes along. */
  fleet?: Outbox;
  /**
   * The namespaces whose notices may be sent. Delivering a notice starts its period, so only an enforcing pass that
   * has just judged the token sends one.
   */
  withNotices: false | ((namespace: string) => boolean);
}

export async function storedOutbox({ state }: Services, clusterRecord: ClusterRecord): Promise<Outbox> {
  const { cluster } = clusterRecord;
  const [tokens, findings] = await Promise.all([
    collect(state.tokens.list(cluster.id)),
    collect(state.findings.list(cluster.id)),
  ]);
  return { cluster, tokens, findings, clusterRecord, withNotices: false };
}

export interface PendingNotification {
  notification: Notification;
  /** The channels that it goes to, beside the usual destination. */
  channels: string[];
  sentTo: string[];
  /** A notice that has not started, and that only the usual destination can bring to anyone. */
  needsListener: boolean;
  /** Marks notifications as accepted by a destination. Those of one record share this function. */
  acknowledge: (ids: ReadonlySet<string>, destination: string) => Promise<void>;
}

export function pendingIn(services: Services, outbox: Outbox): PendingNotification[] {
  const { state, now, policyFile } = services;
  const cluster = refOf(outbox.cluster);
  const all = channelsOf(policyFile.notify);
  const pendingOf = <T extends Versioned & Noticed & { namespace?: string }>(
    records: Records<T>,
    stored: T,
    subjectOf: (record: T) => HistorySubject,
  ): PendingNotification[] => {
    const { namespace = null } = stored;
    const maySend = (id: string): boolean =>
      id !== stored.notice?.id || (outbox.withNotices !== false && outbox.withNotices(namespace ?? ""));
    const transitions = stored.history.filter(({ pending, id }) => pending && maySend(id));
    if (transitions.length === 0) return [];

    const subject = subjectOf(stored);
    const addressee = { cluster: outbox.cluster, namespace, owner: subject.owner };
    const channelsOfOne = (transition: Transition): string[] =>
      channelsFor(all, addressee, { type: transition.type, severity: eventSeverity(transition) });
    let latest = stored;
    const acknowledge = async (ids: ReadonlySet<string>, destination: string): Promise<void> => {
      latest = await update(records, cluster.id, latest, (record) =>
        markSent(record, ids, destination, channelsOfOne, now()),
      );
    };
    return transitions.map((transition) => {
      const { id, sentTo = [] } = transition;
      const channels = channelsOfOne(transition);
      const needsListener = channels.length === 0 && id === stored.notice?.id && !stored.notice.deliveredAt;
      return {
        notification: historyEntry(transition, cluster, subject),
        channels,
        // If it was accepted there while a channel still matched, nobody had asked who listens.
        sentTo: needsListener ? sentTo.filter((one) => one !== USUAL) : sentTo,
        needsListener,
        acknowledge,
      };
    });
  };
  return [
    ...(outbox.fleet ? pendingIn(services, outbox.fleet) : []),
    ...(outbox.pause ? pendingOf(state.pauses, outbox.pause, () => WHOLE_CLUSTER) : []),
    ...(outbox.clusterRecord ? pendingOf(state.clusters, outbox.clusterRecord, () => WHOLE_CLUSTER) : []),
    ...(outbox.tokens ?? []).flatMap((record) => pendingOf(state.tokens, record, tokenSubject)),
    ...(outbox.findings ?? []).flatMap((record) => pendingOf(state.findings, record, findingSubject)),
  ];
}
