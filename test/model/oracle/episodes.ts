import type { PolicyFile } from "../../../functions/domain/policy/file-schema.ts";
import type { Cluster, Secret } from "../world/cluster.ts";
import { hasAccount, powersUpTo } from "./severity.ts";

/** A stretch of time in which one fact about a token was true. It may be the cause of one event. */
export interface Episode {
  fact: string;
  /** When a job could first have seen it. */
  from: number;
  isOver: boolean;
  isTold: boolean;
}

export function placeOf({ slot }: Secret, configMap: string): string {
  return `ConfigMap ${slot.namespace}/${configMap} (data.token)`;
}

/** The ends of a token's exemptions, but for one that an operator gave. Null where there is none. */
export function exemptionsOn(secret: Secret, cluster: Cluster, { exempt = [] }: PolicyFile) {
  return {
    secret: secret.keepUntil,
    namespace: cluster.namespaceKeepUntil.get(secret.slot.namespace) ?? null,
    policy: exempt.find(({ name }) => name === secret.slot.name)?.until ?? null,
  };
}

/** All that is true of a token now, and could be news. */
export function factsOf(secret: Secret, cluster: Cluster, settings: PolicyFile): string[] {
  const { slot } = secret;
  const ends = exemptionsOn(secret, cluster, settings);
  const facts = [`secret ${ends.secret}`, `namespace ${ends.namespace}`, `policy ${ends.policy}`];
  if (hasAccount(slot)) facts.push("account");
  for (const power of powersUpTo(slot.power)) facts.push(`power ${power}`);
  for (const copy of slot.copies) facts.push(`copy ${placeOf(secret, copy)}`);
  return facts;
}

/** Ends the episodes whose fact no longer holds, and begins one for each new fact. */
export function follow(episodes: Episode[], facts: string[], now: number): void {
  const isFirst = episodes.length === 0;
  for (const episode of episodes) episode.isOver ||= !facts.includes(episode.fact);
  for (const fact of facts) {
    if (episodes.some((one) => !one.isOver && one.fact === fact)) continue;
    // A token neither gains the powers that it is first seen with, nor loses an exemption that it never had.
    const isTold = isFirst && /^power|^account|null$/.test(fact);
    episodes.push({ fact, from: now, isOver: false, isTold });
  }
}

/** Takes the oldest episode of this fact that no event has told of. False if there is none. */
export function tell(episodes: Episode[], fact: string): boolean {
  const episode = episodes.find((one) => one.fact === fact && !one.isTold);
  if (episode) episode.isTold = true;
  return episode !== undefined;
}
