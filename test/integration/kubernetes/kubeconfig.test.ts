import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer as createPlainServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { connect as connectTo, createServer } from "node:net";
import { join } from "node:path";
import { connect as connectWithTls, createServer as createTlsFront } from "node:tls";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import * as z from "zod";
import { Client } from "../../../functions/adapters/kubernetes/transport/client.ts";
import { contextEndpoint } from "../../../functions/adapters/kubernetes/transport/context-endpoint.ts";
import { TIMEOUTS } from "../../../functions/adapters/kubernetes/transport/http.ts";
import {
  chooseContext,
  loadKubeconfig,
} from "../../../functions/adapters/kubernetes/transport/kubeconfig.ts";
import { clientAs } from "../../../functions/adapters/kubernetes/transport/service-account-client.ts";
import { HOME_NAMESPACE } from "../../../functions/domain/access/identities.ts";
import { builtCommand, scratchPath } from "../../sandbox/command.ts";
import { type ControlPlane, startControlPlane } from "../../sandbox/control-plane.ts";
import { LOOPBACK, listenOnLoopback } from "../../sandbox/loopback.ts";
import { endWithOwner } from "../../sandbox/process/leftovers.ts";
import { commandOn } from "../../sandbox/scanner.ts";
import { kubectlProgram } from "../../sandbox/tools/kubernetes.ts";
import { needs } from "../../sandbox/tools/needs.ts";

