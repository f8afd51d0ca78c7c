import { isEqual, partition } from "es-toolkit";
import { compareText, groupBy } from "../base/collections.ts";
import { instant } from "../base/time.ts";
import { ADVICE } from "./advice.ts";
import {
  asPattern,
  type CommittedValue,
  type Contents,
  type Declaration,
  isOpen,
  type Keep,
  type Lines,
} from "./declaration.ts";
import { type Fleet, fleetJoin, type Joined, knownFrom } from "./fleet.ts";
import { kustomized } from "./kustomize.ts";
import type { Policies } from "./policies.ts";
import { type Verdict, verdictOn } from "./verdict.ts";

export type Kind = Verdict["verdict"] | "value";

/** A declared token Secret or a committed value. `*` stands for each part of a name that is open. */
export interface Item extends Lines {
  kind: Kind;
  file: string;
  namespace: string | null;
  /** Null for the value of a token that has no Secret. */
  name: string | null;
  serviceAccount: string | null;
  via: string | null;
  detail: string;
  advice: string | null;
  /** Null unless the fleet was asked. */
  fleet: Joined | null;
}

export interface CheckResult {
  files: Contents["files"];
  findings: Item[];
  justified: Item[];
  errors: { message: string }[];
}

/** The declarations as they would be applied. `namespace` is for those that name none. */
export function asApplied({ declarations, kustomizations }: Contents, namespace?: string): Declaration[] {
  return kustomized(declarations, kustomizations).map((one) =>
    namespace !== undefined && (one.namespace === null || asPattern(one.namespace) === "*")
      ? { ...one, namespace }
      : one,
  );
}

export function checkResult(
  contents: Contents,
  declarations: Declaration[],
  { policies, fleet, now }: { policies: Policies; fleet: Fleet | null; now: number },
): CheckResult {
  const join = fleet && fleetJoin(fleet);
  const namespaces = agreedNamespaces(contents);
  const declared = declarations.map((one): Item => {
    const joined = join?.(one) ?? null;
    const around = { namespace: namespaces.get(one.namespace) ?? null, ...knownFrom(joined) };
    const { verdict: kind, detail } = verdictOn(one, around, policies, now);
    return {
      kind,
      file: one.file,
      line: one.line,
      endLine: one.endLine,
      namespace: one.namespace && asPattern(one.namespace),
      name: asPattern(one.name),
      serviceAccount: one.serviceAccount && asPattern(one.serviceAccount),
      via: one.via,
      detail,
      advice: kind === "justified" ? null : ADVICE[kind],
      fleet: joined,
    };
  });
  const items = [...declared, ...contents.values.map((value) => valueItem(value, now))];
  items.sort((a, b) => compareText(a.file, b.file) || a.line - b.line);
  const [justified, findings] = partition(items, ({ kind }) => kind === "justified");
  const errors = [...contents.errors, ...(fleet?.errors ?? [])].map((message) => ({ message }));
  return { files: contents.files, findings, justified, errors };
}

/** A Namespace that two files annotate differently may be either, so neither counts. */
function agreedNamespaces({ namespaces }: Contents): Map<string | null, Keep> {
  const agreed = new Map<string | null, Keep>();
  for (const [name, [first, ...others]] of groupBy(namespaces, (one) => one.name)) {
    const isSettled = first && ![name, first.keepUntil, first.keepReason].some(isOpen);
    if (isSettled && others.every((other) => isEqual(other, first))) agreed.set(name, first);
  }
  return agreed;
}

function valueItem({ file, line, claims }: CommittedValue, now: number): Item {
  const { namespace, secret, serviceAccount, expiresAt } = claims;
  const end =
    expiresAt === null
      ? "never expires"
      : `${expiresAt < instant(now) ? "expired" : "expires"} on ${expiresAt.slice(0, 10)}`;
  return {
    kind: "value",
    file,
    line,
    endLine: line,
    namespace,
    name: secret,
    serviceAccount,
    via: null,
    detail: `The file holds the value of a token of the ServiceAccount ${serviceAccount}, which ${end}.`,
    advice: ADVICE.value,
    fleet: null,
  };
}
