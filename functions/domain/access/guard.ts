import { whatToUseInstead } from "../check/advice.ts";
import { CHANGES_KEEP_UNTIL } from "../kubernetes/admission.ts";
import {
  KEEP_REASON_ANNOTATION,
  KEEP_UNTIL_ANNOTATION,
  TOKEN_SECRET_TYPE,
} from "../kubernetes/token-secret.ts";
import { DEFAULT_JUSTIFY_DAYS, type Policy } from "../policy/policy.ts";
import { KEEP_DAYS, PLACEHOLDER_REASON, RESTORE_REASON } from "../tokens/keep-command.ts";
import { NO_REASON } from "../tokens/rules/exemptions.ts";

/** The name of the guard's admission policy, and of its binding. */
export const GUARD_NAME = "token-reaper-guard";

export const GUARD_MODES = ["warn", "deny"] as const;
export type GuardMode = (typeof GUARD_MODES)[number];

export const DEFAULT_TOKEN_HOURS = 48;

/** What the flags say of the guard. */
export interface GuardChoice {
  mode: GuardMode;
  /** The longest life that a TokenRequest may ask for. */
  tokenHours: number;
}

export interface Guard extends GuardChoice {
  /** How far ahead keep-until may be. */
  keepDays: number;
}

/** However short `justifyFor` is, the manifest that brings a deleted token back must pass. */
export function guardFor(choice: GuardChoice, { justifyForDays = DEFAULT_JUSTIFY_DAYS }: Policy): Guard {
  return { ...choice, keepDays: Math.max(justifyForDays, KEEP_DAYS) };
}

/** Only days that exist. The scan takes any other text, 2027-02-30 included, for an exemption with no end. */
const DATE = [
  "[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])",
  "[0-9]{4}-(0[13-9]|1[0-2])-(29|30)",
  "[0-9]{4}-(0[13578]|1[02])-31",
  "([0-9]{2}(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)-02-29",
].join("|");

const IS_REQUEST = "request.kind.kind == 'TokenRequest'";
const IS_NODE = "'system:nodes' in request.userInfo.?groups.orValue([])";
const IS_NEW_SECRET = "request.kind.kind == 'Secret' && request.operation == 'CREATE'";

/** The server gives a year to a token that is bound to a pod and asks for this many seconds, as the kubelet does. */
const EXTENDED = { asked: 3607, given: 365 * 24 * 3600 };

function annotation(key: string): string {
  return `object.metadata.?annotations[?'${key}']`;
}

/** One policy sees three kinds of object, so a field that only one of them has is read through `dyn`. */
const VARIABLES = {
  until: `${annotation(KEEP_UNTIL_ANNOTATION)}.orValue('').trim()`,
  reason: `${annotation(KEEP_REASON_ANNOTATION)}.orValue('').trim()`,
  // CEL has no clock, but the server has just written the time into the object. An update of an object
  // that has no managed fields leaves none.
  times: `request.operation == 'CREATE' ? [dyn(object).metadata.creationTimestamp] : dyn(object).metadata.?managedFields.orValue([]).filter(one, has(one.time)).map(one, one.time)`,
  seconds: `dyn(object).spec.expirationSeconds == ${EXTENDED.asked} && dyn(object).spec.?boundObjectRef.?kind.orValue('') == 'Pod' ? ${EXTENDED.given} : dyn(object).spec.expirationSeconds`,
};

const IS_DATE = `${annotation(KEEP_UNTIL_ANNOTATION)}.orValue('').matches('^[[:space:]]*(${DATE})[[:space:]]*$')`;
// A date sorts as text before every instant of its own day.
const ENDS_IN_TIME =
  "size(variables.times) == 0 || variables.times.exists(time, variables.until <= string(timestamp(time) + duration(string(variables.keepDays * 24) + 'h')))";
// The command that brings a deleted token back may have been printed long ago.
const HAS_NOT_ENDED = `variables.until >= string(variables.times[0]).substring(0, 10) || variables.reason.matches(r'${RESTORE_REASON.source}')`;
const HAS_REASON = `!(variables.reason in ['', '${NO_REASON}']) && !variables.reason.matches(r'(?i)${PLACEHOLDER_REASON.source}')`;

function validations({ keepDays, tokenHours }: Guard): object[] {
  const date = `a date within the next ${keepDays} days, as YYYY-MM-DD`;
  return [
    {
      expression: `!(${IS_NEW_SECRET}) || (variables.hasEnd && (${HAS_NOT_ENDED}) && ${HAS_REASON})`,
      message: [
        "A token Secret never expires.",
        whatToUseInstead(date),
        "token-reaper check finds such Secrets in a repository, before they reach a cluster.",
      ].join(" "),
    },
    {
      expression: `${IS_REQUEST} || (${IS_NEW_SECRET}) || !${annotation(KEEP_UNTIL_ANNOTATION)}.hasValue() || variables.hasEnd`,
      message: `${KEEP_UNTIL_ANNOTATION} must be ${date}. No token may be kept forever.`,
    },
    {
      expression: `!(${IS_REQUEST}) || variables.seconds <= variables.tokenHours * 3600`,
      message: [
        `A token may last ${tokenHours}h at most, since no scan can list it.`,
        `Ask for a shorter one and renew it, or use an IAM role with an EKS access entry.`,
        `(A token that is bound to a pod and asks for exactly ${EXTENDED.asked}s is given up to a year.)`,
      ].join(" "),
    },
  ];
}

/**
 * The specs of the admission policy and its binding. Under it a new token Secret must say why it is needed and until
 * when, no keep-until can be set without an end, and only a node may ask for a long-lived token.
 */
export function guardPolicy(guard: Guard): { policy: object; binding: object } {
  const { mode, tokenHours, keepDays } = guard;
  const core = { apiGroups: [""], apiVersions: ["v1"] };
  const variables = { tokenHours, keepDays, ...VARIABLES, hasEnd: `${IS_DATE} && (${ENDS_IN_TIME})` };
  return {
    policy: {
      failurePolicy: "Fail",
      matchConstraints: {
        resourceRules: [
          { ...core, resources: ["secrets", "namespaces"], operations: ["CREATE", "UPDATE"] },
          { ...core, resources: ["serviceaccounts/token"], operations: ["CREATE"] },
        ],
      },
      matchConditions: [
        {
          // Conditions are merged by name, so under another name an older guard's would stay in force beside this.
          name: "only-token-secrets",
          expression: `request.kind.kind != 'Secret' || dyn(object).?type.orValue('') == '${TOKEN_SECRET_TYPE}'`,
        },
        { name: "new-or-another-keep-until", expression: CHANGES_KEEP_UNTIL },
        { name: "not-a-nodes-request", expression: `!(${IS_REQUEST} && ${IS_NODE})` },
      ],
      variables: Object.entries(variables).map(([name, value]) => ({ name, expression: String(value) })),
      validations: validations(guard),
    },
    binding: { policyName: GUARD_NAME, validationActions: [mode === "deny" ? "Deny" : "Warn"] },
  };
}
