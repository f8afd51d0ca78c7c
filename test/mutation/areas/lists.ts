import type { Change, Mutant } from "../mutants.ts";

const LISTS = "jobs/tokens/referrer-lists.ts";
const model = (name: string): Mutant["test"] => ["model/lists", name];

export default [
  [LISTS, "&& isFresh(whole) ?", "?", model("5 seconds old")],
  [LISTS, "known && isFresh(known)", "known", model("5 seconds old")],
  [LISTS, "{ askedAt, at: askedAt }", "{ askedAt, at: this.#reader.now() }", model("from its start")],
  [LISTS, "&& !(whole.found instanceof ClusterError)", "", model("cannot be listed")],
  [LISTS, "whole.namespaces.has(namespace)", "true", model("other namespaces")],
  [LISTS, "isMany ? this.#whole.get(kind) : undefined", "this.#whole.get(kind)", model("few namespaces")],
  ["jobs/tokens/retire.ts", "namespaces.length > 1 &&", "false &&", model("a slow namespace")],
  ["jobs/tokens/references.ts", "askedAt + SEND_WITHIN", "Infinity", model("2 minutes")],
  ["jobs/tokens/references.ts", "?.keepUntil ?? null", "?.none ?? null", model("5 seconds old")],
  [
    "adapters/kubernetes/references/gathered.ts",
    "new Map<ReferrerKind, Referrers>()",
    "new Map([...begun.values()].map(({ kind, list }) => [kind, list]))",
    ["many-namespaces", "with those skipped"],
  ],
] satisfies Change[];
