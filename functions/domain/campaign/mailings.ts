import { groupBy } from "../base/collections.ts";
import { eventSeverity } from "../events/severity.ts";
import { USUAL } from "../history/delivery.ts";
import {
  type Channel,
  isTeamRoute,
  matchesRoute,
  matchesSubject,
  passesFilters,
  type Route,
} from "../policy/channels.ts";
import { blindAmong, type CampaignMessage, type Occasion, progressOf, reminderFor } from "./messages.ts";
import type { ClusterTasks, OpenToken } from "./open-tokens.ts";

/** One owner's reminder, or the progress, as each destination is to get it. `key` names its record. */
export interface Mailing {
  key: string;
  to: Map<string, CampaignMessage>;
}

/**
 * The messages of a round. A team's channel gets the open tokens that its entries match. Any other channel gets the
 * progress in the clusters that it matches. The usual destination gets every owner's reminder, and the whole progress.
 */
export function mailingsOf(clusters: ClusterTasks[], channels: Channel[], occasion: Occasion): Mailing[] {
  const clusterOf = new Map(clusters.map(({ cluster }) => [cluster.id, cluster]));
  const isWanted = (routes: Route[], { cluster: ref, namespace, owner, power }: OpenToken): boolean => {
    const type = "campaign-reminder";
    const event = { type, severity: eventSeverity({ type, evidence: { power } }) } as const;
    return routes.some((route) =>
      matchesRoute(route, { cluster: clusterOf.get(ref.id) ?? ref, namespace, owner }, event),
    );
  };
  const teams = channels.map(({ name, routes }) => ({ name, routes: routes.filter(isTeamRoute) }));
  const blind = blindAmong(clusters);
  const reached = new Set<string | null>();

  const byOwner = groupBy(
    clusters.flatMap(({ open }) => open),
    ({ owner }) => owner,
  );
  const reminders = [...byOwner].map(([owner, open]): Mailing => {
    const to = new Map<string, CampaignMessage>();
    if (owner !== null) to.set(USUAL, reminderFor(owner, open, blind, occasion));
    for (const { name, routes } of teams) {
      const wanted = open.filter((token) => isWanted(routes, token));
      if (wanted.length === 0) continue;
      to.set(name, reminderFor(owner, wanted, blind, occasion));
      reached.add(owner);
    }
    return { key: owner === null ? "no-owner" : `owner/${owner}`, to };
  });

  const progress = new Map([[USUAL, progressOf(clusters, reached, occasion)]]);
  for (const { name, routes } of channels) {
    const covered = clusters.filter(({ cluster }) =>
      routes.some((route) => matchesSubject(route, { cluster, namespace: null, owner: null })),
    );
    const message = progressOf(covered, reached, occasion);
    if (covered.length > 0 && routes.some((route) => !isTeamRoute(route) && passesFilters(route, message)))
      progress.set(name, message);
  }
  return [...reminders, { key: "progress", to: progress }];
}
