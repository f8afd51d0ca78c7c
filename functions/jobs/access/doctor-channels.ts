import { randomUUID } from "node:crypto";
import type { Check } from "../../domain/access/doctor/check.ts";
import { named } from "../../domain/access/doctor/check.ts";
import { instant } from "../../domain/base/time.ts";
import { channelsOf, isTeamRoute, passesFilters } from "../../domain/policy/channels.ts";
import type { PolicyFile } from "../../domain/policy/file-schema.ts";
import type { Output } from "../../domain/report/routes.ts";
import type { Notifiers } from "../../ports/notifier.ts";
import { inBatches } from "../base/in-batches.ts";

type ChannelStatus = Output<"notifications">["channels"][number];

const LEAST_NOTICE = { type: "notice", severity: "low" } as const;

/** Reads each channel's secrets, and with `send` posts a test message to it. */
export async function probeChannels(
  { notify }: PolicyFile,
  notifierOf: Notifiers["channel"],
  send: boolean,
): Promise<ChannelStatus[]> {
  if (!notifierOf) return [];
  return inBatches(channelsOf(notify), async (channel) => ({
    name: channel.name,
    matchesAll: channel.routes.some(
      (route) => !isTeamRoute(route) && !route.cluster && passesFilters(route, LEAST_NOTICE),
    ),
    failure: await notifierOf(channel).check({ send }),
  }));
}

/** Asks what a pass asks, about a notice whose owner and cluster no filter can name. Nothing is sent. */
export async function probeListeners(
  usual: Notifiers["usual"],
): Promise<Output<"notifications">["listeners"]> {
  const id = randomUUID();
  const token = { namespace: id, name: id, uid: id, serviceAccount: id };
  const subject = { cluster: { id, name: id }, owner: id, token, workload: null };
  const answer = await usual?.findUnheard?.([
    { id, ...LEAST_NOTICE, at: instant(0), by: id, why: id, policy: id, evidence: {}, ...subject },
  ]);
  return { getEveryNotice: answer?.unheard.length === 0, doubt: answer?.doubt ?? null };
}

export function channelChecks(channels: ChannelStatus[], wasSent: boolean): Check[] {
  const fix =
    "Set the secret to what the service gave you. A deployment reads SSM parameters under /token-reaper/.";
  const fine = wasSent
    ? "it accepted a test message"
    : "its secrets resolve; --send-test posts a message to it";
  return channels.flatMap(({ name: subject, failure }) =>
    named(
      "channel",
      failure === null
        ? { subject, status: "ok", detail: fine }
        : { subject, status: "failed", detail: failure, fix },
    ),
  );
}
