import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { builtinTools } from "callseal/tools";
import { expect, test } from "vitest";
import { ask, openSeal, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { describeInBrowser, openBrowser } from "../support/browser.js";
import { scratchFolder } from "../support/scratch.js";
import { buttonNamed, open } from "./operator.js";
import { pausedCall } from "./paused-call.js";
import { READING_ORDER, valuesAsDrawn } from "./reading-order.js";

async function pageShowing(args, browserOptions) {
  const { page } = await openBrowser(browserOptions);
  await open(page, (await pausedCall(args)).url);
  return page;
}

const texts = (page, selector) => page.locator(selector).allTextContents();

const numbered = (count, word) => Array.from({ length: count }, (_, index) => `${word} ${index}\n`).join("");

describeInBrowser("how values are shown", () => {
  test("look-alike letters are marked in place, and the page warns of them", async () => {
    const args = { host: "p\u0430ypal.com", to: "bob@\u0430\u0440\u0440\u04cf\u0435.com" };
    const page = await pageShowing(args);
    expect(await texts(page, ".arguments .look-alike")).toEqual(["\u0430", "\u0430\u0440\u0440\u04cf\u0435"]);
    expect(await texts(page, ".arguments .entry-value")).toEqual(Object.values(args));
    expect(await page.getByText("This request holds look-alike letters").isVisible()).toBe(true);
  });

  test("ordinary writing raises no warning", async () => {
    const page = await pageShowing({
      emoji: "👨‍👩‍👧 ❤️ 🇩🇪 1️⃣ 🏳️‍🌈",
      mail: "Привет, оса!\r\nΚαλημέρα\r\n山田\u3000太郎 café",
    });
    expect(await texts(page, ".arguments .mark")).toEqual(["↵", "↵"]);
    expect(await page.locator(".mark-hidden, .look-alike").count()).toBe(0);
    expect(
      await page
        .getByText(/This request holds/)
        .locator("visible=true")
        .count(),
    ).toBe(0);
  });

  test("right-to-left writing reads in its own order, and moves nothing else", async () => {
    const page = await pageShowing(READING_ORDER.args);
    expect(await page.evaluate(valuesAsDrawn)).toEqual(READING_ORDER.drawn);
  });

  test("long numbers stand in threes, and keep their exact text", async () => {
    const args = { a: 1000000, b: -12345.678912, c: "25000000.50", d: 2027, e: "00123456", f: 1e21 };
    const page = await pageShowing(args);
    expect(await texts(page, ".arguments .entry-value")).toEqual(Object.values(args).map(String));
    expect((await texts(page, ".arguments .digits > *")).join(" ")).toBe("1 000 000 -12 345 25 000 000");
    const [first, second] = await Promise.all(
      [0, 1].map((index) => page.locator(".arguments .digits > *").nth(index).boundingBox()),
    );
    expect(second.x - first.x - first.width).toBeGreaterThan(2);
  });

  test("a list of records is a table that leaves nothing out, and fits a phone", async () => {
    const rows = [
      { to: "ann", amount: 5 },
      { amount: "5", to: "bob", note: null },
      ...Array.from({ length: 300 }, (_, amount) => ({ to: "W".repeat(60), amount })),
    ];
    const page = await pageShowing({ rows });
    expect(await page.getByRole("columnheader").allTextContents()).toEqual(["to", "amount", "note"]);
    const cells = "[role=cell] > :last-child";
    expect((await texts(page, cells)).slice(0, 6)).toEqual(["ann", "5", "not given", "bob", "5", "null"]);
    await buttonNamed(page, /rows folded/).click();
    await expect.poll(() => page.locator(cells).count()).toBe(rows.length * 3);
    await page.setViewportSize({ width: 360, height: 740 });
    expect(await page.locator(".cell-name").first().isVisible()).toBe(true);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  });

  test("a diff starts with its file, and shows a change that lies deep in the text", async () => {
    const around = (middle) => `${numbered(900, "above")}${middle}\n${numbered(900, "below")}`;
    const line = (host) => `${"x = 1; ".repeat(900)}get("${host}"); ${"y = 2; ".repeat(900)}`;
    const [old_string, new_string] = ["paypal.com", "p\u0430ypal.com"].map((host) => around(line(host)));
    const page = await pageShowing({ old_string, new_string, path: "src/pay.js" });
    expect(await page.locator(".diff").textContent()).toMatch(/^src\/pay\.js/);
    expect(await texts(page, ".diff mark")).toEqual(["paypal.com", "p\u0430ypal.com"]);
    expect(await page.locator(".diff ins .look-alike").count()).toBe(1);
    expect(await page.locator(".diff .fold").count()).toBe(0);
    const skipped = page.locator(".diff .unchanged");
    while (await skipped.count()) await skipped.first().click();
    const kept = await texts(page, ".diff .diff-line:not(del) > :last-child");
    expect(`${kept.join("\n")}\n` === new_string).toBe(true);
  });

  test("a long removal does not hide what is added, and a change of line ending shows", async () => {
    const edits = [
      { oldText: numbered(7000, "old"), newText: "added\n" },
      { oldText: "a\n", newText: "a\r\n" },
    ];
    const page = await pageShowing({ path: "a.txt", edits });
    expect(await texts(page, ".diff ins > :last-child")).toEqual(["added", "aCRLF"]);
    expect(await texts(page, ".diff-label strong")).toEqual(["a.txt", "a.txt"]);
  });

  test("a write says whether it replaces a file, or that it cannot tell", async () => {
    const workspaceRoot = scratchFolder();
    writeFileSync(join(workspaceRoot, "old.txt"), "12345");
    const { page } = await openBrowser();
    const changesOf = async (tool, entry, path) => {
      const seal = openSeal({
        workspaceRoot,
        tools: { write_file: { risk: "write", approval: "passkey", ...entry } },
      });
      const turns = [{ name: "write_file", args: { path, content: "new" } }];
      await WAYS_IN.middleware({ seal, tools: [tool], turns }).invoke(ask(), thread());
      await open(page, (await seal.pending())[0].url);
      return page.getByRole("region", { name: "Changes" }).textContent();
    };
    const write = builtinTools({ workspaceRoot, dangerous: true }).find(({ name }) => name === "write_file");
    const onDisk = { paths: ["path"] };
    expect(await changesOf(write, onDisk, "old.txt")).toMatch(/Replaces a file.*old\.txt.*5 bytes/);
    expect(await changesOf(write, onDisk, "new.txt")).toMatch(/Creates a file.*new\.txt/);
    const elsewhere = await changesOf(spyTool("write_file"), {}, join(workspaceRoot, "old.txt"));
    expect(elsewhere).toMatch(/May replace a file.*cannot tell/);
  });
});
