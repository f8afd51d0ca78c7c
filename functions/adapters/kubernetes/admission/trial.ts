import * as z from "zod";
import { ADMISSION_POLICY_NAME } from "../../../domain/access/rights.ts";
import { ClusterError, orClusterError } from "../../../domain/base/errors.ts";
import { parseJson } from "../../../domain/base/json.ts";
import type { Day } from "../../../domain/base/time.ts";
import type { StampTrial } from "../../../domain/kubernetes/admission.ts";
import { LABEL_WRITER, LAST_USED_LABEL, type TokenSecret } from "../../../domain/kubernetes/token-secret.ts";
import { apiPath } from "../api-path.ts";
import { isSuccess, METADATA, reasonOf } from "../transport/client.ts";
import { actingAs, sendAs, type Writer } from "../write.ts";

const replySchema = z.object({ metadata: z.object({ labels: z.record(z.string(), z.string()).nullish() }) });

const REFUSER =
  /(?:ValidatingAdmissionPolicy|policy) '([^']+)'|(?:admission|failed calling) webhook "([^"]+)"/;
const OUTDATED =
  "our own admission policy is from an earlier release; apply the output of token-reaper rbac --enforce again";

/** Sends the API server's own patch as a dry run, as whoever would invalidate the token. */
export async function tryStamp(writer: Writer, secret: TokenSecret, day: Day): Promise<StampTrial> {
  const request = {
    method: "PATCH",
    path: `${apiPath("secrets", secret)}?dryRun=All&fieldManager=${LABEL_WRITER}`,
    headers: { Accept: METADATA, "Content-Type": "application/merge-patch+json" },
    body: { metadata: { uid: secret.uid, labels: { [LAST_USED_LABEL]: day } } },
  } as const;
  const untried = (cause: string, lacksRight = false): StampTrial => ({
    outcome: "untried",
    cause: actingAs(writer, request) + cause,
    lacksRight,
  });

  const reply = await orClusterError(sendAs(writer, request));
  if (reply instanceof ClusterError) {
    // The cause is the refusal of a token for the invalidator.
    const { status } = reply.cause instanceof ClusterError ? reply.cause : reply;
    return untried(reply.message, status === 403 || status === 404);
  }
  if (isSuccess(reply)) {
    const patched = replySchema.safeParse(parseJson(reply.text)).data;
    if (!patched) return untried("the reply is not what an API server sends");
    return { outcome: patched.metadata.labels?.[LAST_USED_LABEL] === day ? "stamped" : "stripped" };
  }
  const reason = reasonOf(reply);
  const [, policy, webhook] = REFUSER.exec(reason) ?? [];
  if (policy === ADMISSION_POLICY_NAME && reason.includes("token-reaper may change nothing but"))
    return untried(OUTDATED);
  const by = policy ?? webhook;
  return by ? { outcome: "refused", by } : untried(reason, reply.status === 403);
}
