import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { createSeal } from "callseal";
import { expect, onTestFinished, test, vi } from "vitest";
import { ask, openSeal, resume } from "../support/agents.js";
import { describeOnEachStore } from "../support/postgres.js";
import { as, desk, nextRequest, REFUND, user } from "./desk.js";

const secret = `whsec_${randomBytes(32).toString("base64")}`;

/** It accepts messages while `isUp`, slowly enough that a second replica would send the same one. */
async function receiver(isUp) {
  const hook = { isUp, accepted: [] };
  const server = createServer(async (request, response) => {
    const message = JSON.parse(await text(request));
    if (!hook.isUp) return response.writeHead(503).end();
    hook.accepted.push(message);
    setTimeout(() => response.end(), 600);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(hook, { webhook: { url: `http://127.0.0.1:${server.address().port}`, secret } });
}

describeOnEachStore("a seal's webhook", (newStore) => {
  test("outlives a restart, and two replicas send each message once, in order", async () => {
    const [hook, store] = [await receiver(false), await newStore()];
    const first = desk({ ...store, user, webhook: hook.webhook });
    await first.agent.invoke(ask(), as("ada"));
    const { id } = await nextRequest(first.seal);
    await first.seal.close();
    const shared = { ...store, home: first.seal.home };
    await openSeal({ tools: {} }, shared).reject(id, { reason: "Too late." });

    hook.isUp = true;
    for (const url of ["http://localhost/a", "http://localhost/b"])
      openSeal({ tools: {} }, { ...shared, url, webhook: hook.webhook });
    await vi.waitFor(() => expect(hook.accepted.at(-1)?.type).toBe("approval.decided"), 30_000);
    await new Promise((resolve) => setTimeout(resolve, 700));
    const about = { id, thread: "thread", user: "ada", summary: "Refund 90 on order A-1" };
    expect(hook.accepted).toMatchObject([
      { type: "approval.requested", data: about },
      { type: "approval.decided", data: { ...about, status: "rejected", reason: "Too late." } },
    ]);
  });
});

test("an expiry is posted as a decision", async () => {
  const { webhook, accepted } = await receiver(true);
  await desk({ user, webhook, rule: { ...REFUND, approvalTimeoutMs: 1500 } }).agent.invoke(ask(), as("ada"));
  await vi.waitFor(
    () => expect(accepted.map(({ data }) => data.status)).toEqual([undefined, "expired"]),
    20_000,
  );
});

test("an edit that its editor has answered for is not announced as waiting", async () => {
  const { webhook, accepted } = await receiver(true);
  const rule = { risk: "write", approval: "confirm", editable: ["amount"] };
  const { seal, agent, runs } = desk({ user, webhook, rule });
  await agent.invoke(ask(), as("ada"));
  await seal.confirm((await nextRequest(seal)).id, { user: "ada", edit: { amount: 60 } });
  await agent.invoke(resume(), as("ada"));
  expect(runs).toMatchObject([{ amount: 60 }]);
  // A later request's announcement falls due after any of this call's.
  await agent.invoke(ask(), as("bo", "later"));
  const posted = (thread) => accepted.filter(({ data }) => data.thread === thread);
  await vi.waitUntil(() => posted("later").length > 0 && posted("thread").length > 1, 20_000);
  expect(posted("thread").map(({ data }) => data.status)).toEqual([undefined, "edited"]);
});

test("a seal's bad webhook fails at start-up", () => {
  expect(() => createSeal({ webhook: { url: "http://localhost/", secret: "short" } })).toThrow("whsec_");
});
