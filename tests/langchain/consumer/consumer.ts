// Compiled, never run. Each `@ts-expect-error` shows that a type has not decayed to `any`.
import {
  Annotation,
  Command,
  MemorySaver,
  MessagesAnnotation,
  START,
  StateGraph,
} from "@langchain/langgraph";
import { createSeal, createSecuredAgent, type Policy, withPolicy } from "callseal";
import { scriptedModel, testApprover } from "callseal/testing";
import { createAgent, createMiddleware, providerStrategy, tool, toolStrategy } from "langchain";
import { z } from "zod";

const pay = tool(({ amount }) => `Paid ${amount}.`, {
  name: "pay",
  schema: z.object({ amount: z.number() }),
});
const tools = [withPolicy(pay, { risk: "write" })];
const policy: Policy = { tools: { pay: { risk: "write", autoApprove: { amount: { max: 100 } } } } };
const model = scriptedModel([{ name: "pay", args: { amount: 1 } }, "Done."]);
const input = { messages: [{ role: "user", content: "Pay." }] };
const config = { configurable: { thread_id: "one" } };
const seal = createSeal({ policy, onApproval: ({ url }) => console.log(url) });

const agent = createAgent({ model, tools, checkpointer: new MemorySaver(), middleware: [seal.middleware()] });
const state = await seal.run(agent, input, config);
state.messages[0]?.text satisfies string | undefined;
// @ts-expect-error
state.missing;
await seal.run(agent, new Command({ resume: "wake" }), config);
await agent.invoke(input);

const State = Annotation.Root({ ...MessagesAnnotation.spec, total: Annotation<number> });
const graph = new StateGraph(State).addNode("tools", seal.toolNode(tools)).addEdge(START, "tools").compile();
(await seal.run(graph, input, config)).total satisfies number;
// @ts-expect-error
await seal.run(graph, { total: "one" });

const plain = createSecuredAgent({ model, tools, policy });
(await plain.seal.run(plain, input)).messages.length satisfies number;
// @ts-expect-error
(await plain.invoke(input)).structuredResponse;

const Total = z.object({ total: z.number() });
const bySchema = await createSecuredAgent({ model, tools, seal, responseFormat: Total }).invoke(input);
bySchema.structuredResponse.total satisfies number;
// @ts-expect-error
bySchema.structuredResponse.total satisfies string;
const byTool = createSecuredAgent({ model, tools, seal, responseFormat: toolStrategy(Total) });
(await seal.run(byTool, input)).structuredResponse.total satisfies number;
const byProvider = createSecuredAgent({ model, tools, seal, responseFormat: providerStrategy(Total) });
(await seal.run(byProvider, input)).structuredResponse.total satisfies number;

const counting = createMiddleware({
  name: "counting",
  stateSchema: z.object({ count: z.number().default(0) }),
});
const contextSchema = z.object({ user: z.string() });
const extended = createSecuredAgent({ model, tools, seal, contextSchema, middleware: [counting] });
(await seal.run(extended, input, { context: { user: "ada" } })).count satisfies number;
// @ts-expect-error
await seal.run(extended, input, { context: { user: 1 } });

// @ts-expect-error
withPolicy(pay, { risk: "harmless" });
for (const { id } of await seal.pending()) await (await testApprover(seal)).approve(id);
