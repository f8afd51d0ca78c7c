import fc from "fast-check";
import { type History, history } from "./history.ts";
import { play } from "./play.ts";
import { Tally } from "./world/tally.ts";

type OnBroken = (promises: string[], history: History) => void;

const fail: OnBroken = (promises) => {
  throw new Error(promises.join("\n"));
};

/** Plays random histories and counts what happened. By default it throws at the first broken promise, with its history. */
export async function explore(histories: number, seed: number, onBroken = fail): Promise<Tally> {
  const tally = new Tally();
  await fc.assert(
    fc.asyncProperty(history, async (one) => {
      const broken = await play(one, tally);
      if (broken.length > 0) onBroken(broken, one);
    }),
    { numRuns: histories, seed, includeErrorInReport: true, endOnFailure: process.env.MODEL_SHRINK === "0" },
  );
  return tally;
}
