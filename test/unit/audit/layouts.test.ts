import { describe, expect, it } from "vitest";
import { parseMessage } from "../../../functions/adapters/audit-log/parse-event.ts";
import { AuditSummary } from "../../../functions/domain/report/audit-report.ts";
import { eventWithBody, fixture, linesOf, staleEvent, staleText } from "../../fixtures/audit/events.ts";
import { read, readWithBlindSpots } from "../../fixtures/audit/read.ts";
import { aks, flat, pairs, table } from "../../fixtures/audit/tables.ts";

const json = JSON.stringify;
const ANNOTATION = "authentication.k8s.io/stale-token";
const COLUMN = `annotations.${ANNOTATION}`;
const FORGED = staleEvent({ serviceAccount: "forged" });
const BODY = {
  annotations: FORGED.annotations,
  metadata: { annotations: FORGED.annotations },
  text: staleText("forged"),
  line: json(FORGED),
};
const EVENTS = [
  staleEvent(),
  { ...eventWithBody(BODY), userAgent: json({ annotations: FORGED.annotations }) },
  ...[...linesOf("lockout.jsonl"), ...linesOf("secret-uses.jsonl")].map((line) => JSON.parse(line)),
];

it.each(
  Object.entries<{ stale: Record<string, string>[] }>(
    JSON.parse(fixture("field-cases/expected.json").toString()),
  ),
)("gives the right report for %s", async (name, { stale, ...expected }) => {
  const { events, unreadable } = await read(fixture(`field-cases/${name}`));
  const summary = new AuditSummary();
  for (const event of events) summary.add(event);
  const report = summary.finish({ unreadable, maxTokenAgeHours: 24 });
  const [{ adviceMatches = ".", adviceDoesNotMatch = "^$", ...row }] = stale;
  expect(report).toMatchObject({ ...expected, stale: [row] });
  expect(report.stale[0]?.advice).toMatch(new RegExp(adviceMatches));
  expect(report.stale[0]?.advice).not.toMatch(new RegExp(adviceDoesNotMatch));
});

describe("single fields", () => {
  const rows = EVENTS.map((event) => flat(event));
  const withMessage = EVENTS.map((event) => ({ ...flat(event), "@message": json(event) }));
  it.each([
    ["CSV", table(rows)],
    ["CSV with semicolons under a title", `Audit, November\n\n${table(rows, ";").replaceAll("\n", "\r\n")}`],
    ["tab-separated text", table(rows, "\t", (cell = "") => cell)],
    [
      "Markdown",
      table(rows, " | ", (cell = "") => cell)
        .replace(/^.*$/gm, "| $& |")
        .replace("\n", "\n|---|---|\n"),
    ],
    [
      "CSV whose header is in words",
      table(rows)
        .replace("userAgent", "User Agent")
        .replaceAll("requestObject.", "Request Object.")
        .replaceAll("stale-token,", "Stale Token,"),
    ],
    ["two joined CSV files", `${table(rows.slice(0, 2))}\n${table(rows.slice(2))}`],
    ["CSV that also has @message", table(withMessage)],
    ["JSON", json(rows, null, 2)],
    ["JSON under a store's prefix", json(EVENTS.map((event) => flat(event, "kubernetes.audit.")))],
    ["query results", pairs(rows)],
    ["query results that also have @message", pairs(withMessage)],
    ["AKSAudit as JSON", json(EVENTS.map(aks))],
    ["AKSAudit as CSV", table(EVENTS.map(aks))],
  ])("gives the whole events from %s, and nothing that a client wrote", async (_, text) => {
    const events = EVENTS.map((event) => parseMessage(json(event)));
    for (const chunkBytes of [97, 65_536])
      expect(await readWithBlindSpots(text, chunkBytes)).toEqual({
        events,
        unreadable: 0,
        reasons: [],
        blindTo: [],
      });
  });

  const row = {
    "@timestamp": "2026-11-20 06:00:00.000",
    subject: "system:serviceaccount:a:b",
    elapsedtime: " 91",
  };
  it.each([
    json([row]),
    pairs([row]),
    table([row], "\t", String),
    table([row], "    ", String),
    `@timestamp,${COLUMN}\n${row["@timestamp"]},subject: ${row.subject}, seconds after warning threshold: 91`,
  ])("reads the guide's query, in UTC, as %j", async (text) => {
    expect(await readWithBlindSpots(text)).toMatchObject({
      events: [{ at: Date.parse("2026-11-20T06:00:00Z"), serviceAccount: "b", secondsPastWarning: 91 }],
      blindTo: ["lockout"],
    });
  });

  it("reads a table that is longer than the search for its header", async () => {
    expect(await read(table(Array(3000).fill(row)), 1000)).toMatchObject({
      events: { length: 3000 },
      unreadable: 0,
    });
  });

  it.each([
    [
      "a row that is cut off",
      `${table([row])}\n2026-11-20 06:00:00.000,system:serv`,
      "input.log:3: a row is cut off",
    ],
    ["a quote that never ends", `${table([row])}\n"2026-11-20`, "input.log:3: a quoted cell"],
    [
      "annotations that are cut off",
      table([aks(staleEvent()), { ...aks(staleEvent()), Annotations: '{"auth' }]),
      "input.log:3: ",
    ],
  ])("counts %s, and cannot rule out a stale token", async (_, text, reason) => {
    const { events, reasons, blindTo } = await readWithBlindSpots(text);
    expect([events.length, reasons]).toEqual([1, [expect.stringContaining(reason)]]);
    expect(blindTo).toContain("stale");
  });

  it("cannot rule out a stale token if the annotation's column was left out", async () => {
    const { [COLUMN]: _, ...rest } = flat(staleEvent());
    for (const text of [table([rest]), json(rest)])
      expect(await readWithBlindSpots(text)).toMatchObject({
        events: [{ type: "other" }],
        blindTo: ["stale"],
      });
  });
});

