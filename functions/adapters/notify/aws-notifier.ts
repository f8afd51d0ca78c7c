import { EventBridgeClient, PutEventsCommand } from "@aws-sdk/client-eventbridge";
import { PublishCommand, SNSClient } from "@aws-sdk/client-sns";
import { chunk } from "es-toolkit";
import { messageOf } from "../../domain/base/errors.ts";
import { isCampaignMessage } from "../../domain/campaign/messages.ts";
import { isUrgent } from "../../domain/events/kinds.ts";
import { compareSeverities } from "../../domain/events/severity.ts";
import type { Notification } from "../../domain/history/history-entry.ts";
import type { Notifier } from "../../ports/notifier.ts";
import { CLIENT_OPTIONS } from "../aws/client-options.ts";
import { type Envelope, rulesOf, subscribersOf, unheardAmong } from "./aws-audience.ts";
import { inParts } from "./in-parts.ts";

/** SNS refuses an empty attribute. No label value can look like this one. */
const NO_OWNER = "(none)";

const SOURCE = "token-reaper";

/** SNS takes 256 KiB, the subject and attributes included. */
const MAX_MESSAGE_BYTES = 250_000;

export interface NotifierOptions {
  topicArn: string;
  eventBus: string;
  /** Writes the message that people read. */
  compose(notifications: Notification[]): { subject: string; body: string };
  /** Writes the event that programs read. */
  eventBody(notification: Notification): string;
}

/** The attributes of the message that holds these notifications. */
function attributesOf(first: Notification, all = [first]): Record<string, string> {
  return {
    severity: all.map(({ severity }) => severity).sort(compareSeverities)[0] ?? first.severity,
    owner: first.owner ?? NO_OWNER,
    cluster: first.cluster.name,
    clusterId: first.cluster.id,
    type: isUrgent(first) ? first.type : "digest",
  };
}

/** The bus is in the topic's account and region. */
function envelopeOf(notification: Notification, body: string, topicArn: string): Envelope {
  const { id, type, at } = notification;
  const [, , , region, account] = topicArn.split(":");
  const detail: unknown = JSON.parse(body);
  const event = { version: "0", id, "detail-type": type, source: SOURCE, account, time: at, region, detail };
  return { id, attributes: attributesOf(notification), event };
}

/** A notification is accepted once both EventBridge and SNS have taken it. */
export function awsNotifier({ topicArn, eventBus, compose, eventBody }: NotifierOptions): Notifier {
  const events = new EventBridgeClient(CLIENT_OPTIONS);
  const sns = new SNSClient(CLIENT_OPTIONS);

  async function putEvents(
    notifications: Notification[],
  ): Promise<{ taken: Notification[]; failure: string | null }> {
    const taken: Notification[] = [];
    let failure: string | null = null;
    for (const batch of chunk(notifications, 10)) {
      const Entries = batch.map((notification) => ({
        EventBusName: eventBus,
        Source: SOURCE,
        DetailType: notification.type,
        Detail: eventBody(notification),
      }));
      try {
        // The call answers 200 even when entries failed.
        const { Entries: results = [] } = await events.send(new PutEventsCommand({ Entries }));
        taken.push(...batch.filter((_, i) => results[i]?.EventId));
        failure ??=
          results
            .filter(({ ErrorCode }) => ErrorCode)
            .map((one) => `${one.ErrorCode}: ${one.ErrorMessage}`)[0] ?? null;
      } catch (error) {
        return { taken, failure: messageOf(error) };
      }
    }
    return { taken, failure };
  }

  async function publishToTopic(notifications: Notification[], first: Notification): Promise<void> {
    const { subject, body } = compose(notifications);
    const MessageAttributes = Object.fromEntries(
      Object.entries(attributesOf(first, notifications)).map(([key, StringValue]) => [
        key,
        { DataType: "String", StringValue },
      ]),
    );
    await sns.send(
      new PublishCommand({ TopicArn: topicArn, Subject: subject, Message: body, MessageAttributes }),
    );
  }

  const fits = (notifications: Notification[]): boolean =>
    Buffer.byteLength(compose(notifications).body) <= MAX_MESSAGE_BYTES;
  return {
    findUnheard: (notifications) =>
      unheardAmong(
        notifications.map((one) => envelopeOf(one, eventBody(one), topicArn)),
        {
          "the topic's subscriptions": () => subscribersOf(sns, topicArn),
          "the bus's rules": () => rulesOf(events, eventBus),
        },
      ),
    publish: inParts(fits, async (notifications) => {
      const { taken, failure } = await putEvents(notifications);
      const unsent = failure && `could not publish to EventBridge, so the next pass will: ${failure}`;
      // SNS gets only what EventBridge took. Otherwise the digest would repeat every hour while the bus is down.
      // An urgent notification, such as a lockout, is sent regardless. A reminder can wait.
      const told = notifications.some((one) => isUrgent(one) && !isCampaignMessage(one))
        ? notifications
        : taken;
      try {
        if (told[0]) await publishToTopic(told, told[0]);
        return { accepted: taken.map(({ id }) => id), failure: unsent };
      } catch (error) {
        return {
          accepted: [],
          failure: `could not publish to SNS, so the next pass will: ${messageOf(error)}`,
        };
      }
    }),
  };
}

export async function countSubscribers(topicArn: string): Promise<number> {
  return (await subscribersOf(new SNSClient(CLIENT_OPTIONS), topicArn)).length;
}
