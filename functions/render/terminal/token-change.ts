import { compact } from "es-toolkit";
import { qualified } from "../../domain/base/names.ts";
import { count, someOf } from "../../domain/base/wording.ts";
import { describePlace } from "../../domain/kubernetes/copies.ts";
import type { TokenChange, TokenView } from "../../domain/report/token-view.ts";
import { DEFAULT_QUIET_DAYS } from "../../domain/tokens/retirement.ts";
import type { Shell } from "../shell-commands.ts";
import { blocks, escapeControls, paragraph } from "../text.ts";

const MAX_NAMED = 10;

export type Verb = "restore" | "revoke" | "exempt" | "liftExemption" | "retire" | "liftRetirement";

/** The command that lists a deleted token in its ServiceAccount again. */
export function relistCommand({ token, relist }: TokenChange, { kubectl }: Shell): string | undefined {
  return (
    relist &&
    kubectl("-n", token.namespace, "patch", "serviceaccount", relist.serviceAccount, "-p", relist.patch)
  );
}

export const RELIST =
  "Its ServiceAccount listed it in .secrets, where some clients look for it. Once the Secret is back, run:";

/** What a request asked for. `until` is the last day of an exemption. */
export interface Terms {
  until?: string | undefined;
  reason?: string | undefined;
}

/** For a mark or an exemption that no pass will read. The commands of `annotationFor` follow it. */
export function unreadWarning(holder: string, cluster: string, { until }: Terms): string {
  const quiet = until ? "" : `, with a quiet period of ${DEFAULT_QUIET_DAYS} days at most`;
  return `No scan that can act on ${cluster} has used ${holder}, so this changes nothing until one does. If the scans are run elsewhere, annotate the Secret, which they all see${quiet}:`;
}

export function annotationFor(token: TokenView, { until, reason }: Terms, shell: Shell): string {
  return until
    ? shell.kubectlKeep(token, until, reason ?? token.justification?.reason)
    : shell.kubectlRetire(token, reason);
}

/** `holder` names the state that was changed. */
export function changeText(
  verb: Verb,
  answer: TokenChange,
  { holder, shell, isUnread, ...terms }: Terms & { holder: string; shell: Shell; isUnread: boolean },
): string {
  const { cluster, token, changed, manifest } = answer;
  const name = `${qualified(token)} in ${cluster.name}`;
  // The sentences are printed as YAML comments, so that the whole output can be piped to kubectl.
  if (manifest !== null) {
    const why = `${name} was deleted, and token-reaper has no right to create Secrets. Apply this, and Kubernetes fills in the same token, as long as the ServiceAccount has not been re-created.`;
    const relist = relistCommand(answer, shell);
    const comments = [
      ...paragraph(why, "  "),
      ...(relist ? [...paragraph(RELIST, "  "), `    ${relist}`] : []),
    ];
    return [...comments.map((line) => `#${line.slice(1)}`), ...manifest.split("\n").map(escapeControls)].join(
      "\n",
    );
  }
  const stillRefused =
    token.state === "invalidated" ? " It is invalidated, and gets 401 until it is restored." : "";
  const schedule =
    token.invalidateOn && token.state !== "invalidated"
      ? ` Left unused, it is due for invalidation on ${token.invalidateOn}.`
      : "";
  const unjustified = token.whyUnjustified ? ` It is still unjustified. ${token.whyUnjustified}` : "";
  const account = `the ServiceAccount ${token.namespace}/${token.serviceAccount}`;
  const sentences: Record<Verb, string> = {
    restore: changed
      ? `Restored ${name}: the token works again.${schedule}`
      : `${name} is not invalidated, so there is nothing to restore.`,
    revoke: `${changed ? `Revoked ${name}: within 10 seconds it gets 401.` : `${name} is already revoked.`} Do not delete the Secret: creating it again would make the same token work. Only re-creating ${account} ends it for good.`,
    exempt: `${changed ? "Exempted" : "Already exempt:"} ${name}.${stillRefused}${schedule}${unjustified}`,
    liftExemption: changed
      ? `Lifted the exemption of ${name}.${schedule}`
      : `${name} has no exemption to lift here; one from the policy or an annotation is removed there.`,
    retire: `${changed ? "Marked" : "Already marked:"} ${name} for retirement. It gets a notice, and is invalidated once it has gone unused for ${count(token.retirement?.quietForDays ?? 0, "day")}.${schedule}${setAside(token)}${unjustified}${token.disposition === "justified" ? " Its exemption holds it." : ""} Only ${holder} holds this mark.`,
    liftRetirement: changed
      ? `Removed the mark for retirement from ${name}.${stillRefused}${token.state === "invalidated" && token.deleteOn ? ` It is due for deletion on ${token.deleteOn}.` : ""}${schedule}`
      : `${name} has no mark for retirement here.`,
  };
  if (verb !== "exempt" && !isUnread) return blocks(paragraph(sentences[verb]));
  const advice = [
    verb === "exempt" &&
      `Only ${holder} holds this exemption, so a pass that uses another state does not see it.`,
    isUnread ? unreadWarning("that state", cluster.name, terms) : "Every state sees this annotation:",
  ];
  return blocks(paragraph(sentences[verb]), [
    ...paragraph(compact(advice).join(" ")),
    `  ${annotationFor(token, terms, shell)}`,
  ]);
}

export function setAside({ retirement, copies }: TokenView): string {
  const ignored = [
    ...(retirement?.ignoredReferences ?? []),
    ...copies.filter((copy) => copy.isSetAside).map((copy) => `the copy in ${describePlace(copy)}`),
  ];
  return ignored.length > 0 ? ` These no longer keep it: ${someOf(ignored, MAX_NAMED)}.` : "";
}
