import { Agent } from "node:https";
import type { Cluster as Described } from "@aws-sdk/client-eks";
import { MINUTE } from "../../domain/base/time.ts";
import type { ClusterAddress } from "../../domain/kubernetes/eks-address.ts";
import { type Endpoint, renewing } from "../kubernetes/transport/credentials.ts";
import { bearerToken, type Signing } from "./bearer-token.ts";

/** A third of a bearer token's 15 minutes. */
const RENEW_AFTER = 5 * MINUTE;

export interface EksAccess {
  address: ClusterAddress;
  server: string;
  /** Base64, as DescribeCluster gives it. CAs rotate, so it is never stored. */
  ca: string;
  described: Pick<Described, "id" | "outpostConfig" | "resourcesVpcConfig">;
  signing: Signing;
  principal: string;
  /** False where the caller's own credentials are used. */
  isAccessRole: boolean;
}

const RANGES_SHOWN = 3;

/** Why this cluster's endpoint might not take a connection, and what to do about it. */
function unreachableHint({ outpostConfig, resourcesVpcConfig: network }: EksAccess["described"]): string {
  const {
    endpointPublicAccess,
    endpointPrivateAccess,
    publicAccessCidrs: ranges = [],
    vpcId,
  } = network ?? {};
  const fromInside = `from a network that reaches ${vpcId ?? "its VPC"} (for a deployment, set subnets and securityGroups) and that the cluster's security group lets in on port 443`;
  if (outpostConfig || endpointPublicAccess === false)
    return `a private endpoint answers only inside its network, and this cluster has no public one; connect ${fromInside}`;
  if (ranges.length === 0 || ranges.includes("0.0.0.0/0")) {
    const inside = endpointPrivateAccess
      ? "; inside its VPC, check that the cluster's security group lets you in on port 443"
      : "";
    return `the endpoint is public and open to every address, so check the route out (a function in a VPC needs a NAT gateway)${inside}`;
  }
  const more = ranges.length > RANGES_SHOWN ? ` and ${ranges.length - RANGES_SHOWN} more` : "";
  const orInside = endpointPrivateAccess ? `, or use the private endpoint, ${fromInside}` : "";
  return `the public endpoint admits only ${ranges.slice(0, RANGES_SHOWN).join(", ")}${more}; add your address to its publicAccessCidrs (a deployment has a fixed one only behind a NAT gateway)${orInside}`;
}

export function eksEndpoint(access: EksAccess): Endpoint {
  const { address, server, ca, described, signing, principal, isAccessRole } = access;
  // A local cluster on Outposts knows itself by its id, and any other by its name.
  const clusterId = described.outpostConfig ? described.id : address.name;
  const onboard = `token-reaper onboard ${address.name}`;
  const fix = isAccessRole
    ? `with credentials for ${address.account} in ${address.region}, run: ${onboard}`
    : `give it an access entry, or add --service-accounts after running: ${onboard}`;
  const agent = new Agent({ ca: Buffer.from(ca, "base64"), allowPartialTrustChain: true, keepAlive: true });
  return {
    server,
    own: renewing(RENEW_AFTER, async () => ({
      agent,
      headers: { Authorization: `Bearer ${await bearerToken(address, signing, clusterId)}` },
      unreachableHint: unreachableHint(described),
    })),
    anonymousAgent: async () => agent,
    unauthorizedHint: `the cluster does not know ${principal}; ${fix}`,
    close: () => agent.destroy(),
  };
}
