// A whole agent run, one tool call a step, with MemorySaver and 2 kB outputs.
// Usage: node bench/agent-loop.js [STEPS ...]
import { randomUUID } from "node:crypto";
import { tool } from "@langchain/core/tools";
import { END, MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { createDeepAgent } from "deepagents";
import {
  createAgent,
  humanInTheLoopMiddleware,
  piiMiddleware,
  toolCallLimitMiddleware,
  toolRetryMiddleware,
} from "langchain";
import { z } from "zod";
import { createSecuredDeepAgent } from "../dist/deepagents/index.js";
import { createSeal } from "../dist/index.js";
import { scriptedModel } from "../dist/testing/index.js";
import { printTable, race, scratchFolder } from "./support/measure.js";

const row = (id, line) => `order ${id}-${line}: 3 crates, shipped on day ${line}, see "notes" for the rest\n`;
const outputOf = ({ id }) =>
  Array.from({ length: 40 }, (_, line) => row(id, line))
    .join("")
    .slice(0, 2048);
const schema = z.object({ id: z.number(), to: z.string(), note: z.string() });
const tools = ["read", "write"].map((name) => tool(outputOf, { name, description: name, schema }));
const seal = createSeal({
  home: scratchFolder(),
  policy: {
    tools: {
      read: { risk: "read", allow: { id: { min: 0 } } },
      write: {
        risk: "write",
        destinations: ["to"],
        allow: { id: { min: 0 } },
        autoApprove: { note: { maxLength: 100 } },
      },
    },
  },
});

const builtIns = () => [
  humanInTheLoopMiddleware({ interruptOn: { drop: true } }),
  piiMiddleware("email", { strategy: "redact", applyToToolResults: true }),
  toolCallLimitMiddleware({ runLimit: 10_000 }),
  toolRetryMiddleware({ maxRetries: 2 }),
];

const asAgent = (middleware) => (model, checkpointer) =>
  createAgent({ model, tools, middleware, checkpointer });
const asGraph = (toolNode) => (model, checkpointer) =>
  new StateGraph(MessagesAnnotation)
    .addNode("model", async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
    .addNode("tools", toolNode)
    .addEdge(START, "model")
    .addConditionalEdges("model", toolsCondition, ["tools", END])
    .addEdge("tools", "model")
    .compile({ checkpointer });

const asDeep = (create, more) => (model, checkpointer) => create({ model, tools, checkpointer, ...more });

function loop(build, name, steps) {
  const checkpointer = new MemorySaver();
  const turns = Array.from({ length: steps }, (_, id) => ({
    name,
    args: { id, to: "bob@team.example", note: `step ${id}` },
  }));
  const agent = build(scriptedModel(turns), checkpointer);
  return async () => {
    const thread_id = randomUUID();
    const { messages } = await agent.invoke(
      { messages: "Mail bob@team.example." },
      { configurable: { thread_id }, recursionLimit: 1e5 },
    );
    const ran = messages.filter(({ type, status }) => type === "tool" && status !== "error").length;
    if (ran !== steps) throw new Error(`Only ${ran} of ${steps} calls ran.`);
    await checkpointer.deleteThread(thread_id);
  };
}

const rows = [];
for (const steps of process.argv.length > 2 ? process.argv.slice(2).map(Number) : [60, 600]) {
  const ms = await race(
    {
      bareAgent: loop(asAgent([]), "read", steps),
      agentReads: loop(asAgent([seal.middleware()]), "read", steps),
      agentWrites: loop(asAgent([seal.middleware()]), "write", steps),
      builtIns: loop(asAgent(builtIns()), "write", steps),
      bareDeep: loop(asDeep(createDeepAgent), "read", steps),
      deepReads: loop(asDeep(createSecuredDeepAgent, { seal }), "read", steps),
      deepWrites: loop(asDeep(createSecuredDeepAgent, { seal }), "write", steps),
      bareGraph: loop(asGraph(new ToolNode(tools)), "read", steps),
      graphReads: loop(asGraph(seal.toolNode(tools)), "read", steps),
      graphWrites: loop(asGraph(seal.toolNode(tools)), "write", steps),
    },
    steps > 100 ? { rounds: 1, warmUp: 0 } : { rounds: 21 },
  );
  for (const [way, bare, reads, writes] of [
    ["middleware", ms.bareAgent, ms.agentReads, ms.agentWrites],
    ["tool node", ms.bareGraph, ms.graphReads, ms.graphWrites],
    ["deep agent", ms.bareDeep, ms.deepReads, ms.deepWrites],
  ]) {
    rows.push({
      steps,
      way,
      "bare ms": bare,
      "reads ms": reads,
      "reads / bare": reads / bare,
      "writes ms": writes,
      "built-ins ms": ms.builtIns,
      "built-ins / writes": ms.builtIns / writes,
    });
  }
}
await seal.close();
printTable("Agent loop: audited reads, and signed durable writes", rows);
