import { type Accounts, accounts, DEFAULT_ACCESS_ROLE } from "../../adapters/eks/accounts.ts";
import { type EksFleet, eksFleet } from "../../adapters/eks/fleet.ts";
import { ClusterError, InputError } from "../../domain/base/errors.ts";
import { clusterArn, parseClusterArn, UNLISTED } from "../../domain/kubernetes/eks-address.ts";
import type { FleetEntry } from "../../domain/policy/file-schema.ts";
import type { TargetFlags } from "../options.ts";

/** With --service-accounts this goes exactly as a deployment does, through the access role at home too. */
function localAccounts({ serviceAccounts = false, accessRole = DEFAULT_ACCESS_ROLE }: TargetFlags): Accounts {
  return accounts({ accessRole, assumeAtHome: serviceAccounts });
}

/** Without --service-accounts, a role that --access-role names is taken to have rights of its own, as the caller has. */
export function localFleet(entries: FleetEntry[], flags: TargetFlags): EksFleet {
  const { serviceAccounts = false, accessRole = DEFAULT_ACCESS_ROLE } = flags;
  return eksFleet(localAccounts(flags), entries, {
    serviceAccounts: serviceAccounts || (accessRole === DEFAULT_ACCESS_ROLE && "through-role"),
  });
}

/** A name is looked for in the policy's fleet, or else in this account and region. */
export async function arnOf(name: string, fleet: FleetEntry[], flags: TargetFlags): Promise<string> {
  if (parseClusterArn(name)) return name;
  if (!/^[-\w]+$/.test(name))
    throw new InputError(`--cluster is ${JSON.stringify(name)}; expected an EKS cluster's name or ARN`);
  if (fleet.length === 0) return clusterArn({ ...(await localAccounts(flags).home()), name });
  const arns = await localFleet(fleet, flags).discover();
  const matching = arns.filter((arn) => arn.endsWith(`/${name}`));
  if (matching.length > 1)
    throw new InputError(`several clusters are named ${name}; give one of: ${matching.join(", ")}`);
  if (matching[0]) return matching[0];
  const unlisted = arns.filter((arn) => arn.endsWith(UNLISTED));
  const doubt = unlisted.length > 0 ? `, but ${unlisted.join(", ")} could not be listed` : "";
  throw new ClusterError(`the policy's fleet has no cluster ${name}${doubt}`);
}
