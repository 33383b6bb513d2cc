// seal.toolNode in place of ToolNode. A tool that the policy does not name does not run.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { END, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { toolsCondition } from "@langchain/langgraph/prebuilt";
import { createSeal } from "callseal";
import { scriptedModel } from "callseal/testing";
import { tool } from "langchain";
import { z } from "zod";

const orders = ["A-1", "A-2"];
const schema = z.object({});
const tools = [
  tool(() => `${orders.length} orders.`, { name: "count_orders", description: "Count the orders.", schema }),
  tool(() => `Deleted ${orders.splice(0).length}.`, {
    name: "delete_orders",
    description: "Delete them.",
    schema,
  }),
];
const model = scriptedModel([{ name: "delete_orders" }, { name: "count_orders" }]).bindTools(tools);

const seal = createSeal({
  home: mkdtempSync(join(tmpdir(), "callseal-example-")),
  service: false,
  policy: { tools: { count_orders: { risk: "read" } } },
});

const graph = new StateGraph(MessagesAnnotation)
  .addNode("model", async ({ messages }) => ({ messages: [await model.invoke(seal.forModel(messages))] }))
  .addNode("tools", seal.toolNode(tools))
  .addEdge(START, "model")
  .addConditionalEdges("model", toolsCondition, ["tools", END])
  .addEdge("tools", "model")
  .compile();

const { messages } = await seal.run(graph, { messages: "How many orders are there?" });
for (const { type, text } of messages) if (type === "tool") console.log(text);

await seal.close();
rmSync(seal.home, { recursive: true });
