import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { scratchPath, tokenReaper } from "../../sandbox/command.ts";
import { handlerOutput } from "../../sandbox/deployment.ts";
import { LOOPBACK, listenOnLoopback } from "../../sandbox/loopback.ts";
import { commandOn, ENFORCE_AT_ONCE } from "../../sandbox/scanner.ts";
import {
  aws,
  cluster,
  deployment,
  deployWith,
  passOn,
  plane,
  seed,
  useEksCluster,
} from "../../sandbox/setup.ts";
import { day, LAST_USED, setLabel, unusedToken } from "../../sandbox/tokens.ts";

useEksCluster({ region: "eu-west-1" });

const FLEET = 'fleet: [{ account: "111122223333", regions: [eu-west-1] }]\n';
const DRAFT = `exempt: [{ name: busy, until: ${day(30)}, reason: trying it out }]`;
const types = (entries) => entries.map(({ type }) => type);

describe("on a state folder", () => {
  const stored = (state: string) => readFileSync(join(state, "items"), "utf8");

  test("a look shows a lockout, and the next applying scan still tells the owner's channel", async () => {
    const posts: string[] = [];
    const slack = await listenOnLoopback(
      createServer(async (request, response) => {
        posts.push(await text(request));
        response.end("ok");
      }),
    );
    onTestFinished(slack.stop);
    aws.ssm.parameters.set("/token-reaper/slack", `http://${LOOPBACK}:${slack.port}/`);
    const policy = `${ENFORCE_AT_ONCE}notify: [{ slack: "ssm:/token-reaper/slack" }]`;
    await seed.token(unusedToken("ci/old"));
    const command = await commandOn(plane.kubeconfig());
    await command.apply(policy);
    await setLabel(plane, "ci/old", day(), LAST_USED);

    const before = stored(command.state);
    for (const options of [{}, { policy }])
      expect(types((await command.scan(options)).cluster.alerts)).toEqual(["lockout"]);
    for (const look of ["explain ci/old", "status", "history"])
      expect((await command.run(look.split(" "))).code).toBe(0);
    expect(stored(command.state)).toBe(before);

    expect(types((await command.apply(policy)).cluster.alerts)).toEqual(["lockout"]);
    expect(posts.filter((post) => post.includes("lockout"))).toHaveLength(1);
    expect((await command.scan()).cluster.alerts).toEqual([]);
  });

  test("a draft does not come into force, and a look with no policy judges by the one that is", async () => {
    await seed.token(unusedToken("ci/busy", { lastUsed: day(), labels: { squad: "delivery" } }));
    const command = await commandOn(plane.kubeconfig());
    await command.apply("ownerFrom: [squad]\nunusedFor: 50d");

    expect((await command.scan({ policy: DRAFT })).tokens["ci/busy"].disposition).toBe("justified");
    expect((await command.scan()).cluster).toMatchObject({
      unusedForDays: 50,
      tokens: [{ owner: "delivery" }],
    });
    expect((await command.run(["explain", "ci/busy", "-o", "json"])).json().token.owner).toBe("delivery");
    expect((await command.run(["status", "--owner", "delivery", "--fail-on", "unjustified"])).code).toBe(3);
  });

  test.each(["unusedFor: 50d", 'notify: [{ owner: nobody, slack: "env:SLACK" }]', FLEET])(
    "under the policy %j, an applying scan with none is refused, and an empty one is not",
    async (policy) => {
      const command = await commandOn(plane.kubeconfig());
      await command.apply(policy);
      const before = stored(command.state);
      expect(await command.run(["scan", "--apply"])).toMatchObject({
        code: 2,
        stderr: expect.stringContaining("--apply needs that file as --policy"),
      });
      expect(stored(command.state)).toBe(before);
      await command.apply("");
      expect((await command.run(["scan", "--apply"])).code).toBe(0);
    },
  );

  test("where only looks have run, each is stored with its policy, and prints an alert once", async () => {
    await seed.token(unusedToken("ci/busy", { lastUsed: day() }));
    await seed.token(unusedToken("ci/old", { invalidSince: day(-3) }));
    const command = await commandOn(plane.kubeconfig());
    expect(types((await command.scan({ policy: DRAFT })).cluster.alerts)).toEqual(["adoption"]);
    expect((await command.run(["status", "--fail-on", "unjustified"])).code).toBe(0);
    expect((await command.scan()).cluster.alerts).toEqual([]);
    expect((await command.run(["status", "--fail-on", "unjustified"])).code).toBe(3);
  });
});

