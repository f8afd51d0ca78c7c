import { type Mailing, mailingsOf } from "../../domain/campaign/mailings.ts";
import type { CampaignMessage } from "../../domain/campaign/messages.ts";
import { CLAIM_TIME, dueRound, NO_ROUND } from "../../domain/campaign/round.ts";
import { USUAL } from "../../domain/history/delivery.ts";
import { channelsOf } from "../../domain/policy/channels.ts";
import type { Notifier, Notifiers } from "../../ports/notifier.ts";
import { FLEET, SINGLETON_KEY } from "../../ports/state.ts";
import { Deadline } from "../base/deadline.ts";
import { inBatches } from "../base/in-batches.ts";
import type { Services } from "../base/session.ts";
import { update } from "../base/update-record.ts";
import { fleetActor } from "../fleet/cluster-record.ts";
import { readClusters } from "../fleet/directory.ts";
import { readTasks } from "./read-tasks.ts";

export interface Reminded {
  /** What the usual destination accepted. */
  announced: CampaignMessage[];
  failures: string[];
}

interface RemindOptions {
  /** How many clusters are being scanned. A round waits once for those that no pass has read yet. */
  expected?: number;
  deadline?: Deadline;
}

/** Sends the campaign's messages that are due. It reads only the table, and changes no token. */
export async function remind(
  services: Services,
  notifiers: Notifiers,
  { expected = 1, deadline = new Deadline() }: RemindOptions = {},
): Promise<Reminded> {
  const { state, policyFile, now } = services;
  const { campaign } = policyFile;
  const result: Reminded = { announced: [], failures: [] };
  if (!campaign) return result;
  const known = (await state.campaign.get(FLEET, SINGLETON_KEY)) ?? NO_ROUND;
  const round = dueRound(known, campaign, now());
  if (round === null) return result;

  const records = await readClusters(state);
  const read = records.filter(({ lastPass }) => lastPass !== null).length;
  if (read === 0 || (read < expected && round !== known.startedOn && !known.hasWaited)) {
    if (!known.hasWaited) await state.campaign.save(FLEET, { ...known, hasWaited: true });
    return result;
  }
  // Of several tasks that get this far, the table lets one store its claim.
  const busyUntil = now() + CLAIM_TIME;
  const claimed = await state.campaign.save(FLEET, {
    ...known,
    startedOn: round,
    isDone: false,
    busyUntil,
    hasWaited: false,
  });
  if (!claimed) return result;

  let isDone = false;
  try {
    const clusters = await inBatches(records, (record) => readTasks(services, record));
    const channels = channelsOf(policyFile.notify);
    const destinations = new Map([
      [USUAL, notifiers.usual],
      ...channels.map((channel) => [channel.name, notifiers.channel?.(channel) ?? null] as const),
    ]);
    const occasion = { round, justifyBy: campaign.justifyBy, actor: fleetActor(services) };
    for (const mailing of mailingsOf(clusters, channels, occasion))
      await send(services, mailing, round, destinations, deadline, result);
    isDone = result.failures.length === 0 && !deadline.wasReached;
  } finally {
    await update(state.campaign, FLEET, claimed, (latest) =>
      latest.busyUntil === busyUntil ? { ...latest, isDone, busyUntil: null } : latest,
    );
  }
  return result;
}

/** Sends one mailing to the destinations that have not had it in this round, and records each acceptance. */
async function send(
  { state }: Services,
  { key, to }: Mailing,
  round: string,
  destinations: Map<string, Notifier | null>,
  deadline: Deadline,
  { announced, failures }: Reminded,
): Promise<void> {
  if (deadline.wasReached) return;
  const stored = await state.reminders.get(FLEET, key);
  let reminder = stored ?? { version: 0, key, round, sentTo: [] };
  for (const [destination, message] of to) {
    const notifier = destinations.get(destination);
    if (!notifier || (reminder.round === round && reminder.sentTo.includes(destination))) continue;
    if (deadline.saysStop()) return;
    const { failure, isRefusal } = await notifier.publish([message]);
    if (failure !== null) {
      if (!failures.includes(failure)) failures.push(failure);
      // A destination that is down would cost a timeout for each owner.
      if (!isRefusal) destinations.delete(destination);
      continue;
    }
    reminder = await update(state.reminders, FLEET, reminder, (latest) => ({
      ...latest,
      round,
      sentTo: [...(latest.round === round ? latest.sentTo : []), destination],
    }));
    deadline.progress();
    if (destination === USUAL) announced.push(message);
  }
}
