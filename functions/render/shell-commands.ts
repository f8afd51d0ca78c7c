import type { Commands } from "../domain/access/doctor/check.ts";
import { DEFAULT_GROUP } from "../domain/access/rights.ts";
import { qualified, type TokenName } from "../domain/base/names.ts";
import type { NamedCluster } from "../domain/fleet/cluster-label.ts";
import {
  INVALID_SINCE_LABEL,
  KEEP_REASON_ANNOTATION,
  KEEP_UNTIL_ANNOTATION,
  RETIRE_ANNOTATION,
  revokedLabel,
} from "../domain/kubernetes/token-secret.ts";
import type { TokenView } from "../domain/report/token-view.ts";
import { REASON_PLACEHOLDER, suggestedEnd } from "../domain/tokens/keep-command.ts";
import { secretJson } from "../domain/tokens/secret-manifest.ts";
import { escapeControls } from "./text.ts";

/** A command line for a POSIX shell, in which every word stays one word. */
export function commandLine(...words: string[]): string {
  return words
    .map((word) =>
      /^[\w@%+=:,./-]+$/.test(word) ? word : `'${escapeControls(word).replaceAll("'", "'\\''")}'`,
    )
    .join(" ");
}

/** Where the output was made, which is where its commands must work. */
export interface Origin {
  api?: string;
  kubeconfig?: string;
  policy?: string;
  state?: string;
  table?: string;
  accessRole?: string;
  serviceAccounts?: boolean;
  /** For the commands that insist on being told their state. */
  defaultState?: string;
  /** The context that led to each cluster, by id. A message has none, since its readers have their own kubeconfigs. */
  contexts?: ReadonlyMap<string, string>;
}

/** Builds every printed command that goes to one cluster. */
export interface Shell {
  tokenReaper(verb: string, subject: TokenName | string, ...words: string[]): string;
  kubectl(...words: string[]): string;
  kubectlRestore(token: TokenName): string;
  /** Both commands that keep a token have an end, and ask for a reason. */
  exempt(token: TokenName, now: number): string;
  kubectlKeep(token: TokenName, until: string, reason?: string | null): string;
  kubectlRetire(token: TokenName, reason?: string): string;
  kubectlRevoke(token: TokenName, day: string): string;
  /** Gives a token to another owner. `key` is the first of the policy's `ownerFrom`. */
  kubectlHandOver(token: TokenName, key: string): string;
  /** Brings a deleted token back. */
  kubectlRecreate(token: TokenName & { serviceAccount: string | null }, now: number): string;
  /** Takes a Secret out of its ServiceAccount's `.secrets`, after which Kubernetes' cleaner leaves it alone. */
  kubectlUnlist(token: TokenName & { serviceAccount: string | null }): string;
}

function given(flag: string, value: string | undefined): string[] {
  return value === undefined ? [] : [flag, value];
}

/** Always names a context, since the current one may be another cluster. The AWS CLI names one by its ARN. */
export function contextFlags({ id, name }: NamedCluster, { kubeconfig, contexts }: Origin): string[] {
  const guess = id?.startsWith("arn:") ? id : contexts ? "CONTEXT" : name;
  return [
    ...given("--kubeconfig", kubeconfig),
    "--context",
    id === null ? name : (contexts?.get(id) ?? guess),
  ];
}

export function shellFor(cluster: NamedCluster, origin: Origin): Shell {
  const { api, table, contexts } = origin;
  const { id } = cluster;
  // An id is safer than a context that nobody has tried, but only a reader who has the state can use it.
  const isById =
    id !== null && (contexts ? !contexts.has(id) : id.startsWith("arn:") || (api ?? table) !== undefined);
  const kubectl = (...words: string[]): string =>
    commandLine("kubectl", ...contextFlags(cluster, origin), ...words);
  const set = (verb: "label" | "annotate", { namespace, name }: TokenName, ...pairs: string[]): string =>
    kubectl("-n", namespace, verb, "--overwrite", "secret", name, ...pairs);
  const shell: Shell = {
    tokenReaper(verb, subject, ...words) {
      const needsState = ["exempt", "retire"].includes(verb) && (api ?? table) === undefined;
      return commandLine(
        "token-reaper",
        verb,
        typeof subject === "string" ? subject : qualified(subject),
        ...words,
        ...given("--api", api),
        ...(isById
          ? [...given("--kubeconfig", origin.kubeconfig), "--cluster", id]
          : contextFlags(cluster, origin)),
        ...given("--policy", origin.policy),
        ...given("--state", origin.state ?? (needsState ? origin.defaultState : undefined)),
        ...given("--table", table),
        ...given("--access-role", origin.accessRole),
        ...(origin.serviceAccounts ? ["--service-accounts"] : []),
      );
    },
    kubectl,
    kubectlRestore: ({ namespace, name }) =>
      kubectl("-n", namespace, "label", "secret", name, `${INVALID_SINCE_LABEL}-`),
    exempt: (token, now) =>
      shell.tokenReaper("exempt", token, "--until", suggestedEnd(now), "--reason", REASON_PLACEHOLDER),
    kubectlKeep: (token, until, reason) =>
      set(
        "annotate",
        token,
        `${KEEP_UNTIL_ANNOTATION}=${until}`,
        `${KEEP_REASON_ANNOTATION}=${reason ?? REASON_PLACEHOLDER}`,
      ),
    kubectlRetire: (token, reason = REASON_PLACEHOLDER) =>
      set("annotate", token, `${RETIRE_ANNOTATION}=${reason}`),
    kubectlRevoke: (token, day) => set("label", token, `${INVALID_SINCE_LABEL}=${revokedLabel(day)}`),
    kubectlHandOver: (token, key) => set("label", token, `${key}=OWNER`),
    kubectlRecreate: (token, now) =>
      `${commandLine("echo", secretJson(token, now))} | ${kubectl("create", "-f", "-")}`,
    kubectlUnlist({ namespace, name, serviceAccount }) {
      const patch = JSON.stringify({ secrets: [{ $patch: "delete", name }] });
      return kubectl("-n", namespace, "patch", "serviceaccount", serviceAccount ?? "", "-p", patch);
    },
  };
  return shell;
}

/** What saves a token that is needed and at risk. */
export function rescueCommands(token: TokenView, shell: Shell): string[] {
  return [
    ...(token.kind === "auto-generated" ? [shell.kubectlUnlist(token)] : []),
    ...(token.state === "invalidated" ? [shell.tokenReaper("restore", token)] : []),
  ];
}

/** `reach` holds the flags with which kubectl and token-reaper connect as the cluster's administrator. */
export function fixCommands(policy: string | undefined, reach: string[]): Commands {
  const kubectl = (...words: string[]): string => commandLine("kubectl", ...reach, ...words);
  return {
    kubectl,
    install({ writers, admissionPolicy, group, listsCustomKinds }) {
      const enforce = ["--enforce", ...(admissionPolicy ? [] : ["--no-admission-policy"])];
      const needsPolicy = policy !== undefined && (writers.length > 0 || !listsCustomKinds);
      const flags = [
        ...(writers.length > 0 ? enforce : []),
        ...(needsPolicy ? ["--policy", policy, ...reach] : []),
        ...(group === DEFAULT_GROUP ? [] : ["--group", group]),
      ];
      return `${commandLine("token-reaper", "rbac", ...flags)} |\n${kubectl("apply", "-f", "-")}`;
    },
  };
}
