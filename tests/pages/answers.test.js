import { expect, test } from "vitest";
import { REFUND, refund, shop } from "../approvals/refunds.js";
import { replies } from "../support/agents.js";
import { describeInBrowser, openBrowser } from "../support/browser.js";
import { scratchFolder } from "../support/scratch.js";
import { buttonNamed, enroll, open, outcome } from "./operator.js";

describeInBrowser("reasons, edits and confirmations on the page", () => {
  test("an approver's signature on an edit counts for as much as it is worth", async () => {
    const { page } = await openBrowser();
    const home = scratchFolder();
    await enroll(page, home);
    const policy = {
      ...REFUND,
      rules: [...REFUND.rules, { require: "args.amount <= 1000", else: "passkey", quorum: 2 }],
    };
    for (const [amount, ran] of [
      [90, [90]],
      [600, [600]],
      [2000, []],
    ]) {
      const { seal, request, wake, amounts } = await shop([refund(900)], {
        home,
        policy,
        name: `shop-${amount}`,
      });
      await open(page, request.url);
      await page.getByLabel("amount").fill(String(amount));
      await buttonNamed(page, "Approve edited call with passkey").click();
      await outcome(page, "Edited");
      await wake();
      expect(amounts()).toEqual(ran);
      expect(await seal.pending()).toHaveLength(1 - ran.length);
    }
  });

  test("the model reads the reason for a rejection", async () => {
    const { page } = await openBrowser();
    const { request, wake } = await shop([refund(900)]);
    await open(page, request.url);
    await page.getByLabel("tell the agent why").fill("Offer a <b>voucher</b>.");
    await buttonNamed(page, "Reject").click();
    await outcome(page, "Rejected");
    expect(await page.locator(".outcome").textContent()).toContain(
      "by someone at the approval page. The reason given: Offer a <b>voucher</b>.",
    );
    expect(replies(await wake())[0].content).toContain("Offer a <b>voucher</b>.");
  });

  test("a confirmation is neither given here nor shown as a signature", async () => {
    const { page } = await openBrowser();
    const { seal, request } = await shop([refund(90)]);
    await open(page, request.url);
    expect(await page.getByRole("button").allTextContents()).toEqual(["Reject"]);
    await seal.confirm(request.id, { user: "ada" });
    await page.reload();
    await outcome(page, "Confirmed by its user");
  });
});
