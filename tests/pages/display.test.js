import { expect, test } from "vitest";
import { describeInBrowser, openBrowser } from "../support/browser.js";
import { alterReplies, buttonNamed, open } from "./operator.js";
import { pausedCall } from "./paused-call.js";

const PHONE = { viewport: { width: 360, height: 740 } };

async function pageShowing(args, browserOptions) {
  const { page } = await openBrowser(browserOptions);
  const call = await pausedCall(args);
  await open(page, call.url);
  return page;
}

function texts(page, selector) {
  return page.locator(selector).allTextContents();
}

function nested(depth) {
  return depth === 0 ? "bottom" : { level: nested(depth - 1) };
}

describeInBrowser("what the approval page shows", () => {
  test("the tool, who asks, why, and each argument with its type", async () => {
    const page = await pageShowing({ a: "5", b: 5, c: null, d: "null", e: [true, {}], f: "" });
    expect(await page.getByRole("heading", { level: 1 }).textContent()).toBe("Run transfer");
    const view = await (await fetch(page.url().replace("/approve/", "/api/requests/"))).json();
    expect(await texts(page, ".facts .text")).toEqual([
      view.intent.agent,
      view.intent.thread,
      "any approver",
    ]);
    expect(await texts(page, ".why .text")).toEqual([view.why]);
    expect(await texts(page, ".arguments .entry-name")).toEqual([
      "a text",
      "b number",
      "c null",
      "d text",
      "e list, 2 items",
      "[0] boolean",
      "[1] object, 0 fields",
      "f text",
    ]);
    expect(await texts(page, ".arguments .quoted")).toEqual(["5", "null", ""]);
    expect(await texts(page, ".arguments .literal")).toEqual(["5", "null", "true", "{}"]);
    expect(await page.locator(".if-hidden:visible, .if-folded:visible").count()).toBe(0);
  });

  test("a secret is not shown, and the page says so", async () => {
    const note = "What looks like a secret is not shown";
    const page = await pageShowing({ user: "bob", password: ["hunter", 2].join("") });
    expect(await texts(page, ".arguments .quoted")).toEqual([
      "bob",
      expect.stringMatching(/^\[hidden:field:/),
    ]);
    expect(await page.getByText(note).isVisible()).toBe(true);
    await open(page, (await pausedCall({ user: "bob" })).url);
    expect(await page.getByText(note).count()).toBe(0);
  });

  test("HTML stays text", async () => {
    const html = '<img src="data:,"><b>bold</b>&amp;';
    const page = await pageShowing({ [html]: html });
    expect(await texts(page, ".arguments .text")).toEqual([html, html]);
    expect(await page.locator("main img, main b").count()).toBe(0);
  });

  test("hidden characters become marks, and text that spells one out does not", async () => {
    const page = await pageShowing({
      "a\u200b": "x\u202ey\u{e0041}\u00a0",
      b: "U+202E <U+202E> ↵",
      c: `one\n${"\u2060".repeat(500)}`,
    });
    const marks = ["U+200B", "U+202E", "U+E0041", "U+00A0", "↵", "U+2060 ×500"];
    expect(await texts(page, ".mark")).toEqual(marks);
    expect(await page.locator("main").textContent()).not.toMatch(/\p{Cf}/u);
    expect(await page.getByText("This request holds hidden characters").isVisible()).toBe(true);
  });

  test("hidden characters are marked in the tool, reason, agent and thread too", async () => {
    const { page } = await openBrowser();
    await alterReplies(page, "requests", (view) => {
      Object.assign(view.intent, { tool: "a\u2066", agent: "b\u2067", thread: "c\u2068" });
      view.why = "d\u2069";
    });
    await open(page, (await pausedCall({})).url);
    expect(await texts(page, ".mark-hidden")).toEqual(["U+2066", "U+2066", "U+2069", "U+2067", "U+2068"]);
  });

  test("a huge value is visibly folded, hides no neighbour, and unfolds to its exact text", async () => {
    const memo = `${"abcdefghijklmnopqrstuvwxyz😀 ".repeat(30_000)}end`;
    const page = await pageShowing({ memo, to: "acme" });
    expect(await texts(page, ".arguments .key")).toEqual(["memo", "to"]);
    expect(await page.getByText("Part of this request is folded").isVisible()).toBe(true);
    const more = page.locator(".fold");
    while (await more.count()) await more.click();
    expect((await texts(page, ".arguments .entry-value")).join("|") === `${memo}|acme`).toBe(true);
    expect(await page.getByText("Part of this request is folded").isVisible()).toBe(false);
  });

  test("a long list unfolds to every item", async () => {
    const ids = Array.from({ length: 1000 }, (_, index) => index);
    const page = await pageShowing({ ids });
    await buttonNamed(page, /Show more: \d+ items folded/).click();
    expect(await texts(page, ".arguments .literal")).toEqual(ids.map(String));
  });

  test("the page stays small however much the arguments hold", async () => {
    const page = await pageShowing({ rows: Array(100_000).fill(0), marks: "a\u200b".repeat(100_000) });
    expect(await page.locator("main *").count()).toBeLessThan(2000);
  });

  test("nothing overflows a phone's width", async () => {
    const long = "W".repeat(300);
    const args = { [long]: long, spaces: `a${" ".repeat(300)}b`, rtl: "א".repeat(300), deep: nested(25) };
    const page = await pageShowing(args, PHONE);
    await page.getByText("What else the signature covers").click();
    const rightEdges = await page
      .locator("main *")
      .evaluateAll((elements) => elements.map((element) => element.getBoundingClientRect().right));
    expect(Math.max(...rightEdges)).toBeLessThanOrEqual(360);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  });
});