const run = promisify(execFile);
const FIXTURES = join(import.meta.dirname, "../../fixtures/kubeconfig");
const WHO_AM_I = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
const REVIEW = { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" };
const V1 = "client.authentication.k8s.io/v1";

let plane: ControlPlane;
const withKubectl = await needs(kubectlProgram());

/** Writes a file into the control plane's folder, with its address and credentials filled in. */
function save(text: string, name: string = randomUUID()): string {
  const path = join(plane.folder, name);
  const filled = text
    .replaceAll("@SERVER@", plane.url)
    .replaceAll("@CA@", "ca.pem")
    .replaceAll("@TOKEN@", plane.adminToken);
  writeFileSync(path, filled, { mode: 0o700 });
  return path;
}

const fixture = (name: string) => save(readFileSync(join(FIXTURES, name), "utf8"), name);

beforeAll(async () => {
  plane = await startControlPlane({ tokenController: false, audit: false });
  save(plane.ca, "ca.pem");
  save("@TOKEN@\n", "admin-token");
  save(JSON.stringify(REVIEW), "review.json");
  fixture("exec-plugin.sh");
});
afterAll(() => plane.stop());

const CLUSTER = 'server: "@SERVER@", certificate-authority: "@CA@"';

/** `user` and `cluster` are the insides of YAML flow maps. */
const config = (user = 'token: "@TOKEN@"', cluster = CLUSTER, { before = "", after = "" } = {}) => `${before}
current-context: here
contexts:
- { name: here, context: { cluster: here, user: me } }
clusters:
- { name: here, cluster: { ${cluster} } }
users:
- { name: me, user: { ${user} } }
${after}`;

const credential = (status: object = { token: "@TOKEN@" }) =>
  JSON.stringify({ kind: "ExecCredential", apiVersion: V1, status });

/** A user whose plugin runs this shell script and then prints a credential. */
const plugin = (script: string, settings: object = {}, status?: object) =>
  `exec: ${JSON.stringify({
    apiVersion: V1,
    interactiveMode: "IfAvailable",
    command: "sh",
    args: ["-c", `${script}\nprintf %s '${credential(status)}'`],
    ...settings,
  })}`;

function endpointOf(file?: string, podFolder?: string) {
  const loaded = loadKubeconfig(file, podFolder);
  const endpoint = contextEndpoint(loaded, chooseContext(loaded, undefined));
  onTestFinished(() => endpoint.close());
  return endpoint;
}

function clientOf(file?: string, podFolder?: string) {
  const endpoint = endpointOf(file, podFolder);
  return new Client(endpoint, endpoint.own, TIMEOUTS);
}

const whoIs = async (client: Client, headers = {}) =>
  (await client.read("ask", { method: "POST", path: WHO_AM_I, body: REVIEW, headers }, z.any())).status;

const kubectlArgs = (file: string) => [
  ...["--kubeconfig", file, "--cache-dir", join(plane.folder, "cache")],
  ...["create", "--raw", WHO_AM_I, "-f", join(plane.folder, "review.json")],
];
const whoIsKubectl = async (file: string) =>
  JSON.parse((await run(await kubectlProgram(), kubectlArgs(file))).stdout).status;

async function expectSameAsKubectl(file: string) {
  const expected = await whoIsKubectl(file);
  expect(await whoIs(clientOf(file))).toEqual(expected);
  return expected;
}

test.each([
  ["as-groups.yaml", ""],
  ["exec-info.yaml", ""],
  ["exec-relative.yaml", ""],
  ["exec-prompt.yaml", "Open the sign-in page and type QX7-44B\n"],
])("kubectl takes %s, and so does a scan from another folder", withKubectl, async (name, prompt) => {
  const file = fixture(name);
  const [, { code, cluster, stdout, stderr }] = await Promise.all([
    whoIsKubectl(file),
    (await commandOn(file)).scan(),
  ]);
  expect({ code, status: cluster.status, stderr }).toEqual({ code: 0, status: "complete", stderr: prompt });
  expect(stdout).not.toContain(plane.adminToken);
});

const IMPERSONATING = `token: "@TOKEN@", as: "zoë", as-uid: "42", as-groups: ["system:masters", "a, b"],
    as-user-extra: { "example.com/Why (100%)": [one, two] }`;
const ANCHORS = { before: 'x-a: &a { token: "@TOKEN@", as: first }\nx-b: &b { as: second }' };

test.each([
  ["every kind of impersonation", config(IMPERSONATING)],
  ["a merge key", config("<<: *a", CLUSTER, ANCHORS)],
  ["a key after a merge key", config("<<: *a, as: own", CLUSTER, ANCHORS)],
  ["a key before a merge key", config("as: own, <<: *a", CLUSTER, ANCHORS)],
  ["a list of maps to merge", config("<<: [*b, *a]", CLUSTER, ANCHORS)],
  [
    "an anchor used 300 times",
    config("<<: *a", CLUSTER, {
      ...ANCHORS,
      after: Array.from({ length: 300 }, (_, i) => `- { name: u${i}, user: *a }`).join("\n"),
    }),
  ],
  ["a key given twice", config('token: "@TOKEN@", as: first, as: second')],
  ["a second document", config(undefined, CLUSTER, { after: "---\ncurrent-context: other" })],
  ["yes for true", config(undefined, 'server: "@SERVER@", insecure-skip-tls-verify: yes')],
  ["nulls", config('token: "@TOKEN@", exec: null, as-groups: null, as: null')],
  [
    "unrelated incomplete entries",
    config()
      .replace("contexts:", "contexts:\n- { name: bare }\n- { name: half, context: { user: me } }")
      .replace("clusters:", "clusters:\n- { name: bare }\n- { name: half, cluster: { server: '' } }")
      .replace("users:", "users:\n- { user: {} }\n- { name: half, user: { exec: {}, tokenFile: no-such } }"),
  ],
  ["a token beside a token file", config("token: wrong, tokenFile: admin-token")],
  ["a token beside a missing token file", config('token: "@TOKEN@", tokenFile: no-such')],
  ["a token beside a plugin", config(`token: "@TOKEN@", ${plugin("exit 1")}`)],
  [
    "a plugin with an environment",
    config(plugin('test "$A" = b || exit 1', { env: [{ name: "A", value: "b" }] })),
  ],
  ["another name for TLS", config(undefined, `${CLUSTER}, tls-server-name: kubernetes.default`)],
])("with %s, the server sees the user that it sees from kubectl", withKubectl, async (_, text) => {
  expect((await expectSameAsKubectl(save(text))).userInfo.username).not.toBe("system:anonymous");
});

test.each([
  ["as-groups without as", config('token: "@TOKEN@", as-groups: [a]'), "which need as too"],
  ["a plugin that needs a terminal", config(plugin("", { interactiveMode: "Always" })), "not a terminal"],
  ["a missing plugin", config(plugin("", { command: "no-such", installHint: "Install it." })), "Install it."],
  ["a plugin that gives no token", config(plugin("", {}, {})), "neither a token nor a certificate"],
  ["a plugin that prints a token and fails", config(plugin("echo @TOKEN@; exit 3")), /sh: it exited with 3$/],
  [
    "a damaged certificate",
    config("client-certificate: admin-token, client-key: admin-token"),
    "could not connect",
  ],
  ["a name that the certificate lacks", config(undefined, `${CLUSTER}, tls-server-name: other`), "altnames"],
  [
    "an unknown kind of proxy",
    config(undefined, `${CLUSTER}, proxy-url: "ftp://${LOOPBACK}:0"`),
    "the proxy is not",
  ],
  [
    "a word where a list belongs",
    config("as: a, as-groups: b"),
    'users[0].user["as-groups"]: expected a list',
  ],
])("%s is refused, as by kubectl", withKubectl, async (_, text, cause) => {
  const file = save(text);
  await expect(whoIsKubectl(file)).rejects.toMatchObject({ code: 1 });
  await expect(async () => whoIs(clientOf(file))).rejects.toThrow(cause);
});

describe("a kubeconfig's own impersonation", () => {
  test("adds nothing to a tenant's identity", withKubectl, async () => {
    const username = "system:serviceaccount:ci:janitor";
    expect(await whoIs(clientOf(save(config(IMPERSONATING))), { "Impersonate-User": username })).toEqual(
      await whoIsKubectl(save(config(`token: "@TOKEN@", as: "${username}"`))),
    );
  });

  test("mints our ServiceAccounts' tokens, and is not sent with them", async () => {
    await plane.request("POST", "/api/v1/namespaces", { metadata: { name: HOME_NAMESPACE } });
    await plane.request("POST", `/api/v1/namespaces/${HOME_NAMESPACE}/serviceaccounts`, {
      metadata: { name: "scanner" },
    });
    const as = (user: string) => whoIs(clientAs("scanner", endpointOf(save(config(user))), TIMEOUTS));
    expect((await as(IMPERSONATING)).userInfo.username).toBe(
      `system:serviceaccount:${HOME_NAMESPACE}:scanner`,
    );
    await expect(as('token: "@TOKEN@", as: nobody')).rejects.toThrow('User "nobody" cannot create');
  });
});

describe("a plugin", () => {
  test.each([true, false])(
    "gets kubectl's KUBERNETES_EXEC_INFO with provideClusterInfo: %s",
    withKubectl,
    async (provideClusterInfo) => {
      const seen = save("");
      const extension =
        "extensions: [{ name: client.authentication.k8s.io/exec, extension: { audience: a, port: 1 } }]";
      const user = plugin(`echo "$KUBERNETES_EXEC_INFO" >> ${seen}`, { provideClusterInfo });
      await expectSameAsKubectl(save(config(user, `${CLUSTER}, tls-server-name: kubernetes, ${extension}`)));
      const [theirs, ours] = readFileSync(seen, "utf8")
        .split(/\n+/, 2)
        .map((line) => JSON.parse(line));
      expect(ours).toEqual(theirs);
    },
  );

  // `script` gives a command a terminal. Its flags differ on other systems.
  test.runIf(process.platform === "linux").each([
    ["Always", "true typed"],
    ["IfAvailable", "true typed"],
    ["Never", "false"],
  ])(
    "with interactiveMode: %s on a terminal reads what it does under kubectl",
    withKubectl,
    async (interactiveMode, expected) => {
      const seen = save("");
      const script = `read answer; echo $(echo "$KUBERNETES_EXEC_INFO" | grep -oE 'true|false') $answer >> ${seen}`;
      const file = save(config(plugin(script, { interactiveMode })));
      const scan = [(await builtCommand()).bin, "scan", "--kubeconfig", file, "--state", await scratchPath()];
      for (const words of [
        [await kubectlProgram(), ...kubectlArgs(file)],
        [process.execPath, ...scan],
      ]) {
        const running = run("script", ["-qec", words.map((word) => `'${word}'`).join(" "), "/dev/null"]);
        endWithOwner(running.child);
        running.child.stdin.write("typed\n");
        expect((await running).stdout).not.toContain(plane.adminToken);
      }
      expect(readFileSync(seen, "utf8")).toBe(`${expected}\n${expected}\n`);
    },
  );

  test.each([
    ["once while its token lasts", { token: "@TOKEN@", expirationTimestamp: "2999-01-01T00:00:00Z" }, "", 1],
    [
      "again once its token has expired",
      { token: "@TOKEN@", expirationTimestamp: "2001-01-01T00:00:00Z" },
      "",
      5,
    ],
    ["three times if it keeps failing", {}, "exit 1", 3],
  ])("runs %s, however many requests wait for it", async (_, status, then, runs) => {
    const calls = save("");
    const client = clientOf(save(config(plugin(`printf x >> ${calls}; ${then}`, {}, status))));
    for (let round = 0; round < 5; round++) await Promise.allSettled([whoIs(client), whoIs(client)]);
    expect(readFileSync(calls, "utf8")).toHaveLength(runs);
  });
});

test.each([LOOPBACK, "kubernetes.default"])(
  "a SOCKS proxy is asked for %s, as by kubectl",
  withKubectl,
  async (host) => {
    const { port: serverPort } = new URL(plane.url);
    const asked: string[] = [];
    // Whatever it is asked for, this proxy connects to the control plane.
    const proxy = createServer((client) => {
      client
        .on("error", () => {})
        .once("data", () => {
          client.write(Buffer.from([5, 0]));
          client.once("data", (request: Buffer) => {
            asked.push(request[3] === 1 ? request.subarray(4, 8).join(".") : String(request.subarray(5, -2)));
            client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
            client.pipe(connectTo(Number(serverPort), LOOPBACK).on("error", () => {})).pipe(client);
          });
        });
    });
    const { port, stop } = await listenOnLoopback(proxy);
    onTestFinished(stop);
    const cluster = `server: "https://${host}:${serverPort}", certificate-authority: "@CA@", proxy-url: "socks5://${LOOPBACK}:${port}"`;
    await expectSameAsKubectl(save(config(undefined, cluster)));
    expect(asked).toEqual([host, host]);
  },
);

test(
  "a CA that is an intermediate is enough, and one outside the chain is not, as for kubectl",
  withKubectl,
  async () => {
    const inFolder = (name: string) => join(plane.folder, name);
    const issue = (name: string, issuer: string | null, ...extensions: string[]) =>
      run("openssl", [
        ..."req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split(" "),
        ...["-subj", `/CN=${name}`, "-keyout", inFolder(`${name}.key`), "-out", inFolder(`${name}.crt`)],
        ...(issuer ? ["-CA", inFolder(`${issuer}.crt`), "-CAkey", inFolder(`${issuer}.key`)] : []),
        ...extensions.flatMap((extension) => ["-addext", extension]),
      ]);
    const authority = "basicConstraints=critical,CA:TRUE";
    await issue("company", null, authority);
    await issue("cluster", "company", authority);
    await issue("sibling", "company", authority);
    await issue("front", "cluster", "basicConstraints=CA:FALSE", `subjectAltName=IP:${LOOPBACK}`);

    const [cert, key] = ["front.crt", "front.key"].map((name) => readFileSync(inFolder(name)));
    const front = createTlsFront({ cert, key }, (client) => {
      const server = connectWithTls({ host: LOOPBACK, port: Number(new URL(plane.url).port), ca: plane.ca });
      client.on("error", () => {}).on("close", () => server.destroy());
      client.pipe(server.on("error", () => {})).pipe(client);
    });
    const { port, stop } = await listenOnLoopback(front);
    onTestFinished(stop);
    const trusting = (ca: string) =>
      save(config(undefined, `server: "https://${LOOPBACK}:${port}", certificate-authority: ${ca}.crt`));

    await expectSameAsKubectl(trusting("cluster"));
    expect((await (await commandOn(trusting("cluster"))).scan()).cluster.status).toBe("complete");
    await expect(whoIsKubectl(trusting("sibling"))).rejects.toMatchObject({ code: 1 });
    await expect(whoIs(clientOf(trusting("sibling")))).rejects.toThrow("certificate");
  },
);

/** A server that replies with the credentials that it was sent. It refuses the token "expired". */
async function startEcho(isTls = true) {
  const [cert, key] = [plane.certificate.certPath, plane.certificate.keyPath].map((path) =>
    readFileSync(path, "utf8"),
  );
  const server = isTls
    ? createTlsServer({ cert, key, requestCert: true, rejectUnauthorized: false })
    : createPlainServer();
  server.on("request", ({ headers: { authorization }, socket }, response) => {
    response.statusCode = authorization === "Bearer expired" ? 401 : 200;
    response.end(
      JSON.stringify({ status: { authorization, certificate: socket.getPeerCertificate?.().serialNumber } }),
    );
  });
  const { port, stop } = await listenOnLoopback(server);
  onTestFinished(stop);
  return { port, cert, key };
}

test("certificates, passwords and OIDC tokens are sent as kubectl sends them", withKubectl, async () => {
  const { port, cert, key } = await startEcho();
  const cluster = `server: "https://${LOOPBACK}:${port}", certificate-authority: "@CA@"`;
  const jwt = [{}, { exp: 4e9 }, {}]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  for (const [user, field] of [
    [`client-certificate: apiserver.crt, client-key-data: ${btoa(key)}`, "certificate"],
    [plugin("", {}, { clientCertificateData: cert, clientKeyData: key }), "certificate"],
    ["username: a, password: b", "authorization"],
    [
      `auth-provider: { name: oidc, config: { idp-issuer-url: "https://${LOOPBACK}:0", client-id: a, id-token: ${jwt} } }`,
      "authorization",
    ],
  ]) {
    expect(await expectSameAsKubectl(save(config(user, cluster)))).toHaveProperty(field);
  }
});

test.each(["http://", ""])(
  "a server at %sHOST:PORT gets no credentials, as from kubectl",
  withKubectl,
  async (scheme) => {
    const { port } = await startEcho(false);
    expect(
      await expectSameAsKubectl(save(config(undefined, `server: "${scheme}${LOOPBACK}:${port}"`))),
    ).toEqual({});
  },
);

describe("in a pod", () => {
  async function enterPod(token: string) {
    const { port } = await startEcho();
    vi.stubEnv("KUBERNETES_SERVICE_HOST", LOOPBACK);
    vi.stubEnv("KUBERNETES_SERVICE_PORT", String(port));
    onTestFinished(() => void vi.unstubAllEnvs());
    save(plane.ca, "ca.crt");
    save(token, "token");
  }

  test("with no kubeconfig, the ServiceAccount's token is used, and read again as it rotates", async () => {
    await enterPod("expired");
    const client = clientOf(undefined, plane.folder);
    await expect(whoIs(client)).rejects.toThrow("credentials of context in-cluster");
    save("second", "token");
    expect(await whoIs(client)).toEqual({ authorization: "Bearer second" });

    save("third", "token");
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 60_000 });
    onTestFinished(() => void vi.useRealTimers());
    expect(await whoIs(client)).toEqual({ authorization: "Bearer third" });
  });

  test("a kubeconfig wins, and a mistyped --kubeconfig is an error", async () => {
    await enterPod("unused");
    expect(() => loadKubeconfig("no-such", plane.folder)).toThrow("there is no such file");
    expect(() => loadKubeconfig(save(""), plane.folder)).toThrow("has no context");
    vi.stubEnv("KUBECONFIG", save(config()));
    expect(loadKubeconfig(undefined, plane.folder).currentContext).toBe("here");
  });
});
