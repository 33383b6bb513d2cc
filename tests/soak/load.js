import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { createSeal, isolatedTool } from "callseal";
import { testService } from "callseal/testing";
import { z } from "zod";
import { heapMb } from "./heap.js";
import { descriptorsOf, watchLeaks } from "./leaks.js";
import { ASK, codeOf } from "./payer.js";
import { startService, verifiedIntents } from "./support.js";

const THREADS = 200;
const CALLS_A_TURN = 10;
const MAX_GROWTH_MB = 16;
const POOL_CONNECTIONS = 9;

/** The least of each half is compared, as records that wait for their commit come and go. */
function checkFlat(whose, heaps) {
  const half = Math.ceil(heaps.length / 2);
  const [early, late] = [heaps.slice(0, half), heaps.slice(-half)].map((part) => Math.min(...part));
  assert(late - early <= MAX_GROWTH_MB, `The ${whose} heap grew: ${heaps.join(", ")} MB.`);
  return `${whose} heap from ${heaps[0]} to ${heaps.at(-1)} MB`;
}

/** Each turn of a thread has one signed write and nine reads. In one thread, one read is in a child process. */
async function load(calls, store, options, afterTurn) {
  const fields = (name) => ({ name, description: name, schema: z.object({ n: z.number() }) });
  let paid = 0;
  const tools = [
    tool(() => `paid ${++paid}`, fields("pay")),
    tool(({ n }) => `read ${n}`, fields("read")),
    isolatedTool({ ...fields("echo"), module: new URL("./echo.js", import.meta.url) }),
  ];
  const trusted = (risk) => ({ risk, trustedOutput: true });
  const rules = { pay: trusted("write"), read: trusted("read"), echo: trusted("read") };
  const seal = createSeal({ ...options, policy: { tools: rules } });
  const graph = new StateGraph(MessagesAnnotation)
    .addNode("tools", seal.toolNode(tools))
    .addEdge(START, "tools")
    .compile();
  let made = 0;
  async function turn(_, thread) {
    const toolCalls = Array.from({ length: CALLS_A_TURN }, (_, index) => ({
      name: ["pay", thread === 0 ? "echo" : "read"][index] ?? "read",
      id: `call-${++made}`,
      args: { n: made },
    }));
    const input = { messages: [...ASK.messages, new AIMessage({ content: "", tool_calls: toolCalls })] };
    const { messages } = await graph.invoke(input, { configurable: { thread_id: `thread-${thread}` } });
    assert.deepEqual(messages.slice(2).map(codeOf), Array(CALLS_A_TURN).fill("ok"));
  }
  const heaps = [];
  while (made < calls) {
    await Promise.all(Array.from({ length: THREADS }, turn));
    heaps.push(heapMb());
    await afterTurn?.();
  }
  await seal.close();
  assert.equal((await verifiedIntents(store)).length, paid);
  return `${made} calls in ${THREADS} threads, ${checkFlat("agent's", heaps)}`;
}

export async function loadEmbedded({ calls }, store) {
  const checkLeaks = await watchLeaks();
  const summary = await load(calls, store, store);
  await checkLeaks();
  return summary;
}

export async function loadShared({ calls, scratch }, store) {
  const { apiKey, agentKey, close } = await testService(store);
  const replica = await startService(
    store,
    "--expose-gc",
    `--import=${new URL("./heap.js", import.meta.url)}`,
  );
  const [checkLeaks, descriptors] = [await watchLeaks(), descriptorsOf(replica.pid)];
  const reported = () =>
    Array.from(replica.output.stderr.matchAll(/^heap (\d+)\n/gm), ([, mb]) => Number(mb));
  async function measureService() {
    const { length } = reported();
    process.kill(replica.pid, "SIGUSR2");
    while (reported().length === length) await sleep(10);
  }
  // Two thousand calls at once can queue for longer than the default on a busy machine.
  // With `proxy` set the sockets are callseal's own to close, and not the global dispatcher's.
  const service = { url: replica.url, apiKey, agentKey, deadlineMs: 60_000, proxy: false };
  const summary = await load(calls, store, { service, home: join(scratch, "shared") }, measureService);
  await checkLeaks();
  const opened = descriptorsOf(replica.pid) - descriptors;
  assert(opened <= POOL_CONNECTIONS, `The service holds ${opened} more descriptors.`);
  assert.equal(await replica.stop(), 0);
  await close();
  return `${summary}, ${checkFlat("service's", reported())}`;
}
