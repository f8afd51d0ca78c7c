import { expect, test } from "vitest";
import { EVENT_TYPES, isUrgent, kindOf } from "../../../functions/domain/events/kinds.ts";
import { reportCsv } from "../../../functions/render/csv.ts";
import { composeMessage } from "../../../functions/render/notifications/sns.ts";
import { scanTable } from "../../../functions/render/terminal/scan.ts";
import { cluster, invalidated, kept, LOCKED_OUT, reportOf, token } from "../../fixtures/sample-report.ts";

const terminal = (tokens) =>
  scanTable(reportOf(cluster("a", { tokens })), false, { paint: (_, text) => text, origin: {} });

test("the terminal and the CSV list the most urgent token first", () => {
  const ordered = [
    token("t-locked", 0, LOCKED_OUT),
    token("t-leaked", 0, { ...LOCKED_OUT, cause: "revoked", reason: "revoked" }),
    token("t-again", 1, { recreated: true }),
    token("t-due", 200),
    token("t-held", 200, kept("referenced", "referenced by Pod/a")),
    token("t-busy", 0),
    token("t-off", 300, invalidated(3)),
  ];
  const tokens = ordered.toReversed();
  for (const text of [terminal(tokens), reportCsv(reportOf(cluster("a", { tokens })))])
    expect([...new Set(text.match(/(?<=[/,])t-[a-z]+/g))]).toEqual(ordered.map(({ name }) => name));
});

test("the terminal tells a cluster's cause once and whole, also from a deployment that sends only details", () => {
  const cause = "a 403; try again";
  const one = (name, more) => token(name, 200, { ...kept("tracking-unavailable", cause), ...more });
  const text = terminal([one("a", { clusterCause: cause, detail: `${cause}; more` }), one("b", {})]);
  expect(text.match(/a 403.*/g)).toEqual([`${cause}.`]);
});

test("the terminal says that a kept token is invalidated, whatever the words of its detail", () => {
  expect(
    terminal([token("a", 200, { ...invalidated(3), ...kept("kind-not-enforced", "it is refused") })]),
  ).toContain("it is refused");
});

// A campaign's messages are about many tokens, and have tests of their own.
const NOTIFIED = EVENT_TYPES.filter(
  (type) => kindOf({ type }).urgency !== "none" && !type.startsWith("campaign-"),
);

test.each(NOTIFIED)("a %s is worded, and alone only if it is urgent", (type) => {
  const entry = {
    id: "1",
    at: "2027-01-01",
    type,
    by: "me",
    why: "why",
    evidence: {},
    policy: "",
    owner: null,
    workload: null,
    cluster: { id: "c", name: "c" },
    token: { namespace: "ci", name: "old", uid: "u", serviceAccount: "sa" },
  };
  const { body } = composeMessage([entry], { api: "https://api.example" });
  expect(body).toContain("ci/old");
  expect(body.includes("  - ci/old")).toBe(!isUrgent(entry));
});
