import { parentPort, workerData } from "node:worker_threads";
import { explore } from "../explore.ts";

const { histories, seed } = workerData;
const failures: string[] = [];
const { counts } = await explore(histories, seed, (promises, history) =>
  failures.push([`From seed ${seed}:`, ...promises, JSON.stringify(history)].join("\n")),
);
parentPort?.postMessage({ counts, failures });
