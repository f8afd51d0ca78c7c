import { text } from "node:stream/consumers";
import type { Locator, Page } from "playwright-core";
import { describe, expect, it } from "vitest";
import { reportCsv } from "../../../functions/render/csv.ts";
import { explanationText } from "../../../functions/render/terminal/explanation.ts";
import {
  cluster,
  day,
  invalidated,
  JUSTIFIED,
  kept,
  LOCKED_OUT,
  reportOf,
  sampleReport,
  stale,
  token,
} from "../../fixtures/sample-report.ts";
import { filter, names, open, press, range, useBrowser } from "./report-page.ts";

const withChromium = await useBrowser();

const kubernetesCleaner = { action: "invalidate", on: day(24) } as const;
const TEAMS = reportOf(
  cluster("east", {
    tokens: [
      token("notified", 200),
      token("waiting", 300, { ...invalidated(28), owner: "data" }),
      token("drill", 342, { ...kept("exempt", "drill"), kubernetesCleaner }),
      token("busy", 0),
    ],
    stale: [stale("Pod/sync", 9, { owner: "data" }), stale("Pod/shipper", 10)],
  }),
  cluster("west", { mode: "report", tokens: [token("trial", 200, { owner: "data" })] }),
);

async function exported(page: Page, table: Locator) {
  const [download] = await Promise.all([page.waitForEvent("download"), press(table, "Export CSV")]);
  return { name: download.suggestedFilename(), csv: await text(await download.createReadStream()) };
}

describe("a view", withChromium, () => {
  it("is in the address, and Back, Forward and a new visit show the same controls and rows", async () => {
    const page = await open(TEAMS);
    const table = page.locator("#tokens");
    const seen = async () => ({
      search: await table.getByRole("searchbox").inputValue(),
      owner: await filter(table, "Owner").inputValue(),
      sorted: await table.locator("[aria-sort$=scending]").allInnerTexts(),
      rows: await names(table),
    });
    const start = await seen();
    await filter(table, "Owner").selectOption("platform");
    const byOwner = await seen();
    await table.getByRole("searchbox").pressSequentially("unused ci/");
    await press(table, "Token");
    await page.getByRole("navigation").getByRole("link", { name: "Clusters" }).click();
    const last = {
      search: "unused ci/",
      owner: "platform",
      sorted: ["Token"],
      rows: ["ci/drill", "ci/notified"],
    };
    expect(await seen()).toEqual(last);
    const address = page.url();
    expect(new URL(address).hash).toBe("#owner=platform&tokens.search=unused+ci%2F&tokens.sort=token");

    await page.goto("about:blank");
    await page.goBack();
    await expect.poll(seen).toEqual(last);
    await page.goBack();
    await page.goBack();
    await expect.poll(seen).toEqual(byOwner);
    await page.goBack();
    await expect.poll(seen).toEqual(start);
    await page.goForward();
    await expect.poll(seen).toEqual(byOwner);

    await page.goto("about:blank");
    await page.goto(address);
    expect(await seen()).toEqual(last);
    await press(table, "Clear");
    expect(await seen()).toEqual(start);
  });

  it("shows no row for an owner that the report lacks, and ignores what it cannot read", async () => {
    const page = await open(TEAMS);
    const table = page.locator("#tokens");
    await page.goto(`${page.url()}#owner=%3Cb%3Egone&tokens.sort=nothing&%zz=1`);
    await expect.poll(() => range(table)).toBe("Nothing matches.");
    expect(await filter(table, "Owner").inputValue()).toBe("<b>gone");
    await filter(table, "Owner").selectOption("data");
    expect(await names(table)).toEqual(["ci/trial", "ci/waiting"]);
  });

  it("narrows to what falls due, by Kubernetes' own cleaner too", async () => {
    const table = (await open(TEAMS)).locator("#tokens");
    await filter(table, "Due").selectOption("within 1 week");
    expect(await names(table)).toEqual(["ci/waiting"]);
    await filter(table, "Due").selectOption("within 4 weeks");
    await press(table, "Invalidate");
    expect(await names(table)).toEqual(["ci/waiting", "ci/notified", "ci/trial", "ci/drill"]);
  });

  it("is followed by the timeline, whose bars lead to their rows", async () => {
    const page = await open(TEAMS);
    const table = page.locator("#tokens");
    const secondWeek = page.locator("#timeline tbody tr").nth(1);
    const counts = async () => (await secondWeek.locator("td").allInnerTexts()).map((one) => one.trim());
    expect(await counts()).toEqual(["1 (+1)", "–", "2"]);
    await secondWeek.getByRole("link").first().press("Enter");
    expect(await names(table)).toEqual(["ci/notified", "ci/trial"]);
    expect(await page.evaluate("document.activeElement.id")).toBe("tokens");

    await filter(table, "Owner").selectOption("data");
    expect(await counts()).toEqual(["(1)", "–", "1"]);
    await table.getByRole("searchbox").fill("east");
    expect(await counts()).toEqual(["–", "–", "1"]);
    expect(await page.locator(".narrowed").innerText()).toBe("Search: east (tokens only) · Owner: data");
    await secondWeek.getByRole("link").click();
    expect(await names(page.locator("#stale"))).toEqual(["monitoring/Pod/sync"]);
  });

  it("has as many rows as the tile of its name, which leads to it", async () => {
    const page = await open(sampleReport());
    const table = page.locator("#tokens");
    await filter(table, "Owner").selectOption("sre");
    for (const [status, total] of Object.entries({ unused: 85, invalidated: 41 })) {
      await page.getByRole("link", { name: `${total} ${status}` }).click();
      expect(await filter(table, "Status").inputValue()).toBe(status);
      expect(await range(table)).toBe(`1–25 of ${total}`);
    }
  });

  it("sorts names and versions by their numbers", async () => {
    const versions = { "eu-10": "v1.29.10", "eu-2": "v1.29.4", "eu-1": "v1.100.0", "EU-3": "v1.9.0" };
    const page = await open(
      reportOf(...Object.entries(versions).map(([name, version]) => cluster(name, { version }))),
    );
    const table = page.locator("#clusters");
    expect(await names(table)).toEqual(["eu-1", "eu-2", "EU-3", "eu-10"]);
    await press(table, "Version");
    expect(await names(table)).toEqual(["EU-3", "eu-2", "eu-10", "eu-1"]);
  });
});

