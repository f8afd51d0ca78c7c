import { hostname, userInfo } from "node:os";
import { readPolicy } from "../../adapters/files/read-policy.ts";
import { InputError } from "../../domain/base/errors.ts";
import { guardedClock } from "../../jobs/base/clock.ts";
import type { Services } from "../../jobs/base/session.ts";
import type { State } from "../../ports/state.ts";
import { defaultStateFolder, type TargetFlags } from "../options.ts";
import { withLocalState, withTableState } from "./local-state.ts";

export function localUser(): string {
  try {
    return `${userInfo().username}@${hostname()}`;
  } catch {
    // A container's user often has no name.
    return `uid ${process.getuid?.()}@${hostname()}`;
  }
}

/** Reads the policy at once, so that a bad one stops the command before it touches anything. */
export function localServices(
  flags: TargetFlags,
): <T>(work: (services: Services) => Promise<T>) => Promise<T> {
  const policyFile = readPolicy(flags.policy);
  return (work) => {
    const withState = (state: State): ReturnType<typeof work> =>
      work({
        state,
        policyFile,
        usesPolicyInForce: flags.policy === undefined,
        now: guardedClock(() => Date.now()),
      });
    return flags.table === undefined
      ? withLocalState(flags.state ?? defaultStateFolder(), withState)
      : withTableState(flags.table, withState);
  };
}

/** An exemption in the default folder would not bind a deployment, and nothing would say so. */
export function requireTable(command: string, { api, table, state }: TargetFlags, orElse = ""): void {
  if ((api ?? table ?? state) !== undefined) return;
  throw new InputError(
    `${command} changes only a table, so say which: --api URL for a deployment, --table NAME for a shared table, or --state ${defaultStateFolder()} for the scans run here${orElse}`,
  );
}

/** The state that the flags name, in words. */
export function stateName({ api, table, state = defaultStateFolder() }: TargetFlags): string {
  return api !== undefined
    ? `the deployment at ${api}`
    : table !== undefined
      ? `the table ${table}`
      : `the state in ${state}`;
}
