import { uniq } from "es-toolkit";
import { InputError, messageOf } from "../../domain/base/errors.ts";
import { namespaceName } from "../../domain/base/names.ts";
import type { Contents, Declaration } from "../../domain/check/declaration.ts";
import type { Fleet } from "../../domain/check/fleet.ts";
import { policiesFor } from "../../domain/check/policies.ts";
import { asApplied, type CheckResult, checkResult } from "../../domain/check/result.ts";
import type { PolicyFile } from "../../domain/policy/file-schema.ts";
import type { Operations } from "../../ports/operations.ts";
import { knownTokens } from "../report/known-tokens.ts";

/** Lends the two reads that a check makes, so it has no means to write. */
export type WithReads = (
  work: (reads: Operations<"clusters" | "tokens">) => Promise<Fleet>,
) => Promise<Fleet>;

export interface CheckRequest {
  policyFile: PolicyFile;
  cluster: string | undefined;
  namespace: string | undefined;
  /** Null where the fleet is not to be asked. */
  withReads: WithReads | null;
  now: number;
}

export async function check(contents: Contents, request: CheckRequest): Promise<CheckResult> {
  const { policyFile, cluster, namespace, withReads, now } = request;
  const policies = policiesFor(policyFile, cluster);
  const declarations = asApplied(contents, namespace);
  try {
    const query = { cluster, namespaces: namespacesOf(declarations) };
    const fleet = withReads && (await withReads((reads) => knownTokens(reads, query, "the state")));
    return checkResult(contents, declarations, { policies, fleet, now });
  } catch (error) {
    if (error instanceof InputError) throw error;
    // The findings in the files hold without the fleet.
    const errors = [...contents.errors, `could not ask the fleet: ${messageOf(error)}`];
    return checkResult({ ...contents, errors }, declarations, { policies, fleet: null, now });
  }
}

function namespacesOf(declarations: Declaration[]): string[] | "all" {
  return namespaceName.array().safeParse(uniq(declarations.map(({ namespace }) => namespace))).data ?? "all";
}