describe("a link", withChromium, () => {
  /** Opens a link's address afresh, as a new tab or a mail's reader does. */
  async function follow(link: Locator, report) {
    const [href, page] = await Promise.all([link.getAttribute("href"), open(report)]);
    const address = page.url() + href;
    await page.goto("about:blank");
    await page.goto(address);
    return page;
  }

  it("from a bar shows the same rows in the next day's report, with the filters that the bar followed", async () => {
    const page = await open(TEAMS);
    await filter(page.locator("#tokens"), "Owner").selectOption("data");
    const bar = page.locator("#timeline tbody tr").nth(1).getByRole("link").first();
    const next = await follow(bar, { ...TEAMS, generatedAt: `${day(1)}T08:00:00.000Z` });
    expect(await names(next.locator("#tokens"))).toEqual(["ci/trial"]);
  });

  it("from a tile or an owner holds its view, which has as many rows as its number says", async () => {
    const gone = token("gone", 400, {
      state: "deleted",
      disposition: null,
      ...kept("deleted", "found gone"),
    });
    const report = reportOf(
      ...TEAMS.clusters,
      cluster("old", { lastPassAt: `${day(-60)}T08:00:00.000Z`, tokens: [gone] }),
      cluster("refusing", { status: "failed", errors: [{ message: "401" }] }),
    );
    const links = (await open(report)).locator(".tiles a, #remaining li a");
    for (const [i, words, table, rows] of [
      [0, "2 clusters blind", "clusters", 2],
      [1, "5 token Secrets", "tokens", 5],
      [6, "3 unjustified", "tokens", 3],
    ]) {
      expect((await links.nth(i).innerText()).replace(/\s+/g, " ")).toContain(words);
      const page = await follow(links.nth(i), report);
      expect(await names(page.locator(`#${table}`))).toHaveLength(rows);
    }
  });
});

