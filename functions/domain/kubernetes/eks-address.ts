import type { Cluster } from "./cluster.ts";

export interface ClusterAddress {
  partition: string;
  region: string;
  account: string;
  name: string;
}

/** Stands for every cluster of an account and region that could not be listed. */
export const UNLISTED = "*";

/** In place of a region, it makes the ARN stand for the clusters of an organisation that the account could not list. */
export const ORGANIZATION = "organization";

export function clusterArn({ partition, region, account, name }: ClusterAddress): string {
  return `arn:${partition}:eks:${region}:${account}:cluster/${name}`;
}

export function roleArn(
  { partition, account }: Pick<ClusterAddress, "partition" | "account">,
  name: string,
): string {
  return `arn:${partition}:iam::${account}:role/${name}`;
}

export function parseClusterArn(arn: string): ClusterAddress | null {
  const [, partition, region, account, name] =
    /^arn:(aws[-a-z]*):eks:([-a-z0-9]+):(\d{12}):cluster\/([-\w]+|\*)$/.exec(arn) ?? [];
  return partition && region && account && name ? { partition, region, account, name } : null;
}

/** A cluster of which only the address is known. */
export function clusterAt(address: ClusterAddress): Cluster {
  const { account, region, name } = address;
  return {
    id: clusterArn(address),
    name: name === UNLISTED ? `${account}/${region}` : name,
    account,
    region,
    tags: null,
    createdAt: null,
    auditLogging: null,
  };
}

export function logGroupOf(name: string): string {
  return `/aws/eks/${name}/cluster`;
}

export function auditLoggingCommand({ name, region }: Pick<Cluster, "name" | "region">): string {
  const logging = JSON.stringify({ clusterLogging: [{ types: ["audit"], enabled: true }] });
  return `aws eks update-cluster-config --name ${name}${region ? ` --region ${region}` : ""} --logging '${logging}'`;
}

/** A subscription's payload does not say which region it came from, so the filter's name does. */
export function subscriptionFilterName(region: string): string {
  return `token-reaper-${region}`;
}

/** The cluster that a subscription's payload came from. `receivedIn` is the region of the function or the stream. */
export function sourceOf(
  { account, logGroup, filters }: { account: string; logGroup: string; filters: string[] },
  receivedIn: Pick<ClusterAddress, "partition" | "region">,
): string | null {
  const name = /^\/aws\/eks\/([-\w]+)\/cluster$/.exec(logGroup)?.[1];
  const [region = receivedIn.region] = filters.flatMap(
    (filter) => /^token-reaper-([a-z]{2,4}(?:-[a-z]+)+-\d+)$/.exec(filter)?.[1] ?? [],
  );
  const arn = name && clusterArn({ partition: receivedIn.partition, region, account, name });
  return arn && parseClusterArn(arn) ? arn : null;
}
