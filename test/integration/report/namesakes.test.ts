import { expect, test } from "vitest";
import { tokenReaper } from "../../sandbox/command.ts";
import { ENFORCE_AT_ONCE } from "../../sandbox/scanner.ts";
import { cluster, deployment, deployWith, passOn, plane, seed, useEksCluster } from "../../sandbox/setup.ts";
import { unusedToken } from "../../sandbox/tokens.ts";

useEksCluster();

test("a deployment tells two clusters of one name apart, and its page's commands lead back to it", async () => {
  await deployWith(`${ENFORCE_AT_ONCE}fleet: [{ account: "111122223333", regions: [us-east-1, eu-west-1] }]`);
  const twin = cluster.alias({ name: "prod", region: "eu-west-1" });
  const { token } = await seed.token(unusedToken("ci/bot"));
  await passOn(0);
  expect(await plane.statusFor(token)).toBe(401);
  await passOn(0);

  const printed = async (...args: string[]) =>
    (await tokenReaper([...args, "--api", deployment.apiUrl])).stdout;
  const page = (await deployment.request("GET", "/report?format=html")).body;
  const subjects = deployment
    .messages()
    .map(({ subject }) => subject)
    .join("\n");
  for (const text of [
    page,
    subjects,
    await printed("status"),
    await printed("history"),
    await printed("doctor"),
  ])
    for (const region of ["us-east-1", "eu-west-1"]) expect(text).toContain(`prod (111122223333/${region})`);
  const csv = (await deployment.request("GET", "/report?format=csv")).body;
  for (const { arn } of [cluster, twin]) {
    expect(csv).toContain(`,${arn},`);
    expect(page).toContain(`token-reaper restore ci/bot --api ${deployment.apiUrl} --cluster ${arn}`);
  }
});

test("the list of tokens can be narrowed to one severity", async () => {
  await deployWith("");
  await seed.token(unusedToken("ci/plain"));
  await passOn(0);
  const listed = async (severity: string) =>
    (await deployment.request("GET", `/tokens?severity=${severity}`)).body.items.map(({ name }) => name);
  expect([await listed("low"), await listed("critical")]).toEqual([["plain"], []]);
});
