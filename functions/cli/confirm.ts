import { once } from "node:events";
import { createInterface } from "node:readline/promises";

export function canAsk(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}

/** Asks on the terminal. Anything but a yes is a no, and so is the end of the input. */
export async function confirm(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const reply = await Promise.race([
    terminal.question(`${question} [y/N] `),
    once(terminal, "close").then(() => ""),
  ]).catch(() => "");
  terminal.close();
  return /^y(es)?$/i.test(reply.trim());
}
