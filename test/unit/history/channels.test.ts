import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { channelNotifiers } from "../../../functions/adapters/notify/channels.ts";
import { channelsOf } from "../../../functions/domain/policy/channels.ts";
import { parsePolicy } from "../../../functions/domain/policy/parse.ts";
import { channelBodies } from "../../../functions/render/notifications/bodies.ts";
import { LOOPBACK, listenOnLoopback } from "../../sandbox/loopback.ts";

const BODIES = channelBodies({});
const notice = (i: number, why = "no activity since 2026-01-01") => ({
  id: `id-${i}`,
  at: "2026-12-25T00:00:00.000Z",
  type: "notice",
  severity: "low",
  by: "token-reaper",
  why,
  policy: "",
  evidence: { invalidateOn: "2027-01-01", deleteOn: "2027-02-01" },
  cluster: { id: "uid", name: "prod" },
  owner: "<!channel>",
  workload: null,
  token: { namespace: "ci", name: `token-${i}`, uid: `${i}`, serviceAccount: "a" },
});

async function slackAt(handle, patience?) {
  const listener = await listenOnLoopback(createServer(handle));
  onTestFinished(listener.stop);
  const variables = { URL: `http://${LOOPBACK}:${listener.port}/secret` };
  const [channel] = channelsOf([{ slack: "env:URL" }]);
  return channelNotifiers({ variables, ...BODIES, patience })(channel);
}

test("a long digest is split within Slack's limits, and names every token", async () => {
  const messages = [];
  const slack = await slackAt(async (request, response) => {
    messages.push(JSON.parse(await text(request)));
    response.end("ok");
  });
  const all = Array.from({ length: 150 }, (_, i) => notice(i));
  expect((await slack.publish(all)).accepted).toHaveLength(150);
  expect(messages.length).toBeGreaterThan(1);
  for (const { blocks } of messages) {
    expect(blocks.length).toBeLessThanOrEqual(50);
    for (const { type, text } of blocks)
      expect(text.text.length).toBeLessThanOrEqual(type === "header" ? 150 : 3000);
  }
  expect(new Set(JSON.stringify(messages).match(/ci\/token-\d+/g)).size).toBe(150);
});

test("names and reasons stay text", () => {
  const message = BODIES.slackMessage(
    [notice(0, "<!channel> *now* <https://evil.example.test|click>")],
    false,
  );
  expect(JSON.stringify(message)).not.toMatch(/<|:\/\//);
  expect(message.blocks.find(({ text }) => text.text.includes("*now*")).text.type).toBe("plain_text");
});

test("a server that never answers is given up on, and is not named", async () => {
  const slack = await slackAt(() => {}, { timeoutMs: 50, maxWaitMs: 0 });
  expect(await slack.publish([notice(0)])).toEqual({
    accepted: [],
    isRefusal: false,
    failure: expect.stringMatching(/^could not notify slack env:URL: no answer within 0.05 s\./),
  });
});

test.each([
  ['notify: [{ slack: "https://hooks.example.test/T0/pasted" }]', "does not belong in the policy"],
  ['notify: "https://hooks.example.test/T0/pasted"', "expected a list"],
  ['notify: [{ "https://hooks.example.test/T0/pasted" }]', "unknown key"],
  ['notify: [{ webhook: "env:A", signingKey: whsec_pasted }]', "does not belong in the policy"],
  ['notify: [{ webhook: "env:A" }]', "needs a signingKey"],
  ["notify: [{ owner: shop }]", "either slack or webhook"],
])("%s is refused, and not repeated", (policy, cause) => {
  expect(() => parsePolicy(policy, "policy.yml")).toThrow(cause);
  expect(() => parsePolicy(policy, "policy.yml")).not.toThrow("pasted");
});

test.each([
  [200, '{"ok":false}', false],
  [404, "no_service", false],
  [400, "invalid_blocks", true],
])("Slack's %i %s accepts nothing, and the next message may follow: %s", async (status, body, isRefusal) => {
  const slack = await slackAt((_, response) => response.writeHead(status).end(body));
  expect(await slack.publish([notice(0)])).toMatchObject({ accepted: [], isRefusal });
});
