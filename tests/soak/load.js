import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { createSeal, isolatedTool } from "callseal";
import { z } from "zod";
import { ASK, codeOf } from "./payer.js";
import { runProgram, verifiedIntents } from "./support.js";

const THREADS = 200;
const CALLS_A_TURN = 10;
const MAX_GROWTH_MB = 16;

const descriptors = () => readdirSync("/proc/self/fd").length;
const children = () => readFileSync(`/proc/self/task/${process.pid}/children`, "utf8");

function heapMb() {
  globalThis.gc();
  return Math.round(process.memoryUsage().heapUsed / 2 ** 20);
}

/** Each turn of a thread has one signed write and nine reads. In one thread, one read is in a child process. */
export async function load({ calls }, store) {
  // Node keeps one spare descriptor from its first pipe on.
  await runProgram("true");
  const before = { descriptors: descriptors(), children: children() };
  const fields = (name) => ({ name, description: name, schema: z.object({ n: z.number() }) });
  let paid = 0;
  const tools = [
    tool(() => `paid ${++paid}`, fields("pay")),
    tool(({ n }) => `read ${n}`, fields("read")),
    isolatedTool({ ...fields("echo"), module: new URL("./echo.js", import.meta.url) }),
  ];
  const trusted = (risk) => ({ risk, trustedOutput: true });
  const rules = { pay: trusted("write"), read: trusted("read"), echo: trusted("read") };
  const seal = createSeal({ ...store, policy: { tools: rules } });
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
  }
  await seal.close();
  // The least of each half, as records that wait for their commit come and go.
  const half = Math.ceil(heaps.length / 2);
  const [early, late] = [heaps.slice(0, half), heaps.slice(-half)].map((part) => Math.min(...part));
  assert(late - early <= MAX_GROWTH_MB, `The heap grew: ${heaps.join(", ")} MB.`);
  assert.equal(children(), before.children, "A child process is left.");
  assert(descriptors() <= before.descriptors, `Descriptors: ${before.descriptors}, then ${descriptors()}.`);
  assert.equal((await verifiedIntents(store)).length, paid);
  return `${made} calls in ${THREADS} threads, heap ${heaps[0]} MB at first and ${heaps.at(-1)} MB at last`;
}
