import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { HANDLERS } from "../../infra/bundle.ts";
import { nodeProgram } from "../sandbox/tools/node.ts";
import { bundle, bundledHandlers } from "./lambda.ts";
import { type Measurement, median, times } from "./measurement.ts";

const ROUNDS = 31;

const YARDSTICK = `
import { Logger } from "@aws-lambda-powertools/logger";
import { DynamoDBClient, GetItemCommand } from "@aws-sdk/client-dynamodb";
import middy from "@middy/core";
const logger = new Logger();
export const handler = middy(async (event) => logger.info("", await new DynamoDBClient().send(new GetItemCommand(event))));`;

const TIME_IMPORT =
  "const start = performance.now(); await import(process.argv[1]); console.log(performance.now() - start);";

export async function benchLoading(): Promise<Measurement[]> {
  const [folder, node] = await Promise.all([bundledHandlers(), nodeProgram()]);
  const files = [
    await bundle(YARDSTICK, join(folder, "yardstick.mjs")),
    ...HANDLERS.map((name) => join(folder, name, "index.mjs")),
  ];
  const load = (file: string): number =>
    Number(execFileSync(node, ["--input-type=module", "--eval", TIME_IMPORT, file]));
  const rounds = Array.from({ length: ROUNDS }, () => files.map(load));
  const [base = 0, ...handlers] = files.map((_, i) => median(rounds.map((round) => round[i] ?? 0)));
  return handlers.map((ms, i) => ({
    measure: `Loading the ${HANDLERS[i]} handler`,
    result: `${Math.round(ms)} ms; ${times(ms / base)} the yardstick (${Math.round(base)} ms)`,
  }));
}
