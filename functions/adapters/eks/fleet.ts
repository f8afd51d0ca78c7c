import {
  DescribeClusterCommand,
  type Cluster as Described,
  EKSClient,
  paginateListClusters,
} from "@aws-sdk/client-eks";
import { once, sortBy } from "es-toolkit";
import { distinctSorted } from "../../domain/base/collections.ts";
import { ClusterError, InputError } from "../../domain/base/errors.ts";
import type { Cluster } from "../../domain/kubernetes/cluster.ts";
import {
  type ClusterAddress,
  clusterArn,
  clusterAt,
  ORGANIZATION,
  parseClusterArn,
  UNLISTED,
} from "../../domain/kubernetes/eks-address.ts";
import type { FleetEntry } from "../../domain/policy/file-schema.ts";
import { exclusionsIn, type Inclusion, inclusionsIn, isExcluded } from "../../domain/policy/fleet-entries.ts";
import { hasTags } from "../../domain/policy/overrides.ts";
import type { Fleet, InEks, Lookup, Target } from "../../ports/fleet.ts";
import { cloudWatchAuditLog } from "../audit-log/cloudwatch-poll.ts";
import { CLIENT_OPTIONS, isAwsError, unseen } from "../aws/client-options.ts";
import { type ConnectOptions, connect } from "../kubernetes/cluster-api.ts";
import type { Endpoint } from "../kubernetes/transport/credentials.ts";
import type { Accounts } from "./accounts.ts";
import type { Signing } from "./bearer-token.ts";
import { type EksAccess, eksEndpoint } from "./eks-endpoint.ts";
import { organizationOf } from "./organization.ts";
import { type Scope, survey } from "./survey.ts";
import { unmatchedEntries } from "./unmatched-entries.ts";

type ClientConfig = typeof CLIENT_OPTIONS & Pick<Signing, "credentials"> & { region: string };

export function clientConfig(accounts: Accounts, { account, region }: Scope): ClientConfig {
  return {
    ...CLIENT_OPTIONS,
    maxAttempts: 3,
    region,
    credentials: accounts.signingFor(account, region).credentials,
  };
}

/** Null where there is no such cluster. */
export async function describeCluster(
  accounts: Accounts,
  address: ClusterAddress,
): Promise<Described | null> {
  const client = new EKSClient(clientConfig(accounts, address));
  try {
    return (await client.send(new DescribeClusterCommand({ name: address.name }))).cluster ?? null;
  } catch (error) {
    if (isAwsError(error, "ResourceNotFoundException")) return null;
    throw unseen(`describe ${address.name}`, error);
  } finally {
    client.destroy();
  }
}

export function toCluster(address: ClusterAddress, { tags = {}, createdAt, logging }: Described): Cluster {
  const auditLogging =
    logging?.clusterLogging?.some(({ enabled, types }) => enabled && types?.includes("audit")) ?? false;
  return { ...clusterAt(address), tags, createdAt: createdAt?.toISOString() ?? null, auditLogging };
}

/** Null until the cluster has first been ACTIVE. */
export async function accessTo(
  accounts: Accounts,
  address: ClusterAddress,
  described: Described,
): Promise<EksAccess | null> {
  const { endpoint: server, certificateAuthority } = described;
  if (!server || !certificateAuthority?.data) return null;
  const principal = await accounts.principalIn(address.account);
  return {
    address,
    server,
    ca: certificateAuthority.data,
    described,
    signing: accounts.signingFor(address.account, address.region),
    principal,
    isAccessRole: principal !== (await accounts.home()).arn,
  };
}

export interface FleetOptions extends Pick<ConnectOptions, "timeouts"> {
  /** "through-role": only where we connect as the access role, which has no rights of its own in a cluster. */
  serviceAccounts: boolean | "through-role";
}

/** A target, with the means to make other requests to it. */
export interface Reached extends Target {
  endpoint(): Endpoint;
  /** Whether its requests go as our ServiceAccounts. */
  serviceAccounts: boolean;
}

type Found = ({ status: "found" } & Reached) | Exclude<InEks, Target>;

export interface EksFleet extends Fleet {
  find(arn: string): Promise<Found | Exclude<Lookup, InEks>>;
}

