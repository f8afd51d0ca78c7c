import type { PolicyFile } from "../../../functions/domain/policy/file-schema.ts";
import { FLEET } from "../../../functions/ports/state.ts";
import { Campaign, noCampaign } from "../oracle/campaign.ts";
import { Pauses } from "../oracle/pauses.ts";
import { memoryTable } from "./memory-table.ts";
import type { World } from "./world.ts";

/** One state, such as a deployment or a laptop's folder, with its policy and its notification channels. */
export class Installation {
  readonly table = memoryTable();
  readonly pauses = new Pauses();
  readonly campaign = new Campaign(this);
  /** One for each cluster that it acts on. */
  readonly worlds: World[] = [];
  /** The destinations that accept nothing for now. */
  readonly down = new Set<string>();
  /** For each subject, the requests under way. Where two overlap, either may be the one that stands. */
  readonly underWay = new Map<unknown, Set<{ isAlone: boolean }>>();
  settings: PolicyFile;
  lostAt = Number.NEGATIVE_INFINITY;
  /** A job that began on a table that was then lost has written to this one, so events may repeat or be missed. */
  holdsOldWrites = false;
  /** Set where the table is a copy that knows it. `noticedAt` has each token's first notice since then. */
  recovery: { isResumed: boolean; noticedAt: Map<string, number> } | null = null;

  constructor(settings: PolicyFile) {
    this.settings = settings;
  }

  loseTable(): void {
    for (const { oracle, cluster } of this.worlds) {
      oracle.loseTable();
      this.lostAt = cluster.now;
    }
    this.table.clear();
    this.campaign.state = noCampaign();
    this.holdsOldWrites = false;
    this.recovery = null;
  }

  /** Gives the means to restore the table as it is now, under a new name. No job may be running at either time. */
  backUp(): () => void {
    const { table, campaign, worlds, holdsOldWrites } = this;
    const items = table.items();
    const news = worlds.map(({ oracle }) => [oracle, structuredClone(oracle.news.state)] as const);
    const { tasks, sent } = campaign.state;
    const reminders = { ...campaign.state, tasks: new Map(tasks), sent: new Map(sent) };
    return () => {
      this.loseTable();
      table.name = `a copy of ${table.name}`;
      table.load(items);
      for (const [oracle, state] of news) oracle.news.state = state;
      campaign.state = reminders;
      this.holdsOldWrites = holdsOldWrites;
      // The table's name is in the fleet's pause, and only by that can a copy be told.
      if (items.some(({ pk, sk }) => pk === FLEET && sk === "pause#"))
        this.recovery = { isResumed: false, noticedAt: new Map() };
    };
  }
}
