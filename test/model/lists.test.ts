import { setImmediate as nextTurn } from "node:timers/promises";
import { range } from "es-toolkit";
import { afterEach, expect, test } from "vitest";
import { Stage } from "./stage.ts";
import { MINUTE, SECOND } from "./world/calendar.ts";
import type { Marks, Slot } from "./world/cluster.ts";
import type { Call } from "./world/job.ts";

let stage: Stage;
let calls: Call[];

afterEach(() => expect(stage.oracle.violations).toEqual([]));

/** Unused tokens, which are written in the order given. */
function tokensIn(namespaces: string[], each: number, marks: Marks = {}): Slot[] {
  const { cluster } = stage;
  return namespaces
    .flatMap((namespace) => range(each).map(() => namespace))
    .map((namespace, i) =>
      cluster.addSlot(namespace, {
        createdAt: Date.parse("2020-01-01"),
        lastUsed: cluster.daysFromNow(i - 300),
        ...marks,
      }),
    );
}

/** 24 tokens, which are two batches. */
function start(namespaces: number, invalidationsPerDay = 100): Slot[] {
  stage = new Stage({ budget: { invalidationsPerDay, deletionsPerDay: 100 } });
  calls = [];
  onCall((call) => void calls.push(call));
  const names = ["ci", "web", ...range(2, namespaces).map((i) => `team-${i}`)];
  return tokensIn(names, 24 / namespaces);
}

function onCall(listener: (call: Call) => void | Promise<void>): void {
  const { gate } = stage;
  stage.gate = async (job, call) => {
    await listener(call);
    return gate(job, call);
  };
}

/** Runs `cue` once the next pass has read the references, and before it takes a step. */
function afterJudging(cue: () => void): void {
  stage.before("links", () => void stage.before("read table", () => void cue()));
}

const stillValid = (slots: Slot[]): Slot[] => slots.filter(({ secret }) => !secret?.invalidSince);

test("the writes in many namespaces rest on the lists that judged them, and share a reservation", async () => {
  const slots = start(12);
  slots[0].referenced = "by a workload";
  slots[23].referenced = "by a link";
  await stage.passAfter();
  expect(stillValid(slots)).toEqual([slots[0], slots[23]]);
  const made = calls.slice(0, calls.lastIndexOf("send"));
  const counts = ["workloads", "links", "put budget"].map(
    (call) => made.filter((one) => one === call).length,
  );
  expect(counts).toEqual([0, 1, 2]);
});

test.each([
  [12, "by a workload"],
  [12, "by a link"],
  [12, "keep-until"],
  [2, "by a workload"],
  [2, "by a link"],
] as const)("in %i namespaces, a list that is 5 seconds old is made again: %s", async (namespaces, how) => {
  const slots = start(namespaces);
  const late = slots.slice(-2);
  stage.before("answer", () => {
    if (how === "keep-until") stage.cluster.namespaceKeepUntil.set(late[0].namespace, "forever");
    else for (const slot of late) slot.referenced = how;
    stage.cluster.advance(5 * SECOND);
  });
  await stage.passAfter();
  expect(stillValid(slots)).toEqual(late);
});

test("the age of the whole cluster's list counts from its start", async () => {
  const slots = start(12);
  stage.before("links", () => {
    stage.cluster.advance(5 * SECOND);
    stage.before("read table", () => void Object.assign(slots[0], { referenced: "by a link" }));
  });
  await stage.passAfter();
  expect(stillValid(slots)).toEqual([slots[0]]);
});

test("a kind that cannot be listed for the cluster is read in each namespace", async () => {
  const slots = start(12);
  slots[5].referenced = "by a link";
  stage.before("links", () => "failed");
  await stage.passAfter();
  expect(stillValid(slots)).toEqual([slots[5]]);
});

test("a list that was kept for other namespaces shows nothing about these", async () => {
  start(12);
  for (const slot of stage.cluster.slots) slot.referenced = "by a link";
  const invalid = tokensIn(
    range(12).map((i) => `old-${i}`),
    1,
    { invalidSince: stage.cluster.daysFromNow(-1) },
  );
  await stage.passAfter();
  for (const slot of stage.cluster.slots) slot.referenced = false;
  // The invalidations come first, and list again for their own namespaces alone.
  afterJudging(() => {
    invalid[0].referenced = "by a link";
    stage.cluster.advance(5 * SECOND);
  });
  await stage.passAfter(200);
  expect(invalid.filter(({ secret }) => secret)).toEqual([invalid[0]]);
});

test("for writes in few namespaces, each is read again, however new the cluster's lists are", async () => {
  const slots = start(12, 2);
  afterJudging(() => Object.assign(slots[0], { referenced: "by a link" }));
  await stage.passAfter();
  expect(stillValid(slots.slice(0, 3))).toEqual([slots[0]]);
});

test("a slow namespace does not leave the others of its batch with old lists", async () => {
  const slots = start(2);
  let reads = 0;
  onCall(async (call) => {
    // The fourth is that of the second namespace, before the first write.
    if (call !== "links" || ++reads !== 4) return;
    await nextTurn();
    slots[0].referenced = "by a workload";
    stage.cluster.advance(30 * SECOND);
  });
  await stage.passAfter();
  expect(stillValid(slots)).toEqual([slots[0]]);
});

test("a write is not sent more than 2 minutes after its oldest list began", async () => {
  const slots = start(12);
  stage.before("links", () => void stage.cluster.advance(4 * SECOND));
  stage.before("send", () => void stage.cluster.advance(2 * MINUTE - 3 * SECOND));
  await stage.passAfter();
  expect(stillValid(slots)).toEqual(slots.slice(0, 20));
});
