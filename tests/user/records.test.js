import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { trace as tracing } from "@opentelemetry/api";
import { BasicTracerProvider } from "@opentelemetry/sdk-trace-base";
import { testApprover } from "callseal/testing";
import { verifyReceipt, verifyTrace } from "callseal/verify";
import { expect, onTestFinished, test, vi } from "vitest";
import { approve, enroll, open } from "../pages/operator.js";
import { get, REFUND, refund, shop } from "../rules/shop.js";
import { ask, auditLog, codes, resume } from "../support/agents.js";
import { describeInBrowser, openBrowser } from "../support/browser.js";
import { scratchFolder } from "../support/scratch.js";
import { openService } from "../support/service.js";
import { keysIn } from "../traces/support.js";
import { as, awaited, bank, PASSKEY, pay } from "./bank.js";

test("the user is in the intent, the log, the trace and each span", async () => {
  const spans = [];
  const onEnd = ({ attributes }) => spans.push(attributes["user.id"]);
  tracing.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [{ onStart() {}, onEnd }] }));
  onTestFinished(() => tracing.disable());
  const { seal, agent } = bank(PASSKEY, [pay(), { name: "missing" }]);
  const [id] = awaited(await agent.invoke(ask(), as("ada")));
  await (await testApprover(seal)).approve(id);
  await agent.invoke(resume(), as("eve"));
  await agent.invoke(resume(), as("ada"));
  expect(spans).toEqual(["ada", "eve", "ada", "ada"]);

  const trace = await seal.trace("thread");
  const dataOf = (wanted) => trace.events.find(({ kind }) => kind === wanted).data;
  expect(dataOf("policy_decision")).toMatchObject({
    user: "ada",
    passes: ["ada", "eve", "ada"].map((user) => ({ user })),
  });
  const { receipt } = dataOf("authorized_action");
  expect(receipt.intent).toMatchObject({ version: "callseal.intent.v2", user: "ada" });
  expect((await auditLog(seal)).filter(({ kind }) => kind === "call")).toMatchObject([
    { user: "ada", outcome: "paused" },
    { user: "eve", outcome: "paused", reason: "other_user" },
    { user: "ada", outcome: "ran" },
    { user: "ada", reason: "unknown_tool" },
  ]);

  const keys = await keysIn(seal.home);
  expect(await verifyTrace(trace, keys)).toMatchObject({ receipts: 1 });
  const edited = (fields) => verifyReceipt({ ...receipt, intent: { ...receipt.intent, ...fields } }, keys);
  await expect(edited({ user: "eve" })).rejects.toThrow("not the one that was signed");
  await expect(edited({ version: "callseal.intent.v1" })).rejects.toThrow("format is unknown");
});

test("a shared service announces the user, and holds the call for them", async () => {
  const received = [];
  const server = createServer(async (request, response) => {
    received.push(await json(request));
    response.end();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const secret = `whsec_${randomBytes(32).toString("base64")}`;
  const service = await openService({
    webhook: { url: `http://127.0.0.1:${server.address().port}`, secret },
  });
  const { seal, agent } = bank(PASSKEY, [pay()], { service });
  const [id] = awaited(await agent.invoke(ask(), as("ada")));
  await vi.waitFor(() => expect(received).toMatchObject([{ data: { id, user: "ada" } }]), 10_000);
  expect(await seal.pending()).toMatchObject([{ id, user: "ada" }]);
  await (await testApprover(seal)).approve(id);
  for (const user of ["eve", undefined])
    expect(awaited(await agent.invoke(resume("reject"), as(user)))).toEqual([id]);
  expect(codes(await seal.run(agent, null, as("ada")))).toEqual(["ok"]);
});

describeInBrowser("the approval page", () => {
  test("shows the user, the field that vouched for a value, and who must still sign", async () => {
    const [{ page }, home] = [await openBrowser(), scratchFolder()];
    await enroll(page, home);
    const rules = [
      { require: "args.amount < 5", else: "passkey", approvers: ["ann", "bo"] },
      { require: "args.amount < 6", else: "passkey", quorum: 2 },
    ];
    const { seal, say, refunds } = shop({ refund: { ...REFUND, rules } }, { home });
    const { agent, config } = await say([get("A-1"), refund("A-1", 9)]);
    const [{ id, url }] = await seal.pending();
    await (await testApprover(seal, { name: "ann" })).approve(id);
    await open(page, url);
    expect(await page.getByRole("region", { name: "Where each destination came from" }).innerText()).toMatch(
      /card: card_ada\s+comes from the field payments\.card of the result of get_order/,
    );
    const facts = (await page.locator(".facts").innerText()).replace(/\s+/g, " ");
    expect(await page.locator(".request header").innerText()).toContain("For ada");
    expect(facts).toContain("Signed ann Awaited any 1 person");
    await approve(page);
    await agent.invoke(resume(), config);
    expect(refunds).toHaveLength(1);
  });
});
