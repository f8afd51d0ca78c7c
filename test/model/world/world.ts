import { openState } from "../../../functions/adapters/state/state.ts";
import { ClockError, ClusterError, InputError, RequestError } from "../../../functions/domain/base/errors.ts";
import type { Message } from "../../../functions/domain/fleet/queue-message.ts";
import type { PolicyFile } from "../../../functions/domain/policy/file-schema.ts";
import { guardedClock } from "../../../functions/jobs/base/clock.ts";
import type { LambdaServices } from "../../../functions/jobs/reconcile.ts";
import type { Target } from "../../../functions/ports/fleet.ts";
import { Oracle } from "../oracle/oracle.ts";
import { policyAt } from "../oracle/policy.ts";
import { Cluster } from "./cluster.ts";
import { clusterApi } from "./cluster-api.ts";
import { gatedTable, through } from "./gated-table.ts";
import type { Installation } from "./installation.ts";
import { type Fate, type Gate, InjectedFault, type Job, type Setbacks } from "./job.ts";
import type { MemoryTable } from "./memory-table.ts";
import { notifiers } from "./notifiers.ts";
import type { Tally } from "./tally.ts";

const REFUSALS = [InjectedFault, RequestError, InputError, ClusterError];

/** The ports of one job. */
export interface Ports extends LambdaServices {
  target: Target;
  job: Job;
}

/** One state acting on one cluster, where the real jobs run under the oracle's eye. Worlds can share either. */
export class World {
  readonly installation: Installation;
  readonly cluster: Cluster;
  readonly table: MemoryTable;
  readonly tally: Tally;
  readonly oracle: Oracle;
  /** What jobs have queued and nobody has taken. */
  readonly queue: Message[] = [];
  /** For each message that goes on with a pass, what had gone wrong for that pass. */
  readonly setbacks = new WeakMap<Message, Setbacks>();

  constructor(installation: Installation, cluster = new Cluster()) {
    this.installation = installation;
    this.cluster = cluster;
    this.table = installation.table;
    this.tally = cluster.timeline.tally;
    this.oracle = new Oracle(this);
    installation.worlds.push(this);
  }

  get settings(): PolicyFile {
    return this.installation.settings;
  }

  set settings(settings: PolicyFile) {
    this.installation.settings = settings;
  }

  get gate(): Gate {
    return this.cluster.timeline.gate;
  }

  set gate(gate: Gate) {
    this.cluster.timeline.gate = gate;
  }

  /** Gives null if the job was killed, met a fault that the model put in, or refused the request. */
  run<T>(kind: Job["kind"], work: (ports: Ports) => Promise<T>, settings = this.settings): Promise<T | null> {
    this.tally.add("job");
    return new Promise((resolve) => {
      const job: Job = {
        kind,
        world: this,
        settings,
        policy: policyAt(settings, ""),
        scope: {},
        skew: this.cluster.skew,
        jump: 0,
        hasJumped: false,
        startedAt: ++this.cluster.timeline.now,
        told: {
          keepUntil: new Map(),
          referenced: new Map(),
          links: new Map(),
          pods: new Map(),
          trials: new Map(),
          stamps: [],
          failures: [],
          readAt: new Map(),
          failedDestinations: new Set(),
        },
        setbacks: {},
        intents: new Set(),
        calls: 0,
        hasMetFault: false,
        isDead: false,
        kill: () => {
          job.isDead = true;
          resolve(null);
        },
      };
      work(this.#portsOf(job)).then(resolve, (error: unknown) => {
        if (error instanceof ClockError && job.hasJumped)
          this.tally.add("job stopped by a jump of its clock");
        else if (!REFUSALS.some((type) => error instanceof type))
          this.oracle.require(false, `a ${kind} threw ${error instanceof Error ? error.stack : error}`);
        if (error instanceof RequestError && error.message.includes("under way"))
          this.tally.add("request that met an open intent");
        resolve(null);
      });
    });
  }

  #portsOf(job: Job): Ports {
    const { cluster, oracle, tally } = this;
    const gate: Gate = async (_, call) => {
      job.calls++;
      oracle.budgets.sawRunning(job, cluster.now);
      const fate = await this.gate(job, call);
      job.hasMetFault ||= fate !== "ok";
      // No two calls share an instant, so that the oracle can order them.
      cluster.advance(1);
      return job.isDead ? new Promise<Fate>(() => {}) : fate;
    };
    const { id, name } = cluster;
    const target: Target = {
      cluster: {
        id,
        name,
        account: "111122223333",
        region: "us-east-1",
        tags: {},
        createdAt: null,
        auditLogging: true,
      },
      auditLog: {
        async read() {
          if ((await gate(job, "audit log")) === "ok") return { events: [], next: null };
          job.told.failures.push("audit log");
          job.setbacks.lacksAuditLog = true;
          tally.add("audit log not read");
          throw new ClusterError("could not read the audit log");
        },
      },
      connect: (policy) => clusterApi(job, gate, policy),
    };

    const fleet = { discover: async () => [id], find: async () => ({ status: "found" as const, ...target }) };

    return {
      job,
      target,
      policyFile: job.settings,
      now: guardedClock(
        () => cluster.now + job.skew + job.jump,
        () => cluster.now + job.skew,
      ),
      state: openState(gatedTable(job, gate)),
      fleet,
      fleetOf: () => fleet,
      queue: {
        send: (messages) =>
          through(job, gate, "enqueue", () => {
            for (const message of messages) this.setbacks.set(message, { ...job.setbacks });
            this.queue.push(...messages);
          }),
      },
      notifier: notifiers(job, gate),
    };
  }
}