describe("on a deployment", () => {
  const here = (...args: string[]) => tokenReaper([...args, "--table", deployment.variables.TABLE_NAME]);
  const records = async () => (await deployment.items()).filter(({ pk }) => !pk.S.startsWith("run#"));

  test("the command's looks leave the table as it is, and the next pass raises the lockout", async () => {
    await seed.token(unusedToken("ci/old"));
    await deployWith(ENFORCE_AT_ONCE + FLEET);
    await passOn(0);
    await setLabel(plane, "ci/old", day(), LAST_USED);
    const before = await deployment.items();

    for (const policy of [["--policy", await scratchPath(FLEET)], []]) {
      const { clusters } = (
        await here("scan", "--eks", "--service-accounts", "-o", "json", ...policy)
      ).json();
      expect(clusters).toMatchObject([{ id: cluster.arn, alerts: [{ type: "lockout" }] }]);
    }
    const outside = await here("scan", "--eks", "--policy", await scratchPath(DRAFT));
    expect(outside.stderr).toContain("prod is not in the policy's fleet");
    // Through a kubeconfig it is another cluster, which must not join the deployment's.
    expect((await here("scan", "--kubeconfig", plane.kubeconfig())).code).toBe(0);
    expect(await deployment.items()).toEqual(before);

    await passOn(0);
    expect(deployment.events().map(({ detail }) => detail.type)).toEqual([
      "summary",
      "invalidation",
      "lockout",
    ]);
    expect(deployment.messages().at(-1).subject).toContain("lockout");
    expect(handlerOutput.join("\n")).toContain('"Lockouts":1');
  });

  test("a dry run shows the cluster as it is now, and does not hide that the schedule is dead", async () => {
    await seed.token(unusedToken("ci/old"));
    await deployWith(ENFORCE_AT_ONCE + FLEET);
    await passOn(0);
    await setLabel(plane, "ci/old", day(1), LAST_USED);
    await seed.tokens(Array.from({ length: 60 }, (_, i) => unusedToken(`web/t${i}`)));
    await plane.patch("/api/v1/namespaces/web/secrets/t9", {
      metadata: { annotations: { "token-reaper/keep-until": day(90) } },
    });
    deployment.setDay(20);
    const api = (...args: string[]) =>
      tokenReaper([...args, "--api", deployment.apiUrl, "-o", "json"], { day: 20 });
    const passes = () => handlerOutput.filter((line) => line.includes("CompletePasses")).length;
    const before = { records: await records(), passes: passes(), events: deployment.events().length };

    const [seen] = (await api("scan")).json().clusters;
    expect([seen.status, types(seen.alerts)]).toEqual([
      "complete",
      ["lockout", ...Array(48).fill("creation"), "exemption"],
    ]);
    expect(seen.tokens.filter(({ action }) => action === "invalidate")).toHaveLength(50);
    expect(seen.tokens).toHaveLength(61);
    expect(JSON.stringify((await api("scan", "-n", "web")).json())).not.toContain('"ci"');

    expect({ records: await records(), passes: passes(), events: deployment.events().length }).toEqual(
      before,
    );
    expect(await api("doctor")).toMatchObject({ code: 1, stdout: expect.stringContaining("20 days ago") });

    const { body: run } = await deployment.request("POST", "/scans", { dryRun: true });
    await deployment.drain();
    const names = [];
    for (let cursor = ""; cursor !== null; ) {
      const { body } = await deployment.request(
        "GET",
        `/tokens?run=${run.id}&namespace=web&limit=25${cursor}`,
      );
      names.push(...body.items.map(({ name }) => name));
      cursor = body.next && `&cursor=${body.next}`;
    }
    expect(names).toEqual(Array.from({ length: 60 }, (_, i) => `t${i}`).sort());
  });
});
