import { execFile } from "node:child_process";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { ENFORCE_AT_ONCE } from "../../sandbox/scanner.ts";
import { command, plane, seed, useControlPlane } from "../../sandbox/setup.ts";
import { day, daysAgo, labels, secretPath, setLabel, unusedToken } from "../../sandbox/tokens.ts";
import { kubectlProgram } from "../../sandbox/tools/kubernetes.ts";
import { needs } from "../../sandbox/tools/needs.ts";

const WITH_KUBECTL = await needs(kubectlProgram());
useControlPlane();

const busy = (name: string, more = {}) => unusedToken(name, { lastUsed: day(), ...more });
const keep = (reason: string) => ({
  annotations: { "token-reaper/keep-until": day(60), "token-reaper/keep-reason": reason },
});
const standings = ({ tokens }) =>
  Object.fromEntries(
    Object.entries(tokens).map(([name, one]) => [name, one.whyUnjustified ?? one.disposition]),
  );
const mount = (namespace: string, name: string, secretName: string) =>
  seed.pods([{ namespace, name, spec: { volumes: [{ name: "token", secret: { secretName } }] } }]);

async function paste(output: string, verb: string): Promise<void> {
  const line = output
    .split("\n")
    .find((one) => one.trim().startsWith("kubectl") && one.includes(` ${verb} `));
  const env = { ...process.env, PATH: `${dirname(await kubectlProgram())}:${process.env.PATH}` };
  await promisify(execFile)("sh", ["-c", line], { env });
}

test("a mark counts as retiring only while nothing but time stands in the way", async () => {
  await seed.tokens([busy("marks/plain"), busy("marks/mounted"), busy("lab/reported")]);
  await seed.token(busy("marks/late", { lastUsed: day(30) }));
  await mount("marks", "client", "mounted");
  const policy = "mode: enforce\noverrides: [{ match: { namespace: lab }, mode: report }]";
  for (const name of ["marks/plain", "marks/mounted", "marks/late", "lab/reported"])
    await command.run(["retire", name, "--reason", "replaced"], { policy });
  expect(standings(await command.apply(policy, { day: 30 }))).toEqual({
    "marks/plain": "retiring",
    "marks/mounted": "It is marked for retirement, but it is kept as referenced: referenced by Pod/client.",
    "marks/late": expect.stringContaining(`still in use on ${day(30)}`),
    "lab/reported": "It is marked for retirement, but the policy only reports here.",
  });

  await command.run(["pause"], { day: 30 });
  expect(standings(await command.scan({ day: 30 }))["marks/plain"]).toContain("paused");
  expect(await command.run(["retire", "marks/plain", "--reason", "x", "--quiet-for", "3650d"])).toMatchObject(
    {
      code: 2,
      stderr: expect.stringContaining("may not exceed the policy's unusedFor, 100d"),
    },
  );
});

test("--ignore-references sets aside those that are known, and a new one still holds", async () => {
  await seed.tokens([unusedToken("refs/false-match"), unusedToken("refs/needed")]);
  for (const name of ["false-match", "needed"]) {
    await mount("refs", name, name);
    const marked = await command.run([
      "retire",
      `refs/${name}`,
      "--reason",
      "not this",
      "--ignore-references",
    ]);
    expect(marked.stdout).toContain(`Pod/${name}`);
  }
  await mount("refs", "newcomer", "needed");
  expect((await command.apply()).tokens["refs/needed"].detail).toBe("referenced by Pod/newcomer");
  expect(await labels(plane)).toEqual({ "refs/false-match": day(), "refs/needed": null });
});

test("only a person's reason for this token, as it is, justifies it", async () => {
  await seed.namespace("annotated", keep("the whole namespace is for drills"));
  await seed.tokens([
    busy("any/token"),
    busy("dr/drill-old"),
    busy("annotated/old"),
    busy("own/placeholder", keep("TEXT")),
    busy("own/restored", keep(`Deleted, and brought back with token-reaper restore on ${day()}`)),
    busy("own/successor", keep("replaces own/old for a client that needs a token Secret")),
    busy("own/grows", keep("the vendor takes only a token")),
    busy("own/by-command"),
  ]);
  const policy = `exempt:
  - { namespace: dr, name: "drill-*", until: ${day(60)}, reason: drills }`;
  const exempt = () => command.run(["exempt", "own/by-command", "--until", day(60), "--reason", "vendor"]);
  await command.apply(policy);
  await exempt();
  await seed.tokens(["dr/drill-new", "annotated/new"].map((name) => busy(name, { createdAt: new Date() })));
  for (const name of ["grows", "by-command"])
    await seed.grant({ kind: "User", name: `system:serviceaccount:own:${name}` }, [
      { apiGroups: ["*"], resources: ["*"], verbs: ["*"] },
    ]);

  const [ours, newer, stronger] = [
    "token-reaper's own words",
    "before the token was created",
    "cluster-admin",
  ].map((words) => expect.stringContaining(words));
  const after = await command.apply(policy);
  expect(standings(after)).toEqual({
    "any/token": "Nobody has given a reason to keep it, and it is not being retired.",
    "dr/drill-old": "justified",
    "dr/drill-new": newer,
    "annotated/old": "justified",
    "annotated/new": newer,
    "own/placeholder": ours,
    "own/restored": ours,
    "own/successor": ours,
    "own/grows": stronger,
    "own/by-command": stronger,
  });
  for (const format of ["table", "csv", "html"])
    expect((await command.run(["scan", "-o", format])).stdout.replace(/\s+/g, " ")).toContain(
      "from before it gained the power cluster-admin",
    );

  await exempt();
  await plane.patch(secretPath("own/grows"), { metadata: keep("the vendor needs cluster-admin") });
  const all = `${policy}\n  - { name: "*", until: ${day(60)}, reason: all of them }`;
  expect(standings(await command.apply(all))).toMatchObject({
    "any/token": "Its exemption by the policy matches every token.",
    "dr/drill-new": newer,
    "own/grows": "justified",
    "own/by-command": "justified",
  });
});

