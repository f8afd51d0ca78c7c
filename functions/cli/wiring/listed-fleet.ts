import type { Listing } from "../../domain/fleet/cluster-record.ts";
import { ORGANIZATION, parseClusterArn } from "../../domain/kubernetes/eks-address.ts";
import type { FleetEntry } from "../../domain/policy/file-schema.ts";
import type { Fleet } from "../../ports/fleet.ts";
import type { TargetFlags } from "../options.ts";
import { localFleet } from "./eks.ts";

/** The clusters of this account and region, and those that the state lists, wherever they are. */
export function listedFleet(listed: Listing[], flags: TargetFlags): Fleet {
  const entries = listed
    .flatMap(({ id }) => parseClusterArn(id) ?? [])
    .map(
      ({ account, region }): FleetEntry =>
        region === ORGANIZATION ? { organization: true, listedBy: account } : { account, regions: [region] },
    );
  const [here, there] = [localFleet([], flags), localFleet(entries, flags)];
  const ids = new Set(listed.map(({ id }) => id));
  return { discover: here.discover, find: (arn) => (ids.has(arn) ? there : here).find(arn) };
}
