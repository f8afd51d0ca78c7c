import { uniq } from "es-toolkit";
import * as z from "zod";
import { groupBy } from "../base/collections.ts";
import { matchesAny } from "../base/glob.ts";
import { EVENT_TYPES, type EventType, kindOf } from "../events/kinds.ts";
import { isAtLeast, type Severity, severity } from "../events/severity.ts";
import type { Cluster } from "../kubernetes/cluster.ts";
import { namesOf, spellingsOf } from "../kubernetes/cluster-names.ts";
import { clusterPattern, namespacePattern, oneOrMore, ownerPattern, word } from "./patterns.ts";

/** A URL or a key is a secret, so the policy only says where to find it. */
const NAMED_ONLY =
  "expected env:NAME or ssm:/token-reaper/NAME; the URL or key itself is a secret, and does not belong in the policy";
const secretName = z
  .string(NAMED_ONLY)
  .trim()
  .regex(/^(env:[A-Za-z_]\w*|ssm:\/[-\w./]+)$/, NAMED_ONLY);

const SENT_TYPES = EVENT_TYPES.filter((type) => kindOf({ type }).urgency !== "none").sort();

export const ROUTE_KEYS = {
  owner: oneOrMore(ownerPattern).optional(),
  namespace: oneOrMore(namespacePattern).optional(),
  cluster: oneOrMore(clusterPattern).optional(),
  types: oneOrMore(word(SENT_TYPES)).optional(),
  minSeverity: word(severity.options).optional(),
  slack: secretName.optional(),
  webhook: secretName.optional(),
  signingKey: secretName.optional(),
};

/** One entry of the policy's `notify`. */
export type Route = z.infer<z.ZodObject<typeof ROUTE_KEYS>>;

/** What is wrong with an entry whose keys are each valid. */
export function routeProblem({ slack, webhook, signingKey }: Route): string | null {
  if (Boolean(slack) === Boolean(webhook)) return "each entry needs either slack or webhook";
  if (webhook && !signingKey) return "a webhook needs a signingKey";
  return slack && signingKey ? "signingKey goes with webhook, not with slack" : null;
}

/** A place that notifications are sent to. Entries that name the same URL are one channel, and it gets each once. */
export interface Channel {
  /** Such as "slack env:SLACK_DELIVERY". It holds no secret. */
  name: string;
  kind: "slack" | "webhook";
  url: string;
  /** Each of these signs every request, so that a key can be changed without a gap. */
  signingKeys: string[];
  routes: Route[];
}

export function channelsOf(notify: readonly Route[] = []): Channel[] {
  const byName = groupBy(notify, ({ slack, webhook }) => (slack ? `slack ${slack}` : `webhook ${webhook}`));
  return [...byName].map(([name, routes]) => {
    const { slack, webhook = "" } = routes[0] ?? {};
    const signingKeys = uniq(routes.flatMap(({ signingKey }) => signingKey ?? []));
    return { name, kind: slack ? "slack" : "webhook", url: slack ?? webhook, signingKeys, routes };
  });
}

/** What a notification is about. One about a whole cluster has no namespace and no owner. */
export interface Addressee {
  cluster: Pick<Cluster, "name" | "aliases">;
  namespace: string | null;
  owner: string | null;
}

/** What an entry's `types` and `minSeverity` look at. */
export interface Filtered {
  type: EventType;
  severity: Severity;
}

export function matchesSubject(route: Route, { cluster, namespace, owner }: Addressee): boolean {
  const fits = (patterns: string[] | undefined, ...names: (string | null)[]): boolean =>
    !patterns || names.some((name) => name !== null && matchesAny(patterns, name));
  return (
    fits(route.owner, owner) &&
    fits(route.namespace, namespace) &&
    fits(route.cluster, ...namesOf(cluster).flatMap(spellingsOf))
  );
}

export function passesFilters({ types, minSeverity = "low" }: Route, event: Filtered): boolean {
  return (types?.includes(event.type) ?? true) && isAtLeast(event.severity, minSeverity);
}

export function matchesRoute(route: Route, addressee: Addressee, event: Filtered): boolean {
  return passesFilters(route, event) && matchesSubject(route, addressee);
}

/** The names of the channels that get a notification. */
export function channelsFor(channels: Channel[], addressee: Addressee, event: Filtered): string[] {
  return channels
    .filter(({ routes }) => routes.some((route) => matchesRoute(route, addressee, event)))
    .map(({ name }) => name);
}

/** Whether an entry is a team's. A team has rights in its namespaces, and none on our state or API. */
export function isTeamRoute({ owner, namespace }: Route): boolean {
  return Boolean(owner ?? namespace);
}
