import { expect, test } from "vitest";
import { buttonNamed, outcome } from "../pages/operator.js";
import { replies } from "../support/agents.js";
import { describeInBrowser } from "../support/browser.js";
import { describeOnEachStore } from "../support/postgres.js";
import { eventually, itemsOf, matching, openShop, refund } from "./shop.js";

const refunds = (count) => Array.from({ length: count }, (_, n) => refund(100 + n, `B-${n}`));

describeOnEachStore("the inbox's API", (newStore) => {
  test("search and filters narrow what the member may answer", async () => {
    const { call, signIn, approve } = await openShop(await newStore());
    const [approver, lead, auditor] = [
      await signIn("on-call", "approver"),
      await signIn("lead", "administrator"),
      await signIn("audit", "auditor"),
    ];
    await call(refund(30, 'É "100%"'), { thread: "one" });
    const closing = await call({ name: "close_account", args: {} }, { thread: "two", user: "customer-2" });
    await call({ name: "wire", args: {} }, { thread: "three" });
    await approve(approver, closing.id);
    const threads = async (member, query) =>
      (await member.call(`inbox?${new URLSearchParams(query)}`)).body.rows.map((row) => row.thread);

    expect(await threads(lead)).toEqual(["one", "two", "three"]);
    expect(await threads(approver)).toEqual(["one", "two"]);
    expect((await auditor.call("inbox")).body.rows ?? []).toEqual([]);
    for (const [query, found] of [
      [{ search: 'REFUND é "100%' }, ["one"]],
      [{ search: "customer-2" }, ["two"]],
      [{ search: "three" }, []],
      [{ tool: "close_account" }, ["two"]],
      [{ user: "customer-1" }, ["one"]],
      [{ agent: "another" }, []],
      [{ signable: "yes" }, ["one"]],
    ])
      expect(await threads(approver, query), JSON.stringify(query)).toEqual(found);
    expect((await approver.call("inbox?user=customer-2")).body).toMatchObject({
      waiting: 2,
      found: 1,
      tools: ["close_account", "refund"],
      rows: [{ signed: 1, quorum: 2, signedByYou: true }],
    });
    for (const query of ["after=%00", "colour=red", "signable=no"])
      expect((await approver.call(`inbox?${query}`)).status).toBe(400);
  });

  test("a request's turn holds the calls that paused with it, and no other thread's", async () => {
    const { call, core } = await openShop(await newStore());
    const [{ ids }, other] = [await call(refunds(3)), await call(refund(30), { thread: "other" })];
    const turnOf = async (id) =>
      (await core.requests.turn(id)).map((each) => `${each.id} ${each.state}`).sort();
    expect(await turnOf(ids[1])).toEqual(ids.map((id) => `${id} waiting`).sort());
    expect(await turnOf(other.id)).toEqual([`${other.id} waiting`]);
  });

  test("pages hold each request once, and go on from one that was answered", async () => {
    const { call, signIn, core } = await openShop(await newStore());
    const lead = await signIn("lead", "administrator");
    const { ids } = await call(refunds(53));
    const one = (await lead.call("inbox")).body;
    const last = one.rows.at(-1).id;
    await core.requests.reject(last, "lead");
    const two = (await lead.call(`inbox?after=${last}`)).body;
    expect([one.rows.length, two.skipped, two.waiting]).toEqual([50, 49, 52]);
    expect([...one.rows, ...two.rows].map(({ id }) => id).sort()).toEqual(ids.sort());
  });
});

