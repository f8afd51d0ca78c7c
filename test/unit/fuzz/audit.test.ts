import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { addAudit } from "../../../functions/cli/commands/audit.ts";
import { eventWithBody, linesOf, staleEvent } from "../../fixtures/audit/events.ts";
import { aks, flat, pairs, table } from "../../fixtures/audit/tables.ts";
import { ENCODINGS, WRAPPERS } from "../../fixtures/audit/wrappers.ts";
import { TOKEN } from "../migration/search-input.ts";
import { runOn } from "./command.ts";
import { chunkSizes, damage, damaged, NO_TIME_LIMIT, nameIn, runs, VALUE } from "./damage.ts";
import { allowWork } from "./work.ts";

// Each turn of the scanner's loop, and of the table reader's, calls one of these.
vi.mock("../../../functions/adapters/audit-log/files/text-markers.ts", async (real) =>
  (await import("./work.ts")).counted(await real(), "findMarker"),
);
vi.mock("../../../functions/adapters/audit-log/files/json-grammar.ts", async (real) =>
  (await import("./work.ts")).counted(await real(), "expectsValue"),
);
vi.mock("../../../functions/adapters/audit-log/files/quoted-text.ts", async (real) =>
  (await import("./work.ts")).counted(await real(), "skipQuoted"),
);
vi.mock("../../../functions/adapters/audit-log/layouts/table-rows.ts", async (real) =>
  (await import("./work.ts")).counted(await real(), "readRow"),
);

const json = JSON.stringify;
const rows = (events) => events.map((event) => flat(event));
const bare = (cell = "") => cell;
const TABLES = {
  CSV: (events) => table(rows(events)),
  "CSV with semicolons": (events) => `A title\n\n${table(rows(events), ";")}\n`,
  "CSV with @message": (events) =>
    table(events.map((event) => ({ ...flat(event), "@message": json(event) }))),
  "tab-separated": (events) => table(rows(events), "\t", bare),
  Markdown: (events) => table(rows(events), " | ", bare).replace(/^.*$/gm, "| $& |"),
  AKSAudit: (events) => table(events.map(aks)),
};
const LAYOUTS = {
  ...WRAPPERS,
  ...TABLES,
  fields: (events) => json(rows(events)),
  pairs: (events) => pairs(rows(events)),
};
const eachLine = (wrap) => (text: string) => text.split("\n").map(wrap).join("\n");
const NESTINGS = {
  "in a string": (text: string) => json({ message: text }),
  "shipped by line": eachLine((log) => json({ log })),
  "in a cell": (text: string) => `"${text.replaceAll('"', '""')}"`,
  prefixed: eachLine((line) => `2026-11-20T08:30:00Z ${line}`),
};

const BY_PERSON = { user: { username: "alice" } };
const QUIET = {
  "a person's request": { ...eventWithBody(null), ...BY_PERSON, requestObject: undefined },
  "a Secret": { ...eventWithBody({ data: { password: "hunter2", token: TOKEN } }), ...BY_PERSON },
  "a pod's request": eventWithBody({ note: 'a "quote", {"a": [1' }),
  "a token as user agent": { ...JSON.parse(linesOf("secret-uses.jsonl")[0]), userAgent: `sync/1 ${TOKEN}` },
};
const quiet = fc.array(nameIn(QUIET), { maxLength: 2 });
const eventsOf = (names: string[]) => names.map((name) => JSON.parse(json(QUIET[name])));

const [PATCH, REFUSAL] = linesOf("lockout.jsonl").map((line) => JSON.parse(line));
/** `kept` is the least that shows the finding. All else may be damaged, the rest of its own records too. */
const PLANTED = {
  stale: {
    events: [staleEvent({ serviceAccount: "planted" })],
    kept: /(?:(?:"annotations\.)?authentication.k8s.io.stale-token(?:\W|value|u0022)+)?subject: \S+planted, seconds after warning threshold: \d+/,
    name: "planted",
  },
  lockout: {
    events: [PATCH, REFUSAL],
    kept: /(?:19d0a7d4|2026-12-25T02:34:12\.790038Z).*(?:12\.790461Z|c660ee71|code\W+401)[^}\n]*\}?/s,
    name: "d-token",
  },
};

const log = (layouts: object) =>
  fc.record({
    finding: nameIn(PLANTED),
    layout: nameIn(layouts),
    before: quiet,
    after: quiet,
    steps: fc.array(
      fc.oneof(
        { weight: 4, arbitrary: damage },
        { weight: 1, arbitrary: fc.record({ nest: nameIn(NESTINGS) }) },
        { weight: 1, arbitrary: fc.record({ join: nameIn(LAYOUTS), isFirst: fc.boolean(), events: quiet }) },
      ),
      { maxLength: 3 },
    ),
    encoding: nameIn(ENCODINGS),
    sizes: chunkSizes,
    format: fc.constantFrom("json", "table", "csv"),
  });

function textOf({ finding, layout, before, after, steps }): string {
  const { events, kept } = PLANTED[finding];
  // Beside another log, nothing tells rows whose header is lost from prose.
  const keepsWhole = layout in TABLES && steps.some((step) => step.join);
  return steps.reduce(
    (text, step) => {
      if (step.nest) return NESTINGS[step.nest](text);
      if (!step.join) return keepsWhole ? text : damaged(text, kept, step);
      const other = LAYOUTS[step.join](eventsOf(["a person's request", ...step.events]));
      return step.isFirst ? `${other}\n${text}` : `${text}\n${other}`;
    },
    LAYOUTS[layout]([...eventsOf(before), ...events, ...eventsOf(after)]),
  );
}

test.each([
  ["log", LAYOUTS, 300],
  ["table", TABLES, 100],
])(
  "audit reports what is planted in a damaged %s, or says why it cannot",
  async (_, layouts, count) => {
    const property = fc.asyncProperty(log(layouts), async (input) => {
      const { finding, encoding, sizes, format } = input;
      const text = textOf(input);
      allowWork(10_000 + 4 * text.length);
      const args = ["audit", "-", "--fail-on", finding, "-o", format];
      const { code, stdout, stderr } = await runOn(addAudit, args, ENCODINGS[encoding](text), sizes);
      // This is how the command words an exception that it did not expect.
      expect(stderr).not.toContain("cannot read");
      expect(stdout + stderr).not.toContain(VALUE);
      expect(stdout + stderr).not.toContain("hunter2");
      if (input.steps.length === 0) expect(code).toBe(3);
      if (code === 3) expect(stdout).toContain(PLANTED[finding].name);
      else
        expect([code, stderr]).toEqual([
          1,
          expect.stringMatching(/standard input(?: cannot rule out .*)?: \w/),
        ]);
    });
    await fc.assert(property, runs(count));
  },
  NO_TIME_LIMIT,
);
