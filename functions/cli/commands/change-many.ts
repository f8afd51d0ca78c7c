import { groupBy } from "../../domain/base/collections.ts";
import { InputError, messageOf, RequestError } from "../../domain/base/errors.ts";
import { qualified, type TokenName } from "../../domain/base/names.ts";
import type { Scope } from "../../domain/fleet/scope.ts";
import type { Input } from "../../domain/report/routes.ts";
import type { TokenControls } from "../../ports/operations.ts";
import {
  type Chosen,
  changesText,
  failureLines,
  type MarkTerms,
  type MarkVerb,
  type Outcome,
  proposalText,
  unreadText,
} from "../../render/token-changes.ts";
import { canAsk, confirm } from "../confirm.ts";
import type { OutputFlags } from "../options.ts";
import { complain, EXIT, originOf, printResult, progress } from "../terminal.ts";
import { stateName } from "../wiring/local-services.ts";
import { withOperations } from "../wiring/operations.ts";
import { Targets } from "../wiring/targets.ts";
import { isLeftUnread } from "./change-one.ts";
import { chooseTokens } from "./choose-tokens.ts";

export type MarkFlags = OutputFlags & Scope & MarkTerms & { all?: boolean; yes?: boolean };

export type RequestFor<Name extends MarkVerb> = (
  token: TokenName & { cluster: string | undefined; uid?: string },
) => Input<Name>;

/** Lists the tokens, asks, and then changes each. The state is not held while it waits for the answer. */
export async function changeMany<Name extends MarkVerb>(
  verb: Name,
  requestFor: RequestFor<Name>,
  names: TokenName[],
  flags: MarkFlags,
): Promise<void> {
  const { chosen: found, failures } = await chooseTokens(names, flags);
  const chosen = flags.all ? found.filter((one) => concerns(verb, one)) : found;
  for (const line of failureLines(failures)) complain(line);
  if (found.length === 0) {
    const why = flags.all ? `no scan with ${stateName(flags)} has seen a live token in this scope, so ` : "";
    throw new RequestError("not-found", `${why}nothing was changed`);
  }
  if (!flags.yes && chosen.length > 0) await ask(proposalText(verb, chosen, flags));

  const outcome: Outcome = { tokens: [], failures: [] };
  const unread: Chosen[] = [];
  for (const [id, here] of groupBy(chosen, ({ cluster }) => cluster.id)) {
    const there = flags.all ? { ...flags, cluster: id } : flags;
    await withOperations(
      there,
      async (controls: TokenControls, state) => {
        const before = outcome.tokens.length;
        for (const one of here) await changeOne(one, (token) => controls[verb](requestFor(token)), outcome);
        if (await isLeftUnread(verb, state, id)) unread.push(...outcome.tokens.slice(before));
      },
      new Targets(there).about(here.map(({ token }) => token)),
    );
  }

  const result = { ...outcome, failures: [...failures, ...outcome.failures] };
  const warning = unreadText(unread, stateName(flags), flags, originOf(flags));
  await printResult(flags, result, () => changesText(verb, result) + (warning && `\n${warning}`));
  if (warning && flags.output === "json") complain(`warning: ${warning}`);
  for (const line of failureLines(outcome.failures)) complain(line);
  if (result.failures.length > 0) process.exitCode = EXIT.incomplete;
}

/** With `--all`, a lift leaves out the tokens that have nothing to lift. */
function concerns(verb: MarkVerb, { token }: Chosen): boolean {
  if (verb === "liftExemption") return token.justification !== null;
  return verb !== "liftRetirement" || token.retirement !== null;
}

async function ask(proposal: string): Promise<void> {
  progress("");
  process.stderr.write(`${proposal}\n`);
  if (!canAsk())
    throw new InputError("there is no terminal to ask on, so nothing was changed; give --yes to go ahead");
  if (!(await confirm("Go ahead?"))) throw new RequestError("conflict", "nothing was changed");
}

async function changeOne(
  { cluster, token: { namespace, name, uid } }: Chosen,
  send: (token: Parameters<RequestFor<MarkVerb>>[0]) => ReturnType<TokenControls["exempt"]>,
  { tokens, failures }: Outcome,
): Promise<void> {
  progress(`${cluster.name}: ${qualified({ namespace, name })}`);
  try {
    tokens.push(await send({ namespace, name, uid, cluster: cluster.id }));
  } catch (error) {
    // A date in the past is as wrong for every other token.
    if (error instanceof InputError && tokens.length + failures.length === 0) throw error;
    failures.push({ cluster, token: { namespace, name }, message: messageOf(error) });
  }
}
