import { apiClient } from "../../adapters/api/api-client.ts";
import { refOf } from "../../domain/base/names.ts";
import { instant } from "../../domain/base/time.ts";
import { labelsAmong } from "../../domain/fleet/cluster-label.ts";
import type { RunOutcome } from "../../domain/fleet/run.ts";
import { withSession } from "../../jobs/base/session.ts";
import { restoreAll } from "../../jobs/requests/restore-all.ts";
import { restoreAllText } from "../../render/terminal/restore-all.ts";
import type { OutputFlags, TargetFlags } from "../options.ts";
import { EXIT, failWith, printResult } from "../terminal.ts";
import { localServices, localUser } from "../wiring/local-services.ts";
import { awaitRun } from "../wiring/remote.ts";
import { Targets } from "../wiring/targets.ts";

interface Flags extends TargetFlags {
  since?: string;
  reason?: string;
}

export async function restoreClusters(flags: Flags): Promise<RunOutcome[]> {
  return flags.api === undefined ? [await restoreHere(flags)] : restoreThrough(flags.api, flags);
}

export async function runRestoreAll(flags: Flags & OutputFlags): Promise<void> {
  const clusters = (await restoreClusters(flags)).filter(({ status }) => status !== "skipped");
  await printResult(flags, { clusters }, restoreAllText);
  if (clusters.length === 0) process.exitCode = EXIT.incomplete;
  const labelOf = labelsAmong(clusters.map(({ cluster }) => cluster));
  for (const { cluster, errors } of clusters) {
    failWith(errors.map(({ message }) => `${labelOf(cluster)}: ${message}`));
  }
}

async function restoreThrough(url: string, { cluster, since, reason }: Flags): Promise<RunOutcome[]> {
  const api = apiClient(url);
  return (await awaitRun(api, await api.startRestoreAll({ cluster, since, reason }))).clusters;
}

function restoreHere(flags: Flags): Promise<RunOutcome> {
  return localServices(flags)(async (services) => {
    const target = await new Targets(flags).reach(services.state);
    const request = { since: flags.since ?? null, reason: flags.reason ?? null };
    const { checkpoint, stillInvalidated } = await withSession(services, target, localUser(), (session) =>
      restoreAll(session, request),
    );
    const errors = checkpoint.errors.map((message) => ({ message }));
    const status = errors.length > 0 ? "partial" : "complete";
    return {
      cluster: refOf(target.cluster),
      status,
      errors,
      changed: checkpoint.restored,
      ...(stillInvalidated && { stillInvalidated }),
      finishedAt: instant(services.now()),
    };
  });
}
