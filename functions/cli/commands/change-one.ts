import { qualified } from "../../domain/base/names.ts";
import type { Input } from "../../domain/report/routes.ts";
import { isActedOn } from "../../jobs/fleet/applied.ts";
import type { TokenControls } from "../../ports/operations.ts";
import type { State } from "../../ports/state.ts";
import { shellFor } from "../../render/shell-commands.ts";
import {
  annotationFor,
  changeText,
  RELIST,
  relistCommand,
  unreadWarning,
  type Verb,
} from "../../render/terminal/token-change.ts";
import type { OutputFlags } from "../options.ts";
import { complain, originOf, printResult } from "../terminal.ts";
import { stateName } from "../wiring/local-services.ts";
import { withOperations } from "../wiring/operations.ts";
import { Targets } from "../wiring/targets.ts";

/** Whether the request has left a mark or an exemption where no pass will find it. A deployment gives no `state`. */
export async function isLeftUnread(verb: Verb, state: State | null, cluster: string): Promise<boolean> {
  return (verb === "exempt" || verb === "retire") && state !== null && !(await isActedOn(state, cluster));
}

/** Carries out a request on one token, and prints the answer. */
export async function change<Name extends Verb>(
  verb: Name,
  request: Input<Name>,
  flags: OutputFlags,
): Promise<void> {
  const { answer, isUnread } = await withOperations(
    flags,
    async (controls: TokenControls, state) => {
      const answer = await controls[verb](request);
      return { answer, isUnread: await isLeftUnread(verb, state, answer.cluster.id) };
    },
    new Targets(flags).about([request]),
  );
  const holder = stateName(flags);
  const shell = shellFor(answer.cluster, originOf(flags));
  const terms = { until: "until" in request ? request.until : undefined, reason: request.reason };
  await printResult(flags, answer, () => changeText(verb, answer, { holder, shell, isUnread, ...terms }));
  if (isUnread && flags.output === "json")
    complain(
      `warning: ${unreadWarning(holder, answer.cluster.name, terms)}\n${annotationFor(answer.token, terms, shell)}`,
    );
  // Standard output may be going to kubectl or a program, where nobody reads it.
  const relist = relistCommand(answer, shell);
  if (relist && !process.stdout.isTTY) complain(`${RELIST}\n${relist}`);
  if (verb === "restore" && answer.wasRevoked)
    complain(`warning: ${qualified(request)} had been revoked, so whoever it leaked to can use it again`);
}