test(
  "a printed command, pasted as it is, keeps a token for 180 days and justifies nothing",
  WITH_KUBECTL,
  async () => {
    await seed.token(unusedToken("ci/old"));
    await paste((await command.run(["explain", "ci/old"])).stdout, "annotate");
    expect((await command.scan()).tokens["ci/old"]).toMatchObject({
      reason: "exempt",
      disposition: "unjustified",
      justification: { until: day(180) },
    });
  },
);

test("a gate on an owner or a namespace that we do not know exits 1, and on one that has finished 0", async () => {
  await seed.namespace("empty");
  await seed.token(unusedToken("ci/old", { labels: { team: "delivery" } }));
  for (const days of [0, 31]) await command.apply(ENFORCE_AT_ONCE, { day: days });
  const gate = async (line: string) =>
    (await command.run([...line.split(" "), "--fail-on", "unjustified"], { day: 31 })).code;
  const lines = ["scan --owner delivry", "status --owner delivry", "status -n typo", "scan -n typo"];
  expect(await Promise.all(lines.map(gate))).toEqual([1, 1, 1, 1]);
  const known = ["scan --owner delivery", "status --owner delivery", "scan -n empty"];
  expect(await Promise.all(known.map(gate))).toEqual([0, 0, 0]);
});

test(
  "the owner of an exempt token is warned of Kubernetes' cleaner, and the printed command saves it",
  WITH_KUBECTL,
  async () => {
    const old = { createdAt: daysAgo(900), lastUsed: day(-345), ...keep("break glass") };
    await seed.tokens(["glass", "mounted", "too-late"].map((name) => unusedToken(`cleaner/${name}`, old)));
    await mount("cleaner", "holder", "mounted");
    const warned = async () =>
      (await command.apply("")).cluster.alerts.flatMap(({ type, token }) =>
        token ? `${type} ${token.name}` : [],
      );
    expect((await warned()).sort()).toEqual(["cleaner-warning glass", "cleaner-warning too-late"]);
    expect(await warned()).toEqual([]);

    await paste((await command.run(["explain", "cleaner/glass"])).stdout, "serviceaccount");
    await setLabel(plane, "cleaner/too-late", day());
    expect((await command.apply("")).tokens).toMatchObject({
      "cleaner/glass": { atRisk: false, kubernetesCleaner: null },
      "cleaner/too-late": { atRisk: true },
    });
    expect((await command.run(["status", "-o", "html"])).stdout).toMatch(
      /Act now:<\/strong> 1 needed token at risk/,
    );
  },
);

test("where the cleaner invalidates first, the deletion counts from its day", async () => {
  await seed.token(unusedToken("ci/old", { createdAt: daysAgo(900), lastUsed: day(-360) }));
  expect((await command.scan({ policy: "noticeFor: 28d" })).tokens["ci/old"]).toMatchObject({
    kubernetesCleaner: { action: "invalidate", on: day(6) },
    invalidateOn: day(28),
    deleteOn: day(37),
  });
});

test("with its only cluster unreadable, the page says Unknown and shows the tokens as last seen", async () => {
  await seed.token(unusedToken("ci/last-seen"));
  await command.apply("");
  const kubeconfig = plane.kubeconfig({ token: "refused" });
  const { code, stdout } = await command.run(["scan", "-o", "html"], { kubeconfig });
  expect([code, stdout]).toEqual([1, expect.stringMatching(/Unknown:<\/strong> no cluster.*ci\/last-seen/s)]);
});

test("a team's view does not name another team's object that refers to its token", async () => {
  await seed.token(unusedToken("shop/shared"));
  await seed.namespace("rival");
  const spec = { secretRef: { namespace: "shop", name: "shared" } };
  await seed.customResources([
    {
      apiVersion: "example.com/v1",
      kind: "Reader",
      metadata: { namespace: "rival", name: "rival-plan" },
      spec,
    },
  ]);
  expect((await command.apply("")).tokens["shop/shared"].detail).toContain("rival-plan");
  for (const verb of ["scan", "status"]) {
    const { stdout } = await command.run([verb, "-n", "shop", "-o", "csv"]);
    expect(stdout).toContain("referenced by an object of another team");
    expect(stdout).not.toContain("rival");
  }
});
