import fc from "fast-check";
import { expect, test } from "vitest";
import { explore } from "./explore.ts";
import { belowFloors } from "./floors.ts";
import { history } from "./history.ts";
import { play } from "./play.ts";
import { Tally } from "./world/tally.ts";

const HISTORIES = Number(process.env.MODEL_HISTORIES || 500);
const SEED = Number(process.env.MODEL_SEED || 1);

test(`no promise is broken in ${HISTORIES} histories from seed ${SEED}`, { timeout: 0 }, async () => {
  const tally = await explore(HISTORIES, SEED);
  if (process.env.MODEL_HISTORIES) process.stdout.write(`${tally}\n`);
  expect(tally.of("history")).toBe(HISTORIES);
  expect(belowFloors(tally)).toEqual([]);
});

test("a history plays the same way every time, so that a failure can be shrunk and repeated", async () => {
  const playAll = async (): Promise<string> => {
    const tally = new Tally();
    for (const one of fc.sample(history, { numRuns: 30, seed: SEED })) await play(one, tally);
    return String(tally);
  };
  expect(await playAll()).toBe(await playAll());
});
