import { isEqual, omit, partition } from "es-toolkit";
import { ClusterError, InputError, orClusterError, RequestError } from "../../domain/base/errors.ts";
import { qualified } from "../../domain/base/names.ts";
import { dayOf, instant } from "../../domain/base/time.ts";
import { someOf } from "../../domain/base/wording.ts";
import { powerIndex } from "../../domain/kubernetes/rbac.ts";
import { RETIRE_ANNOTATION } from "../../domain/kubernetes/token-secret.ts";
import { policyIn } from "../../domain/policy/namespaces.ts";
import type { Input } from "../../domain/report/routes.ts";
import { placesKeeping, settingCopiesAside } from "../../domain/tokens/copies.ts";
import { expectingEnd } from "../../domain/tokens/news.ts";
import { voidNotice } from "../../domain/tokens/notice.ts";
import { addTransition } from "../../domain/tokens/record.ts";
import { defaultQuietDays, isAnnotatedToRetire, withoutRetirement } from "../../domain/tokens/retirement.ts";
import { exemptionKey, isApiCaller, NO_REASON } from "../../domain/tokens/rules/exemptions.ts";
import type { Session } from "../base/session.ts";
import { actorOf } from "../base/session.ts";
import { saveEntry } from "../tokens/entry.ts";
import { referenceReader, referencesToIgnore } from "../tokens/references.ts";
import type { Changed } from "./change.ts";
import { change, inFlight, save } from "./change.ts";
import { withLoadedToken } from "./load-token.ts";

const MAX_NAMED = 10;

export function exemptToken(session: Session, request: Input<"exempt">): Promise<Changed> {
  const { until, reason = NO_REASON } = request;
  if (until < dayOf(session.now()))
    throw new InputError(`until: ${until} is in the past`, { field: "until" });
  return withLoadedToken(session, request, (loaded) =>
    change(session, loaded, request, async (entry) => {
      const { record } = entry;
      if (record.intent) throw inFlight(record);
      if (record.secret.terminating)
        throw new RequestError("conflict", `${qualified(record)} is already being deleted`);
      // Given again, an exemption covers the powers that the token has now.
      const key = exemptionKey({ from: "command", until, reason });
      const grants = await orClusterError(session.api.grants());
      const powers =
        grants instanceof ClusterError
          ? null
          : powerIndex(grants)(record.namespace, record.secret.serviceAccount ?? "");
      const [[known], others] = partition(record.exemptedAs ?? [], (one) => one.key === key);
      const before = record.exemption;
      const isSame =
        before?.until === until &&
        before.reason === reason &&
        (isApiCaller(before.by) || !isApiCaller(session.by));
      if (isSame && (!powers || !known || isEqual(known.powers, powers))) return "as-asked";
      const actor = actorOf(session);
      const exempt = {
        ...record,
        context: powers ? { ...omit(record.context, ["powersUnknown"]), powers } : record.context,
        exemption: { until, by: session.by, reason },
        announced: expectingEnd(record, until),
        exemptedAs: [...others, { key, isOlder: false, powers }],
        held: null,
      };
      return save(
        session,
        entry,
        voidNotice(addTransition(exempt, actor, "exemption", reason, { until }), "it was exempted", actor),
      );
    }),
  );
}

export function liftExemption(session: Session, request: Input<"liftExemption">): Promise<Changed> {
  return withLoadedToken(session, request, (loaded) =>
    change(session, loaded, request, async (entry) => {
      const { record } = entry;
      if (record.exemption === null) return "as-asked";
      const why = request.reason ?? "lifted on request";
      const evidence = { until: record.exemption.until };
      return save(
        session,
        entry,
        addTransition({ ...record, exemption: null }, actorOf(session), "exemption-lifted", why, evidence),
      );
    }),
  );
}

/** Marks a token that is being replaced. It still goes only once it is quiet, and after its notice. */
export function retireToken(session: Session, request: Input<"retire">): Promise<Changed> {
  const { unusedForDays } = policyIn(session.policy, request.namespace);
  const { reason, quietForDays = defaultQuietDays(session.policy, request.namespace) } = request;
  if (quietForDays > unusedForDays)
    throw new InputError(
      `the quiet period may not exceed the policy's unusedFor, ${unusedForDays}d; to keep the token for longer, exempt it`,
      { field: "quietForDays" },
    );
  return withLoadedToken(session, request, (loaded) =>
    change(session, loaded, request, async (entry) => {
      const { record } = entry;
      if (record.intent) throw inFlight(record);
      const ignored = request.ignoreReferences
        ? await referencesToIgnore(session, entry)
        : record.retirement?.ignoredReferences;
      const terms = { reason, quietForDays, ...(ignored && { ignoredReferences: ignored }) };
      const isSame = record.retirement && isEqual(omit(record.retirement, ["at", "by"]), terms);
      if (isSame && placesKeeping(record).length === 0) return "as-asked";
      const actor = actorOf(session);
      // Marking it again must not give a token that is still in use more time to count as retiring.
      const retirement = { at: record.retirement?.at ?? instant(actor.now), by: actor.by, ...terms };
      const evidence = {
        quietFor: `${quietForDays}d`,
        ...(ignored && { ignoredReferences: someOf(ignored, MAX_NAMED) }),
      };
      const marked = await save(
        session,
        entry,
        addTransition(
          { ...settingCopiesAside(record, true), retirement, held: null },
          actor,
          "retirement",
          reason,
          evidence,
        ),
      );
      if (typeof marked === "string") return marked;
      // Whether it is now on its way out hangs on its references. They come second, since reading them can take long.
      return saveEntry(
        session,
        (await referenceReader(session, [marked]).namespace(record.namespace)).applyTo(marked),
      );
    }),
  );
}

export function liftRetirement(session: Session, request: Input<"liftRetirement">): Promise<Changed> {
  return withLoadedToken(session, request, (loaded) =>
    change(session, loaded, request, async (entry) => {
      const { record } = entry;
      if (!record.retirement) return "as-asked";
      if (record.intent) throw inFlight(record);
      // The annotation would mark it again at once, and we write no annotation.
      if (isAnnotatedToRetire(record))
        throw new RequestError(
          "conflict",
          `${qualified(record)} stays marked for as long as its Secret has the annotation ${RETIRE_ANNOTATION}; remove that first, or exempt the token`,
        );
      const why = request.reason ?? "lifted on request";
      return save(session, entry, withoutRetirement(record, actorOf(session), why));
    }),
  );
}
