// Run with `npm run test:app`, which installs the example's own packages first.
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, onTestFailed, onTestFinished, test } from "vitest";
import { approve, buttonNamed, outcome } from "../pages/operator.js";
import { describeInBrowser, openBrowser } from "../support/browser.js";
import { query, startPostgres } from "../support/postgres-server.js";
import { APP, build, keygen, startShop } from "./shop.js";

let postgres;
let database;
let shop;

const refunds = async () =>
  (await query(database, "select * from refunds")).map(({ order_id, amount }) => `${order_id} ${amount}`);

async function customer(name, { url } = shop) {
  const { page } = await openBrowser();
  await page.goto(url);
  await buttonNamed(page, `Sign in as ${name}`).click();
  await page.getByLabel("Message").waitFor();
  return {
    page,
    async say(text) {
      await page.getByLabel("Message").fill(text);
      await buttonNamed(page, "Send").click();
    },
    /** Waits until the chat ends with this reply, and nothing waits. */
    hears: (text) => page.locator(".ai:last-child", { hasText: text }).waitFor(),
    card: (summary) => page.getByRole("form", { name: summary, exact: true }),
    post: (path, body) =>
      page.evaluate(
        async ([path, body]) => {
          const response = await fetch(path, { method: "POST", body: JSON.stringify(body) });
          return { status: response.status, text: await response.text() };
        },
        [path, body],
      ),
  };
}

/** Enrols a manager as the example's README says, and opens the waiting request in the console. */
async function manager({ url, invite, callseal } = shop) {
  const { page } = await openBrowser();
  await page.goto(await invite("--name", "Manager"));
  await buttonNamed(page, "Create passkey").click();
  await outcome(page, "Passkey enrolled");
  await callseal("groups", "add", "managers", "Manager");
  await page.goto(`${url}/approvals`);
  await buttonNamed(page, "Sign in with passkey").click();
  await page.getByRole("link", { name: "Review" }).click();
  return page;
}

/** The id that the customer's page would answer. */
async function idOf(card) {
  const page = card.page();
  await page.route("**/api/requests/*", (route) => route.abort(), { times: 1 });
  const [request] = await Promise.all([
    page.waitForRequest("**/api/requests/*"),
    buttonNamed(card, "Cancel").click(),
  ]);
  await card.getByText("The shop cannot be reached").waitFor();
  return request.url().split("/").at(-1);
}

test("the example's lock file has callseal's dependencies, and names no registry", () => {
  const lock = readFileSync(join(APP, "package-lock.json"), "utf8");
  const { dependencies } = JSON.parse(readFileSync(join(APP, "../../package.json"), "utf8"));
  const advice = "Run `npm update callseal` in examples/support-app";
  expect(JSON.parse(lock).packages["node_modules/callseal"].dependencies, advice).toEqual(dependencies);
  expect(lock.match(/"resolved": .*/g)).toEqual(['"resolved": "file:../..",']);
});

