import { execFile } from "node:child_process";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { removalCommand } from "../../../functions/render/leftovers.ts";
import { shellFor } from "../../../functions/render/shell-commands.ts";
import { statusReply } from "../../sandbox/proxy.ts";
import { cluster, deployment, passOn, plane, proxy, seed, useEksCluster } from "../../sandbox/setup.ts";
import { day, secretPath, unusedToken } from "../../sandbox/tokens.ts";
import { kubectlProgram } from "../../sandbox/tools/kubernetes.ts";
import { needs } from "../../sandbox/tools/needs.ts";

const WITH_KUBECTL = await needs(kubectlProgram());
useEksCluster({ proxy: true, deploy: "" });

const RBAC = "rbac.authorization.k8s.io";
const account = (qualified: string) => {
  const [namespace, name] = qualified.split("/");
  return { kind: "ServiceAccount", namespace, name };
};
const accountPath = (name: string) => `/api/v1/namespaces/${name.replace("/", "/serviceaccounts/")}`;
const bind = (name: string, subjects: object[], { role = "view", namespace = undefined } = {}) =>
  plane.apply({
    apiVersion: `${RBAC}/v1`,
    kind: namespace ? "RoleBinding" : "ClusterRoleBinding",
    metadata: { name, namespace },
    roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: role },
    subjects,
  });

async function view(query = "") {
  const [{ leftovers, leftoverCheck }] = (await deployment.request("GET", `/clusters${query}`)).body.items;
  return { leftovers, leftoverCheck, names: leftovers.map(({ namespace, name }) => `${namespace}/${name}`) };
}

/** Gives each account a token, lets a pass see it, and deletes it. */
async function loseTokens(names: string[], used: string[] = []) {
  await seed.tokens(names.map((name) => unusedToken(name, used.includes(name) ? { lastUsed: day(-1) } : {})));
  await passOn(0);
  for (const name of names) await plane.remove(secretPath(name));
}

/** The namespaces whose pods a pass lists. */
async function podsListedOn(days: number) {
  const before = proxy.requests.length;
  await passOn(days);
  return proxy.requests
    .slice(before)
    .flatMap(({ path }) => /namespaces\/([^/]+)\/pods$/.exec(path)?.[1] ?? []);
}

test("only a bound account that nothing is known to use is a leftover", async () => {
  const used = ["template", "flux", "minted", "irsa", "other-token", "made-again"].map(
    (name) => `ci/${name}`,
  );
  const all = ["ci/admin", "ci/charted", "ci/moved", ...used, "web/pod", "kube-system/job-controller"];
  await seed.token(
    unusedToken("ci/second", { serviceAccount: "other-token", kind: "manual", lastUsed: day(0) }),
  );
  await loseTokens([...all, "ci/unbound"], ["ci/moved"]);
  expect(await podsListedOn(0.01)).toEqual([]);

  await plane.remove(accountPath("ci/made-again"));
  await plane.apply({
    apiVersion: "v1",
    kind: "ServiceAccount",
    metadata: { namespace: "ci", name: "made-again" },
  });
  await seed.pods([{ namespace: "web", name: "runner", serviceAccount: "pod" }]);
  await seed.deployment({ namespace: "ci", name: "idle", serviceAccount: "template", pods: [] });
  await seed.customResources([
    {
      apiVersion: "example.com/v1",
      kind: "Sync",
      metadata: { namespace: "ci", name: "apps" },
      spec: { auth: { serviceAccountRef: { name: "flux" } } },
    },
  ]);
  const mint = { resources: ["serviceaccounts/token"], verbs: ["create"], resourceNames: ["minted"] };
  await seed.grant({ kind: "Group", name: "builders" }, [mint], { namespace: "ci" });
  const annotate = (name: string, annotations: object) =>
    plane.patch(accountPath(name), { metadata: { annotations } });
  await annotate("ci/irsa", { "eks.amazonaws.com/role-arn": "arn:aws:iam::111122223333:role/x" });
  await annotate("ci/charted", { "meta.helm.sh/release-name": "runner" });
  await bind("viewers", all.map(account));
  await bind("admin", [account("ci/admin")], { role: "cluster-admin" });
  await seed.namespace("payroll");
  await bind("guests", [account("ci/admin")], { namespace: "payroll" });

  expect(await podsListedOn(0.03)).toEqual(["ci", "web"]);
  const { leftovers, names, leftoverCheck } = await view();
  expect(names).toEqual(["ci/admin", "ci/charted", "ci/moved"]);
  expect(leftoverCheck).toMatchObject({
    isComplete: true,
    detail: expect.stringContaining("custom resources"),
  });
  expect(leftovers).toMatchObject([
    {
      powers: expect.arrayContaining(["cluster-admin"]),
      bindings: { length: 3 },
      doubt: null,
      managedBy: null,
    },
    { managedBy: "Helm release runner" },
    { doubt: expect.stringContaining(`in use until ${day(-1)}`) },
  ]);
  const shell = shellFor({ id: cluster.arn, name: "prod" }, {});
  const hasCommand = (one) => removalCommand(one, shell) !== null;
  expect(leftovers.map(hasCommand)).toEqual([true, false, false]);

  const team = await view("?namespace=ci");
  expect(JSON.stringify(team)).not.toContain("payroll");
  expect(removalCommand(team.leftovers[0], shell)).not.toContain(" delete ");
  expect((await view("?namespace=payroll")).names).toEqual([]);

  // A listed account that comes into use is off the list at the next pass. One in use is not checked so soon.
  await seed.pods([{ namespace: "ci", name: "late", serviceAccount: "moved" }]);
  expect(await podsListedOn(0.04)).toEqual(["ci"]);
  expect((await view()).names).toEqual(["ci/admin", "ci/charted"]);

  const refuse = (resource: string) =>
    proxy.intercept((request) =>
      request.path.includes(`/${resource}`) ? statusReply(403, "Forbidden") : undefined,
    );
  refuse("syncs");
  await passOn(0.05);
  expect((await view()).leftovers[0].doubt).toContain("syncs.example.com could not be read");
  refuse("pods");
  await passOn(0.06);
  expect(await view()).toMatchObject({ names: [], leftoverCheck: { isComplete: false } });
}, 120_000);

