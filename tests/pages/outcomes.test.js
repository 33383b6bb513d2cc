import { testApprover } from "callseal/testing";
import { expect, test } from "vitest";
import { openTeam } from "../console/team.js";
import { bank, heldBody, PASSKEY, skipAhead } from "../gate/bank.js";
import { describeInBrowser } from "../support/browser.js";
import { GRANTABLE } from "../teams/workshop.js";
import { approve, buttonNamed, commandLink, open, outcome } from "./operator.js";
import { approverAt, cardText, holdNews, loseReplies, sees, watchedBy } from "./people.js";

const TWO = { ...PASSKEY, quorum: 2 };
const buttons = (page) => page.getByRole("button").allTextContents();

describeInBrowser("what became of a call", () => {
  test("the first of two signers watches it run, and keeps that when the script ends", async () => {
    const held = heldBody();
    const { pages, wake, seal } = await watchedBy(
      ["ann", "bo"],
      { ...TWO, approvers: ["ann", "bo"] },
      { body: held.body },
    );
    const [ann, bo] = pages;
    await buttonNamed(ann, "Approve").click();
    await sees(ann, "You have signed");
    expect(await buttons(ann)).toEqual(["Reject", "Use another passkey"]);
    await sees(bo, "1 of 2");
    expect(await cardText(bo)).toContain("Signed ann 1 of 2 Awaited bo");
    await approve(bo);
    const ended = wake();
    await outcome(ann, "Running");
    held.finish("paid");
    await ended;
    // At once, as a script would.
    await seal.close();
    for (const page of pages) {
      await sees(page, "npx callseal approve");
      await outcome(page, "Ran");
    }
  });

  test("a page that missed the end cannot tell, even past the deadline", async () => {
    const { pages, id, wake, seal, runs } = await watchedBy(["ann"], TWO);
    const [ann] = pages;
    await ann.clock.install();
    await ann.reload();
    await loseReplies(ann);
    await buttonNamed(ann, "Approve").click();
    await outcome(ann, "Cannot tell");
    await (await testApprover(seal)).approve(id);
    await wake();
    await seal.close();
    await ann.clock.fastForward("02:00:00");
    expect(runs).toHaveLength(1);
    expect(await cardText(ann)).toMatch(/^Cannot tell .* npx callseal approve/);
    expect(await cardText(ann)).not.toMatch(/Expired|Not approved/);
  });

  test("it threw, or passed a limit after it was signed", async () => {
    const rule = { ...PASSKEY, limits: [{ sum: "amount", max: 700, per: "24h" }] };
    const body = () => Promise.reject(new Error("The bank is closed."));
    const { pages, seal, start, wake } = await watchedBy(["ann"], rule, { body });
    const [ann] = pages;
    await start("second");
    const [second] = await seal.pending({ thread: "second" });
    await approve(ann);
    await wake().catch(() => {});
    await outcome(ann, "Failed");
    await open(ann, second.url);
    await approve(ann);
    await wake(undefined, "second");
    await outcome(ann, "Refused");
    expect(await cardText(ann)).toContain("This call would pass the limit");
  });

  test("its approval lapsed", async () => {
    const [ann] = (await watchedBy(["ann"], PASSKEY)).pages;
    await approve(ann);
    expect(await cardText(ann)).toContain("It has not run yet.");
    skipAhead(2 * 3_600_000);
    await outcome(ann, "Expired");
    expect(await cardText(ann)).toContain("It was approved, but its agent did not take it up in time.");
  });

  test("its delegation was revoked", async () => {
    const { service, store, signIn } = await openTeam();
    const { seal, start, wake, runs } = bank(PASSKEY, { service });
    await start();
    const ann = await approverAt((await seal.pending())[0].url, store.home, "ann");
    await approve(ann);
    const lead = await signIn("lead", "administrator");
    const [{ id }] = (await lead.call("delegations")).body;
    expect((await lead.signed("delegations/revoke", { id })).status).toBe(200);
    await wake();
    await outcome(ann, "Refused");
    expect(await cardText(ann)).toContain("no delegation in force");
    expect(runs).toEqual([]);
  });

  test("a grant whose script has ended is not shown as revoked", async () => {
    const { pages, id, wake, seal } = await watchedBy(["ann"], GRANTABLE);
    const [ann] = pages;
    await (await testApprover(seal)).grant(id);
    await wake();
    await outcome(ann, "Ran");
    await seal.close();
    await buttonNamed(ann, "Revoke grant").click();
    await sees(ann, "Take it that the grant still works");
    expect(await cardText(ann)).toContain("In force, when last known");
    const { url } = await commandLink(seal.home, "approve");
    await open(ann, url);
    await buttonNamed(ann, "Revoke grant").click();
    await ann.getByText("Revoked", { exact: true }).waitFor();
  });
});

