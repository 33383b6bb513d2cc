import { AsyncResource } from "node:async_hooks";
import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import { testApprover } from "callseal/testing";
import { toolRetryMiddleware } from "langchain";
import { expect, test, vi } from "vitest";
import { ask, resume, spyTool, thread } from "../support/agents.js";
import { AGENT, named, newQueue, other, review, sealed, TRUSTED, UNCONFINED } from "./as-bare.js";

const SIGNED = { risk: "write", approval: "passkey", trustedOutput: true };
const approveAll = async (seal) => {
  const approver = await testApprover(seal);
  for (const { id } of await seal.pending()) await approver.approve(id);
};

/** `worker` serves thread "b" directly, while it also serves as the subagent of thread "a". */
async function besideASubagent(policy) {
  const { seal, make } = sealed(AGENT, { delegate: TRUSTED, slow: TRUSTED, pay: policy });
  const queue = newQueue();
  const middleware = other({ wrapToolCall: (request, handler) => queue.add(() => handler(request)) });
  const pay = spyTool("pay");
  const slow = spyTool("slow", undefined, () => vi.waitUntil(() => queue.size, 10_000).then(() => "ok"));
  const worker = make({ tools: [pay, slow], turns: [named], middleware });
  const delegate = spyTool("delegate", undefined, () => worker.invoke(ask("slow")).then(() => "Done."));
  const first = make({ tools: [delegate], turns: [named] }).invoke(ask("delegate"), thread("a"));
  await vi.waitUntil(() => slow.runs.length, 10_000);
  await Promise.all([first, worker.invoke(ask("pay"), thread("b"))]);
  return { seal, pay, worker };
}

async function replayTools(agent, id) {
  let before;
  for await (const state of agent.graph.getStateHistory(thread(id)))
    if (state.next.includes("tools")) before = state;
  await agent.invoke(null, before.config);
}

test("a call queued behind a subagent's is replayed with no second effect", async () => {
  const { pay, worker } = await besideASubagent({ risk: "write", trustedOutput: true });
  expect(pay.runs).toHaveLength(1);
  await replayTools(worker, "b");
  expect(pay.runs).toHaveLength(1);
});

test("a call queued behind a subagent's runs on its approval", async () => {
  const { seal, pay, worker } = await besideASubagent(SIGNED);
  await approveAll(seal);
  await worker.invoke(resume(), thread("b"));
  expect({ runs: pay.runs.length, asked: (await seal.pending()).length }).toEqual({ runs: 1, asked: 0 });
});

test("a thread of its own that a tool began is replayed from outside with no second effect", async () => {
  const { make } = sealed(AGENT, { delegate: TRUSTED, pay: { risk: "write", trustedOutput: true } });
  const pay = spyTool("pay");
  const worker = make({ tools: [pay], turns: [{ name: "pay" }] });
  const detached = () =>
    AsyncLocalStorageProviderSingleton.getInstance().run(undefined, () =>
      worker.invoke(ask(), thread("job")),
    );
  const delegate = spyTool("delegate", undefined, () => detached().then(() => "Done."));
  await make({ tools: [delegate], turns: [{ name: "delegate" }] }).invoke(ask(), thread());
  await replayTools(worker, "job");
  expect(pay.runs).toHaveLength(1);
});

test.each([
  ["timed out", { timeoutMs: 20 }, () => new Promise(() => {}), []],
  [
    "failed under toolRetry",
    {},
    () => Promise.reject(new Error("Broken.")),
    [toolRetryMiddleware({ initialDelayMs: 0 })],
  ],
])("a reviewer is heard after a signed call that %s", async (_, more, body, middleware) => {
  const { seal, make } = sealed(AGENT, { act: { ...SIGNED, ...more } });
  const answers = [];
  const agent = make({
    tools: [spyTool("act", undefined, body)],
    turns: [{ name: "act" }],
    middleware: [...review(answers), ...middleware],
  });
  await agent.invoke(ask(), thread());
  await approveAll(seal);
  await agent.invoke(resume("wake"), thread());
  await agent.invoke(resume("the reviewer's answer"), thread());
  expect(answers).toEqual(["the reviewer's answer"]);
});

test.each([
  ["no queue (control)", false],
  ["a queue", true],
])("a subagent with %s keeps its caller's mark", async (_, queues) => {
  const { make } = sealed(AGENT, { fetch: { risk: "read" }, delegate: TRUSTED, act: UNCONFINED });
  const outside = new AsyncResource("queue");
  const queued = (request, handler) => outside.runInAsyncScope(handler, null, request);
  const act = spyTool("act");
  const worker = make({
    tools: [act],
    turns: [{ name: "act" }],
    middleware: queues ? other({ wrapModelCall: queued, wrapToolCall: queued }) : [],
  });
  const delegate = spyTool("delegate", undefined, () =>
    worker.invoke(ask(), thread("job")).then(() => "Done."),
  );
  await make({
    tools: [spyTool("fetch"), delegate],
    turns: [{ name: "fetch" }, { name: "delegate" }],
  }).invoke(ask(), thread());
  expect(act.runs).toEqual([]);
});
