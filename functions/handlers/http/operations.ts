import manifest from "../../../package.json" with { type: "json" };
import { countSubscribers } from "../../adapters/notify/aws-notifier.ts";
import { RequestError } from "../../domain/base/errors.ts";
import { scopeField } from "../../domain/fleet/scope.ts";
import { mergePolicy } from "../../domain/policy/merge.ts";
import { parsePolicy } from "../../domain/policy/parse.ts";
import type { Output } from "../../domain/report/routes.ts";
import { probeChannels, probeListeners } from "../../jobs/access/doctor-channels.ts";
import { readEvidence } from "../../jobs/evidence/read-evidence.ts";
import { oneCluster } from "../../jobs/fleet/directory.ts";
import { reach } from "../../jobs/fleet/reach.ts";
import { readRun, startRun } from "../../jobs/fleet/runs.ts";
import { readFleet } from "../../jobs/fleet/unmatched.ts";
import type { LambdaServices } from "../../jobs/reconcile.ts";
import { plan } from "../../jobs/report/plan.ts";
import { reads } from "../../jobs/report/queries.ts";
import { storedReport } from "../../jobs/report/report.ts";
import { tokenControls } from "../../jobs/requests/controls.ts";
import { pauseControls } from "../../jobs/requests/pause-controls.ts";
import type { Target } from "../../ports/fleet.ts";
import type { Notifiers } from "../../ports/notifier.ts";
import type { Operations, Reads } from "../../ports/operations.ts";
import { REPORT_FORMATS } from "../../render/formats.ts";
import type { Origin } from "../../render/shell-commands.ts";
import type { Schedule } from "../wiring/environment.ts";

/** An HTTP API call ends after 30 seconds. */
const REPORT_TIME_MS = 20_000;

export const TOO_LARGE =
  "the answer is too large for one request; ask for one cluster, or run token-reaper status --output html with this URL as --api, which reads it in pages";

function withinTime(source: Reads): Reads {
  const { clusters, tokens, stale } = source;
  const end = Date.now() + REPORT_TIME_MS;
  const timed =
    <In, Out>(read: (input: In) => Promise<Out>) =>
    (input: In): Promise<Out> =>
      Date.now() > end ? Promise.reject(new RequestError("too-large", TOO_LARGE)) : read(input);
  return { ...source, clusters: timed(clusters), tokens: timed(tokens), stale: timed(stale) };
}

function readsUnder({ passIntervalMinutes, maxAge }: Schedule, services: LambdaServices): Reads {
  const source = reads(services, maxAge);
  return {
    ...source,
    async clusters(query) {
      const page = await source.clusters(query);
      return { ...page, items: page.items.map((cluster) => ({ ...cluster, passIntervalMinutes })) };
    },
  };
}

/** What each route does, for the caller `by`. The page's commands go where those in the notifier's messages go. */
export function operations(
  services: LambdaServices & { notifier: Notifiers & { origin?: Origin } },
  topic: string,
  by: string,
  schedule: Schedule,
): Operations {
  const stored = readsUnder(schedule, services);
  const { state, queue, notifier, now } = services;
  const idOf = async (cluster: string | undefined): Promise<string | null> =>
    cluster === undefined ? null : (await oneCluster(state, cluster)).id;

  const destinations = async (send: boolean): Promise<Output<"notifications">> => ({
    topic,
    subscribers: await countSubscribers(topic),
    listeners: await probeListeners(notifier.usual),
    channels: await probeChannels(services.policyFile, notifier.channel, send),
  });
  const reachNamed = async (cluster: string | undefined): Promise<Target> =>
    reach(services, await oneCluster(state, cluster));

  return {
    ...stored,
    ...tokenControls(services, { by, reach: reachNamed, notifier }),
    ...pauseControls(services, { by, notifier }),
    version: async () => ({ version: manifest.version, policy: mergePolicy(services.policyFile).hash }),
    evidence: (query) => readEvidence(services, query),
    fleet: () => readFleet(state),
    plan: ({ policy, ...query }) => {
      const draft = parsePolicy(policy, "policy");
      return plan(services, draft, services.fleetOf(draft.fleet ?? []), query);
    },
    report: async ({ format, ...query }) => {
      const report = await storedReport(withinTime(stored), now(), { ...query, withGone: format === "html" });
      // A reply's size is limited, so its JSON is not indented.
      return format === "json"
        ? JSON.stringify(report)
        : REPORT_FORMATS[format].render(report, notifier.origin ?? {});
    },
    notifications: () => destinations(false),
    testChannels: () => destinations(true),
    run: ({ id }) => readRun(state, id),
    startScan: async ({ cluster, dryRun, ...scope }) =>
      startRun(
        services,
        queue,
        { type: "scan", by, run: null, dryRun, ...scopeField(scope) },
        await idOf(cluster),
      ),
    startRestoreAll: async ({ cluster, since = null, reason = null }) =>
      startRun(services, queue, { type: "restore-all", by, run: null, since, reason }, await idOf(cluster)),
  };
}
