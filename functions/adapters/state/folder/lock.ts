// The lock that a command holds while it writes to a state folder. Node cannot lock a file, so an empty
// LevelDB does it. That lock belongs to the operating system, and ends with the process, however that ends.
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { ClassicLevel } from "classic-level";
import { StateError } from "../../../domain/base/errors.ts";
import { hasCode } from "./faults.ts";

const RETRY_MS = 5;
const PATIENCE_MS = 30_000;
/** Taking the lock costs more than a write, so it is kept this long in case another write follows. */
const IDLE_MS = 5;
/** A command that waits leaves this file. A busy holder then stands back, so that a scan cannot starve a pause. */
const WANTED = "WANTED";
const STAND_BACK_MS = 50;

/** A process loses its POSIX lock when it tries to take it a second time, so all its callers share one queue. */
let queue: Promise<unknown> = Promise.resolve();
let held: ClassicLevel | null = null;
let idle: NodeJS.Timeout | undefined;

function inTurn<T>(work: () => Promise<T>): Promise<T> {
  const turn = queue.then(work);
  queue = turn.catch(() => {});
  return turn;
}

/** Runs `work` while no other command writes to the folder. */
export function withLock<T>(folder: string, work: () => T | Promise<T>): Promise<T> {
  const path = join(folder, "lock");
  return inTurn(async () => {
    clearTimeout(idle);
    // `work` blocks the process, so a long run of writes must let the network have its turn.
    await nextTurn();
    if (held?.location !== path) await release();
    else if (existsSync(join(path, WANTED))) await standBack(path);
    try {
      held ??= await take(folder, path);
      return await work();
    } finally {
      idle = setTimeout(releaseLock, IDLE_MS);
    }
  });
}

/** Waits for the writes that are under way, and lets go of the lock. */
export function releaseLock(): Promise<void> {
  return inTurn(release);
}

async function release(): Promise<void> {
  clearTimeout(idle);
  // Nothing is stored in this database, so a failure to close it loses nothing.
  await held?.close().catch(() => {});
  held = null;
}

async function standBack(path: string): Promise<void> {
  await release();
  rmSync(join(path, WANTED), { force: true });
  await sleep(STAND_BACK_MS);
}

async function take(folder: string, path: string): Promise<ClassicLevel> {
  let wasReset = false;
  for (const start = performance.now(); performance.now() - start < PATIENCE_MS; await sleep(RETRY_MS)) {
    const level = new ClassicLevel(path);
    try {
      await level.open();
      return level;
    } catch (error) {
      const cause = error instanceof Error ? (error.cause ?? error) : error;
      if (hasCode(cause, "LEVEL_LOCKED")) writeFileSync(join(path, WANTED), "");
      else if (wasReset) throw cause;
      else {
        // The database may be damaged. Without this file LevelDB makes it anew.
        rmSync(join(path, "CURRENT"), { force: true });
        wasReset = true;
      }
    }
  }
  throw new StateError(
    `another token-reaper command keeps the state in ${folder} locked; it is suspended, or of an earlier release. Let it finish or end it, and try again`,
  );
}
