import { randomUUID } from "node:crypto";
import { Webhook } from "standardwebhooks";
import { digest } from "../../domain/base/digest.ts";
import { instant } from "../../domain/base/time.ts";
import type { Notification } from "../../domain/history/history-entry.ts";
import { eventJson } from "../../domain/history/history-entry.ts";
import type { Channel } from "../../domain/policy/channels.ts";
import { isTeamRoute } from "../../domain/policy/channels.ts";
import type { ChannelNotifier, TakeTurn } from "../../ports/notifier.ts";
import { REQUIRE_ACCEPTANCE, Refusal } from "./acceptance.ts";
import { inParts } from "./in-parts.ts";
import type { Patience } from "./post.ts";
import { checkedUrl, post } from "./post.ts";
import { ChannelError, readSecret } from "./secrets.ts";

export interface ChannelOptions {
  variables: Record<string, string | undefined>;
  /** The body of a post to Slack. */
  slackMessage(notifications: Notification[], isTeam: boolean): object;
  /** The body of a post to a webhook. */
  eventBody(notification: Notification, isTeam: boolean): string;
  /** Keeps the pace of posts to Slack. A test message needs none. */
  takeTurn?: TakeTurn | undefined;
  patience?: Patience | undefined;
}

/** Standard Webhooks advises a time-out of 15 to 30 seconds. */
const PATIENCE: Patience = { timeoutMs: 15_000, maxWaitMs: 30_000 };
/** Slack allows 50 blocks, and is reported to refuse blocks of more than about 13,000 characters in all. */
const MAX_SLACK_LENGTH = 11_000;
/** A secret that was changed is picked up within this time. */
const SECRET_LIFE_MS = 60_000;
const TEST_TEXT = "This is a test from token-reaper doctor. Notifications will arrive here.";

/** Gives the notifier of each channel. It is made once, so that parallel passes read its secrets once. */
export function channelNotifiers(options: ChannelOptions): (channel: Channel) => ChannelNotifier {
  const made = new Map<string, ChannelNotifier>();
  return (channel) => {
    const notifier = made.get(channel.name) ?? channelNotifier(channel, options);
    made.set(channel.name, notifier);
    return notifier;
  };
}

/** The headers of Standard Webhooks. */
function signed(signers: Webhook[], id: string, body: string): Record<string, string> {
  const now = new Date();
  const timestamp = String(Math.floor(now.getTime() / 1000));
  return {
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": signers.map((signer) => signer.sign(id, now, body)).join(" "),
  };
}

function signerOf(text: string, name: string): Webhook {
  const base64 = /^(?:whsec_)?([A-Za-z0-9+/]{22,}={0,2})$/.exec(text)?.[1];
  if (!base64)
    throw new ChannelError(
      `${name} does not hold a key: expected whsec_ and at least 16 bytes in base64, as from openssl rand -base64 32`,
    );
  // The library's own decoder insists on padding, which a copied key often lacks.
  return new Webhook(Buffer.from(base64, "base64"), { format: "raw" });
}

function channelNotifier(
  channel: Channel,
  { variables, slackMessage, eventBody, takeTurn, patience = PATIENCE }: ChannelOptions,
): ChannelNotifier {
  const { name, kind, signingKeys } = channel;
  let held: { url: URL; signers: Webhook[]; at: number } | undefined;

  async function secrets(): Promise<{ url: URL; signers: Webhook[] }> {
    if (held && Date.now() - held.at < SECRET_LIFE_MS) return held;
    const url = checkedUrl(await readSecret(channel.url, variables), channel.url);
    const signers: Webhook[] = [];
    for (const key of signingKeys) signers.push(signerOf(await readSecret(key, variables), key));
    held = { url, signers, at: Date.now() };
    return held;
  }

  async function send(id: string, body: string, pace?: TakeTurn): Promise<void> {
    const { url, signers } = await secrets();
    const prepare = async (): Promise<Record<string, string>> => {
      if (kind === "webhook") return signed(signers, id, body);
      if (pace && !(await pace(digest(url.href, 24), Math.max(patience.maxWaitMs, patience.timeoutMs))))
        throw new ChannelError("too many other messages are waiting for it");
      return {};
    };
    REQUIRE_ACCEPTANCE[kind](await post(url, body, prepare, patience));
  }

  const failureOf = (work: Promise<unknown>): Promise<ChannelError | null> =>
    work.then(
      () => null,
      (error: unknown) => {
        if (!(error instanceof ChannelError)) throw error;
        // The secret may be what is wrong, and may have been mended by the next try.
        held = undefined;
        return error;
      },
    );
  const isTeam = channel.routes.every(isTeamRoute);
  const bodyOf = (all: Notification[]): string =>
    kind === "webhook" && all[0] ? eventBody(all[0], isTeam) : JSON.stringify(slackMessage(all, isTeam));
  // A webhook gets one event in each request.
  const fits = (all: Notification[]): boolean => kind === "slack" && bodyOf(all).length <= MAX_SLACK_LENGTH;

  return {
    publish: inParts(fits, async (all) => {
      const failure = await failureOf(send(all[0]?.id ?? "", bodyOf(all), takeTurn));
      if (failure === null) return { accepted: all.map(({ id }) => id), failure };
      return {
        accepted: [],
        failure: `could not notify ${name}: ${failure.message}. The notices that it did not take have not started, and the next pass sends them again`,
        isRefusal: failure instanceof Refusal,
      };
    }),
    async check({ send: isSending }) {
      const id = randomUUID();
      const body =
        kind === "slack"
          ? JSON.stringify({ text: TEST_TEXT })
          : eventJson({ id, type: "test", at: instant(Date.now()), why: TEST_TEXT });
      return (await failureOf(isSending ? send(id, body) : secrets()))?.message ?? null;
    },
  };
}
