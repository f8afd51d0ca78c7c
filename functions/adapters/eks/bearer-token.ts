import { SignatureV4 } from "@smithy/signature-v4";
import type { AwsCredentialIdentityProvider, ChecksumConstructor, HashConstructor } from "@smithy/types";
import type { ClusterAddress } from "../../domain/kubernetes/eks-address.ts";

export interface Signing {
  credentials: AwsCredentialIdentityProvider;
  sha256: ChecksumConstructor | HashConstructor;
  /** STS's public host in a region. Each partition has a domain of its own. */
  stsHost(region: string): string;
}

/** A presigned STS GetCallerIdentity request, which EKS accepts for 15 minutes and for this cluster only. */
export async function bearerToken(
  { region, name }: ClusterAddress,
  { stsHost, ...signing }: Signing,
  clusterId = name,
): Promise<string> {
  const hostname = stsHost(region);
  const signer = new SignatureV4({ ...signing, region, service: "sts" });
  const { query = {} } = await signer.presign(
    {
      method: "GET",
      protocol: "https:",
      hostname,
      path: "/",
      query: { Action: "GetCallerIdentity", Version: "2011-06-15" },
      headers: { host: hostname, "x-k8s-aws-id": clusterId },
    },
    { expiresIn: 60 },
  );
  const search = Object.entries(query).map(([key, value]) => `${key}=${encodeURIComponent(String(value))}`);
  return `k8s-aws-v1.${Buffer.from(`https://${hostname}/?${search.join("&")}`).toString("base64url")}`;
}
