import { awsNotifier } from "../../adapters/notify/aws-notifier.ts";
import { channelNotifiers } from "../../adapters/notify/channels.ts";
import type { Patience } from "../../adapters/notify/post.ts";
import { sharedPace } from "../../jobs/history/pace.ts";
import type { Notifier, Notifiers } from "../../ports/notifier.ts";
import { channelBodies } from "../../render/notifications/bodies.ts";
import { eventBody } from "../../render/notifications/draft.ts";
import { composeMessage } from "../../render/notifications/sns.ts";
import type { Origin } from "../../render/shell-commands.ts";
import type { Environment } from "./environment.ts";
import { setting, stateIn } from "./environment.ts";
import { countingCritical } from "./metrics.ts";

export function wireNotifier(
  environment: Environment,
  patience?: Patience,
): Notifiers & { usual: Notifier; origin: Origin } {
  const origin = { api: setting(environment, "API_URL") };
  return {
    origin,
    usual: countingCritical(
      awsNotifier({
        topicArn: setting(environment, "TOPIC_ARN"),
        eventBus: setting(environment, "EVENT_BUS"),
        compose: (notifications) => composeMessage(notifications, origin),
        eventBody: (notification) => eventBody(notification, { origin, isTeam: false }),
      }),
    ),
    channel: channelNotifiers({
      variables: environment.variables,
      ...channelBodies(origin),
      takeTurn: sharedPace(stateIn(environment)),
      patience,
    }),
  };
}
