import { foldAudit } from "../../functions/domain/audit/batch.ts";
import type { StaleUse } from "../../functions/domain/audit/event.ts";
import type { Message } from "../../functions/domain/fleet/queue-message.ts";
import type { PolicyFile } from "../../functions/domain/policy/file-schema.ts";
import { ingestAudit } from "../../functions/jobs/audit/ingest.ts";
import { Deadline } from "../../functions/jobs/base/deadline.ts";
import { withSession } from "../../functions/jobs/base/session.ts";
import { setPause } from "../../functions/jobs/fleet/pause.ts";
import { type Reconciled, reconcile } from "../../functions/jobs/reconcile.ts";
import { type Operator, tokenControls } from "../../functions/jobs/requests/controls.ts";
import { explainLive } from "../../functions/jobs/requests/explain.ts";
import type { TokenControls } from "../../functions/ports/operations.ts";
import { FLEET } from "../../functions/ports/state.ts";
import { judgeStatus } from "./oracle/status.ts";
import { DAY, dayNumber } from "./world/calendar.ts";
import { ARN, type Secret, type Slot } from "./world/cluster.ts";
import type { Ports, World } from "./world/world.ts";

export const SCAN = {
  type: "scan",
  cluster: ARN,
  by: "cron",
  run: null,
  dryRun: false,
  checkpoint: null,
} as const;

const NEVER = Number.POSITIVE_INFINITY;

function controls(ports: Ports): TokenControls {
  const operator: Operator = { by: "operator", reach: async () => ports.target, notifier: ports.notifier };
  return tokenControls(ports, operator);
}

/** Starts the real jobs, and tells the oracle what their callers were promised. */
export class Invocations {
  readonly #world: World;

  constructor(world: World) {
    this.#world = world;
  }

  /** `calls` is how many port calls the job has before its deadline. */
  message(message: Message, calls = NEVER, settings?: PolicyFile): Promise<Reconciled | null> {
    const type = message.type === "fleet" ? "scan" : message.type;
    const work = async (ports: Ports): Promise<Reconciled | null> => {
      const { job } = ports;
      job.setbacks = { ...this.#world.setbacks.get(message) };
      if (message.type === "scan") job.scope = message.scope ?? {};
      // Such a pass stores the table's name, by which a copy is told.
      const withFleet = message.type === "scan" && this.#world.table.name !== undefined;
      const result = await reconcile(
        ports,
        withFleet ? { ...message, withFleet } : message,
        new Deadline(() => job.calls >= calls),
      );
      if (type === "scan") judgeStatus(job, result?.status);
      return result;
    };
    return this.#world.run(message.type === "scan" && message.dryRun ? "dry-run" : type, work, settings);
  }

  explain({ namespace, name }: Slot, settings?: PolicyFile): Promise<unknown> {
    const work = (ports: Ports): Promise<unknown> =>
      withSession(ports, ports.target, "operator", (session) => explainLive(session, { namespace, name }));
    return this.#world.run("explain", work, settings);
  }

  restore({ namespace, name }: Slot): Promise<unknown> {
    return this.#world.run("restore", (ports) => controls(ports).restore({ namespace, name }));
  }

  async revoke(slot: Slot): Promise<void> {
    const { oracle, cluster } = this.#world;
    const { namespace, name, secret } = slot;
    if (!secret) return;
    const [memory, askedAt] = [oracle.memoryOf(secret), cluster.now];
    memory.mayBeRevoked = true;
    const answer = await this.#world.run("revoke", (ports) =>
      controls(ports).revoke({ namespace, name, uid: secret.uid, reason: "leaked" }),
    );
    if (!answer || memory.bareAt >= askedAt) return;
    oracle.require(secret.invalidSince !== null, `${secret.uid} was said to be revoked, and has no label`);
    memory.isRevoked = true;
  }

