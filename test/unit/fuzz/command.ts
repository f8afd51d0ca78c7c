import { Command } from "commander";
import { vi } from "vitest";
import * as standardOutput from "../../../functions/cli/standard-output.ts";

/** Runs a command in this process, on standard input that comes in chunks of these sizes. A crash is thrown. */
export async function runOn(add: (program: Command) => void, args: string[], input: Buffer, sizes: number[]) {
  async function* chunks() {
    for (let at = 0, i = 0; at < input.length; i++) {
      const end = at + sizes[i % sizes.length];
      yield input.subarray(at, end);
      at = end;
    }
  }
  const [out, errors] = [[], []];
  const spies = [
    vi.spyOn(process, "stdin", "get").mockReturnValue(chunks()),
    vi.spyOn(process.stderr, "write").mockImplementation((text) => errors.push(text) > 0),
    vi.spyOn(standardOutput, "writeOut").mockImplementation(async (text) => void out.push(text)),
  ];
  try {
    const program = new Command().exitOverride();
    add(program);
    await program.parseAsync(args, { from: "user" });
    return { stdout: out.join(""), stderr: errors.join(""), code: process.exitCode ?? 0 };
  } finally {
    process.exitCode = undefined;
    for (const spy of spies) spy.mockRestore();
  }
}
