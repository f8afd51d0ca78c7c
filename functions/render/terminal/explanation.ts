import { describeCall } from "../../domain/audit/secret-callers.ts";
import { qualified } from "../../domain/base/names.ts";
import { statusOf } from "../../domain/report/token-urgency.ts";
import type { Explanation } from "../../domain/report/token-view.ts";
import { describeJustification } from "../justification-text.ts";
import { referencesChecked } from "../references-text.ts";
import { describeCopies } from "../register-text.ts";
import { shellFor } from "../shell-commands.ts";
import { blocks, minute, paragraph } from "../text.ts";
import { nextSteps, remedies } from "../token-guide.ts";
import type { TerminalStyle } from "./style.ts";

export function explanationText(explanation: Explanation, { paint, origin }: TerminalStyle): string {
  const { cluster, token, reasons, history, evidence, ownerTerms: terms } = explanation;
  const setting = { shell: shellFor(cluster, origin), origin, now: Date.parse(evidence.judgedAt), terms };
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [paint("strong", title), ...lines] : [];
  const why = [token, ...reasons.slice(reasons[0]?.reason === token.reason ? 1 : 0)];
  return blocks(
    paragraph(
      `${qualified(token)} in ${cluster.name} is ${token.state}${token.state === "invalidated" ? ": requests with it get 401" : ""}.`,
    ),
    section(
      "Why",
      why.flatMap(({ reason, detail }) => paragraph(`${reason}: ${detail}`, "  ")),
    ),
    section("Evidence", evidenceLines(explanation)),
    section(
      "What happens next",
      nextSteps(token).flatMap((sentence) => paragraph(sentence, "  ")),
    ),
    ...remedies(token, setting).map(({ purpose, commands }) => [
      ...paragraph(purpose).map((line) => paint("strong", line)),
      ...commands.map((command) => `  ${command}`),
    ]),
    section(
      "History (UTC)",
      history.flatMap(({ at, type, why, by, token: then }) =>
        paragraph(
          `${type}${then?.uid === token.uid ? "" : " of an earlier Secret"}: ${why} (by ${by})`,
          `  ${minute(at)}  `,
        ),
      ),
    ),
  );
}

function evidenceLines({ token, evidence, policy }: Explanation): string[] {
  const { probableRefusedCaller: refused } = evidence;
  const deleteAfter = policy.deleteAfterDays === null ? "never" : `${policy.deleteAfterDays}d`;
  const facts: [string, string | null][] = [
    ["ServiceAccount", `${token.serviceAccount ?? "none named"} (${token.kind} token)`],
    [
      "Origin",
      token.droppedFromSecrets
        ? "made by Kubernetes, to judge by its name; it counts as manual only because its ServiceAccount's .secrets no longer lists it"
        : null,
    ],
    ["Owner", token.owner ?? "none"],
    ["Status", statusOf(token)],
    ["Severity", token.severity],
    [
      "Powers",
      token.powersUnknown ? "unknown: the cluster's RBAC has not been read" : token.powers.join(", ") || null,
    ],
    ["Created", token.createdAt.slice(0, 10)],
    [
      "Last used",
      token.lastUsed ??
        `no ${token.lastTried ? "accepted " : ""}use recorded${evidence.trackingSince ? ` since tracking began on ${evidence.trackingSince}` : ""}`,
    ],
    ...evidence.callers.map((call): [string, string] => [
      "Called by",
      `${describeCall(call)}, on ${call.lastSeen.slice(0, 10)}`,
    ]),
    ["Last tried", token.lastTried],
    ["Invalid since", evidence.invalidSinceLabel && `${evidence.invalidSinceLabel} (${token.cause})`],
    ["Refused caller", refused && `probably ${describeCall(refused)}, on ${refused.lastSeen.slice(0, 10)}`],
    ["Restored", evidence.restoredAt?.slice(0, 10) ?? null],
    ["Notice given", evidence.noticeDeliveredAt?.slice(0, 10) ?? null],
    ["Disposition", token.whyUnjustified ? `unjustified. ${token.whyUnjustified}` : token.disposition],
    ["Exemption", token.justification ? describeJustification(token.justification) : null],
    [
      "Retiring",
      token.retirement
        ? `once quiet for ${token.retirement.quietForDays}d: ${token.retirement.reason} (by ${token.retirement.by})`
        : null,
    ],
    ["Copied to", describeCopies(token.copies) || null],
    ["Managed by", token.managedBy],
    ["References", evidence.references.read ? referencesChecked(evidence.references.skippedKinds) : null],
    [
      "Policy",
      `mode ${policy.mode}, unusedFor ${policy.unusedForDays}d, noticeFor ${policy.noticeForDays}d, deleteAfter ${deleteAfter}`,
    ],
    ["Judged", `${minute(evidence.judgedAt)} UTC`],
  ];
  return facts.flatMap(([name, value]) => (value === null ? [] : paragraph(value, `  ${name.padEnd(16)}`)));
}