  /** Null lifts the exemption. */
  async exempt({ namespace, name, secret }: Slot, days: number | null): Promise<void> {
    if (!secret) return;
    const { oracle, cluster } = this.#world;
    const memory = oracle.memoryOf(secret);
    const request = { namespace, name, uid: secret.uid };
    const [askedAt, until] = [cluster.now, cluster.daysFromNow(days ?? 0)];
    memory.exemptThrough = -NEVER;
    memory.mayBeExempt = true;
    const stands = await this.#alone(secret, () =>
      this.#world.run("exempt", (ports) =>
        days === null
          ? controls(ports).liftExemption(request)
          : controls(ports).exempt({ ...request, until }),
      ),
    );
    if (stands && !oracle.tableWasLost)
      oracle.require(
        oracle.news.of(secret).exemptions.told.command === (days === null ? null : until),
        `no event of ${secret.uid} tells of a request that was confirmed`,
      );
    if (!stands || days === null) return;
    memory.exemptThrough = dayNumber(askedAt) + days;
    memory.voidedAt = askedAt;
  }

  /** Null lifts the mark. */
  async retire({ namespace, name, secret }: Slot, days: number | null): Promise<void> {
    if (!secret) return;
    const request = { namespace, name, uid: secret.uid, reason: "replaced" };
    this.#world.oracle.memoryOf(secret).mayHaveCopiesSetAside ||= days !== null;
    await this.#world.run("retire", (ports) =>
      days === null
        ? controls(ports).liftRetirement(request)
        : controls(ports).retire({ ...request, quietForDays: days }),
    );
  }

  /** A resume is for the fleet and for this cluster, and leaves another cluster's own pause. */
  async pause(on: boolean, scope: string = FLEET): Promise<void> {
    const { installation, cluster } = this.#world;
    const scopes = on ? [scope] : [FLEET, cluster.id];
    for (const each of scopes) installation.pauses.asked(each, on);
    if (!on && installation.recovery) installation.recovery.isResumed = true;
    const stands = await this.#alone("pause", () =>
      this.#world.run("pause", async ({ state }) => {
        const stamp = { now: cluster.now, by: "operator", policy: "" };
        for (const each of scopes) await setPause(state, each, on, "a drill", stamp);
        return true;
      }),
    );
    if (stands) for (const each of scopes) installation.pauses.confirmed(each, on, cluster.now);
  }

  /** The audit log shows the stale tokens that pods have sent since it last did. Every state gets the same batch. */
  async auditPods(uses: StaleUse[]): Promise<void> {
    const { oracle, cluster } = this.#world;
    const events = [...uses, { type: "other", at: cluster.now } as const];
    oracle.evictions.sawLogged(uses);
    await this.#world.run("audit", async ({ state, now }) =>
      ingestAudit(state, cluster.id, foldAudit(events, now()), "push"),
    );
  }

  /** The audit log shows a use made just now, and the checks that it asks for follow. */
  async audit(secret: Secret): Promise<void> {
    const { oracle, cluster } = this.#world;
    const { namespace, name } = secret.slot;
    const hour = cluster.now - (cluster.now % (DAY / 24));
    const callers = [{ userAgent: "curl", sourceIp: null, lastSeen: new Date(hour).toISOString() }];
    const batch = { hours: [], sightings: [], patches: [], uses: [{ namespace, name, calls: callers }] };
    const memory = oracle.memoryOf(secret);
    memory.loggedOn.add(dayNumber(hour));
    const toCheck = await this.#world.run("audit", ({ state }) =>
      ingestAudit(state, cluster.id, batch, "push"),
    );
    if (toCheck) memory.audited.push({ day: dayNumber(hour), storedAt: cluster.now });
    for (const token of toCheck ?? []) await this.message({ type: "check", cluster: cluster.id, token });
  }

  /** Whether the request succeeded with no other on its subject beside it. */
  async #alone(subject: unknown, request: () => Promise<unknown>): Promise<boolean> {
    const { underWay } = this.#world.installation;
    const all = underWay.get(subject) ?? new Set();
    const mine = { isAlone: all.size === 0 };
    for (const other of all) other.isAlone = false;
    underWay.set(subject, all.add(mine));
    const answer = await request();
    all.delete(mine);
    return answer !== null && mine.isAlone;
  }
}