/** The clusters that the policy's `fleet` names. With no entry but exclusions, it is our own account and region. */
export function eksFleet(accounts: Accounts, entries: FleetEntry[], options: FleetOptions): EksFleet {
  const exclusions = exclusionsIn(entries);
  const organization = organizationOf(accounts);

  async function list(scope: Scope): Promise<string[]> {
    const client = new EKSClient(clientConfig(accounts, scope));
    try {
      const names: string[] = [];
      for await (const { clusters = [] } of paginateListClusters({ client, pageSize: 100 }, {}))
        names.push(...clusters);
      return names;
    } catch (error) {
      throw unseen(`list the clusters of ${scope.account} in ${scope.region}`, error);
    } finally {
      client.destroy();
    }
  }

  async function reach(address: ClusterAddress, described: Described | null): Promise<Found> {
    if (!described) return { status: "deleted" };
    const access = await accessTo(accounts, address, described);
    if (!access && described.status === "FAILED")
      throw new ClusterError("EKS reports the cluster as FAILED, with no endpoint");
    if (!access || described.status === "DELETING") return { status: "not-ready" };
    const serviceAccounts =
      options.serviceAccounts === "through-role" ? access.isAccessRole : options.serviceAccounts;
    return {
      status: "found",
      cluster: toCluster(address, described),
      endpoint: () => eksEndpoint(access),
      serviceAccounts,
      connect: ({ impersonate, ownerFrom }) =>
        connect(eksEndpoint(access), { ...options, serviceAccounts, impersonate, ownerFrom }),
      auditLog: cloudWatchAuditLog(address, access.signing.credentials),
    };
  }

  async function tagsOf(address: ClusterAddress): Promise<Record<string, string> | null> {
    const described = await describeCluster(accounts, address);
    return described && (described.tags ?? {});
  }

  /** Whether any entry is listed by this account. Throws while one of those listings fails. */
  async function isListedBy(inclusions: Inclusion[], listedBy: string): Promise<boolean> {
    const groups = inclusions.flatMap(({ groups }) => groups).filter((group) => group.listedBy === listedBy);
    for (const group of groups) await organization.requireListed(group);
    return groups.length > 0;
  }

  return {
    async discover(onFailure, onUnmatched) {
      const home = await accounts.home();
      const found = await survey(inclusionsIn(entries, home), exclusions, home.partition, {
        accountsIn: organization.list,
        clustersIn: list,
      });
      for (const [arn, cause] of found.failures) onFailure?.(arn, cause);
      if (onUnmatched)
        for (const warning of await unmatchedEntries(entries, found, tagsOf)) onUnmatched(warning);
      return distinctSorted([
        ...found.entries.flatMap(({ clusters }) => clusters.map(clusterArn)),
        ...found.failures.keys(),
      ]);
    },

    async find(arn) {
      const address = parseClusterArn(arn);
      if (!address) throw new InputError(`${arn} is not an EKS cluster ARN`);
      const describe = once(() => describeCluster(accounts, address));
      const outside = {
        status: "outside",
        findAnyway: async (): Promise<Found> => reach(address, await describeCluster(accounts, address)),
      } as const;
      const home = await accounts.home();
      const inclusions = address.partition === home.partition ? inclusionsIn(entries, home) : [];
      if (address.region === ORGANIZATION)
        return (await isListedBy(inclusions, address.account)) ? { status: "deleted" } : outside;
      if (isExcluded(exclusions, address)) return outside;

      let doubt: ClusterError | null = null;
      const here = inclusions.filter(({ regions }) => regions.includes(address.region));
      // Entries that name an account come first, because they need no answer from Organizations.
      for (const { account, groups, entry } of sortBy(here, [({ groups }) => groups.length])) {
        const isHeld = account === address.account || (await organization.holds(groups, address.account));
        if (isHeld instanceof ClusterError) doubt ??= isHeld;
        if (isHeld !== true) continue;
        if (address.name === UNLISTED) return list(address).then(() => ({ status: "deleted" }));
        const described = await describe();
        if (!described || hasTags(described.tags ?? {}, entry?.tags)) return reach(address, described);
      }
      if (doubt) throw doubt;
      return outside;
    },
  };
}
