import type { Day } from "../base/time.ts";
import { INVALID_SINCE_LABEL, KEEP_UNTIL_ANNOTATION, LAST_USED_LABEL, type Labels } from "./token-secret.ts";

export const ADMISSION_GROUP = "admissionregistration.k8s.io";

/** The kinds that can refuse or change a request. A policy also needs a binding. */
export const ADMISSION_KINDS = [
  {
    kind: "ValidatingAdmissionPolicy",
    resource: "validatingadmissionpolicies",
    bindings: "validatingadmissionpolicybindings",
  },
  {
    kind: "MutatingAdmissionPolicy",
    resource: "mutatingadmissionpolicies",
    bindings: "mutatingadmissionpolicybindings",
  },
  { kind: "ValidatingWebhookConfiguration", resource: "validatingwebhookconfigurations", bindings: null },
  { kind: "MutatingWebhookConfiguration", resource: "mutatingwebhookconfigurations", bindings: null },
] as const;

/** A match condition that the API server's own requests never meet. */
export const IS_ACCOUNT = "request.userInfo.username.matches('^system:serviceaccount:[^:]+:[^:]+$')";

/** A match condition that no stamp meets, since a stamp changes only a label. */
export const CHANGES_KEEP_UNTIL = `request.operation == 'CREATE' || ${["object", "oldObject"]
  .map((one) => `${one}.metadata.?annotations[?'${KEEP_UNTIL_ANNOTATION}']`)
  .join(" != ")}`;

/** One term of a label selector. */
export interface Requirement {
  key: string;
  operator: string;
  values: string[];
}

/** The Secrets whose updates a policy, a binding or a webhook asks for. */
export interface SecretMatch {
  namespaceSelector: Requirement[];
  objectSelector: Requirement[];
  /** Null stands for every name. */
  names: string[] | null;
  exceptNames: string[];
}

/** The state of an object that a rule consists of. */
export interface Revision {
  digest: string;
  /** As far as its metadata tells, which has no date for the removal of a field. */
  changedOn: Day;
}

/** One webhook, or one policy with one of its bindings, that may see the API server's update of a Secret. */
export interface AdmissionRule extends Revision {
  /** KIND/NAME, as the policy's `admission.checked` spells it. */
  name: string;
  /** What the server calls it in a refusal. */
  nameInRefusal: string;
  /** It covers a Secret that all of these match. */
  matches: SecretMatch[];
  /** Its expressions may judge a writer differently in each namespace, or for each set of labels. */
  variesBy: { namespace: boolean; labels: boolean };
  /** Its parameters. One with a namespace counts only there. */
  params: (Revision & { namespace: string | null })[];
  /** Why its parameters could not be read. */
  unread?: string;
}

export interface Admission {
  rules: AdmissionRule[];
  /** Every policy and webhook configuration, whatever it covers. */
  names: string[];
}

/** How a dry run of the server's stamp went. The server's words for a refusal are dropped: they can quote the Secret. */
export type StampTrial =
  | { outcome: "stamped" | "stripped" }
  | { outcome: "refused"; by: string }
  /** `lacksRight`: this identity may not patch the Secret at all. */
  | { outcome: "untried"; cause: string; lacksRight: boolean };

export interface Subject {
  namespace: string;
  name: string;
  labels: Labels;
  /** Undefined where the Namespace could not be read. */
  namespaceLabels: Labels | undefined;
}

/** The labels as a selector sees them, without the annotations that name an owner. */
export function ownLabels(object: { labels: Labels; ownLabels?: Labels }): Labels {
  return object.ownLabels ?? object.labels;
}

export type Match = "yes" | "maybe" | "no";

function allOf(matches: Match[]): Match {
  return matches.includes("no") ? "no" : matches.includes("maybe") ? "maybe" : "yes";
}

/** The stamp and our own label change the answer for those two keys, so a term about either may always match. */
export function selects(selector: Requirement[], labels: Labels | undefined): Match {
  return allOf(
    selector.map(({ key, operator, values }): Match => {
      if (!labels || key === LAST_USED_LABEL || key === INVALID_SINCE_LABEL) return "maybe";
      const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
      const isSet = value !== undefined;
      const isIn = isSet && values.includes(value);
      const holds = { In: isIn, NotIn: !isIn, Exists: isSet, DoesNotExist: !isSet }[operator];
      return holds === undefined ? "maybe" : holds ? "yes" : "no";
    }),
  );
}

export function covers({ matches }: AdmissionRule, secret: Subject): Match {
  return allOf(
    matches.flatMap(({ namespaceSelector, objectSelector, names, exceptNames }) => [
      (names?.includes(secret.name) ?? true) && !exceptNames.includes(secret.name) ? "yes" : "no",
      selects(namespaceSelector, secret.namespaceLabels),
      selects(objectSelector, secret.labels),
    ]),
  );
}
