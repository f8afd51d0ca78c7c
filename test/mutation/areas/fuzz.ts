import type { Change } from "../mutants.ts";

const FOUND = ["fuzz/audit-regressions"];

export default [
  [
    "adapters/audit-log/files/open-brackets.ts",
    "this.#tally.lost(lostAround(this.#window.around()));",
    "",
    FOUND,
  ],
  ["adapters/audit-log/files/open-brackets.ts", ", isFromPod: true }", " }", FOUND],
  ["adapters/audit-log/layouts/table-reader.ts", " || findMarker(cell, 0)", "", FOUND],
  ["adapters/audit-log/layouts/restore-event.ts", " && namesPatch", "", FOUND],
  ["adapters/audit-log/layouts/restore-event.ts", ", brokenCell]", "]", FOUND],
  ["domain/base/redact.ts", " || SIGNATURE.test(run)", "", ["fuzz/token-regressions"]],
] satisfies Change[];
