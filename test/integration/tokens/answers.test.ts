import { execFile } from "node:child_process";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { tokenReaper } from "../../sandbox/command.ts";
import { commandOn, ENFORCE_AT_ONCE } from "../../sandbox/scanner.ts";
import { deployment, deployWith, passOn, plane, proxy, seed, useEksCluster } from "../../sandbox/setup.ts";
import { day, labels, secretPath, setLabel, unusedToken } from "../../sandbox/tokens.ts";
import { kubectlProgram } from "../../sandbox/tools/kubernetes.ts";
import { needs } from "../../sandbox/tools/needs.ts";

const WITH_KUBECTL = await needs(kubectlProgram());
useEksCluster({ proxy: true });

const RETIRE = "token-reaper/retire";
const keep = (reason: string) => ({ "token-reaper/keep-until": day(60), "token-reaper/keep-reason": reason });
/** The policy alone would leave this token: it is manual, and was used 20 days ago. */
const idle = (name: string, annotations = {}, more = {}) =>
  unusedToken(name, { kind: "manual", lastUsed: day(-20), annotations, ...more });
const annotate = (name: string, value: string | null) =>
  plane.patch(secretPath(name), { metadata: { annotations: { [RETIRE]: value } } });
const createRetired = (namespace: string, name: string, account: string) =>
  plane.create(`/api/v1/namespaces/${namespace}/secrets`, {
    type: "kubernetes.io/service-account-token",
    metadata: { name, annotations: { [RETIRE]: "replaced", "kubernetes.io/service-account.name": account } },
  });
const post = (name: string, verb: string, body = {}) =>
  deployment.request("POST", `/tokens/${name}/${verb}`, body);
const explain = async (name: string) => (await deployment.request("GET", `/tokens/${name}`)).body;
const types = async (name: string) => (await explain(name)).history.map(({ type }) => type);
const each = async (pick) =>
  Object.fromEntries(
    (await deployment.request("GET", "/tokens")).body.items.map((token) => [token.name, pick(token)]),
  );
const invalidated = async () =>
  Object.entries(await labels(plane)).flatMap(([name, label]) => (label ? name : []));

test("the annotation gives notice at the first pass, and removing it lifts the mark and the notice", async () => {
  await seed.tokens([
    idle("a/goes", { [RETIRE]: " moved to IAM\n" }),
    idle("a/pasted", { [RETIRE]: "TEXT" }),
    idle("a/regretted", { [RETIRE]: "no longer used" }),
    idle("a/in-use", { [RETIRE]: "replaced" }, { lastUsed: day() }),
    idle("a/plain"),
  ]);
  await deployWith("mode: enforce");
  await passOn(0);
  expect(
    await each(({ action, disposition, retirement }) => [action, disposition, retirement?.reason]),
  ).toEqual({
    goes: ["keep", "retiring", "moved to IAM"],
    pasted: ["keep", "retiring", "no reason given"],
    regretted: ["keep", "retiring", "no longer used"],
    "in-use": ["keep", "retiring", "replaced"],
    plain: ["keep", "unjustified", undefined],
  });
  const versions = async () => (await deployment.items()).filter(({ sk }) => sk.S.startsWith("token#"));
  const before = await versions();
  await passOn(0);
  expect(await versions()).toEqual(before);

  await annotate("a/regretted", null);
  await annotate("a/goes", "SEC-1");
  await passOn(7.01);
  expect(await invalidated()).toEqual(["a/goes", "a/pasted"]);
  expect(await types("a/regretted")).toEqual(["retirement", "notice", "retirement-lifted", "notice-voided"]);
  const { retirement } = (await explain("a/goes")).token;
  expect(retirement).toMatchObject({
    from: "annotation",
    reason: "SEC-1",
    at: expect.stringContaining(day()),
  });

  // A restore starts the quiet period again, and leaves the mark.
  await setLabel(plane, "a/pasted", null);
  await passOn(8);
  expect((await explain("a/pasted")).token).toMatchObject({ reason: "restored", disposition: "retiring" });
  await annotate("a/pasted", null);
  await passOn(39);
  expect(Object.keys(await labels(plane))).toEqual(["a/in-use", "a/pasted", "a/plain", "a/regretted"]);
});

