import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { run } from "../../dist/internals/service.js";
import { buttonNamed } from "../pages/operator.js";
import { describeInBrowser } from "../support/browser.js";
import { scratchFolder } from "../support/scratch.js";
import { eventually, itemsOf, matching, openShop, refund } from "./shop.js";

/** A read, a refusal, an approved refund and one that still waits, as an auditor sees them. */
async function auditedShop() {
  const shop = await openShop();
  const lead = await shop.signIn("lead", "administrator");
  await shop.call({ name: "get_order", args: { order: "<img src=x>" } }, { thread: "read" });
  await shop.call(refund(9000), { thread: "refused", user: "customer-2" });
  const approved = await shop.call(refund(300), { thread: "a/b?c #é" });
  await shop.approve(lead, approved.id);
  await approved.resume();
  const waiting = await shop.call(refund(40), { thread: "waiting" });
  const page = await shop.browseAs("audit", "auditor");
  const rows = itemsOf(page, "Calls");
  await eventually(async () => (await rows()).filter((row) => /refund|get_order/.test(row))).toHaveLength(4);
  return {
    ...shop,
    page,
    waiting,
    rows: async () => (await rows()).filter((row) => /refund|get_order/.test(row)),
  };
}

describeInBrowser("Activity", () => {
  test("an auditor reads one row a call, live, and can answer nothing", async () => {
    const { page, rows, waiting, core } = await auditedShop();
    await eventually(rows).toEqual(
      matching(
        /^Waiting.*amount: 40/,
        /^Ran.*amount: 300.*for customer-1.*Signed by lead/,
        /^Refused.*amount: 9000.*for customer-2/,
        /^Ran.*get_order.*<img src=x>.*The policy let it run/,
      ),
    );
    expect(await page.locator("nav a").allTextContents()).not.toContain("Inbox");
    await page.locator("summary", { hasText: "amount: 40" }).click();
    await page.getByRole("list", { name: "Steps" }).waitFor();
    expect(await page.getByRole("link", { name: "Open the request" }).count()).toBe(0);
    await core.requests.reject(waiting.id, "lead", "A duplicate.");
    await eventually(itemsOf(page, "Steps")).toEqual(matching(/A person was asked/, /Rejected by lead/));
    expect((await rows())[0]).toMatch(/^Rejected.*A duplicate\./);

    await page
      .getByRole("region", { name: "Tools that ask most" })
      .getByRole("link", { name: "refund" })
      .click();
    await eventually(() => page.locator(".totals > *").allTextContents()).toEqual([
      "3 calls",
      "2 prompts",
      "2 refusals",
    ]);
    expect(await page.getByRole("region", { name: "Rules that ask most" }).textContent()).toContain(
      "Refunds over 20",
    );
    await page.locator(".chart a").last().click();
    await page.getByLabel("Until").waitFor();
    await eventually(async () => (await rows())[0]).toMatch(/^Rejected/);
  });

  test("each filter narrows the calls, and survives a reload", async () => {
    const { page, rows, service } = await auditedShop();
    for (const [label, value, found] of [
      ["User", "customer-2", [/9000/]],
      ["Tool", "get_order", [/get_order/]],
      ["Approver", "lead", [/300/]],
      ["Agent", "another", []],
    ]) {
      await page.getByLabel(label, { exact: true }).fill(value);
      await page.waitForURL(new RegExp(value));
      await page.reload();
      expect(await page.getByLabel(label, { exact: true }).inputValue()).toBe(value);
      await page
        .getByText("No call matches.")
        .or(page.getByRole("list", { name: "Calls" }))
        .waitFor();
      expect(await rows(), label).toEqual(matching(...found));
      await page.getByRole("link", { name: "Clear filters" }).click();
      await eventually(rows).toHaveLength(4);
    }
    await page.getByLabel("Outcome").selectOption("Refused");
    await page.waitForURL(/outcome=refused/);
    await page.getByRole("combobox", { name: "Time" }).selectOption("Last hour");
    await page.waitForURL(/outcome=refused&time=1h/);
    await eventually(rows).toEqual(matching(/9000/));
    await page.getByRole("combobox", { name: "Time" }).selectOption("Between…");
    await page.getByLabel("Until").fill("2020-01-01T00:00");
    await page.getByText("No call matches.").waitFor();

    await page.goto(`${service.url}/console/#activity?from=yesterday`);
    await page.getByRole("alert").getByText("from=yesterday").waitFor();
    expect(await rows()).toEqual([]);
  });

  test("a thread's page gives a proof that callseal verify accepts", async () => {
    const { page, rows, callseal } = await auditedShop();
    await page.locator("summary", { hasText: "amount: 300" }).click();
    await page.getByRole("link", { name: "a/b?c #é" }).click();
    await eventually(rows).toEqual(matching(/^Ran.*amount: 300/));
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      buttonNamed(page, "Download proof").click(),
    ]);
    const keys = join(scratchFolder(), "keys.json");
    writeFileSync(keys, (await callseal("audit", "keys")).stdout);
    const verified = await callseal("verify", await download.path(), "--key", keys);
    expect(verified).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("Receipts: 1. Passkey signatures: 1."),
    });
  });

  test("older calls are a page away, and so is who changed the team", async () => {
    const { call, browseAs, signIn, service } = await openShop();
    await call(Array.from({ length: 60 }, (_, order) => ({ name: "get_order", args: { order } })));
    const lead = await signIn("lead", "administrator");
    await lead.signed("people/invite", { name: "on-call", role: "approver" });
    const page = await browseAs("audit", "auditor");
    await page.goto(`${service.url}/console/#activity?tool=get_order`);
    await page.getByText("60 calls", { exact: true }).waitFor();
    const orders = async () =>
      (await itemsOf(page, "Calls")()).map((row) => row.match(/order: \d+?(?=\D)/)[0]);
    await eventually(orders).toHaveLength(50);
    const newest = await orders();
    await page.getByRole("link", { name: "Older calls" }).click();
    await eventually(orders).toHaveLength(10);
    expect(new Set([...newest, ...(await orders())]).size).toBe(60);

    await page.getByRole("link", { name: "Changes to people" }).click();
    await page.getByLabel("Search").fill("on-call");
    await eventually(itemsOf(page, "Changes")).toEqual(
      matching(/Invited on-call · by lead/, /Signed with a passkey/),
    );
  });

  test("it says when it is behind, out of date, or drawn from a damaged log", async () => {
    const { page, core } = await auditedShop();
    await page.getByText("The log verifies", { exact: true }).waitFor();
    await page.route("**/api/console/activity", async (route) => {
      await route.fulfill({ json: { ...(await (await route.fetch()).json()), behind: 1200 } });
    });
    await page.getByText("1,200 records still to read").waitFor();
    await page.route("**/api/console/activity", (route) => route.abort());
    await page.getByText("This may be out of date").waitFor();
    await core.journal.commit(() => run`update audit_records set body = 'damaged' where seq = 2`);
    await buttonNamed(page, "Verify again").click();
    await page.getByText("The log does not verify").waitFor();
  });
});
