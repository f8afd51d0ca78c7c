import { groupBy } from "../base/collections.ts";
import { parseClusterArn, UNLISTED } from "../kubernetes/eks-address.ts";

/** The id is null for a context that has never answered. */
export interface NamedCluster {
  id: string | null;
  name: string;
}

/** What a notification about the whole fleet gives as its cluster. */
export const WHOLE_FLEET = { id: "fleet", name: "the fleet" };

/** The name, with the account and region or else the id, which no other cluster has. */
export function fullName({ id, name }: NamedCluster): string {
  const address = parseClusterArn(id ?? "");
  if (!id || id === WHOLE_FLEET.id || address?.name === UNLISTED) return name;
  return `${name} (${address ? `${address.account}/${address.region}` : id})`;
}

export type LabelOf = (cluster: NamedCluster) => string;

/** Calls a cluster by its name, or by its full name if another of these has that name too. */
export function labelsAmong(clusters: readonly NamedCluster[]): LabelOf {
  const byName = groupBy(clusters, ({ name }) => name);
  return (cluster) =>
    byName.get(cluster.name)?.some(({ id }) => id !== cluster.id) ? fullName(cluster) : cluster.name;
}
