import { count, someOf } from "../domain/base/wording.ts";
import type { Leftover } from "../domain/fleet/leftovers.ts";
import { commandLine, type Shell } from "./shell-commands.ts";

/**
 * A Go template that turns a binding, as it is when the command runs, into the JSON patch that takes this one account out
 * of it. A patch can name a subject only by its index, and that changes as others come and go.
 */
function unbindingTemplate({ namespace, name }: Leftover): string {
  const isAccount = `and (eq .kind "ServiceAccount") (eq .name "${name}") (eq (or .namespace $.metadata.namespace) "${namespace}")`;
  const isItsUser = `eq .name "system:serviceaccount:${namespace}:${name}"`;
  const removeFirst = '$ops = printf `,{"op":"remove","path":"/subjects/%d"}%s` $i $ops';
  const unchanged =
    '{"op":"test","path":"/metadata/resourceVersion","value":"{{.metadata.resourceVersion}}"}';
  return `{{$ops := ""}}{{range $i, $_ := .subjects}}{{if or (${isAccount}) (${isItsUser})}}{{${removeFirst}}}{{end}}{{end}}[${unchanged}{{$ops}}]`;
}

/** Kubernetes makes a `default` account again, and a binding that outlived its account would pass to the next of that name. */
function losesOnlyBindings({ name, moreBindings }: Leftover): boolean {
  return name === "default" || moreBindings > 0;
}

/**
 * One shell command that takes an account out of its bindings and then deletes it. It stops at the first failure, and
 * does nothing once the account is gone, has been created again or has pods. Null for one that must not simply be removed.
 */
export function removalCommand(leftover: Leftover, { kubectl }: Shell): string | null {
  const { namespace, name, uid, bindings, doubt, managedBy } = leftover;
  if (doubt || managedBy || bindings.length === 0) return null;
  const here = (...words: string[]): string => commandLine("in_cluster", "-n", namespace, ...words);
  const account = `serviceaccount/${name}`;
  const template = commandLine(`go-template=${unbindingTemplate(leftover)}`);
  const uidNow = here("get", account, "--ignore-not-found", "-o", "jsonpath={.metadata.uid}");
  const podsNow = here("get", "pods", "--field-selector", `spec.serviceAccountName=${name}`, "-o", "name");
  const refusal = `Nothing done: ${namespace}/${name} is gone, was created again or has pods.`;
  const steps = bindings.map((one) =>
    one.namespace === null
      ? commandLine("unbind", `clusterrolebinding/${one.name}`)
      : commandLine("unbind", "-n", one.namespace, `rolebinding/${one.name}`),
  );
  // It runs in a subshell, so that its functions and its exit do not touch the reader's shell.
  const script = [
    `in_cluster() { ${kubectl()} "$@"; }`,
    `unbind() { in_cluster patch "$@" --type json -p "$(in_cluster get "$@" -o ${template})"; }`,
    `found=$(${uidNow} && ${podsNow}) || exit`,
    `[ "$found" = ${commandLine(uid)} ] || { ${commandLine("echo", refusal)}; exit; }`,
    [...steps, ...(losesOnlyBindings(leftover) ? [] : [here("delete", account)])].join(" && "),
  ];
  return `(${script.join("; ")})`;
}

/** Its roles, and what to know before it is removed. */
export function describeLeftover({ bindings, moreBindings, since, doubt, managedBy }: Leftover): string {
  const roles = bindings.map(({ role, namespace }) => (namespace ? `${role} in ${namespace}` : role));
  const held =
    roles.length > 0 ? someOf(roles, 2, roles.length + moreBindings) : count(moreBindings, "binding");
  const rest =
    moreBindings > 0
      ? `Its command leaves the account, and ${count(moreBindings, "binding")} not shown here.`
      : null;
  const advice = doubt ?? (managedBy ? `Remove it from ${managedBy}.` : rest);
  return `No token since ${since.slice(0, 10)}, but it has ${held}.${advice ? ` ${advice}` : ""}`;
}
