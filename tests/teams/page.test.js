import { join } from "node:path";
import { testApprover } from "callseal/testing";
import { expect, test } from "vitest";
import { buttonNamed, enroll, open, outcome } from "../pages/operator.js";
import { describeInBrowser, openBrowser } from "../support/browser.js";
import { scratchFolder } from "../support/scratch.js";
import { workshop, write } from "./workshop.js";

const EDIT = {
  old_string: "# Setup\nnpm i\nport: 80\nDone.\n",
  new_string: "# Setup\nnpm ci\nport: 80\n<b>tls</b>\nDone.\n",
};

async function onRequestPage(turns, rule) {
  const [{ page }, home] = [await openBrowser(), scratchFolder()];
  await enroll(page, home);
  const shop = workshop(turns, { home, rule });
  await shop.start();
  const [request] = await shop.seal.pending();
  return { ...shop, ...request, page };
}

describeInBrowser("grants and edits on the approval page", () => {
  test("a person reads a diff, signs a grant and revokes it", async () => {
    const { page, url, wake, runs, root } = await onRequestPage([
      write("docs/guide/a.md", EDIT),
      write("docs/b.md"),
      write("c.md"),
    ]);
    await open(page, url);
    expect(await page.locator("del > :last-child").allTextContents()).toEqual(["npm i"]);
    expect(await page.locator("ins > :last-child").allTextContents()).toEqual(["npm ci", "<b>tls</b>"]);
    await page.getByText("Allow more calls like this").click();
    await page.getByLabel(join(root, "docs"), { exact: true }).check();
    await page.getByLabel("Minutes").fill("5");
    await buttonNamed(page, "Sign grant").click();
    await outcome(page, "Granted");
    await wake();
    expect(runs).toHaveLength(2);
    await page.reload();
    await page.getByText("2 of 3 taken").waitFor();
    await buttonNamed(page, "Revoke grant").click();
    await page.getByText("Revoked", { exact: true }).waitFor();
  });

  test("the second signer is shown the first one's grant", async () => {
    const { page, url, id, seal, wake, runs } = await onRequestPage([write("a"), write("b")], { quorum: 2 });
    await (await testApprover(seal)).grant(id, { calls: 2 });
    await open(page, url);
    await page.getByText("1 of 2").waitFor();
    await page.getByText("2 calls").waitFor();
    await buttonNamed(page, "Sign grant").click();
    await outcome(page, "Granted");
    await wake();
    expect(runs).toHaveLength(2);
  });

  test("a very long edit is folded", async () => {
    const lines = (mark) => Array.from({ length: 40_000 }, (_, index) => mark + index).join("\n");
    const { page, url } = await onRequestPage([
      write("a", { edits: [{ oldText: lines("a"), newText: lines("b") }] }),
    ]);
    await open(page, url);
    expect(await page.locator(".diff > .fold").allTextContents()).toEqual([
      expect.stringMatching(/3\d,\d{3} removed lines folded/),
      expect.stringMatching(/3\d,\d{3} added lines folded/),
    ]);
  });

  test("an edit too tangled to compare in time is shown as removed and added whole", async () => {
    const lines = Array.from({ length: 40_000 }, (_, index) => `${index}\n`);
    const edit = { oldText: lines.join(""), newText: lines.toReversed().join("") };
    const { page, url } = await onRequestPage([write("a", { edits: [edit] })]);
    await open(page, url);
    for (const [tag, change] of [
      ["del", "removed"],
      ["ins", "added"],
    ]) {
      const fold = await page.locator(".diff > .fold", { hasText: change }).textContent();
      expect((await page.locator(`${tag}.diff-line`).count()) + Number(fold.replace(/\D/g, ""))).toBe(40_000);
    }
  });
});
