import { type Command, InvalidArgumentError, Option } from "commander";
import { isEqual } from "es-toolkit";
import { readPolicy } from "../../adapters/files/read-policy.ts";
import {
  DEFAULT_TOKEN_HOURS,
  GUARD_MODES,
  type GuardChoice,
  type GuardMode,
  guardFor,
} from "../../domain/access/guard.ts";
import { DEFAULT_GROUP, installationFor, needsNamespaces } from "../../domain/access/rights.ts";
import { InputError } from "../../domain/base/errors.ts";
import { period } from "../../domain/policy/file-schema.ts";
import { mergePolicy } from "../../domain/policy/merge.ts";
import { enforcesAnywhere } from "../../domain/policy/namespaces.ts";
import { hasUndecidedOverride, policyFor } from "../../domain/policy/overrides.ts";
import type { Policy } from "../../domain/policy/policy.ts";
import { manifestsYaml, rbacManifests } from "../../render/manifests/rbac.ts";
import { addCommand, type TargetFlags } from "../options.ts";
import { complain, print } from "../terminal.ts";
import { Targets } from "../wiring/targets.ts";

export interface GuardFlags {
  guard?: GuardMode;
  maxTokenDuration?: number;
}

interface Flags extends TargetFlags, GuardFlags {
  enforce?: boolean;
  group: string;
  admissionPolicy: boolean;
}

export function guardOption(): Option {
  return new Option(
    "--guard <mode>",
    "add an admission policy against long-lived tokens, and token Secrets with no reason or no end (default: leave any as it is)",
  ).choices(GUARD_MODES);
}

/** Kubernetes' own controllers ask for an hour, which is the least that this takes. */
export function maxTokenOption(): Option {
  return new Option(
    "--max-token-duration <period>",
    `with --guard, the longest life that kubectl create token may ask for (default: ${DEFAULT_TOKEN_HOURS}h)`,
  ).argParser((text: string) => {
    const { data, error } = period(1, 1).safeParse(text);
    if (error)
      throw new InvalidArgumentError("Expected whole hours or days, from 1h to 36500d, such as 48h or 7d.");
    return data;
  });
}

export function guardChoice({ guard, maxTokenDuration }: GuardFlags): GuardChoice | undefined {
  if (guard) return { mode: guard, tokenHours: maxTokenDuration ?? DEFAULT_TOKEN_HOURS };
  if (maxTokenDuration === undefined) return undefined;
  throw new InputError("--max-token-duration is a limit of the guard; add --guard warn or --guard deny");
}

export function groupOption(): Option {
  return new Option("--group <name>", "the Kubernetes group that the IAM role maps to")
    .default(DEFAULT_GROUP)
    .argParser((group: string) => {
      if (!group.trim() || group.startsWith("system:"))
        throw new InvalidArgumentError("Expected a group of our own, not one of Kubernetes'.");
      return group;
    });
}

export function addRbac(program: Command): void {
  addCommand(program, "rbac", {
    summary: "print the manifests that give token-reaper its identities in a cluster",
    description:
      "Print the manifests that give token-reaper its identities. The cluster is asked only for its namespaces, and only where the policy impersonates by pattern.",
    flags: ["policy", "kubeconfig", "context"],
    formats: [],
    examples: [
      "token-reaper rbac | kubectl apply -f -",
      "token-reaper rbac --guard warn | kubectl apply -f -",
      "token-reaper rbac --enforce --policy policy.yml > token-reaper.yaml",
    ],
  })
    .option("--enforce", "add the identities that write, and the admission policy that confines them")
    .option("--no-admission-policy", "leave the admission policy out, for Kubernetes 1.29")
    .addOption(guardOption())
    .addOption(maxTokenOption())
    .addOption(groupOption())
    .action(async (flags: Flags) => {
      const { enforce = false, group, admissionPolicy } = flags;
      const guard = guardChoice(flags);
      if (guard && !admissionPolicy)
        throw new InputError("--guard is an admission policy, so it cannot go with --no-admission-policy");
      const { policy, namespaces } = await policyInCluster(flags);
      await print(
        manifestsYaml(
          rbacManifests({
            ...installationFor(policy, { enforce, group, admissionPolicy, namespaces }),
            guard: guard && guardFor(guard, policy),
          }),
        ),
      );
      if (!enforce && enforcesAnywhere(policy))
        complain("the policy says mode: enforce, but these manifests only read; add --enforce");
      if (enforce && !admissionPolicy)
        complain("with no admission policy, the writers may patch or delete any Secret");
    });
}

async function policyInCluster(flags: Flags): Promise<{ policy: Policy; namespaces: string[] | null }> {
  const file = readPolicy(flags.policy);
  const base = mergePolicy(
    file,
    ...(file.overrides ?? []).filter(({ match }) => isEqual(Object.keys(match), ["namespace"])),
  );
  const overrides = (file.overrides ?? []).filter(
    ({ impersonate, stale, references, justifyFor }) =>
      references || (flags.guard && justifyFor) || (flags.enforce && (impersonate ?? stale)),
  );
  if (overrides.length === 0 && !(flags.enforce && needsNamespaces(base)))
    return { policy: base, namespaces: null };

  const { cluster, connect } = await new Targets(flags).reach(null);
  if (hasUndecidedOverride({ overrides }, cluster)) {
    throw new InputError(
      "an override that changes these rights matches on what a kubeconfig does not tell; use token-reaper onboard, which asks EKS",
    );
  }
  const policy = policyFor(file, cluster);
  if (!flags.enforce || !needsNamespaces(policy)) return { policy, namespaces: null };
  const api = connect({ ...policy, impersonate: {} });
  return { policy, namespaces: (await api.namespaces().finally(() => api.close())).map(({ name }) => name) };
}
