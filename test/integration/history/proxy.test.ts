import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { scratchPath, tokenReaper } from "../../sandbox/command.ts";
import { LOOPBACK, listenOnLoopback } from "../../sandbox/loopback.ts";
import { plane, seed, useEksCluster } from "../../sandbox/setup.ts";
import { unusedToken } from "../../sandbox/tokens.ts";

useEksCluster({ bare: true });

test("channels are reached through HTTPS_PROXY, but for those in NO_PROXY", async () => {
  const { certPath, keyPath } = plane.certificate;
  const tls = { cert: readFileSync(certPath), key: readFileSync(keyPath) };
  const posted: string[] = [];
  const hosts: string[] = [];
  for (let i = 0; i < 2; i++) {
    const server = await listenOnLoopback(
      createTlsServer(tls, ({ url }, response) => {
        posted.push(url);
        response.end("ok");
      }),
    );
    onTestFinished(server.stop);
    // A loopback name is never proxied. This address is not one, and yet leads to the server above.
    hosts.push(`0.0.0.0:${server.port}`);
  }
  const tunnels: string[] = [];
  const proxy = await listenOnLoopback(
    createServer().on("connect", ({ url }, client) => {
      tunnels.push(url);
      const upstream = connect(Number(url.split(":")[1]), LOOPBACK, () =>
        client.write("HTTP/1.1 200 OK\r\n\r\n"),
      );
      client
        .on("error", () => {})
        .pipe(upstream.on("error", () => {}))
        .pipe(client);
    }),
  );
  onTestFinished(proxy.stop);

  await seed.token(unusedToken("ci/old"));
  const [far, near] = hosts;
  const proxyUrl = `http://${LOOPBACK}:${proxy.port}`;
  const env = {
    ...{ HTTPS_PROXY: proxyUrl, https_proxy: proxyUrl, NO_PROXY: near, no_proxy: near },
    ...{ SLACK: `https://${far}/slack`, HOOK: `https://${far}/hook`, NEAR: `https://${near}/near` },
    KEY: btoa("a key that only the receiver has"),
    // The servers borrow the API server's certificate.
    NODE_TLS_REJECT_UNAUTHORIZED: "0",
  };
  const policy = await scratchPath(
    'mode: enforce\nnotify: [{ slack: "env:SLACK" }, { webhook: "env:HOOK", signingKey: "env:KEY" }, { slack: "env:NEAR" }]',
  );
  const flags = ["--policy", policy, "--kubeconfig", plane.kubeconfig(), "--state", await scratchPath()];
  expect((await tokenReaper(["scan", "--apply", ...flags], { env })).code).toBe(0);
  expect({ posted, tunnels }).toEqual({
    posted: ["/slack", "/hook", "/hook", "/near"],
    tunnels: [far, far, far],
  });
});