test("a value that may mean no, an exemption and a copy each keep an annotated token", async () => {
  const values = ["", " ", "False", "no", "0", "<no value>", "not yet", "2099-01-01", "after 30 days", "2w"];
  const [copied] = await seed.tokens([
    idle("b/copied", { [RETIRE]: "replaced" }),
    idle("b/kept", { [RETIRE]: "replaced", ...keep("TEXT") }),
    idle("b/yes", { [RETIRE]: "true" }),
    idle("b/ticket", { [RETIRE]: "SEC-30" }),
    ...values.map((value, i) => idle(`b/value-${i}`, { [RETIRE]: value })),
  ]);
  const metadata = { namespace: "b", name: "settings" };
  await plane.apply({ apiVersion: "v1", kind: "ConfigMap", metadata, data: { token: copied.token } });
  await deployWith(ENFORCE_AT_ONCE);
  await passOn(0);
  await annotate("b/copied", "replaced, really");
  await passOn(1);
  expect(await invalidated()).toEqual(["b/ticket", "b/yes"]);
  const [{ warnings }] = (await deployment.request("GET", "/clusters")).body.items;
  expect(warnings).toContainEqual({ message: expect.stringMatching(/^b\/value-2: .*retires nothing/) });
  expect(await each(({ whyUnjustified }) => whyUnjustified)).toMatchObject({
    copied: expect.stringContaining("marked for retirement, but it is kept as copied"),
    kept: expect.stringContaining("and holds up its retirement"),
  });
});

test("an annotation that is removed just before the write saves the token", async () => {
  await seed.token(idle("c/late", { [RETIRE]: "replaced" }));
  const stop = proxy.intercept(async ({ method, query }) => {
    if (method !== "PATCH" || query.has("dryRun")) return;
    stop();
    await annotate("c/late", null);
  });
  await deployWith(ENFORCE_AT_ONCE);
  await passOn(0);
  await passOn(1);
  expect(await invalidated()).toEqual([]);
  expect(await types("c/late")).toEqual(["retirement", "retirement-lifted"]);
});

test("a mark by retire stands beside the annotation, and is not lifted while that is there", async () => {
  await seed.token(idle("d/both", { [RETIRE]: "by its owner" }));
  await deployWith("");
  await passOn(0);
  expect(await post("d/both", "lift-retirement")).toMatchObject({
    status: 409,
    body: { detail: expect.stringContaining(RETIRE) },
  });
  await post("d/both", "retire", { reason: "by an operator", quietForDays: 60 });
  deployment.setPolicy(ENFORCE_AT_ONCE);
  await passOn(1);
  expect(await invalidated()).toEqual([]);
  expect((await post("d/both", "lift-retirement")).status).toBe(409);
  await annotate("d/both", null);
  await passOn(2);
  expect((await explain("d/both")).token.retirement).toMatchObject({ quietForDays: 60 });
  expect((await post("d/both", "lift-retirement")).body.token.retirement).toBeNull();
});

test("a Secret that Git creates again with the annotation gets a whole quiet period of its own", async () => {
  await seed.token(idle("e/again", { [RETIRE]: "replaced" }));
  await deployWith(ENFORCE_AT_ONCE);
  await passOn(0);
  await plane.remove(secretPath("e/again"));
  await createRetired("e", "again", "again");
  await passOn(6);
  expect((await explain("e/again")).token).toMatchObject({ reason: "recently-created", recreated: true });
  await passOn(8);
  expect(await invalidated()).toEqual(["e/again"]);
});

test("the policy's owners name the owner where no label does", async () => {
  await seed.namespace("sys-labelled", { labels: { team: "storage" } });
  await seed.tokens([
    ...["sys-a/mapped", "sys-dns/exact", "sys-labelled/by-namespace", "other/none"].map((name) => idle(name)),
    idle("sys-a/by-secret", {}, { labels: { team: "delivery" } }),
  ]);
  await deployWith(`owners: { "sys-*": platform, sys-dns: nobody }
overrides: [{ match: { cluster: prod }, owners: { sys-dns: network } }]`);
  await passOn(0);
  expect(await each(({ owner }) => owner)).toEqual({
    mapped: "platform",
    exact: "network",
    "by-namespace": "storage",
    "by-secret": "delivery",
    none: null,
  });
});

test("the policy can ask for a ticket, and for review of a powerful token", async () => {
  const admins = ["annotated", "filed", "through-api"];
  await seed.tokens([
    unusedToken("f/ticket", { annotations: keep("see SEC-12") }),
    unusedToken("f/no-ticket", { annotations: keep("we need it") }),
    ...admins.map((name) => unusedToken(`f/${name}`, { annotations: keep("SEC-13") })),
  ]);
  for (const name of admins)
    await seed.grant({ kind: "User", name: `system:serviceaccount:f:${name}` }, [
      { apiGroups: ["*"], resources: ["*"], verbs: ["*"] },
    ]);
  const lax = `${ENFORCE_AT_ONCE}exempt: [{ namespace: f, name: filed, until: ${day(60)}, reason: SEC-14 }]\n`;
  const policy = `${lax}justify: { reasonPattern: 'SEC-\\d+', reviewFrom: high }`;
  await deployWith(lax);
  await passOn(0);
  const { items } = (await deployment.request("POST", "/plan", { policy })).body;
  expect(items[0].notes).toEqual([
    "3 tokens would no longer be justified: f/annotated, f/no-ticket, f/through-api",
  ]);

  deployment.setPolicy(policy);
  const terms = { until: day(60), reason: "SEC-15" };
  const command = await commandOn(plane.kubeconfig());
  const local = await command.run(["exempt", "f/annotated", "--until", day(60), "--reason", "SEC-15"], {
    policy,
  });
  expect(local.stdout.replace(/\s+/g, " ")).toMatch(/still unjustified\. .*; that by \S+@\S+ keeps it, but/);
  // The same exemption, as a command with --table would have left it.
  const path = "/tokens/f/through-api/exempt";
  expect((await deployment.request("POST", path, terms, "me@laptop")).body.token.disposition).toBe(
    "unjustified",
  );
  await post("f/through-api", "exempt", terms);
  await passOn(1);
  expect(await each(({ whyUnjustified, disposition }) => whyUnjustified ?? disposition)).toEqual({
    ticket: "justified",
    "no-ticket":
      "Its exemption by token-reaper/keep-until on the Secret has a reason that does not match SEC-\\d+.",
    annotated: expect.stringContaining(
      "critical severity is justified only in the policy file or through the API",
    ),
    filed: "justified",
    "through-api": "justified",
  });
  expect(await invalidated()).toEqual([]);
});

