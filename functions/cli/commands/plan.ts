import { existsSync } from "node:fs";
import { type Command, Option } from "commander";
import { apiClient } from "../../adapters/api/api-client.ts";
import { readPolicy, readPolicyText } from "../../adapters/files/read-policy.ts";
import { instant } from "../../domain/base/time.ts";
import { parseClusterArn } from "../../domain/kubernetes/eks-address.ts";
import type { ClusterPlan } from "../../domain/report/plan.ts";
import { allPages } from "../../jobs/base/paging.ts";
import { clustersNamed } from "../../jobs/fleet/directory.ts";
import { plan } from "../../jobs/report/plan.ts";
import { planMarkdown, planTable } from "../../render/plan.ts";
import { json } from "../../render/text.ts";
import { addCommand, defaultStateFolder, single, type TargetFlags } from "../options.ts";
import { complain, EXIT, failWith, print, progress } from "../terminal.ts";
import { localFleet } from "../wiring/eks.ts";
import { localServices } from "../wiring/local-services.ts";

const FORMATS = { table: planTable, json, markdown: planMarkdown };

interface Flags extends TargetFlags {
  policy: string;
  output: keyof typeof FORMATS;
}

export function addPlan(program: Command): void {
  addCommand(program, "plan", {
    summary: "show what a draft policy would change, and on which days",
    description:
      "Compare a draft with the policy in force, on what the last passes stored. It lists each token whose fate changes, and writes nothing.",
    flags: ["state", "table", "accessRole", "api", "cluster"],
    formats: Object.keys(FORMATS),
    examples: [
      "token-reaper plan --policy draft.yml --state ./state",
      "token-reaper plan --policy draft.yml --api $API --output markdown > comment.md",
    ],
  })
    .addOption(single(new Option("--policy <file>", "the draft")).makeOptionMandatory())
    .action(async (flags: Flags) => {
      progress("planning");
      const clusters = await (flags.api === undefined ? planHere(flags) : planThrough(flags.api, flags));
      await print(FORMATS[flags.output]({ generatedAt: instant(Date.now()), clusters }));
      if (clusters.length === 0) complain("no cluster has been seen; check --state, --table or --api");
      const unknown = clusters.filter(({ membership }) => membership === "unknown");
      failWith(unknown.map(({ cluster, notes }) => `${cluster.name}: ${notes[0]}`));
      if (clusters.length === 0) process.exitCode = EXIT.incomplete;
    });
}

function planThrough(url: string, { policy: file, cluster }: Flags): Promise<ClusterPlan[]> {
  // Read here first, a mistake is told with the file's name.
  readPolicy(file);
  const [api, policy] = [apiClient(url), readPolicyText(file)];
  return allPages((paging) => api.plan({ policy, cluster, ...paging }));
}

function planHere(flags: Flags): Promise<ClusterPlan[]> {
  const withServices = localServices(flags);
  // Opening a state folder would create it.
  if (flags.table === undefined && !existsSync(flags.state ?? defaultStateFolder()))
    return Promise.resolve([]);
  return withServices(async (services) => {
    const { state, policyFile: draft } = services;
    const entries = draft.fleet ?? [];
    const isEks =
      entries.length > 0 || (await clustersNamed(state, undefined)).some(({ id }) => parseClusterArn(id));
    const fleet = isEks ? localFleet(entries, flags) : null;
    return allPages((paging) => plan(services, draft, fleet, { cluster: flags.cluster, ...paging }));
  });
}
