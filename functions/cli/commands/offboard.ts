import type { Command } from "commander";
import { partition } from "es-toolkit";
import { DEFAULT_ACCESS_ROLE } from "../../adapters/eks/accounts.ts";
import { onboardingTarget } from "../../adapters/eks/onboarding-target.ts";
import { installer } from "../../adapters/kubernetes/installer.ts";
import type { Removal, RemovalResult } from "../../domain/access/offboarding.ts";
import { ClusterError, InputError, orClusterError, RequestError } from "../../domain/base/errors.ts";
import type { ClusterRef, TokenName } from "../../domain/base/names.ts";
import { fullName } from "../../domain/fleet/cluster-label.ts";
import { parseClusterArn } from "../../domain/kubernetes/eks-address.ts";
import type { TokenView } from "../../domain/report/token-view.ts";
import { removeAccess, removeFilter, removeRights, restoreAndClose } from "../../jobs/access/offboard.ts";
import { allPages } from "../../jobs/base/paging.ts";
import type { Reads } from "../../ports/operations.ts";
import { removableManifests, removalScript } from "../../render/offboarding-script.ts";
import { bullet } from "../../render/onboarding-script.ts";
import { type Shell, shellFor } from "../../render/shell-commands.ts";
import { describeClosing, describeRemoval, offboardingPreview } from "../../render/terminal/offboard.ts";
import { addCommand, REASON_OPTION, type TargetFlags } from "../options.ts";
import { CONTEXTS_USED, complain, EXIT, print } from "../terminal.ts";
import { requireTable, stateName } from "../wiring/local-services.ts";
import { withOperations } from "../wiring/operations.ts";
import { Targets } from "../wiring/targets.ts";
import { parseDestination } from "./onboard.ts";
import { groupOption } from "./rbac.ts";
import { restoreClusters } from "./restore-all.ts";

interface Flags extends TargetFlags {
  apply?: boolean;
  group: string;
  destination?: string[];
  reason?: string;
}

export function addOffboard(program: Command): void {
  addCommand(program, "offboard", {
    summary: "restore a cluster's tokens, close its records and remove what onboard added",
    description:
      "Say which tokens would be restored in one cluster, and print the shell script that removes what onboard added. With --apply: pause the cluster, restore those tokens, close its records, and only then remove the rights. Running it again is harmless.",
    flags: ["policy", "kubeconfig", "context", "state", "table", "serviceAccounts", "api"],
    formats: [],
    examples: [
      "token-reaper offboard prod-eu --api $API",
      'token-reaper offboard prod-eu --api $API --apply --reason "handed to another team"',
    ],
  })
    .argument("<cluster>", "its name or id, as status shows it")
    .option("--apply", "make the changes instead of printing them")
    // Unlike the shared flag, this one goes with --api, since it names the access entry.
    .option("--access-role <name>", `the role that onboard let in (default: ${DEFAULT_ACCESS_ROLE})`)
    .option(
      "--destination <arn>",
      "remove the audit subscription only if it pushes to this AuditDestination",
      parseDestination,
    )
    .addOption(groupOption())
    .option(...REASON_OPTION)
    .action(offboard);
}

/** The cluster, and the tokens that its records show as invalidated. */
async function recorded(reads: Reads, name: string): Promise<{ cluster: ClusterRef; labelled: TokenView[] }> {
  const [view] = (await reads.clusters({ cluster: name, limit: 1 })).items;
  if (!view?.id) throw new RequestError("not-found", `no pass has read ${name} yet`);
  const cluster = { id: view.id, name: view.name };
  const tokens = await allPages((page) => reads.tokens({ cluster: cluster.id, ...page }));
  return { cluster, labelled: tokens.filter(({ cause }) => cause !== null) };
}

async function offboard(name: string, flags: Flags): Promise<void> {
  if (flags.apply) requireTable("offboard --apply", flags);
  const { accessRole = DEFAULT_ACCESS_ROLE, group, destination: destinations = [], reason } = flags;
  const { cluster, labelled } = await withOperations(flags, (operations) => recorded(operations, name));
  const [ours, others] = partition(labelled, ({ cause }) => cause === "disuse");
  const staying = { count: others.length, tokens: others };
  const removal: Removal = { cluster, manifests: removableManifests(), accessRole, group, destinations };
  const shell = shellFor(cluster, { kubeconfig: flags.kubeconfig, contexts: CONTEXTS_USED });
  if (!flags.apply) {
    // The script names a context only once that is known to lead to this cluster.
    if (!parseClusterArn(cluster.id)) await orRefusal(new Targets(flags).reachKnown(null, cluster));
    return print(offboardingPreview(removal, { ours, staying, state: stateName(flags) }, shell));
  }

  await print(`Offboarding ${fullName(cluster)}\n`);
  const { restores, isClosed } = await restoreAndClose(
    () => withOperations(flags, (operations) => operations.offboard({ cluster: cluster.id, reason })),
    () => restoreClusters({ ...flags, cluster: cluster.id, reason: reason ?? "the cluster is offboarded" }),
  );
  const { changed: restored = 0, errors = [], stillInvalidated } = restores[0] ?? {};
  if (!isClosed) {
    for (const { message } of errors) complain(message);
    throw new RequestError(
      "conflict",
      `the restore did not finish, so ${cluster.name} is only paused and no right was removed; run this again once that is fixed`,
    );
  }
  const closing = { restored, staying: stillInvalidated ?? staying, isLive: stillInvalidated !== undefined };
  await print(describeClosing(closing, shell));
  await removeOrPrint(removal, flags, shell, closing.staying.tokens);
}

/** Gives as a value what these credentials or this kubeconfig cannot do. */
function orRefusal<T>(work: Promise<T>): Promise<T | Error> {
  return work.catch((error: unknown) => {
    if (error instanceof ClusterError || error instanceof InputError || error instanceof RequestError)
      return error;
    throw error;
  });
}

/** The steps are independent, so one that fails does not hold back the others. */
async function remove(removal: Removal, flags: Flags): Promise<(RemovalResult | Error)[]> {
  if (!parseClusterArn(removal.cluster.id)) {
    const endpoint = (await new Targets(flags).reachKnown(null, removal.cluster)).endpoint();
    return [await removeRights(installer(endpoint), removal).finally(() => endpoint.close())];
  }
  const target = await onboardingTarget(removal.cluster.id, removal.accessRole);
  try {
    return [
      await orClusterError(removeRights(target.kubernetes, removal)),
      await orClusterError(removeAccess(target, removal)),
      await orClusterError(removeFilter(target, removal)),
    ];
  } finally {
    target.close();
  }
}

async function removeOrPrint(
  removal: Removal,
  flags: Flags,
  shell: Shell,
  named: TokenName[],
): Promise<void> {
  const results = [await orRefusal(remove(removal, flags))].flat();
  for (const result of results) {
    if (result instanceof Error) complain(result.message);
    else await print(describeRemoval(result, removal, shell, named));
  }
  if (!results.some((result) => result instanceof Error)) return;
  process.exitCode = EXIT.incomplete;
  const rest =
    "What onboard added could not all be removed from here. Run this script as the cluster's administrator; offboard without --apply prints it again.";
  await print(`${bullet([rest])}\n${removalScript(removal, shell)}`);
}
