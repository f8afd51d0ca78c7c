import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import type { Report } from "../../../functions/domain/report/cluster-view.ts";
import { renderHtml } from "../../../functions/render/html/report.ts";
import { launchBrowser, visit } from "../../sandbox/tools/browser.ts";
import { chromiumProgram } from "../../sandbox/tools/chromium.ts";
import { needs } from "../../sandbox/tools/needs.ts";

export let browser: Browser;

/** One Chromium for the file. Give the result to each test that opens a page. */
export async function useBrowser() {
  const withChromium = await needs(chromiumProgram());
  beforeAll(async () => {
    if (!withChromium.skip) browser = await launchBrowser();
  });
  afterAll(() => browser?.close());
  return withChromium;
}

/** Every test also fails if its page logs an error, opens a dialog or makes a request. */
export async function open(report: Report | string, options?: BrowserContextOptions): Promise<Page> {
  const html = typeof report === "string" ? report : renderHtml(report);
  const { page, surprises, close } = await visit(browser, html, options);
  onTestFinished(async () => {
    await close();
    expect(surprises).toEqual([]);
  });
  return page;
}

export const names = (table: Locator): Promise<string[]> => table.locator("tbody .name").allTextContents();
export const range = (table: Locator): Promise<string> => table.getByRole("status").innerText();
export const press = (table: Locator, name: string): Promise<void> =>
  table.getByRole("button", { name, exact: true }).press("Enter");
export const filter = (table: Locator, name: string): Locator => table.getByRole("combobox", { name });
