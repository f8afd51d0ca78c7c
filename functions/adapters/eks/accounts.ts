import { GetCallerIdentityCommand, STSClient } from "@aws-sdk/client-sts";
import { fromTemporaryCredentials } from "@aws-sdk/credential-providers";
import type { AwsCredentialIdentity } from "@smithy/types";
import { ClusterError, messageOf } from "../../domain/base/errors.ts";
import { MINUTE } from "../../domain/base/time.ts";
import { roleArn } from "../../domain/kubernetes/eks-address.ts";
import { CLIENT_OPTIONS, isAwsError } from "../aws/client-options.ts";
import type { Signing } from "./bearer-token.ts";

export const DEFAULT_ACCESS_ROLE = "token-reaper-access";

/** A bearer token lasts 15 minutes, but stops working when the role session that signed it expires. */
const RENEW_MARGIN = 20 * MINUTE;

/** What STS may answer in a region that the role's account, or our own, has not enabled. */
const REGIONAL_REFUSALS = ["RegionDisabledException", "AccessDenied", "InvalidClientTokenId"];
/** No account can deactivate STS here. */
const ALWAYS_ACTIVE = "us-east-1";

function isDenied(error: unknown): boolean {
  return isAwsError(error, "AccessDenied");
}

export interface Home {
  partition: string;
  account: string;
  region: string;
  /** The caller's own ARN. */
  arn: string;
}

export interface Accounts {
  home(): Promise<Home>;
  /** `region` is one in which the account has clusters. */
  signingFor(account: string, region?: string): Signing;
  /** The ARN that clusters in this account see us as. */
  principalIn(account: string): Promise<string>;
}

export interface AccountOptions {
  /** The name of the role to assume in each account. */
  accessRole: string;
  /** Whether to assume the role in the caller's own account too, as a deployment does. */
  assumeAtHome: boolean;
}

export function accounts({ accessRole, assumeAtHome }: AccountOptions): Accounts {
  const sts = new STSClient(CLIENT_OPTIONS);
  let knownHome: Home | null = null;
  const sessions = new Map<string, AwsCredentialIdentity>();

  async function home(): Promise<Home> {
    try {
      if (knownHome) return knownHome;
      const { Account: account = "", Arn: arn = "" } = await sts.send(new GetCallerIdentityCommand());
      knownHome = { partition: arn.split(":")[1] ?? "aws", account, region: await sts.config.region(), arn };
      return knownHome;
    } catch (cause) {
      throw new ClusterError(`could not find out who we are in AWS: ${messageOf(cause)}`, { cause });
    }
  }

  async function principalIn(account: string): Promise<string> {
    const own = await home();
    return account === own.account && !assumeAtHome ? own.arn : roleArn({ ...own, account }, accessRole);
  }

  /**
   * STS gives a session only in a region that the role's account has active, and the session then works in
   * every region. The home region comes first, since a VPC or an organisation's policy may allow no other.
   */
  async function assume(RoleArn: string, clusterRegion: string | undefined): Promise<AwsCredentialIdentity> {
    const own = await home();
    const regions = new Set([own.region, clusterRegion ?? own.region]);
    const failures: unknown[] = [];
    for (const region of regions) {
      try {
        // A new provider each time, because its own cache keeps a session for longer than RENEW_MARGIN allows.
        return await fromTemporaryCredentials({
          params: { RoleArn, RoleSessionName: "token-reaper" },
          clientConfig: { ...CLIENT_OPTIONS, region, credentials: sts.config.credentials },
        })();
      } catch (cause) {
        failures.push(cause);
        if (!REGIONAL_REFUSALS.some((name) => isAwsError(cause, name))) break;
        if (own.partition === "aws" && !isDenied(cause)) regions.add(ALWAYS_ACTIVE);
      }
    }
    const cause = failures.find(isDenied) ?? failures.at(-1);
    let fix = "";
    if (isDenied(cause)) {
      const who = assumeAtHome ? "" : " and your role in People";
      fix = `; deploy infra/access-role.yml in that account, with HomeAccount=${own.account}${who}`;
    } else if (isAwsError(cause, "RegionDisabledException"))
      fix = `; activate STS in that account for ${[...regions].join(" or ")}`;
    throw new ClusterError(`could not assume ${RoleArn}: ${messageOf(cause)}${fix}`, { cause });
  }

  async function credentialsFor(account: string, region?: string): Promise<AwsCredentialIdentity> {
    const principal = await principalIn(account);
    if (principal === (await home()).arn) return sts.config.credentials();
    const held = sessions.get(account);
    if (held && Date.now() + RENEW_MARGIN < Number(held.expiration)) return held;
    const session = await assume(principal, region);
    sessions.set(account, session);
    return session;
  }

  return {
    home,
    principalIn,
    signingFor: (account, region) => ({
      credentials: () => credentialsFor(account, region),
      sha256: sts.config.sha256,
      stsHost: (Region) => sts.config.endpointProvider({ Region }).url.hostname,
    }),
  };
}
