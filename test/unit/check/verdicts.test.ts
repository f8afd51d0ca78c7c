import { expect, test } from "vitest";
import { day } from "../../sandbox/tokens.ts";
import { checkInput, KEPT, REASON, secret, TYPE, UNTIL } from "./repository.ts";

const exempt = (namespace: string, name: string) =>
  `exempt: [{namespace: "${namespace}", name: "${name}", until: ${day(9)}, reason: Jenkins}]`;
const namespace = (annotations: object) =>
  `---\nkind: Namespace\nmetadata: {name: ci, annotations: ${JSON.stringify(annotations)}}\n`;
const [plain, kept, homeless] = [secret(), secret("deployer", KEPT), secret("deployer", {}, TYPE, "")];
const inProd = (settings: string) => `overrides: [{match: {cluster: prod}, ${settings}}]`;
const justify = (settings: string) => ({ policy: `justify: {${settings}}` });

// biome-ignore format: one case to a line
test.each([
  ["justified", `until ${day(0)}`, secret("a", { ...KEPT, [UNTIL]: day(0) }), {}],
  ["unjustified", `${day(-1)}, has passed`, secret("a", { ...KEPT, [UNTIL]: day(-1) }), {}],
  ["unjustified", "has no end date", secret("a", { ...KEPT, [UNTIL]: "forever" }), {}],
  ["unjustified", "gives no reason", secret("a", { [UNTIL]: day(1) }), {}],
  ["unjustified", "justifies nothing without", secret("a", { [REASON]: "Jenkins" }), {}],
  ["unjustified", "more than 10 days", kept, { policy: "justifyFor: 10d" }],
  ["unjustified", "does not match", kept, justify("reasonPattern: 'SEC-\\d+'")],
  ["unjustified", "in its first", secret("a", { ...KEPT, [REASON]: `${"x".repeat(2000)} SEC-1` }), justify("reasonPattern: 'SEC-\\d+'")],
  ["justified", "The guard asks for both", plain, { policy: exempt("ci", "deployer") }],
  ["justified", "created after the exemption", homeless, { policy: exempt("*", "dep*") }],
  ["unjustified", "Nobody has given", plain, { policy: exempt("other", "deployer"), namespace: "other" }],
  ["open", "give --namespace", homeless, { policy: exempt("ci", "deployer") }],
  ["justified", "by the policy", homeless, { policy: exempt("ci", "deployer"), namespace: "ci" }],
  ["justified", "on the Namespace", plain + namespace(KEPT), {}],
  ["unjustified", "Nobody has given", plain + namespace(KEPT) + namespace({}), {}],
  ["unjustified", "Nobody has given", homeless + namespace(KEPT), {}],
  ["open", "only where the override", plain, { policy: inProd(exempt("ci", "deployer")) }],
  ["open", "except where the override", kept, { policy: inProd("justifyFor: 10d") }],
  ["unjustified", "more than 10 days", kept, { policy: inProd("justifyFor: 10d"), cluster: "prod" }],
  ["justified", "on the Secret", kept, { policy: inProd("justifyFor: 10d"), cluster: "dev" }],
  ["open", "except where the override", kept, { policy: "overrides: [{match: {region: eu-*}, justifyFor: 10d}]", cluster: "dev" }],
  ["open", "does not show a token's powers", kept, justify("reviewFrom: high")],
  ["unjustified", "only in the policy file", kept, justify("reviewFrom: low")],
  ["justified", "If it turns out to be cluster-admin", kept, justify("reviewFrom: critical")],
  ["justified", "by the policy", kept, { policy: `justify: {reviewFrom: low}\n${exempt("ci", "deployer")}` }],
])("%s: %s (%#)", async (kind, words, input, options) => {
  const { items, errors } = await checkInput(input, options);
  expect({ items, errors }).toMatchObject({ items: [{ kind, detail: expect.stringContaining(words) }], errors: [] });
});

test("a finding says what to use instead, and points to the guard and the notice", async () => {
  const [{ advice }] = (await checkInput(plain)).findings;
  expect(advice).toMatch(/projected.*access entry.*keep-until.*rbac --guard.*notice calls it managed/);
});

const SEEN = { id: "1", name: "prod-eu", lastCompleteAt: day(0), blindSpots: [] };
const token = (more = {}) => ({
  cluster: SEEN,
  namespace: "ci",
  name: "deployer",
  serviceAccount: "default",
  state: "invalidated",
  cause: "disuse",
  reason: "managed",
  lastActivity: day(-200),
  createdAt: day(-500),
  goneAt: null,
  powers: [],
  ...more,
});
const fleetOf = (tokens: object[], cluster = SEEN) => ({
  withReads: (work) =>
    work({
      clusters: async () => ({ items: [cluster], next: null }),
      tokens: async ({ state }) => ({ items: state ? [] : tokens, next: null }),
    }),
});
const inDev = { cluster: { id: "2", name: "dev" }, state: "active", cause: null, lastUsed: day(-1) };
const blind = { ...SEEN, blindSpots: [{ kind: "unreadable", message: "no answer" }] };

// biome-ignore format: one case to a line
test.each([
  [/unused for 200 days. Delete these lines.$/, plain, fleetOf([token()])],
  [/^It may be ci\/deployer, which .* If so, delete these lines.$/, secret("dep{{ .x }}"), fleetOf([token()])],
  [/active in dev and was last used on [-\d]+.$/, plain, fleetOf([token(), token(inDev)])],
  [/but was tried on [-\d]+.$/, plain, fleetOf([token({ reason: "locked-out", lastTried: day(-1) })])],
  [/but is referenced.$/, plain, fleetOf([token({ reason: "referenced", atRisk: true })])],
  [/unused for 200 days.$/, plain, fleetOf([token()], blind)],
  [/^No scan has seen/, plain, fleetOf([token({ namespace: "other" })])],
])("the fleet says %s", async (words, input, options) => {
  expect((await checkInput(input, options)).findings[0].fleet.detail).toMatch(words);
});

test("the fleet's powers settle a review, and an exemption there counts if every cluster has it", async () => {
  const kindOf = async (input, tokens, options = {}) =>
    (await checkInput(input, { ...options, ...fleetOf(tokens) })).items[0].kind;
  const review = justify("reviewFrom: high");
  expect(await kindOf(kept, [token()], review)).toBe("justified");
  expect(await kindOf(kept, [token(), token({ ...inDev, powers: ["cluster-admin"] })], review)).toBe(
    "unjustified",
  );
  const justification = { from: "command", by: "ann@host", until: day(5), reason: "Jenkins" };
  const granted = token({ ...inDev, disposition: "justified", justification });
  expect(await kindOf(plain, [granted])).toBe("justified");
  expect(await kindOf(plain, [granted, token()])).toBe("unjustified");
  expect(await kindOf(homeless, [granted])).toBe("unjustified");
});

test("a fleet that cannot be asked is an error, and the findings stay", async () => {
  const withReads = () => Promise.reject(new Error("no answer"));
  expect(await checkInput(plain, { withReads })).toMatchObject({
    findings: [{ kind: "unjustified" }],
    errors: ["could not ask the fleet: no answer"],
  });
});
