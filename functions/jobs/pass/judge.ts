import { ClusterError, orClusterError } from "../../domain/base/errors.ts";
import type { ClusterRecord } from "../../domain/fleet/cluster-record.ts";
import { inBatches } from "../base/in-batches.ts";
import { addError, type Judging, type PassOptions, startPass } from "../base/pass.ts";
import type { Reader } from "../base/session.ts";
import { previewHolds } from "../tokens/due.ts";
import { type Entry, withOutcomes } from "../tokens/entry.ts";
import { confirmGone, type Inventory, ownedBy, type Server, takeInventory } from "../tokens/inventory.ts";
import { noteNews } from "../tokens/news.ts";
import { readReferences } from "../tokens/notices.ts";
import { type ReferenceReader, referenceReader } from "../tokens/references.ts";
import { StampProver } from "../tokens/stamps.ts";
import { withAuditHold } from "./audit-hold.ts";
import { reopenTokenNotices, voidNoticesOfCopy } from "./reopen-notices.ts";

/** A cluster's tokens as they were read and judged. None of it is stored yet. */
export interface Judgement extends Inventory {
  references: ReferenceReader;
  stamps: StampProver;
  /** The namespaces whose references were read, in order. The deadline may have left others unread. */
  namespacesRead: string[];
  copies: Awaited<ReturnType<ReferenceReader["copies"]>> | null;
}

/** The first step of a pass, and all of a look. A `Reader` has no means to write. */
export async function judge(
  reader: Reader,
  known: ClusterRecord,
  server: Server | ClusterError,
  options: Required<PassOptions>,
): Promise<Judgement | ClusterError> {
  if (server instanceof ClusterError) return server;
  const { scope, checkpoint } = options;
  const only = scope.namespace === undefined ? undefined : { namespace: scope.namespace };
  const listed = await orClusterError(
    takeInventory(reader, withAuditHold(server, checkpoint.auditFailure), only),
  );
  if (listed instanceof ClusterError) return listed;
  const inventory = ownedBy(listed, scope);
  const { facts, namespaces } = inventory;
  for (const error of [...(facts.holds ?? []).map(({ cause }) => cause), ...inventory.errors])
    addError(checkpoint.errors, error);

  const pass = startPass(reader, facts, options);
  const namespaceCount = namespaces instanceof ClusterError ? undefined : namespaces.size;
  const references = referenceReader(reader, inventory.live, namespaceCount);
  const whole =
    only || namespaces instanceof ClusterError
      ? undefined
      : { secrets: listed.live.map(({ secret }) => secret), namespaces: [...namespaces.values()] };
  const stamps = new StampProver(reader, whole);
  let live = await voidNoticesOfCopy(pass, inventory.live);
  const read = await readReferences(pass, live, references, stamps);
  live = reopenTokenNotices(pass, withOutcomes(live, [...read.values()].flat()));
  // A tenant may not look beyond its namespace, so there only a candidate for retirement sets off the search.
  const searches = live.length > 0 && !only && !pass.deadline.wasReached;
  const copies = searches ? await references.copies() : null;
  if (copies) live = live.map(copies.applyCopies);
  if (!pass.deadline.wasReached) {
    const reported = live.filter(({ record }) => !pass.enforcesIn(record.namespace));
    live = withOutcomes(live, await previewHolds(pass, reported));
  }
  live = noteNews(pass, live, inventory.grants, known.watchedSince !== undefined);
  const absent = await confirmAllGone(pass, inventory.absent);
  return { ...inventory, live, absent, references, stamps, copies, namespacesRead: [...read.keys()] };
}

/** Finds out which of the Secrets that were not listed are gone. */
async function confirmAllGone(pass: Judging, absent: Entry[]): Promise<Entry[]> {
  const confirm = async (entry: Entry): Promise<Entry> => {
    const confirmed = await orClusterError(confirmGone(pass, entry));
    if (!(confirmed instanceof ClusterError)) return confirmed;
    addError(pass.checkpoint.errors, confirmed.message);
    return entry;
  };
  const isGone = ({ record }: Entry): boolean => record.goneAt !== null;
  const unconfirmed = absent.filter((entry) => !isGone(entry));
  return withOutcomes(
    absent,
    await inBatches(unconfirmed, confirm, { deadline: pass.deadline, isProgress: isGone }),
  );
}
