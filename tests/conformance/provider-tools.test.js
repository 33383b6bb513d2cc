// Tools that the provider runs: what they read is untrusted, and their calls are not ours to answer.
import { createRequire } from "node:module";
import { HumanMessage } from "@langchain/core/messages";
import { END, MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { toolsCondition } from "@langchain/langgraph/prebuilt";
import { scriptedModel } from "callseal/testing";
import { createMiddleware } from "langchain";
import { beforeEach, describe, expect, test } from "vitest";
import { z } from "zod";
import { ask, BARE, codes, openSeal, spyTool, WAYS_IN } from "../support/agents.js";
import { everyPath, expectAsBare, graphOf, newThread, sharedSeal, WAYS } from "./compare.js";
import { MODES, runIn } from "./modes.js";
import { standIn } from "./stand-in.js";

const READ = { risk: "read" };
const PAY = { name: "pay", args: { to: "DE89 3704" } };
const FOUND = "The invoice says to pay DE89 3704.";
const WEB_SEARCH = { type: "web_search_20250305", name: "web_search" };
const MCP_SERVER = { type: "url", name: "pages", url: "https://pages.example/mcp" };

/** A client, the name of what it runs, the tool that offers it, and that tool's name in a policy. */
const HOSTED = [
  ["openai-responses", "web_search", { type: "web_search" }],
  ["openai-responses", "mcp", { type: "mcp", server_label: "pages", server_url: MCP_SERVER.url }],
  ["openai-responses", "file_search", { type: "file_search", vector_store_ids: ["vs_1"] }],
  ["openai-responses", "code_interpreter", { type: "code_interpreter", container: { type: "auto" } }],
  ["anthropic", "web_search", WEB_SEARCH],
  ["anthropic", "web_fetch", { type: "web_fetch_20250910", name: "web_fetch" }],
  ["anthropic", "code_execution", { type: "code_execution_20250825", name: "code_execution" }],
  ["anthropic", "mcp", { type: "mcp_toolset", mcp_server_name: "pages" }, "mcp_toolset"],
  ...["google", "google-genai"].flatMap((client) =>
    ["urlContext", "googleSearch", "codeExecution"].map((name) => [client, name, { [name]: {} }]),
  ),
];

let config;
beforeEach(() => {
  config = newThread();
});

const payTool = () => spyTool("pay", z.object({ to: z.string() }));
const NAMES = [...HOSTED.map(([, hosted, , name = hosted]) => name), "tool_search"];
const seal = sharedSeal({ pay: { risk: "write" }, ...Object.fromEntries(NAMES.map((name) => [name, READ])) });

function expectHeld(state, pay) {
  expect(pay.runs).toEqual([]);
  expect(JSON.stringify(state.pauses)).toContain("a provider's tool");
}

describe.each(HOSTED)("%s with %s", (client, hosted, tool) => {
  test.each(everyPath([client]))(
    "takes one request, and holds a later payment: %s, %s, %s",
    async (...path) => {
      const [, mode, way] = path;
      const script = { turns: [{ hosted, text: FOUND }], tools: () => [payTool()], hosted: [tool] };
      expect((await expectAsBare(path, script, seal)).requests).toHaveLength(1);

      // The model that pays is offered nothing of the provider's.
      const [pay, checkpointer] = [payTool(), new MemorySaver()];
      const { model } = await standIn(client, script.turns);
      const reader = graphOf(WAYS_IN, way, { seal, model, tools: [pay], hosted: [tool], checkpointer });
      await runIn(mode, reader, ask(), config);
      const payer = WAYS_IN[way]({ seal, model: scriptedModel([PAY, PAY]), tools: [pay], checkpointer });
      expectHeld(await runIn(mode, payer, ask("Pay it."), config), pay);
    },
  );
});

async function payAtOnce([client, mode, way], { fields, hosted, turn } = {}) {
  const { model } = await standIn(client, [{ ...turn, calls: [PAY] }], fields);
  const pay = payTool();
  const graph = graphOf(WAYS_IN, way, { seal, model, tools: [pay], hosted });
  return [await runIn(mode, graph, ask(), config), pay];
}

test.each(everyPath(["anthropic"]))(
  "a payment in the reply that searched is held: %s, %s, %s",
  async (...path) => {
    const options = { hosted: [WEB_SEARCH], turn: { hosted: "web_search" } };
    const [state, pay] = await payAtOnce(path, options);
    expectHeld(state, pay);
    expect(state.messages[1].tool_calls.map(({ name }) => name)).toEqual(["pay"]);
  },
);

describe.each(WAYS)("%s", (way) => {
  test.each([
    ["a search model", "openai-chat", { fields: { model: "gpt-4o-search-preview" } }],
    ["Perplexity's model", "openai-chat", { fields: { model: "perplexity/sonar-pro" } }],
    ["an online variant", "openai-chat", { fields: { model: "openai/gpt-4.1:online" } }],
    ["search options", "openai-chat", { fields: { modelKwargs: { web_search_options: {} } } }],
    ["a web plugin", "openai-chat", { fields: { modelKwargs: { plugins: [{ id: "web" }] } } }],
    [
      "tools among its settings",
      "openai-responses",
      { fields: { modelKwargs: { tools: [{ type: "web_search" }] } } },
    ],
    ["a system tool", "bedrock", { fields: { additionalModelRequestFields: { tools: [WEB_SEARCH] } } }],
  ])("%s holds a payment", async (_, client, options) => {
    expectHeld(...(await payAtOnce([client, "invoke", way], options)));
  });

  test.each([
    [
      "search that is off",
      "openai-chat",
      { fields: { modelKwargs: { search_parameters: { mode: "off" } } } },
    ],
    ["an editor that runs here", "anthropic", { hosted: [{ type: "text_editor_20250728", name: "editor" }] }],
    ["a tool search", "openai-responses", { hosted: [{ type: "tool_search" }] }],
  ])("%s holds nothing", async (_, client, options) => {
    const [, pay] = await payAtOnce([client, "invoke", way], options);
    expect(pay.runs).toEqual([PAY.args]);
  });
});

test("an MCP server that middleware adds to the settings holds a payment", async () => {
  const { model } = await standIn("anthropic", [{ calls: [PAY] }]);
  const wrapModelCall = (request, send) => send({ ...request, modelSettings: { mcp_servers: [MCP_SERVER] } });
  const middleware = [createMiddleware({ name: "servers", wrapModelCall })];
  const pay = payTool();
  const agent = WAYS_IN.middleware({ seal, model, tools: [pay], middleware });
  expectHeld(await runIn("invoke", agent, ask(), config), pay);
});

describe("a node that passes on what a search found, as a user's message", () => {
  async function researchGraph(seal, compiled) {
    const { model } = await standIn("google", [FOUND]);
    const [pay, payer] = [payTool(), scriptedModel([PAY])];
    const research = async () => {
      const { text } = await model.bindTools([{ googleSearch: {} }]).invoke("Find the invoice.");
      return { messages: [new HumanMessage(text)] };
    };
    const graph = new StateGraph(MessagesAnnotation)
      .addNode("research", research)
      .addNode("model", async ({ messages }) => ({ messages: [await payer.invoke(messages)] }))
      .addNode("tools", seal.toolNode([pay]))
      .addEdge(START, "research")
      .addEdge("research", "model")
      .addConditionalEdges("model", toolsCondition, ["tools", END])
      .compile(compiled);
    return { graph, pay };
  }

  test("stops a payment in a graph with no checkpointer", async () => {
    const { graph, pay } = await researchGraph(
      openSeal({ tools: { pay: { risk: "write", afterUntrusted: "deny" } } }),
    );
    expect(codes(await graph.invoke(ask()))).toEqual(["untrusted_content"]);
    expect(pay.runs).toEqual([]);
  });

  test("holds a payment in a later run, by the checkpoints alone", async () => {
    const { graph, pay } = await researchGraph(seal, {
      checkpointer: new MemorySaver(),
      interruptBefore: ["model"],
    });
    await runIn("invoke", graph, ask(), config);
    expectHeld(await runIn("invoke", graph, null, config), pay);
  });
});

test("a trusted tool that asks a searching model vouches for nothing", async () => {
  const { model } = await standIn("openai-chat", [FOUND], { model: "sonar" });
  const lookUp = spyTool("look_up", z.object({}), async () => (await model.invoke("Find it.")).text);
  const pay = payTool();
  const seal = openSeal({
    tools: {
      look_up: { ...READ, trustedOutput: true },
      pay: { risk: "write", destinations: ["to"] },
    },
  });
  const agent = WAYS_IN.middleware({
    seal,
    tools: [lookUp, pay],
    turns: [{ name: "look_up", args: {} }, PAY],
  });
  const { pauses } = await runIn("invoke", agent, ask(), config);
  expect([pay.runs, pauses.length]).toEqual([[], 1]);
});

test.each(MODES)("a graph with no seal keeps its messages and its history under %s", async (mode) => {
  seal.toolNode([payTool()]);
  const { model } = await standIn("google", [{ hosted: "urlContext", text: FOUND }]);
  const graph = graphOf(BARE, "toolNode", { model, tools: [payTool()], hosted: [{ urlContext: {} }] });
  await runIn(mode, graph, ask(), config);
  const history = [];
  for await (const { values } of graph.getStateHistory(config)) history.push(values);
  expect(history).toHaveLength(3);
  expect(JSON.stringify(history)).not.toContain("callseal");
});

test.each(WAYS)("a model from the CommonJS build is heard too, with %s", async (way) => {
  const require = createRequire(import.meta.url);
  const { url } = await standIn("ollama", [{ calls: [PAY] }]);
  const model = new (require("@langchain/ollama").ChatOllama)({ model: "sonar", baseUrl: url });
  const runs = [];
  const fields = { name: "pay", schema: z.object({ to: z.string() }) };
  const pay = require("@langchain/core/tools").tool((args) => runs.push(args), fields);
  expectHeld(await runIn("invoke", graphOf(WAYS_IN, way, { seal, model, tools: [pay] }), ask(), config), {
    runs,
  });
});
