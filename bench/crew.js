// A crew, beside the same agents and tasks wired by hand in LangGraph. In each task an agent makes two calls.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { tool } from "@langchain/core/tools";
import { Annotation, END, MemorySaver, START, StateGraph } from "@langchain/langgraph";
import { createAgent } from "langchain";
import { z } from "zod";
import { openSeal, StandInModel } from "./support/agents.js";
import { againstPeer } from "./support/apart.js";
import { notes, times } from "./support/inputs.js";
import { printTable } from "./support/measure.js";

const SIZES = [
  { size: 4, rounds: 7, warmUp: 5 },
  { size: 40, rounds: 3, warmUp: 0 },
];
const [PAGE, ANSWER] = [notes(2000), notes(600, 1)];
const model = new StandInModel([...times(2, (page) => ({ name: "read", args: { page } })), ANSWER]);
/** Picks the first task on the list that it is shown. */
const manager = new StandInModel([
  (messages) => ({
    name: "crew_assign",
    args: { task: /^- (\w+)/m.exec(messages.at(-1).text)[1], agent: "clerk" },
  }),
]);

function byHand({ process, tasks, tools, checkpointer }) {
  const names = Object.keys(tasks);
  const results = Annotation({ reducer: (all, more) => ({ ...all, ...more }), default: () => ({}) });
  const graph = new StateGraph(Annotation.Root({ messages: Annotation(), next: Annotation(), results }));
  const ask = async (agent, parts, config) =>
    (await agent.invoke({ messages: parts.filter(Boolean) }, config)).messages.at(-1);
  const clerk = createAgent({ model, tools });
  for (const [at, name] of names.entries()) {
    const before = process === "sequential" ? names[at - 1] : undefined;
    graph.addNode(name, async ({ messages, results }, config) => ({
      results: {
        [name]: (await ask(clerk, [messages, results[before], tasks[name].description], config)).text,
      },
    }));
    if (process === "managed") graph.addEdge(name, "manager");
    else graph.addEdge(before ?? START, name);
  }
  if (process === "managed") {
    const schema = z.object({ task: z.enum(names), agent: z.string() });
    const assign = tool(({ task }) => task, { name: "crew_assign", schema, returnDirect: true });
    const agent = createAgent({ model: manager, tools: [assign] });
    graph.addNode("manager", async ({ messages, results }, config) => {
      const board = names.filter((name) => !results[name]).map((name) => `- ${name}`);
      if (board.length === 0) return { next: END };
      return {
        next: (await ask(agent, [messages, ...Object.values(results), board.join("\n")], config)).text,
      };
    });
    graph.addEdge(START, "manager").addConditionalEdges("manager", ({ next }) => next);
  }
  return graph.compile({ checkpointer });
}

async function asCrew({ process, tools, ...options }, atEnd) {
  const { createCrew } = await import("../dist/crew/index.js");
  return createCrew({
    ...options,
    process,
    seal: await openSeal({ policy: { tools: { read: { risk: "read" } } } }, atEnd),
    agents: { clerk: { role: "Clerk", goal: "Answer tickets.", model, tools } },
    ...(process === "managed" && { manager: { model: manager } }),
  });
}

const compare = await againstPeer(import.meta.url, async ({ process, sealed }, size, atEnd) => {
  let reads = 0;
  const read = tool(() => `${reads++} ${PAGE}`, { name: "read", schema: z.object({ page: z.number() }) });
  const tasks = Object.fromEntries(
    times(size, (n) => [`ticket${n}`, { agent: "clerk", description: `Answer ticket ${n}.` }]),
  );
  const checkpointer = new MemorySaver();
  const crew = await (sealed ? asCrew : byHand)({ process, tasks, tools: [read], checkpointer }, atEnd);
  return async () => {
    const thread_id = randomUUID();
    reads = 0;
    const { results } = await crew.invoke(
      { messages: "Go." },
      { configurable: { thread_id }, recursionLimit: 1e4 },
    );
    assert.deepEqual([reads, ...Object.values(results)], [2 * size, ...times(size, () => ANSWER)]);
    await checkpointer.deleteThread(thread_id);
  };
});

const rows = [];
for (const process of ["sequential", "parallel", "managed"])
  rows.push(...(await compare({ process }, SIZES)));
printTable("A crew beside a hand-built graph. The size is the number of tasks", rows);
