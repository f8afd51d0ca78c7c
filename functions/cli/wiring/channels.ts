import { channelNotifiers } from "../../adapters/notify/channels.ts";
import type { Channel } from "../../domain/policy/channels.ts";
import { sharedPace } from "../../jobs/history/pace.ts";
import type { ChannelNotifier } from "../../ports/notifier.ts";
import type { State } from "../../ports/state.ts";
import { channelBodies } from "../../render/notifications/bodies.ts";
import type { TargetFlags } from "../options.ts";

/** A message goes to other people, so its commands name only what they can reach too: the cluster and a shared table. */
export function localChannels({ table }: TargetFlags, state?: State): (channel: Channel) => ChannelNotifier {
  return channelNotifiers({
    takeTurn: state && sharedPace(state),
    variables: process.env,
    ...channelBodies({ table }),
  });
}