test(
  "a leftover's command takes out only that account, whenever and however often it runs",
  WITH_KUBECTL,
  async () => {
    await loseTokens(["old/a", "old/b", "old/c", "old/default"]);
    const person = { kind: "User", apiGroup: RBAC, name: "a" };
    const itsUser = { ...person, name: "system:serviceaccount:old:a" };
    await bind("shared", [
      account("old/a"),
      person,
      account("old/b"),
      itsUser,
      account("old/default"),
      account("old/c"),
      account("ci/a"),
    ]);
    await bind("it's own", [{ kind: "ServiceAccount", name: "a" }], { namespace: "old" });
    await passOn(0.01);
    const shell = shellFor({ id: null, name: "prod" }, { kubeconfig: plane.kubeconfig({ context: "prod" }) });
    const [a, b, c, byDefault] = (await view()).leftovers.map((one) => removalCommand(one, shell));
    const env = { ...process.env, PATH: `${dirname(await kubectlProgram())}:${process.env.PATH}` };
    const run = (line: string) => promisify(execFile)("sh", ["-c", line], { env });

    // The subjects move, one account is made again and one gets a pod, before anyone runs the commands.
    const shared = `/apis/${RBAC}/v1/clusterrolebindings/shared`;
    const newcomer = { ...person, name: "newcomer" };
    await plane.patch(shared, { subjects: [newcomer, ...(await plane.get(shared)).subjects] });
    await plane.remove(accountPath("old/b"));
    await plane.apply({
      apiVersion: "v1",
      kind: "ServiceAccount",
      metadata: { namespace: "old", name: "b" },
    });
    await seed.pods([{ namespace: "old", name: "late", serviceAccount: "c" }]);
    for (const line of [a, b, c, byDefault, a]) await run(line);

    expect((await plane.get(shared)).subjects).toEqual([
      newcomer,
      person,
      account("old/b"),
      account("old/c"),
      account("ci/a"),
    ]);
    expect(
      (await plane.get(`/apis/${RBAC}/v1/namespaces/old/rolebindings`)).items[0].subjects,
    ).toBeUndefined();
    const { items } = await plane.get("/api/v1/namespaces/old/serviceaccounts");
    expect(items.map(({ metadata }) => metadata.name)).toEqual(["b", "c", "default"]);
    await passOn(0.02);
    expect((await view()).names).toEqual([]);
  },
);
