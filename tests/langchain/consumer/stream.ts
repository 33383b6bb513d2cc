import { MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { createSeal } from "callseal";
import { scriptedModel } from "callseal/testing";
import { createAgent } from "langchain";

const seal = createSeal();
const agent = createAgent({ model: scriptedModel([]), middleware: [seal.middleware()] });
const graph = new StateGraph(MessagesAnnotation)
  .addNode("idle", () => ({}))
  .addEdge(START, "idle")
  .compile();
const input = { messages: [{ role: "user", content: "Hello." }] };

for await (const [mode, chunk] of await seal.stream(agent, input, { streamMode: ["values", "messages"] })) {
  (mode === "values" ? chunk.messages[0]?.text : chunk[0].text) satisfies string | undefined;
}
for await (const [path, state] of await seal.stream(graph, input, {
  streamMode: "values",
  subgraphs: true,
})) {
  path satisfies string[];
  state.messages.length satisfies number;
  // @ts-expect-error The state has no such field.
  state.missing;
}
for await (const bytes of await seal.stream(agent, input, { encoding: "text/event-stream" })) {
  bytes satisfies Uint8Array;
}