describeInBrowser("an answer whose reply is lost", () => {
  test.each([
    ["Approve", undefined, "Ran", 1],
    ["Approve", 502, "Ran", 1],
    ["Reject", undefined, "Rejected", 0],
  ])("%s, HTTP %s: cannot tell, and then %s", async (press, status, result, count) => {
    const { pages, wake, runs } = await watchedBy(["ann"], PASSKEY);
    const [ann] = pages;
    const { mend } = await loseReplies(ann, { status });
    await buttonNamed(ann, press).click();
    await sees(ann, "may or may not have arrived");
    await wake();
    expect(runs).toHaveLength(count);
    await outcome(ann, "Cannot tell");
    expect(await cardText(ann)).not.toMatch(/Not approved|Not rejected/);
    await mend();
    await outcome(ann, result);
    expect(await cardText(ann)).not.toMatch(/did not count|arrived/);
  });

  test("one that never arrived can be given again", async () => {
    const [ann] = (await watchedBy(["ann"], PASSKEY)).pages;
    const { mend } = await loseReplies(ann, { delivered: false });
    await buttonNamed(ann, "Approve").click();
    await sees(ann, "may or may not have arrived");
    await mend();
    await sees(ann, "Your approval has not arrived");
    await approve(ann);
  });
});

describeInBrowser("two people at once", () => {
  test("a rejection after the call has run did not count", async () => {
    const { pages, wake, runs } = await watchedBy(["ann", "bo"], PASSKEY);
    const [ann, bo] = pages;
    await holdNews(bo);
    await approve(ann);
    await wake();
    const reply = bo.waitForResponse("**/reject");
    await buttonNamed(bo, "Reject").click();
    expect(await (await reply).json()).toMatchObject({ counted: false, state: "ran" });
    await sees(bo, "Your rejection did not count");
    for (const page of pages) await outcome(page, "Ran");
    expect(await cardText(ann)).not.toContain("did not count");
    expect(runs).toHaveLength(1);
  });

  test("a rejection between an approval and its claim stands for both", async () => {
    const { pages, wake, runs } = await watchedBy(["ann", "bo"], { ...PASSKEY, approvers: ["ann", "bo"] });
    const [ann, bo] = pages;
    await holdNews(bo);
    await approve(ann);
    await bo.getByLabel("tell the agent why").fill("Wrong account.");
    await buttonNamed(bo, "Reject").click();
    await sees(ann, "Your approval did not count");
    for (const page of pages) {
      await outcome(page, "Rejected");
      expect(await cardText(page)).toContain("rejected by bo. The reason given: Wrong account.");
    }
    expect(await cardText(bo)).not.toContain("did not count");
    await wake();
    expect(runs).toEqual([]);
  });

  test("an approval after a rejection did not count", async () => {
    const [ann, bo] = (await watchedBy(["ann", "bo"], PASSKEY)).pages;
    await holdNews(ann);
    await buttonNamed(bo, "Reject").click();
    await outcome(bo, "Rejected");
    await buttonNamed(ann, "Approve").click();
    await sees(ann, "Your approval did not count");
    await outcome(ann, "Rejected");
  });

  test("a grant changes the question, and no press signs it until it is read", async () => {
    const { pages, id, seal } = await watchedBy(["ann", "bo"], { ...GRANTABLE, quorum: 3 });
    const [ann, bo] = pages;
    // Ann's press crosses the grant, and Bo's prompt is open when it arrives.
    await holdNews(ann);
    await bo.device.answerPrompts(false);
    await buttonNamed(bo, "Approve").click();
    await sees(bo, "Waiting for your passkey");
    await (await testApprover(seal, { name: "cy" })).grant(id, { calls: 2 });
    await buttonNamed(ann, "Approve").click();
    await sees(bo, "The passkey prompt was closed.");
    await bo.device.answerPrompts(true);
    await sees(ann, "Not approved");
    for (const [index, page] of pages.entries()) {
      await sees(page, "The question has changed");
      await buttonNamed(page, "Sign grant").click({ force: true });
      await page.waitForResponse(`**/requests/${id}`);
      await page.waitForResponse(`**/requests/${id}`);
      await sees(page, `${index + 1} of 3`);
      await page.getByLabel("I have read the grant").check();
      await buttonNamed(page, "Sign grant").click();
    }
    for (const page of pages) await outcome(page, "Granted");
  });

  test("only someone who can sign is offered Approve", async () => {
    const [ann, bo] = (await watchedBy(["ann", "bo"], { ...PASSKEY, approvers: ["ann"] })).pages;
    await buttonNamed(ann, "Approve").waitFor();
    await sees(bo, "This is for someone else to sign");
    expect(await buttonNamed(bo, "Approve").count()).toBe(0);
    expect(await cardText(bo)).toContain("Awaited ann");
  });
});
