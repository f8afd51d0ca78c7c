import { expect, test } from "vitest";
import { eventWithBody, linesOf, staleEvent, subscriptionPayload } from "../../fixtures/audit/events.ts";
import { readWithBlindSpots } from "../../fixtures/audit/read.ts";
import { aks, flat, pairs, table } from "../../fixtures/audit/tables.ts";

const json = JSON.stringify;
const QUIET = json(eventWithBody({}));
const [PATCH, REFUSAL] = linesOf("lockout.jsonl");
const ROWS = [PATCH, REFUSAL].map((line) => flat(JSON.parse(line)));
const from = (text: string, start: string) => text.slice(text.indexOf(start));

test.each([
  ["a patch whose beginning is lost", from(PATCH, "19d0"), "lockout"],
  ["a 401 whose beginning is lost", from(REFUSAL, "c660"), "lockout"],
  ["a quoted patch whose beginning is lost", from(json(PATCH), "19d0"), "lockout"],
  ["a 401 in query results that is cut off", pairs([ROWS[1]]).slice(0, -5), "lockout"],
  ["a 401 whose end is no time", REFUSAL.replace("790461Z", "79"), "lockout"],
  ["a body with neither end of its record", 'requestObject":{"a":"', "stale"],
  [
    "an indented 401 that was shipped by line",
    json(JSON.parse(REFUSAL), null, 2).replace(/.+/g, (log) => json({ log })),
    "lockout",
  ],
  ["query results whose beginning is lost", from(pairs([ROWS[0]]), "19d0"), "lockout"],
  ["a field of a cell that was shipped by line", json({ log: '""auditID"": ""a"",' }), "lockout"],
  ["a table", table(ROWS), "lockout"],
  ["the result of the guide's query", "subject,elapsedtime\nsystem:serviceaccount:a:b,91", "stale"],
])("after a quiet log, %s is a blind spot", async (_, text, kind) => {
  expect((await readWithBlindSpots(`${QUIET}\n${text}`)).blindTo).toContain(kind);
});

test("a payload after a table is a blind spot", async () => {
  const text = `${table([flat({ ...staleEvent(), annotations: { "authentication.k8s.io/stale-token": "" } })])}\n`;
  expect((await readWithBlindSpots(text)).blindTo).toEqual([]);
  expect((await readWithBlindSpots(text + subscriptionPayload([json(staleEvent())]))).blindTo).toContain(
    "stale",
  );
});

test("a row whose status is not valid JSON is a blind spot", async () => {
  const text = table([PATCH, REFUSAL].map((line) => aks(JSON.parse(line)))).replace("401}", "401");
  expect((await readWithBlindSpots(text)).blindTo).toContain("lockout");
});

test("a row whose cells have slipped into other columns is a blind spot", async () => {
  const text = table(ROWS).replace('\n"Event",', '$&"","","",');
  expect(await readWithBlindSpots(text)).toMatchObject({
    unreadable: 1,
    blindTo: expect.arrayContaining(["lockout"]),
  });
});

test.each(["verb", "user.username", "objectRef.name", "requestReceivedTimestamp"])(
  "a table without the column %s cannot rule out a lockout",
  async (column) => {
    const text = table(ROWS.map(({ [column]: _, ...rest }) => rest));
    expect((await readWithBlindSpots(text)).blindTo).toContain("lockout");
  },
);
