import { afterEach, expect, test } from "vitest";
import { Stage } from "./stage.ts";
import { DAY, MINUTE } from "./world/calendar.ts";
import { EVENT_BUS } from "./world/notifiers.ts";

const REMIND = { type: "remind", clusters: 1 } as const;
const TEAM = { owner: ["ci"], slack: "env:CI" };

let stage: Stage;
let sent: { to: string; type: string; owner: string; id: string; tokens: { name: string; task: string }[] }[];

afterEach(() => expect(stage.oracle.violations).toEqual([]));

const busyToken = (marks = {}) => stage.unusedToken({ lastUsed: stage.cluster.daysFromNow(0), ...marks });
const reminders = (to = EVENT_BUS) => sent.filter((one) => one.type === "campaign-reminder" && one.to === to);

function begin(settings = {}) {
  stage = new Stage({ campaign: { justifyBy: "2026-03-31" }, ...settings });
  sent = [];
  const { campaign } = stage.installation;
  const judge = campaign.sawDelivered.bind(campaign);
  campaign.sawDelivered = (job, to, message) => {
    sent.push({ to, ...message });
    judge(job, to, message);
  };
}

/** A campaign on a cluster whose pass has found one unjustified token, of the owner `ci`. */
async function oneOpenToken(settings = {}) {
  begin(settings);
  const secret = busyToken();
  await stage.passAfter();
  return secret;
}

async function remindAfter(ms = 0, message = REMIND) {
  stage.cluster.advance(ms);
  await stage.jobs.message(message);
}

test("an owner gets one reminder in each period, and no token's record changes", async () => {
  const secret = await oneOpenToken();
  const record = stage.recordOf(secret);
  const counts = [];
  for (const days of [0, 0, 6, 1, 0]) {
    await remindAfter(days * DAY);
    counts.push(reminders().length);
  }
  expect(counts).toEqual([1, 1, 1, 2, 2]);
  expect(stage.recordOf(secret)).toBe(record);
});

test("of two tasks that start together, one sends", async () => {
  await oneOpenToken();
  await Promise.all([remindAfter(), remindAfter()]);
  expect(sent.map(({ type }) => type)).toEqual(["campaign-reminder", "campaign-progress"]);
});

test("a task that starts while another is sending sends nothing", async () => {
  await oneOpenToken();
  stage.before("publish", () => remindAfter(14 * MINUTE).then(() => "ok"));
  await remindAfter();
  expect(reminders()).toHaveLength(1);
});

test("a crash between sending and recording repeats that reminder, with its id", async () => {
  await oneOpenToken();
  stage.before("publish", () => void stage.crashBefore("put other"));
  await remindAfter();
  await remindAfter(DAY);
  await remindAfter(DAY);
  expect(reminders().map(({ id }) => id)).toEqual([sent[0].id, sent[0].id]);
});

test("a channel that was down gets its reminder later, and no other gets it again", async () => {
  await oneOpenToken({ notify: [TEAM] });
  stage.installation.down.add(TEAM.slack);
  await remindAfter();
  stage.installation.down.clear();
  await remindAfter();
  expect([reminders().length, reminders(TEAM.slack).length]).toEqual([1, 1]);
});

test("a channel that was down at the start of a later period gets that period's reminder too", async () => {
  await oneOpenToken({ notify: [TEAM] });
  await remindAfter();
  stage.installation.down.add(TEAM.slack);
  await remindAfter(7 * DAY);
  stage.installation.down.clear();
  await remindAfter();
  expect(reminders(TEAM.slack)).toHaveLength(2);
});

test("a task that meets its deadline leaves the rest to the next", async () => {
  await oneOpenToken({ notify: [TEAM] });
  await stage.jobs.message(REMIND, 0);
  expect(sent).toHaveLength(1);
  await remindAfter(0, stage.queue[0]);
  expect(sent).toHaveLength(3);
});

test("an owner with nothing to do hears nothing", async () => {
  begin({ noticeFor: 7, exempt: [{ name: "token-0", until: "2026-06-30", reason: "the release job" }] });
  const [, gone] = [busyToken(), busyToken(), stage.unusedToken()];
  await stage.passAfter();
  stage.cluster.remove(gone);
  await stage.passAfter();
  await remindAfter();
  expect(sent.map(({ type }) => type)).toEqual(["campaign-progress"]);
});

test("an invalidated token that waits to be removed from its release is listed", async () => {
  begin({ deleteAfter: 1 });
  stage.unusedToken({ managed: true });
  for (const days of [0, 3]) await stage.passAfter(days);
  await remindAfter();
  expect(reminders()).toMatchObject([{ tokens: [{ task: "remove" }] }]);
});

test("a team's channel gets only its own tokens, and any other gets only the progress", async () => {
  const notify = [TEAM, { slack: "env:ALL" }, { slack: "env:PAGER", types: ["lockout"] }];
  begin({ notify });
  busyToken();
  stage.cluster.addSlot("web");
  await stage.passAfter();
  await remindAfter();
  expect(sent.filter(({ to }) => to !== EVENT_BUS)).toMatchObject([
    { to: TEAM.slack, owner: "ci", tokens: [{ name: "token-0" }] },
    { to: "env:ALL", type: "campaign-progress" },
  ]);
});

test("the first period waits for a pass, and once for the clusters that none has read", async () => {
  begin();
  busyToken();
  for (let i = 0; i < 2; i++) await remindAfter();
  await stage.passAfter();
  await remindAfter();
  expect(reminders()).toHaveLength(1);
  const counts = [];
  for (const days of [7, 0]) {
    await remindAfter(days * DAY, { ...REMIND, clusters: 2 });
    counts.push(reminders().length);
  }
  expect(counts).toEqual([1, 2]);
});

test.each([
  ["ends", () => {}],
  ["dies", () => stage.crashBefore("publish")],
])("a task whose clock is far ahead, and that %s, does not silence the campaign", async (_, arrange) => {
  await oneOpenToken();
  stage.cluster.skew = 300 * DAY;
  arrange();
  await remindAfter();
  stage.cluster.skew = 0;
  sent = [];
  await remindAfter(7 * DAY);
  expect(reminders()).toHaveLength(1);
});
