import type { Change } from "../mutants.ts";

const SHAPES = ["check/shapes"];
const FILES = ["check/files"];
const VERDICTS = ["check/verdicts"];

// biome-ignore format: one change to a line
export default [
  ["adapters/manifests/template.ts", "branches.length === 0 ? 1 : branches.length + 2", "1", SHAPES],
  ["adapters/manifests/read-yaml.ts", ".reduce(combine)", ".reduce((a) => a)", SHAPES],
  ["adapters/manifests/read-yaml.ts", "suspects.every((one) => covered.has(one))", "true", SHAPES],
  ["adapters/manifests/yaml.ts", "if (second)", "if (second && false)", SHAPES],
  ["adapters/manifests/find-objects.ts", "return setsType ? INDIRECT : undefined;", "return undefined;", SHAPES],
  ["adapters/manifests/values.ts", "NAME.test(text) ?", "true ?", FILES],
  ["adapters/repository/list-files.ts", "isWithin(root, target) &&", "", FILES],
  ["adapters/repository/list-files.ts", "of trackedAmong(ignored, errors)", "of []", FILES],
  ["adapters/repository/tracked-files.ts", '"-c", "core.fsmonitor=false",', "", FILES],
  ["adapters/repository/read-files.ts", "if (formatByName(file)) throw", "if (false) throw", SHAPES],
  ["domain/check/verdict.ts", "of overridden) {", "of overridden.slice(0, 0)) {", VERDICTS],
  ["domain/check/result.ts", "others.every((other) => isEqual(other, first))", "true", VERDICTS],
  ["domain/check/fleet.ts", "errors.length === 0 && found.every(", "found.every(", VERDICTS],
  ["domain/check/fleet.ts", "found.every(isDoneWith)", "found.some(isDoneWith)", VERDICTS],
  ["domain/check/fleet.ts", "joined?.isExact ?", "joined ?", VERDICTS],
] satisfies Change[];
