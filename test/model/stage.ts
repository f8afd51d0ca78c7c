import type { PolicyFile } from "../../functions/domain/policy/file-schema.ts";
import type { TokenRecord } from "../../functions/domain/tokens/record.ts";
import { Invocations, SCAN } from "./invocations.ts";
import { DAY } from "./world/calendar.ts";
import type { Marks, Secret } from "./world/cluster.ts";
import { Installation } from "./world/installation.ts";
import type { Call, Fate, Job } from "./world/job.ts";
import { World } from "./world/world.ts";

type Cue = (job: Job) => Fate | undefined | Promise<Fate | undefined>;

/** The model's world for a test that scripts one history. The policy enforces with no notice, unless told. */
export class Stage extends World {
  readonly jobs = new Invocations(this);
  readonly #cues = new Map<Call, Cue>();

  constructor(settings: PolicyFile = {}) {
    super(new Installation({ mode: "enforce", noticeFor: 0, ...settings }));
    this.gate = async (job, call) => {
      const cue = this.#cues.get(call);
      this.#cues.delete(call);
      return (await cue?.(job)) ?? "ok";
    };
  }

  /** A token that was last used 200 days ago. */
  unusedToken(marks: Marks = {}, namespace = "ci"): Secret {
    const { cluster } = this;
    const old = { createdAt: cluster.now - 500 * DAY, lastUsed: cluster.daysFromNow(-200) };
    return cluster.addSlot(namespace, { ...old, ...marks }).secret as Secret;
  }

  /** Runs `cue` just before the next such call takes effect. */
  before(call: Call, cue: Cue): void {
    this.#cues.set(call, cue);
  }

  crashBefore(call: Call): void {
    this.before(call, (job) => void job.kill());
  }

  async passAfter(days = 0): Promise<void> {
    this.cluster.advance(days * DAY);
    await this.jobs.message(SCAN);
  }

  recordOf({ uid }: Secret): TokenRecord | undefined {
    return this.oracle.records.get(uid);
  }

  historyOf(secret: Secret): string[] {
    return this.recordOf(secret)?.history.map(({ type }) => type) ?? [];
  }
}