describeInBrowser("the inbox", () => {
  test("rows arrive live, and Next and Back keep the search and the place", async () => {
    const { call, browseAs } = await openShop();
    const page = await browseAs("on-call", "approver");
    const rows = itemsOf(page, "Requests");
    await call(refund(30, "<img src=x>"), { thread: "ticket-7", user: "customer-9" });
    await eventually(rows).toEqual([
      expect.stringMatching(/Refund 30 on order .*<img src=x>.*for customer-9.*thread ticket-7/),
    ]);
    await call(refunds(20));
    await eventually(() => page.locator("nav .inbox-count").textContent()).toBe("21");
    await page.getByLabel("Search").pressSequentially("order b-");
    await page.getByText("21 requests waiting, 20 matching").waitFor();
    const orders = (await rows()).map((text) => /B-\d+/.exec(text)[0]);

    const last = page.getByRole("link", { name: "Review" }).last();
    await last.scrollIntoViewIfNeeded();
    const scroll = await page.evaluate(() => scrollY);
    expect(scroll).toBeGreaterThan(500);
    await last.click();
    await page.locator(".request").getByText(orders[19], { exact: true }).first().waitFor();
    await buttonNamed(page, "Next request").click();
    await page.locator(".request").getByText(orders[0], { exact: true }).first().waitFor();
    await page.goBack();
    await eventually(() => page.evaluate(() => scrollY)).toBe(scroll);
    expect(await last.evaluate((link) => link === document.activeElement)).toBe(true);
    await page.reload();
    expect(await page.getByLabel("Search").inputValue()).toBe("order b-");
    await eventually(rows).toHaveLength(20);
  });

  test("an approver signs one request, rejects the next under their own name, and finds none left", async () => {
    const { call, browseAs, callseal, refunds: runs } = await openShop();
    const calls = [await call(refund(30), { thread: "one" }), await call(refund(40), { thread: "two" })];
    const page = await browseAs("on-call", "approver");
    await page.getByRole("link", { name: "Review" }).first().click();
    await buttonNamed(page, "Approve").click();
    await outcome(page, "Approved");
    await calls[0].resume();
    await outcome(page, "Ran");
    await buttonNamed(page, "Next request").click();
    await page.getByText("Refund 40").waitFor();
    await buttonNamed(page, "Reject").click();
    await outcome(page, "Rejected");
    await buttonNamed(page, "Next request").click();
    await page.getByText("Nothing is waiting").waitFor();
    await calls[1].resume();
    expect(runs).toEqual([{ order: "A-1", amount: 30 }]);
    expect((await callseal("audit", "show", "--thread", "two")).stdout).toMatch(/"rejected".*"by":"on-call"/);
  });

  test("Approve is offered by who is signed in, and not to one who has signed or is not named", async () => {
    const { call, browseAs, signIn } = await openShop();
    await signIn("treasurer", "approver");
    const page = await browseAs("lead", "administrator");
    const review = async (name) => {
      const { id } = await call({ name, args: {} }, { thread: name });
      // Otherwise the last passkey that this browser used would tell the same.
      await page.evaluate(() => localStorage.clear());
      await page.goto(`${page.url().split("#")[0]}#inbox/${id}`);
      await page.reload();
    };
    await review("wire");
    await page.getByText("You are signed in as lead, who cannot sign").waitFor();
    expect(await buttonNamed(page, "Approve").count()).toBe(0);
    await review("close_account");
    await buttonNamed(page, "Approve").click();
    await page.getByText("You have signed").waitFor();
    expect(await buttonNamed(page, "Approve").count()).toBe(0);
  });

  test("an approval whose signer was removed does not read as good, in the inbox or in Activity", async () => {
    const { call, browseAs, signIn, approve, callseal, refunds: runs } = await openShop();
    const [page, { id, resume }] = [await browseAs("lead", "administrator"), await call(refund(30))];
    await approve(await signIn("ann", "approver"), id);
    const [address] = page.url().split("#");
    await page.goto(`${address}#inbox/${id}`);
    await outcome(page, "Approved");
    expect((await callseal("people", "remove", "ann")).status).toBe(0);
    await outcome(page, "Its approval no longer holds");
    await page.goto(`${address}#activity`);
    await eventually(itemsOf(page, "Calls")).toEqual(matching("it will be refused"));
    await resume();
    expect(runs).toEqual([]);
  });

  test("rejecting several says what came of each, when one is too late and replies are lost", async () => {
    const { call, browseAs, signIn, approve, core, refunds: runs } = await openShop();
    const [page, lead] = [await browseAs("on-call", "approver"), await signIn("lead", "administrator")];
    const calls = {};
    for (const name of ["plain", "late", "beaten", "unanswered", "unsent", "spared"])
      calls[name] = await call(refund(30, name), { thread: name });
    const onReject = (name, handle) => page.route(`**/requests/${calls[name].id}/reject`, handle);
    await onReject("late", async (route) => {
      await approve(lead, calls.late.id);
      await calls.late.resume();
      await route.continue();
    });
    await onReject("beaten", (route) =>
      core.requests.reject(calls.beaten.id, "lead").then(() => route.continue()),
    );
    await onReject("unanswered", (route) => route.fetch().then(() => route.abort()));
    await onReject("unsent", (route) => route.abort());

    await page.getByLabel("Select these 6").check();
    await page.getByRole("checkbox", { name: "spared" }).uncheck();
    await page.getByLabel("Reason").fill("Duplicates.");
    await buttonNamed(page, "Reject 5 requests").click();
    await page.getByText("You rejected 2 of 5 requests").waitFor();
    expect(await page.getByRole("region", { name: "Rejections" }).locator("li").allTextContents()).toEqual(
      [
        /^Did not count.*late/,
        /^Did not count.*beaten.*rejected by lead/,
        /^Cannot tell.*unsent.*waits for a signature/,
        /^Rejected.*plain/,
        /^Rejected.*unanswered/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
    await eventually(itemsOf(page, "Requests")).toEqual(matching("unsent", "spared"));
    expect(replies(await calls.plain.resume())[0].content).toContain("Duplicates.");
    expect(runs).toEqual([{ order: "late", amount: 30 }]);
  });
});
