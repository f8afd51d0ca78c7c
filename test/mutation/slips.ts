import type { Change, Mutant } from "./mutants.ts";

const MODEL: Mutant["test"] = ["model/model.test"];
const SCRIPTED: Mutant["test"] = ["model/slips"];
const REGISTER: Mutant["test"] = ["model/register"];
const RULE: Mutant["test"] = ["unit/tokens/references"];
const MANY: Mutant["test"] = ["many-namespaces", "a report reads no namespace"];
const POLICY: Mutant["test"] = ["unit/policy/slips"];

/** The safeguards that see who needs a token, and those that make a person's slip harmless. */
export const SLIPS: Change[] = [
  ["jobs/tokens/references.ts", "...(custom.to.get(name) ?? [])", "", SCRIPTED],
  [
    "jobs/tokens/references.ts",
    "...(linksTo.get(name) ?? []),",
    "",
    ["integration/tokens/references", "a Secret that it owns"],
  ],
  [
    "jobs/tokens/references.ts",
    "found.by.length === 0 && custom.failure",
    "false",
    ["integration/tokens/references", "webhooks are down"],
  ],
  ["jobs/tokens/references.ts", "&& now() < latest.at + CUSTOM_LIFE - SEND_WITHIN", "", SCRIPTED],
  ["jobs/tokens/references.ts", "custom.at + CUSTOM_LIFE)", "Infinity)", SCRIPTED],
  ["jobs/tokens/references.ts", "jump ? unread(jump)", "false ? unread(jump)", SCRIPTED],
  ["domain/tokens/manager.ts", "if (applier)", "if (false)", RULE],
  ["jobs/base/clock.ts", "Math.abs(ahead) > MAX_SKEW", "ahead > MAX_SKEW", SCRIPTED],
  ["jobs/base/clock.ts", "Math.abs(ahead) > MAX_SKEW", "Math.abs(ahead) >= MAX_SKEW", SCRIPTED],
  ["jobs/base/clock.ts", "this.#local() + this.#offset", "this.#local()", SCRIPTED],
  ["domain/tokens/rules/keep-rules.ts", "of facts.holds ?? []", "of []", MODEL],
  ["jobs/pass/act.ts", "!facts.holds &&", "", SCRIPTED],
  ["jobs/pass/audit-hold.ts", "if (failure === undefined)", "if (true)", SCRIPTED],
  [
    "jobs/pass/act.ts",
    "?? (await lostAuditLog(session))",
    "?? undefined",
    ["history/limits", "fallen silent"],
  ],
  ["domain/tokens/label.ts", "saysRevoked(label) &&", "false &&", SCRIPTED],
  ["domain/tokens/intent.ts", 'action === "revoke" ? revokedLabel', "false ? revokedLabel", SCRIPTED],
  [
    "domain/tokens/intent.ts",
    'if (intent.action === "revoke") return landed',
    "if (false) return landed",
    ["model/regressions"],
  ],
  ["domain/tokens/label.ts", "isRecent ? used : today", "today", SCRIPTED],
  [
    "jobs/tokens/retire.ts",
    "({ record }) => pass.enforcesIn(record.namespace)",
    "() => pass.apply",
    SCRIPTED,
  ],
  ["jobs/tokens/references.ts", "here.flatMap(({ workload }) => workload ?? [])", "[]", MANY],
  ["jobs/tokens/references.ts", "here.flatMap(({ link }) => link ?? [])", "[]", MANY],
  ["adapters/kubernetes/workloads.ts", 'kind === "Pod" && !secretsOf', 'kind === "Pod" || !secretsOf', MANY],
  [
    "domain/policy/overrides.ts",
    "namesOf(cluster).every(isMatched)",
    "namesOf(cluster).some(isMatched)",
    POLICY,
  ],
  ["domain/policy/overrides.ts", "layers.push(part);", "", POLICY],
  ["domain/policy/overrides.ts", "return exclusion ?", "return false ?", POLICY],
  ["domain/policy/overrides.ts", "missed && !isNamed", "false && !isNamed", POLICY],
  ["domain/policy/namespaces.ts", 'nearMissIn(policy, namespace) && { mode: "report" }', "false", POLICY],
  ["domain/tokens/rules/token-policy.ts", "if (!record.retirement)", "if (true)", REGISTER],
  [
    "domain/tokens/rules/token-policy.ts",
    "record.retirement.quietForDays",
    "record.retirement.quietForDays - 1",
    REGISTER,
  ],
  ["domain/tokens/rules/keep-rules.ts", "policy.unusedForDays - 1)", "policy.unusedForDays)", REGISTER],
  ["domain/tokens/retirement.ts", "retirement: null, held: null", "held: null", REGISTER],
  ["domain/tokens/justification.ts", "end > endOf(dayOf(now)) + days * DAY", "false", REGISTER],
  ["domain/policy/patterns.ts", "slipIn(text) ??", "", POLICY],
];
