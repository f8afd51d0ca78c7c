import { chunk, partition, uniq } from "es-toolkit";
import { groupBy } from "../../domain/base/collections.ts";
import { isUrgent } from "../../domain/events/kinds.ts";
import { USUAL } from "../../domain/history/delivery.ts";
import type { Notification } from "../../domain/history/history-entry.ts";
import { type Merged, mergeEscalations } from "../../domain/history/merge-escalations.ts";
import { channelsOf } from "../../domain/policy/channels.ts";
import type { Notifier, Notifiers } from "../../ports/notifier.ts";
import { Deadline } from "../base/deadline.ts";
import { inBatches } from "../base/in-batches.ts";
import type { Services } from "../base/session.ts";
import type { Outbox, PendingNotification } from "./outbox.ts";
import { pendingIn } from "./outbox.ts";
import { withoutUnheard } from "./unheard.ts";

/** More lines than this make a digest that nobody reads. A notifier splits one that is still too long for it. */
const MAX_DIGEST_LENGTH = 250;

/** Each urgent notification by itself, then one digest for each owner. */
function inMessages(pending: Merged[], maxLength: number): Merged[][] {
  const [urgent, others] = partition(pending, ({ notification }) => isUrgent(notification));
  const byOwner = groupBy(others, ({ notification: { cluster, owner } }) =>
    JSON.stringify([cluster.id, owner]),
  );
  return [...urgent.map((one) => [one]), ...[...byOwner.values()].flatMap((all) => chunk(all, maxLength))];
}

/**
 * Delivers at least once: a notification stays in its record until each of its destinations has accepted it.
 * Gives what the usual destination took or is urgent or critical, and the cause of each failure.
 */
export async function deliver(
  services: Services,
  notifiers: Notifiers,
  outbox: Outbox,
  deadline = new Deadline(),
  channelDeadline = deadline,
): Promise<{ announced: Notification[]; failures: string[] }> {
  const pending = pendingIn(services, outbox);
  const announced: Notification[] = [];
  const failures: string[] = [];

  async function sendAll(
    destination: string,
    notifier: Notifier,
    wanted: PendingNotification[],
    maxLength = MAX_DIGEST_LENGTH,
  ): Promise<void> {
    const limit = destination === USUAL ? deadline : channelDeadline;
    const unsent = new Map(
      wanted.filter(({ sentTo }) => !sentTo.includes(destination)).map((one) => [one.notification.id, one]),
    );
    const merged = mergeEscalations([...unsent.values()].map(({ notification }) => notification));
    for (const message of inMessages(merged, maxLength)) {
      if (limit.saysStop()) return;
      const notifications = message.map(({ notification }) => notification);
      const { accepted, failure, isRefusal } = await notifier.publish(notifications);
      const taken = new Set(accepted);
      const ids = new Set(message.flatMap((one) => (taken.has(one.notification.id) ? one.ids : [])));
      const done = [...ids].flatMap((id) => unsent.get(id) ?? []);
      await inBatches(uniq(done.map(({ acknowledge }) => acknowledge)), (acknowledge) =>
        acknowledge(ids, destination),
      );
      if (done.length > 0) limit.progress();
      if (destination === USUAL)
        announced.push(
          ...notifications.filter((one) => taken.has(one.id) || isUrgent(one) || one.severity === "critical"),
        );
      if (failure === null) continue;
      if (!failures.includes(failure)) failures.push(failure);
      // A channel that is down would cost a timeout for each message. Refusals are no progress, so they need a limit too.
      if (destination !== USUAL && (!isRefusal || limit.isNear)) return;
    }
  }

  if (notifiers.usual) {
    const { heard, failure } = await withoutUnheard(notifiers.usual, pending);
    if (failure !== null) failures.push(failure);
    await sendAll(USUAL, notifiers.usual, heard);
  }
  for (const channel of channelsOf(services.policyFile.notify)) {
    const wanted = pending.filter(({ channels }) => channels.includes(channel.name));
    // A webhook gets one event in each request, and each is recorded before the next is sent.
    const maxLength = channel.kind === "webhook" ? 1 : MAX_DIGEST_LENGTH;
    if (notifiers.channel) await sendAll(channel.name, notifiers.channel(channel), wanted, maxLength);
  }
  // If the policy has dropped the one destination that was missing, nothing is left to send, only to record.
  const settled = pending.filter(({ channels, sentTo }) =>
    [USUAL, ...channels].every((one) => sentTo.includes(one)),
  );
  for (const { notification, acknowledge } of settled) await acknowledge(new Set([notification.id]), USUAL);
  return { announced, failures };
}