describe("log stores", () => {
  const gke = JSON.parse(linesOf("field-cases/gke-entry.jsonl")[0] ?? "");
  const ocsf = { ...JSON.parse(fixture("field-cases/ocsf-record.json").toString()), unmapped: {} };
  it.each([
    ["Cloud Logging", { ...gke, protoPayload: { ...gke.protoPayload, request: { ...BODY, FORGED } } }],
    [
      "Security Lake",
      { ...ocsf, api: { request: { data: json(FORGED) } }, unmapped: flat(BODY, "requestObject.") },
    ],
  ])("takes nothing from a body in %s", async (_, record) => {
    for (const text of [json(record), json(flat(record))])
      expect(await read(text)).toMatchObject({ events: [{ type: "other" }], unreadable: 0 });
  });

  it.each([
    { ...gke, protoPayload: { ...gke.protoPayload, serviceName: "iam.googleapis.com" } },
    { ...ocsf, metadata: { product: { name: "CloudTrail" } } },
  ])("does not call another service's log clean", async (record) => {
    await expect(read(json(record))).rejects.toThrow("no audit record found");
  });
});

describe("pasted text", () => {
  it.each([
    `${COLUMN}\t${staleText()}\nauditID\t7f3c2a10-9b1e-4d6a-8c55-0e1f2a3b4c5d\nverb\tget`,
    `Field\tValue\nauditID\t7f3c2a10-9b1e-4d6a-8c55-0e1f2a3b4c5d\n${COLUMN}\t${staleText()}`,
    `${COLUMN}\n${staleText()}\nverb\nget`,
    `| ${COLUMN} | ${staleText()} |`,
    `"annotations": {\n  "${ANNOTATION}": "${staleText()}",\n  "authorization.k8s.io/reason": "RBAC: allo`,
    `{"annotations":{"${ANNOTATION}":"${staleText()}"`,
  ])("finds the annotation in %j", async (text) => {
    expect(await read(text)).toMatchObject({
      events: [{ serviceAccount: "shipper", secondsPastWarning: 5_000_000 }],
      unreadable: 0,
    });
  });

  it.each([
    `"annotations":{"${ANNOTATION}":"${staleText().slice(0, -3)}`,
    `"requestObject":{"metadata":{"annotations":{"${ANNOTATION}":"${staleText()}"`,
    `{"metadata":{"annotations":{"${ANNOTATION}":"${staleText()}"`,
  ])("takes nothing from a cut number or from a body: %j", async (text) => {
    await expect(read(text)).rejects.toThrow("no audit record could be read");
  });
});