test("a scan with a state of its own tells our label from a person's", async () => {
  await seed.token(unusedToken("g/ancient"));
  for (const name of ["ours", "theirs"]) await createRetired("g", name, "ancient");
  await annotate("g/theirs", null);
  await deployWith(ENFORCE_AT_ONCE);
  await passOn(8);
  await setLabel(plane, "g/theirs", day());
  const command = await commandOn(plane.kubeconfig());
  await command.scan();
  const { stdout } = await command.run(["history", "-o", "csv"]);
  expect(stdout).toMatch(/ours.*invalidated by token-reaper, in a run with another state/);
  // A Secret that is older than managedFields never gets them.
  for (const name of ["theirs", "ancient"])
    expect(stdout).toMatch(
      new RegExp(`,${name},.*by another run of token-reaper, Kubernetes' cleaner or a person`),
    );
});

test("retire --all lists a team's tokens, needs --yes, and spares one that was created again", async () => {
  const team = { labels: { team: "delivery" } };
  await seed.tokens([
    idle("h/first", {}, team),
    idle("h/reborn", {}, team),
    idle("i/last", {}, team),
    idle("h/other"),
  ]);
  await deployWith(ENFORCE_AT_ONCE);
  await passOn(0);
  await plane.remove(secretPath("h/reborn"));
  await createRetired("h", "reborn", "other");
  await annotate("h/reborn", null);
  const retire = (...more: string[]) =>
    tokenReaper([
      "retire",
      "--all",
      "--owner",
      "delivery",
      "--reason",
      "moved",
      "--api",
      deployment.apiUrl,
      ...more,
    ]);
  expect(await retire()).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/marks 3 tokens.*h\/first.*h\/reborn.*i\/last.*no terminal.*--yes/s),
  });
  expect(await types("h/first")).toEqual([]);
  expect(await retire("--yes")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("Marked 2 tokens for retirement. There was 1 failure."),
    stderr: expect.stringMatching(/^token-reaper: prod: h\/reborn was created again.*\n$/),
  });
  await passOn(8);
  expect(await invalidated()).toEqual(["h/first", "i/last"]);
});

test(
  "in a state that no applying scan uses, the printed annotations do what was asked",
  WITH_KUBECTL,
  async () => {
    await seed.tokens([unusedToken("j/a"), unusedToken("j/b"), idle("j/goes")]);
    const command = await commandOn(plane.kubeconfig());
    const exempt = await command.run([
      "exempt",
      "j/a",
      "j/typo",
      "j/b",
      "--until",
      day(9),
      "--reason",
      "it's ours",
      "-y",
    ]);
    expect(exempt).toMatchObject({ code: 1, stderr: expect.stringContaining("j/typo") });
    const retire = await command.run(["retire", "j/goes", "--reason", "moved to IAM"]);
    const env = { ...process.env, PATH: `${dirname(await kubectlProgram())}:${process.env.PATH}` };
    for (const { stdout } of [exempt, retire]) {
      expect(stdout.replace(/\s+/g, " ")).toContain("changes nothing until one does");
      await promisify(execFile)("sh", ["-ec", stdout.match(/kubectl .*/g).join("\n")], { env });
    }
    await deployWith(ENFORCE_AT_ONCE);
    await passOn(0);
    expect(await invalidated()).toEqual(["j/goes"]);
    expect(await each(({ justification, retirement }) => (justification ?? retirement).reason)).toEqual({
      a: "it's ours",
      b: "it's ours",
      goes: "moved to IAM",
    });

    await command.apply("");
    const again = await command.run(["exempt", "--all", "-n", "j", "--until", day(10), "-y", "-o", "json"]);
    expect([again.code, again.stderr, again.json().tokens.length]).toEqual([0, "", 3]);
  },
);
