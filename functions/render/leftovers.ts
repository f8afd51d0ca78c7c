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
  const account = (verb: string, ...words: string[]): string =>
    kubectl("-n", namespace, verb, `serviceaccount/${name}`, ...words);
  const unbind = bindings.map((binding) => {
    const on = (verb: string): string =>
      binding.namespace === null
        ? kubectl(verb, `clusterrolebinding/${binding.name}`)
        : kubectl("-n", binding.namespace, verb, `rolebinding/${binding.name}`);
    return `${on("patch")} --type json -p "$(${on("get")} -o go-template="$unbind")"`;
  });
  const steps = [...unbind, ...(losesOnlyBindings(leftover) ? [] : [account("delete")])];
  const uidNow = account("get", "--ignore-not-found", "-o", "jsonpath={.metadata.uid}");
  const podsNow = kubectl(
    "-n",
    namespace,
    "get",
    "pods",
    "--field-selector",
    `spec.serviceAccountName=${name}`,
    "-o",
    "name",
  );
  const refusal = commandLine(
    "echo",
    `Nothing done: ${namespace}/${name} is gone, was created again or has pods.`,
  );
  const removal = `unbind=${commandLine(unbindingTemplate(leftover))}; ${steps.join(" && ")}`;
  return `found=$(${uidNow} && ${podsNow}) && if [ "$found" = ${commandLine(uid)} ]; then ${removal}; else ${refusal}; fi`;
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
