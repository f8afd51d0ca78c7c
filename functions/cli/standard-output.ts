import { fstatSync, statSync, writeFileSync } from "node:fs";
import { messageOf } from "../domain/base/errors.ts";

const STDOUT = 1;

/** Standard output did not take all of a result. */
export class OutputError extends Error {
  override readonly name = "OutputError";
  /** `| head` closes the pipe on purpose. */
  readonly isClosedPipe: boolean;

  constructor(cause: unknown) {
    super(`the output was cut short: ${messageOf(cause)}`, { cause });
    this.isClosedPipe = cause instanceof Error && "code" in cause && cause.code === "EPIPE";
  }
}

/** Resolves only once every byte has been accepted. */
export async function writeOut(text: string): Promise<void> {
  try {
    // For a file, process.stdout makes one write, and does not notice when the disk takes only a part of it.
    if (fstatSync(STDOUT).isFile()) return writeFileSync(STDOUT, text);
    await new Promise<void>((resolve, reject) =>
      process.stdout.write(text, (error) => (error ? reject(error) : resolve())),
    );
  } catch (cause) {
    throw new OutputError(cause);
  }
}

/** Whether the output is thrown away, as by `> /dev/null` in a crontab. */
export function isOutputDiscarded(): boolean {
  const output = fstatSync(STDOUT);
  return output.isCharacterDevice() && output.rdev === statSync("/dev/null", { throwIfNoEntry: false })?.rdev;
}
