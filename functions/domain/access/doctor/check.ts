import type { Installation } from "../rights.ts";

export interface Check {
  check: string;
  /** The tenant or cluster that it is about, where one check covers several. */
  subject: string | null;
  /** `unknown`: there is no way to tell from here. `skipped`: the policy has no need of it. */
  status: "ok" | "warning" | "failed" | "unknown" | "skipped";
  detail: string;
  fix: string | null;
  /** A shell command that carries out the fix. */
  command: string | null;
}

/** What a check found. A failure always comes with its fix. */
export type Verdict = { detail: string; subject?: string; command?: string } & (
  | { status: "ok"; fix?: undefined }
  | { status: "warning" | "unknown" | "skipped"; fix?: string }
  | { status: "failed"; fix: string }
);

export interface Diagnosis {
  /** A context, an EKS cluster or a deployment's URL. */
  target: string;
  /** No check failed. */
  passed: boolean;
  checks: Check[];
}

/** Builds the commands in a fix, so that they go to the cluster that was checked. */
export interface Commands {
  install(installation: Installation): string;
  kubectl(...words: string[]): string;
}

export function named(check: string, ...verdicts: Verdict[]): Check[] {
  return verdicts.map(({ subject = null, status, detail, fix = null, command = null }) => ({
    check,
    subject,
    status,
    detail,
    fix,
    command,
  }));
}

export function diagnosis(target: string, checks: Check[]): Diagnosis {
  return { target, passed: checks.every(({ status }) => status !== "failed"), checks };
}

/** How many items one finding lists by name. */
export const MAX_NAMED = 6;

export const APPLY_MANIFESTS = "As an administrator, apply the manifests:";