describe("the table of tokens", withChromium, () => {
  const whyUnjustified = "Its exemption keeps it, but it is justified only in the policy file.";
  const tokens = [
    token("fine", 0, { ...JUSTIFIED, powers: ["reads-secrets"] }),
    token("token", 0, { ...JUSTIFIED, disposition: "unjustified", whyUnjustified, namespace: "secret" }),
    token("admin", 0, { powers: ["cluster-admin"], needsReview: true }),
    token("unread", 0, { powersUnknown: true }),
  ];
  const report = reportOf(cluster("a", { tokens }));

  it("sorts and filters by severity, and a search for justified finds only the justified", async () => {
    const table = (await open(report)).locator("#tokens");
    await press(table, "Severity");
    expect(await names(table)).toEqual(["ci/admin", "ci/unread", "ci/fine", "secret/token"]);
    await table.getByRole("searchbox").fill("Justified");
    expect(await names(table)).toEqual(["ci/fine"]);
    await press(table, "Clear");
    await filter(table, "Severity").selectOption("high");
    expect(await table.locator("tbody").innerText()).toMatch(/^ci\/unread.*powers unknown/s);
  });

  it("opens a row to the words and commands that explain prints", async () => {
    const page = await open(report);
    const [{ id, name, ownerTerms }] = report.clusters;
    for (const one of report.clusters[0].tokens) {
      const opener = page.getByRole("button", { name: `next to ${one.namespace}/${one.name}` });
      await opener.press("Enter");
      const evidence = {
        callers: [],
        references: {},
        invalidSinceLabel: null,
        probableRefusedCaller: null,
        judgedAt: report.generatedAt,
      };
      const explained = explanationText(
        { cluster: { id, name }, token: one, reasons: [], history: [], policy: {}, evidence, ownerTerms },
        { paint: (_, words) => words, origin: {} },
      );
      const shown = (await page.locator(".details :is(p, code)").allInnerTexts()).join(" ");
      expect(shown).toContain(
        `-n ${one.namespace} annotate --overwrite secret ${one.name} token-reaper/retire`,
      );
      expect(shown).toBe(explained.slice(explained.indexOf("What happens next")).replace(/\s+/g, " ").trim());
      await opener.press("Enter");
    }
  });

  it("is cleared without dropping the filter of another table", async () => {
    const page = await open(TEAMS);
    const [table, workloads] = [page.locator("#tokens"), page.locator("#stale")];
    await filter(table, "Owner").selectOption("data");
    await press(workloads, "Clear");
    expect([await names(table), await range(workloads)]).toEqual([["ci/trial", "ci/waiting"], "1–2 of 2"]);
    await filter(workloads, "Owner").selectOption("sre");
    expect(await filter(table, "Owner").inputValue()).toBe("sre");
  });
});

describe("an export", withChromium, () => {
  it("holds every row of the view, in its order", async () => {
    const page = await open(sampleReport());
    const table = page.locator("#tokens");
    await filter(table, "Status").selectOption("unused");
    await press(table, "Last used");
    const { name, csv } = await exported(page, table);
    const [titles, ...rows] = csv.trimEnd().split("\r\n");
    expect(name).toBe(`token-reaper-tokens-${day(0)}.csv`);
    expect(titles).toMatch(/^Token,Token note,Cluster,.*,Delete,Delete note,Disposition,Reason$/);
    expect(rows[0]).toMatch(/,justified,exempt$/);
    expect(rows).toHaveLength(85);
    expect(rows.slice(0, 25).map((row) => row.split(",")[0])).toEqual(await names(table));
  });

  it("guards against formulas and quotes as --output csv does", async () => {
    const fields = {
      "=1+1": "'=1+1",
      " @SUM(A1)": "' @SUM(A1)",
      "-2": "'-2",
      "a;+b": `"a;'+b"`,
      'say "a, b"': '"say ""a, b"""',
      "\t=c\r\n": "\\u0009=c\\u000d\\u000a",
    };
    const report = reportOf(
      cluster("a", { tokens: Object.keys(fields).map((owner, i) => token(`t${i}`, 1, { owner })) }),
    );
    const page = await open(report);
    const { csv } = await exported(page, page.locator("#tokens"));
    for (const field of Object.values(fields)) {
      expect(csv).toContain(`,${field},`);
      expect(reportCsv(report)).toContain(`,${field},`);
    }
  });
});

