import { beforeAll, describe, expect, test } from "vitest";
import { scratchPath, tokenReaper } from "../../sandbox/command.ts";
import { addTenant, applyPrintedRbac, memberToken, ours } from "../../sandbox/printed-rbac.ts";
import { aws, cluster, deployment, deployWith, plane, useEksCluster } from "../../sandbox/setup.ts";
import { day, labels, unusedToken } from "../../sandbox/tokens.ts";

const POLICY = 'mode: enforce\nnoticeFor: 0d\nimpersonate: { "team-*": janitor }';
const janitorOf = (namespace: string) => `system:serviceaccount:${namespace}:janitor`;

let policy: string;

useEksCluster({ bare: true });
beforeAll(async () => {
  policy = await scratchPath(POLICY);
  await addTenant(cluster, "team-a", ["patch", "delete"]);
  await addTenant(cluster, "team-gone", ["patch", "delete"]);
  await addTenant(cluster, "team-weak", ["get"]);
  await applyPrintedRbac(plane, "--enforce", "--policy", policy);
  await plane.remove("/api/v1/namespaces/team-gone/serviceaccounts/janitor");
  await addTenant(cluster, "team-late", ["patch", "delete"]);
});

/** The ways to drive the product. `change` gives the refusal's text, or null. */
async function throughHandlers() {
  const handlers = await deployWith(POLICY);
  return {
    async scan() {
      await handlers.cron();
      return (await handlers.request("GET", "/tokens")).body.items;
    },
    async change(verb: string, name: string) {
      const { status, body } = await handlers.request("POST", `/tokens/${name}/${verb}`, {
        reason: "a test",
      });
      return status === 200 ? null : body.detail;
    },
  };
}

async function throughCommand(...credentials: string[]) {
  const flags = [...credentials, "--policy", policy, "--state", await scratchPath(), "-o", "json"];
  return {
    scan: async () => (await tokenReaper(["scan", "--apply", ...flags])).json().clusters[0].tokens,
    async change(verb: string, name: string) {
      const { code, stderr } = await tokenReaper([verb, name, "--reason", "a test", ...flags]);
      return code === 0 ? null : stderr;
    },
  };
}

const asMember = async () =>
  throughCommand(
    "--service-accounts",
    "--kubeconfig",
    plane.kubeconfig({ token: await memberToken(aws, cluster) }),
  );
const asAdmin = () => throughCommand("--kubeconfig", plane.kubeconfig());

describe.each([
  ["the handlers", throughHandlers, ours],
  ["the command with --service-accounts", asMember, ours],
  ["the command with an admin's rights", asAdmin, () => "sandbox-admin"],
])("through %s", (_, start, actor) => {
  const eventsSince = (mark: number) =>
    plane
      .auditEvents()
      .slice(mark)
      .filter(({ userAgent }) => userAgent === "token-reaper");
  const writesSince = (mark: number) =>
    eventsSince(mark)
      .filter(({ verb }) => verb === "patch" || verb === "delete")
      .map(({ verb, objectRef, user, impersonatedUser }) => [
        `${verb} ${objectRef?.namespace}/${objectRef?.name}`,
        user.username,
        impersonatedUser?.username,
      ]);

  test("every write in a tenant's namespace goes as the tenant, and nothing else does", async () => {
    await cluster.seed.tokens([
      unusedToken("team-a/old"),
      unusedToken("team-a/dead", { invalidSince: day(-60) }),
      unusedToken("team-a/leaked", { lastUsed: day(0) }),
      unusedToken("ci/dead", { invalidSince: day(-90), lastUsed: day(-300) }),
    ]);
    const product = await start();
    const mark = plane.auditEvents().length;
    await product.scan();
    expect(await product.change("restore", "team-a/old")).toBeNull();
    expect(await product.change("revoke", "team-a/leaked")).toBeNull();

    expect(await labels(plane)).toEqual({ "team-a/old": null, "team-a/leaked": `revoked-${day(0)}` });
    const tenant = janitorOf("team-a");
    await expect
      // The writes of one batch are sent together, so their order is not fixed.
      .poll(() => writesSince(mark).sort())
      .toEqual([
        ["delete ci/dead", actor("deleter"), undefined],
        ["delete team-a/dead", actor("deleter"), tenant],
        ["patch team-a/leaked", actor("invalidator"), tenant],
        ["patch team-a/old", actor("invalidator"), tenant],
        ["patch team-a/old", actor("invalidator"), tenant],
      ]);
    expect(eventsSince(mark).filter(({ impersonatedUser }) => impersonatedUser)).toHaveLength(4);
  });

  test("a tenant that is missing or forbidden shows identity, verb and resource, with no fallback", async () => {
    const causes = { "team-gone": "does not exist", "team-weak": "forbidden" };
    await cluster.seed.tokens(
      Object.keys(causes).flatMap((namespace) => [
        unusedToken(`${namespace}/old`),
        unusedToken(`${namespace}/dead`, { invalidSince: day(-60) }),
      ]),
    );
    const before = await labels(plane);
    const product = await start();
    const mark = plane.auditEvents().length;
    const tokens = await product.scan();

    for (const [namespace, cause] of Object.entries(causes)) {
      const refusal = (verb: string) =>
        expect.stringMatching(`as ${janitorOf(namespace)}, ${verb} on secrets: .*${cause}`);
      const shown = (name: string) =>
        tokens.find((token) => token.namespace === namespace && token.name === name);
      expect(shown("old")).toMatchObject({ reason: "write-refused", detail: refusal("patch") });
      expect(shown("dead")).toMatchObject({ reason: "write-refused", detail: refusal("delete") });
      expect(await product.change("restore", `${namespace}/dead`)).toEqual(refusal("patch"));
    }
    expect(await labels(plane)).toEqual(before);
    expect(new Set(writesSince(mark).map(([, , as]) => as))).toEqual(new Set([janitorOf("team-weak")]));
  });
});

test("a namespace that came after the manifests is refused until they are applied again", async () => {
  await cluster.seed.token(unusedToken("team-late/old"));
  const product = await throughHandlers();
  expect(await product.scan()).toMatchObject([
    {
      reason: "write-refused",
      detail: expect.stringMatching(`as ${janitorOf("team-late")}.*cannot impersonate`),
    },
  ]);
  expect((await deployment.request("GET", "/clusters")).body.items).toMatchObject([{ status: "partial" }]);
  expect(await labels(plane)).toEqual({ "team-late/old": null });
});
