import { MAX_NAMED, type Verdict } from "../../domain/access/doctor/check.ts";
import { groupBy } from "../../domain/base/collections.ts";
import { ClusterError, orClusterError } from "../../domain/base/errors.ts";
import { qualified } from "../../domain/base/names.ts";
import { someOf } from "../../domain/base/wording.ts";
import { enforcesAnywhere } from "../../domain/policy/namespaces.ts";
import type { Policy } from "../../domain/policy/policy.ts";
import { unmatchedChecks, unreadRules } from "../../domain/tokens/rules/stamp-proofs.ts";
import type { Inspector } from "../../ports/inspector.ts";
import { StampProver } from "../tokens/stamps.ts";

const FIX = "Until that is done, no such token is retired. See docs/reference/stamps.md.";

/** Seeks a pass's two proofs for every token Secret, in use or not. */
export async function checkStamps(api: Inspector, policy: Policy, now: number): Promise<Verdict[]> {
  const status = enforcesAnywhere(policy) ? "failed" : "warning";
  const read = await orClusterError(Promise.all([api.tokenSecrets(), api.namespaces()]));
  if (read instanceof ClusterError) return [{ status: "unknown", detail: `not checked: ${read.message}` }];
  const [secrets, namespaces] = read;
  const prover = new StampProver({ api, policy, now: () => now }, { secrets, namespaces });
  const admission = await prover.admission();
  if (admission instanceof ClusterError)
    return [{ status, detail: unreadRules(admission.message), fix: FIX }];

  const questions = secrets.map((secret) => ({ secret, before: undefined, isAlone: false }));
  const facts = await prover.prove(questions, { isEnforcing: false });
  const tokens = secrets.map((secret, i) => ({ ...facts[i], name: qualified(secret) }));
  const doubted = groupBy(
    tokens.filter(({ doubt }) => doubt),
    ({ doubt }) => doubt ?? "",
  );
  const verdicts = [...doubted].slice(0, MAX_NAMED).map(
    ([doubt, some]): Verdict => ({
      status: some.every(({ lacks }) => lacks === "witness") ? "warning" : status,
      detail: `for ${someOf(
        some.map(({ name }) => name),
        MAX_NAMED,
      )}: ${doubt}`,
      fix: FIX,
    }),
  );
  if (prover.withoutRight)
    verdicts.push({ status: "unknown", detail: `no dry run was made: ${prover.withoutRight}` });
  for (const detail of unmatchedChecks(admission, policy.checkedAdmission))
    verdicts.push({ status: "warning", detail });
  const detail = tokens.some(({ rules }) => rules)
    ? "the admission rules over token Secrets let the last-used label through, or are listed as checked"
    : "no admission rule of others covers updates of a token Secret";
  return verdicts.length > 0 ? verdicts : [{ status: "ok", detail }];
}