describe("a print", withChromium, () => {
  it("holds every row of the view under its filter and titles, with folded lists open", async () => {
    const lockouts = Array.from({ length: 5 }, (_, i) => token(`locked-${i}`, 0, LOCKED_OUT));
    const page = await open(reportOf(...sampleReport().clusters, cluster("more", { tokens: lockouts })));
    const table = page.locator("#tokens");
    await filter(table, "Status").selectOption("unused");
    await press(table, "Next");

    await page.evaluate(`addEventListener("beforeprint", () => {
      window.printed = ["#tokens tbody tr", "details[open]"].map((selector) => document.querySelectorAll(selector).length);
    })`);
    const pdf = await page.pdf({ format: "A4" });
    expect(await page.evaluate("printed")).toEqual([85, 2]);
    expect(pdf.toString("latin1").match(/\/Type \/Page\b/g)?.length).toBeLessThanOrEqual(6);
    await expect.poll(() => range(table)).toBe("26–50 of 85");
    expect(await page.locator("details[open]").count()).toBe(0);

    await page.emulateMedia({ media: "print" });
    await expect.poll(() => range(table)).toBe("1–85 of 85");
    expect((await table.locator("thead").innerText()).trim()).toBe("85 of 410 · Status: unused");
    // A title that is a button would be missing from every page but the first.
    expect(await table.getByRole("button").count()).toBe(0);
    expect(await table.getByRole("columnheader", { name: "Last used" }).count()).toBe(1);
  });
});

it("the chart of live tokens keeps its height beside a long list of owners", withChromium, async () => {
  const tokens = Array.from({ length: 60 }, (_, i) => token(`t${i}`, 0, { owner: `team-${i}` }));
  const page = await open(reportOf(cluster("a", { tokens })));
  await page.emulateMedia({ media: "print" });
  const height = async (id: string) => (await page.locator(id).boundingBox()).height;
  await expect.poll(() => height("#remaining")).toBeGreaterThan(1500);
  expect(await height("#live")).toBeLessThan(250);
});

describe("a command", withChromium, () => {
  it.each([true, false])("is copied by keyboard (clipboard API: %s)", async (hasApi) => {
    const page = await open(reportOf(cluster("a", { tokens: [token("bot", 0, LOCKED_OUT)] })), {
      permissions: ["clipboard-read", "clipboard-write"],
    });
    await page.evaluate(`window.board = navigator.clipboard; board.writeText("")`);
    if (!hasApi)
      await page.evaluate(`Object.defineProperty(navigator, "clipboard", { value: undefined }) && 0`);
    await page.getByRole("navigation").getByRole("link").last().focus();
    for (const line of await page.locator("#lockouts .command code").allInnerTexts()) {
      await page.keyboard.press("Tab");
      await page.keyboard.press("Enter");
      await expect.poll(() => page.locator(":focus").innerText()).toBe("Copied");
      expect(await page.evaluate("board.readText()")).toBe(line);
    }
    expect(await page.evaluate("board.readText()")).toMatch(/^kubectl .*invalid-since-$/);
  });
});

it("an owner under What remains leads to that owner's unjustified tokens", withChromium, async () => {
  const page = await open(sampleReport());
  const link = page.locator("#remaining li a").first();
  const [total] = (await link.innerText()).split(" ");
  await link.click();
  expect(await range(page.locator("#tokens"))).toMatch(new RegExp(` of ${total}$`));
  expect(await filter(page.locator("#tokens"), "Disposition").inputValue()).toBe("unjustified");
});
