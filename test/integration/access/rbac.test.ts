import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:https";
import type { TLSSocket } from "node:tls";
import { afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { parse, stringify } from "yaml";
import { connect } from "../../../functions/adapters/kubernetes/cluster-api.ts";
import { contextEndpoint } from "../../../functions/adapters/kubernetes/transport/context-endpoint.ts";
import { loadKubeconfig } from "../../../functions/adapters/kubernetes/transport/kubeconfig.ts";
import { scratchPath, tokenReaper } from "../../sandbox/command.ts";
import { LOOPBACK, listenOnLoopback } from "../../sandbox/loopback.ts";
import { applyPrintedRbac, memberToken, mintToken, objectsIn, ours } from "../../sandbox/printed-rbac.ts";
import { aws, cluster, plane, useEksCluster } from "../../sandbox/setup.ts";
import { day, labels, secretPath, unusedToken } from "../../sandbox/tokens.ts";

const RBAC = "rbac.authorization.k8s.io";

let member: string;
let enforcing: string;

useEksCluster({ bare: true });
beforeAll(async () => {
  member = await memberToken(aws, cluster);
  enforcing = await scratchPath("mode: enforce\nnoticeFor: 0d");
  await applyPrintedRbac(plane);
});
afterEach(() => void vi.restoreAllMocks());

const scan = async (kubeconfig: string, ...args: string[]) =>
  tokenReaper(["scan", "--kubeconfig", kubeconfig, "--state", await scratchPath(), ...args]);
const statusAs = async (token: string, method: string, path: string, body?: unknown) =>
  (await plane.request(method, path, body, { token })).status;
const mintAs = (token: string, account: string) =>
  statusAs(token, "POST", `/api/v1/namespaces/${account.replace("/", "/serviceaccounts/")}/token`, {
    spec: {},
  });
const ourEventsSince = (mark: number) =>
  plane
    .auditEvents()
    .slice(mark)
    .filter(({ userAgent }) => userAgent === "token-reaper");

describe("without --enforce", () => {
  test("the group can mint the scanner's token, and can neither list Secrets nor mint another's", async () => {
    await cluster.seed.namespace("token-reaper");
    await cluster.seed.token(unusedToken("ci/scanner"));
    expect(await mintAs(member, "token-reaper/scanner")).toBe(201);
    expect(await mintAs(member, "token-reaper/default")).toBe(403);
    expect(await mintAs(member, "ci/scanner")).toBe(403);
    expect(await statusAs(member, "GET", "/api/v1/secrets")).toBe(403);
    expect(await statusAs(member, "GET", "/api/v1/namespaces/token-reaper/secrets")).toBe(403);
  });

  test("the scanner cannot write, mint or impersonate", async () => {
    await cluster.seed.token(unusedToken("ci/old", { invalidSince: day(-60) }));
    const token = await mintToken(plane, "token-reaper/scanner");
    const headers = { "impersonate-user": "system:serviceaccount:ci:old" };
    expect([
      await statusAs(token, "PATCH", secretPath("ci/old"), { metadata: { labels: { a: "b" } } }),
      await statusAs(token, "DELETE", secretPath("ci/old")),
      await statusAs(token, "POST", "/api/v1/namespaces/ci/secrets", { metadata: { name: "new" } }),
      await statusAs(token, "POST", "/api/v1/namespaces/ci/pods/any/eviction", { metadata: { name: "any" } }),
      await mintAs(token, "ci/old"),
      (await plane.request("GET", "/api", undefined, { token, headers })).status,
    ]).toEqual(Array(6).fill(403));
  });

  test("an enforcing scan changes nothing, and says what to install", async () => {
    await cluster.seed.token(unusedToken("ci/old"));
    const flags = ["--service-accounts", "--policy", enforcing, "--apply", "-o", "json"];
    const result = await scan(plane.kubeconfig({ token: member }), ...flags);
    expect(result.code).toBe(1);
    expect(result.json().clusters[0].tokens).toMatchObject([
      { reason: "write-refused", detail: expect.stringContaining("token-reaper rbac --enforce") },
    ]);
    expect(await labels(plane)).toEqual({ "ci/old": null });
  });

  test("a minted token is used again for a while, and replaced long before it expires", async () => {
    const endpoint = contextEndpoint(loadKubeconfig(plane.kubeconfig({ token: member })), "sandbox");
    const api = connect(endpoint, { serviceAccounts: true, impersonate: {} });
    const [mark, start] = [plane.auditEvents().length, Date.now()];
    for (const seconds of [0, 240, 360, 600]) {
      vi.spyOn(Date, "now").mockReturnValue(start + seconds * 1000);
      await api.namespaces();
    }
    api.close();
    const credentials = () =>
      ourEventsSince(mark)
        .filter(({ verb }) => verb === "list")
        .map(({ user }) => user.extra?.["authentication.kubernetes.io/credential-id"]?.[0]);
    await expect.poll(credentials).toHaveLength(4);
    const [first, second, third, fourth] = credentials();
    expect([second, fourth]).toEqual([first, third]);
    expect(third).not.toBe(first);
  });
});

describe("with --enforce", () => {
  beforeAll(() => applyPrintedRbac(plane, "--enforce"));

  /** The sandbox's server takes no client certificates, so this does in its place: a certificate outranks a token. */
  async function startCertificateFront() {
    const [cert, key] = [plane.certificate.certPath, plane.certificate.keyPath].map((path) =>
      readFileSync(path),
    );
    const server = createServer(
      { cert, key, requestCert: true, rejectUnauthorized: false },
      async (from, to) => {
        const hasCertificate = (from.socket as TLSSocket).getPeerX509Certificate() !== undefined;
        const headers = { ...from.headers, ...(hasCertificate && { authorization: `Bearer ${member}` }) };
        const onward = from.pipe(
          request(plane.url + from.url, { method: from.method, headers, ca: plane.ca }),
        );
        const [reply] = await once(onward, "response");
        reply.pipe(to.writeHead(reply.statusCode, reply.headers));
      },
    );
    const { port, stop } = await listenOnLoopback(server);
    const config = parse(readFileSync(plane.kubeconfig({ server: `https://${LOOPBACK}:${port}` }), "utf8"));
    config.users[0].user = {
      "client-certificate": plane.certificate.certPath,
      "client-key": plane.certificate.keyPath,
    };
    return { kubeconfig: await scratchPath(stringify(config)), stop };
  }

  test.each(["a token", "a client certificate"])(
    "scan --service-accounts, from a kubeconfig with %s, takes each step as its own identity",
    async (credential) => {
      await cluster.seed.tokens([unusedToken("ci/old"), unusedToken("ci/dead", { invalidSince: day(-60) })]);
      const front = credential === "a token" ? null : await startCertificateFront();
      const mark = plane.auditEvents().length;
      const kubeconfig = front?.kubeconfig ?? plane.kubeconfig({ token: member });
      const result = await scan(kubeconfig, "--service-accounts", "--policy", enforcing, "--apply");
      await front?.stop();

      expect(result).toMatchObject({ code: 0, stderr: "" });
      expect(await labels(plane)).toEqual({ "ci/old": day(0) });
      const steps = ourEventsSince(mark).map(({ user, verb, objectRef }) =>
        user.groups?.includes("token-reaper")
          ? `group ${verb} ${objectRef?.subresource}`
          : `${user.username} ${verb}`,
      );
      expect(new Set(steps)).toEqual(
        new Set([
          "group create token",
          `${ours("scanner")} get`,
          `${ours("scanner")} list`,
          `${ours("invalidator")} patch`,
          `${ours("deleter")} delete`,
        ]),
      );
    },
  );

  test("a pattern grants impersonation in the namespaces that match it, the same on every run", async () => {
    for (const name of ["team-b", "team-a", "teamless"]) await cluster.seed.namespace(name);
    const policy = await scratchPath('impersonate: { "team-*": janitor, team-b: sweeper }');
    const args = ["rbac", "--enforce", "--policy", policy, "--kubeconfig", plane.kubeconfig()];
    const [first, second] = await Promise.all([tokenReaper(args), tokenReaper(args)]);
    expect(second.stdout).toBe(first.stdout);
    const writers = [{ name: "invalidator" }, { name: "deleter" }];
    const only = (name: string) => [
      { resources: ["serviceaccounts"], resourceNames: [name], verbs: ["impersonate"] },
    ];
    expect(
      objectsIn(first.stdout).filter(({ metadata }) => metadata.name === "token-reaper-impersonate"),
    ).toMatchObject([
      { kind: "Role", metadata: { namespace: "team-a" }, rules: only("janitor") },
      { kind: "RoleBinding", metadata: { namespace: "team-a" }, subjects: writers },
      { kind: "Role", metadata: { namespace: "team-b" }, rules: only("sweeper") },
      { kind: "RoleBinding", metadata: { namespace: "team-b" }, subjects: writers },
    ]);
  });
});

describe("findings", () => {
  const scanAsMember = (...args: string[]) =>
    scan(plane.kubeconfig({ token: member }), "--service-accounts", ...args);
  const bind = (name: string, role: string, subject: object, namespace?: string) =>
    plane.apply({
      apiVersion: `${RBAC}/v1`,
      kind: namespace ? "RoleBinding" : "ClusterRoleBinding",
      metadata: { name, namespace },
      roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: role },
      subjects: [subject],
    });
  const role = (name: string, rule: object) =>
    plane.apply({
      apiVersion: `${RBAC}/v1`,
      kind: "ClusterRole",
      metadata: { name },
      rules: [{ apiGroups: [""], ...rule }],
    });
  const account = (name: string) => ({ kind: "ServiceAccount", namespace: "ci", name });

  test("a fresh cluster with our own manifests has none", async () => {
    const { clusters } = (await scanAsMember("-o", "json")).json();
    expect(clusters).toMatchObject([{ status: "complete", warnings: [], rbacFindings: [] }]);
  });

  test("scan shows what each token can do, worst first, who can mint any token, and dangling bindings", async () => {
    // The harmless token is the longest unused, and first by name.
    await cluster.seed.tokens([
      unusedToken("ci/a-harmless", { lastUsed: day(-400) }),
      ...["b-reader", "c-minter", "d-admin"].map((name) => unusedToken(`ci/${name}`)),
    ]);
    await role("reader", { resources: ["secrets"], verbs: ["get"] });
    await role("minter", { resources: ["serviceaccounts/token"], verbs: ["create"] });
    await bind("reads", "reader", account("b-reader"), "ci");
    await bind("mints", "minter", account("c-minter"), "ci");
    await bind("rules", "cluster-admin", account("d-admin"));
    await bind("left-behind", "reader", account("gone"), "ci");

    const [{ tokens, rbacFindings }] = (await scanAsMember("-o", "json")).json().clusters;
    expect(Object.fromEntries(tokens.map(({ name, powers }) => [name, powers]))).toEqual({
      "a-harmless": [],
      "b-reader": ["reads-secrets"],
      "c-minter": ["mints-tokens"],
      "d-admin": ["cluster-admin", "escalates", "impersonates", "mints-tokens", "reads-secrets"],
    });
    expect(rbacFindings).toMatchObject([
      { type: "mints-any-token", subject: "ServiceAccount ci/d-admin", namespace: null },
      { type: "dangling-binding", subject: "ServiceAccount ci/gone", binding: "RoleBinding/ci/left-behind" },
      {
        type: "mints-any-token",
        subject: "ServiceAccount ci/c-minter",
        fix: expect.stringContaining("resourceNames"),
      },
    ]);

    const { stdout } = await scanAsMember();
    expect(stdout.match(/^ci\/\S+/gm)).toEqual(["ci/d-admin", "ci/c-minter", "ci/b-reader", "ci/a-harmless"]);
    expect(stdout).toMatch(/^ci\/d-admin +critical /m);
    expect(stdout).toMatch(/ServiceAccount ci\/c-minter +mints any token +RoleBinding\/ci\/mints\n/);
    expect(stdout).toMatch(/ServiceAccount ci\/gone +does not exist/);
  });
});
