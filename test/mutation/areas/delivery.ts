import type { Change, Mutant } from "../mutants.ts";

const SCRIPTED: Mutant["test"] = ["model/deliveries"];
const CHANNELS: Mutant["test"] = ["unit/history/channels"];
const AUDIENCE: Mutant["test"] = ["history/audience", "that very notice"];

export default [
  ["jobs/history/deliver.ts", "notifiers.usual, heard)", "notifiers.usual, pending)", SCRIPTED],
  ["jobs/history/deliver.ts", "if (failure !== null) failures.push(failure);", "", SCRIPTED],
  ["jobs/history/outbox.ts", "sentTo.filter((one) => one !== USUAL)", "sentTo", SCRIPTED],
  ["jobs/pass/reopen-notices.ts", "return isDue ?", "return false ?", SCRIPTED],
  ["jobs/pass/reopen-notices.ts", "reopenNotice(latest, channels)", "latest", SCRIPTED],
  [
    "domain/history/delivery.ts",
    "const had = notice?.channels;",
    "const had = notice?.channels ?? [];",
    SCRIPTED,
  ],
  ["domain/history/delivery.ts", "sentTo: [USUAL, ...had]", "sentTo: [USUAL]", SCRIPTED],
  ["jobs/pass/finish.ts", "...(mustDeliver &&", "...(false &&", SCRIPTED],
  ["jobs/history/pace.ts", "turn + SPACING_MS", "turn", ["unit/history/pace"]],
  ["adapters/notify/acceptance.ts", ' && text.trim() === "ok"', "", CHANNELS],
  ["adapters/notify/aws-audience.ts", '!State?.startsWith("ENABLED") ||', "", AUDIENCE],
  ["adapters/notify/aws-audience.ts", "Targets.length > 0 &&", "", AUDIENCE],
  ["adapters/notify/aws-audience.ts", "matchesPattern(filter, attributes)", "true", AUDIENCE],
  [
    "jobs/history/deliver.ts",
    "!isRefusal || limit.isNear",
    "true",
    ["history/acceptance", "only one to wait"],
  ],
  ["jobs/history/deliver.ts", '"webhook" ? 1 :', '"webhook" ? 250 :', ["history/acceptance", "one by one"]],
] satisfies Change[];