describeInBrowser("the support app, as two replicas on PostgreSQL", () => {
  beforeAll(async () => {
    // The example is installed without scripts, which saves compiling this addon a second time.
    const addon = "node_modules/better-sqlite3";
    cpSync(join(APP, "../..", addon), join(APP, addon), { recursive: true });
    const [built, key] = await Promise.all([build(), keygen()]);
    expect(built).not.toMatch(/warning|telemetry/i);
    postgres = await startPostgres();
    database = await postgres.newDatabase();
    shop = await startShop(2, { CALLSEAL_DATABASE: database, CALLSEAL_KEY: key });
  }, 600_000);
  afterAll(async () => {
    await shop?.stop();
    await postgres?.stop();
  });
  beforeEach(async () => {
    onTestFailed(() => console.error(shop.log()));
    await query(database, "do $$ begin delete from refunds; exception when undefined_table then end $$");
  });

  test("a small refund just runs, its reply streams, and markup stays text", async () => {
    const a = await customer("Customer A");
    const text = "Refund $15 on order A-1001 <img src=x>";
    await a.say(text);
    await a.hears("I have refunded $15 on order A-1001.");
    await a.page.getByText("A-1001 · $30 refundable").waitFor();
    expect(await a.page.locator(".human").allTextContents()).toEqual([text]);
    expect(await refunds()).toEqual(["A-1001 15"]);

    await a.say("Refund $31 on order A-1001");
    await a.hears("That is more than is left.");
    await buttonNamed(a.page, "Send").click({ trial: true });
    const lines = (await a.post("/api/chat", { text: "Hello" })).text.trim().split("\n");
    const words = lines.flatMap((line) => JSON.parse(line).words || []);
    expect(words.slice(0, 3)).toEqual(["I ", "can ", "help "]);
    expect(await refunds()).toEqual(["A-1001 15"]);
  });

  test("the customer confirms, edits, cancels or talks past a larger one", async () => {
    const a = await customer("Customer A");
    async function ask(amount) {
      await a.say(`Refund $${amount} on order A-1002`);
      const card = a.card(`Refund $${amount} on order A-1002`);
      await card.waitFor();
      return card;
    }
    const first = await ask(50);
    expect(await refunds()).toEqual([]);
    await a.page.reload();
    await buttonNamed(first, "Confirm $50").click();
    await a.hears("I have refunded $50");

    const second = await ask(100);
    await second.getByLabel("Amount").fill("40");
    await buttonNamed(second, "Confirm $40").click();
    await a.hears("I have refunded $40");

    await buttonNamed(await ask(60), "Cancel").click();
    await a.hears("The customer cancelled it.");

    const id = await idOf(await ask(70));
    await a.say("Never mind");
    await a.hears("I can help with refunds.");
    expect((await a.post(`/api/requests/${id}`, { answer: "confirm" })).status).toBe(409);
    expect(await refunds()).toEqual(["A-1002 50", "A-1002 40"]);
  });

  test("a manager rejects the largest with a reason, or signs it, and the customer cannot", async () => {
    const b = await customer("Customer B");
    await b.say("Refund $720 on order B-2002");
    const id = await idOf(b.card("Refund $720 on order B-2002"));
    expect((await b.post(`/api/requests/${id}`, { answer: "confirm" })).status).toBe(409);

    const page = await manager();
    await page.getByLabel("tell the agent why").fill("Send the monitor back first.");
    await buttonNamed(page, "Reject").click();
    await b.hears("Send the monitor back first.");
    expect(await refunds()).toEqual([]);

    await b.say("Refund $600 on order B-2002");
    await b.card("Refund $600 on order B-2002").getByText("Waiting for a manager").waitFor();
    await page.goto(`${shop.url}/approvals`);
    await page.getByRole("link", { name: "Review" }).click();
    await approve(page);
    await b.hears("I have refunded $600");
    expect(await refunds()).toEqual(["B-2002 600"]);
  });

  test("another customer, or a visitor, can see and answer none of it", async () => {
    const [a, b] = [await customer("Customer A"), await customer("Customer B")];
    await a.say("Refund $80 on order A-1003");
    const card = a.card("Refund $80 on order A-1003");
    const path = `/api/requests/${await idOf(card)}`;

    const seen = await b.post("/api/chat", { thread_id: "support:customer-a", user: { id: "customer-a" } });
    expect(seen.text).toContain("B-2001");
    expect(seen.text).not.toMatch(/A-100|customer-a/);
    for (const body of [{ answer: "confirm" }, { answer: "confirm", amount: 5 }, { answer: "cancel" }]) {
      expect((await b.post(path, body)).status).toBe(409);
    }
    await b.say("Refund $10 on order A-1003");
    await b.hears("I cannot find order A-1003");

    await buttonNamed(b.page, "Sign out").click();
    await buttonNamed(b.page, "Sign in as Customer B").waitFor();
    expect((await b.post("/api/chat", {})).status).toBe(401);
    expect((await b.post(path, { answer: "confirm" })).status).toBe(401);
    expect(await refunds()).toEqual([]);

    await buttonNamed(card, "Confirm $80").click();
    await a.hears("I have refunded $80");
    expect(await refunds()).toEqual(["A-1003 80"]);
  });

  test("with no settings, it runs on the embedded store", async () => {
    const laptop = await startShop(1, {});
    onTestFinished(laptop.stop);
    const a = await customer("Customer A", laptop);
    await a.say("Refund order A-1003");
    await a.card("Refund $640 on order A-1003").waitFor();
    await approve(await manager(laptop));
    await a.hears("I have refunded $640");
    expect(await refunds()).toEqual([]);
  });

  test("a replica killed during the pause loses nothing", async () => {
    const a = await customer("Customer A");
    await a.say("Refund $90 on order A-1003");
    const card = a.card("Refund $90 on order A-1003");
    await card.waitFor();
    const before = await a.page.locator(".bubble").allTextContents();
    await shop.killChatReplica();

    await buttonNamed(card, "Confirm $90").click();
    await a.hears("I have refunded $90");
    expect((await a.page.locator(".bubble").allTextContents()).slice(0, -1)).toEqual(before);
    expect(await refunds()).toEqual(["A-1003 90"]);
  });
});
