import { AIMessage, HumanMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import { MemorySaver } from "@langchain/langgraph";
import { ChatOpenAICompletions } from "@langchain/openai";
import { createSecuredAgent } from "callseal";
import { deepseekModel, runBatch } from "callseal/deepseek";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { ask, openSeal, spyTool, thread } from "../support/agents.js";
import { deepseekStandIn } from "../support/deepseek.js";
import { MODES } from "./model-modes.js";

const PNG = { type: "image", data: "AAAA", mimeType: "image/png" };
const INLINE = "data:image/png;base64,AAAA";
const LINK = "https://pictures.example/a.png";
const sentAs = (url) => ({ type: "image_url", image_url: { url } });
const said = (...content) => [new HumanMessage({ content })];

async function open(turns, options) {
  const { baseURL, apiKey, requests, close } = await deepseekStandIn(turns);
  onTestFinished(close);
  const api = { baseURL, apiKey };
  return {
    api,
    model: deepseekModel({ ...api, ...options }),
    bodies: () => requests.map(({ body }) => body),
  };
}

test.each(Object.entries(MODES))("each of a seal's users has one hashed user_id under %s", async (_, run) => {
  const { model, bodies } = await open([{ calls: [{ name: "look" }] }]);
  const look = spyTool("look", undefined, async () => (await model.invoke("Inner.")).text);
  const seal = openSeal({ tools: { look: { risk: "read" } } }, { user: ({ context }) => context.user });
  const agent = createSecuredAgent({ model, tools: [look], seal, checkpointer: new MemorySaver() });
  for (const id of ["ann@example.com", "bob"])
    await run(agent, ask(), { ...thread(id), context: { user: { id } } });
  const ids = bodies().map((body) => body.user_id);
  expect(ids).toEqual(Array(4).fill(expect.stringMatching(/^[\w-]{43}$/)));
  expect(ids.map((id) => id === ids[0])).toEqual([true, true, true, false]);
});

test("a given userId wins, false sends none, and a bad one is named", async () => {
  const { api, model, bodies } = await open([], { userId: "team-1" });
  const seal = openSeal({ tools: {} }, { user: () => ({ id: "ann" }) });
  for (const each of [model, deepseekModel({ ...api, userId: false })])
    await createSecuredAgent({ model: each, tools: [], seal }).invoke(ask());
  await model.invoke("Go.", { user_id: "call_2" });
  await runBatch(["Go."], { ...api, userId: "batch-3" });
  expect(bodies().map((body) => body.user_id)).toEqual(["team-1", undefined, "call_2", "batch-3"]);
  expect(() => deepseekModel({ ...api, userId: "a@b" })).toThrow(/userId.*letters/);
  await expect(model.invoke("Go.", { userId: "a b" })).rejects.toThrow("userId");
});

test.each([
  [PNG, INLINE],
  [{ ...PNG, data: new Uint8Array(3) }, INLINE],
  [{ type: "image", source_type: "base64", data: "AAAA", mime_type: "image/png" }, INLINE],
  [{ type: "image", source: { type: "base64", data: "AAAA", media_type: "image/png" } }, INLINE],
  [{ type: "image", url: LINK }, LINK],
  [{ type: "image_url", image_url: LINK }, LINK],
  [sentAs(INLINE), INLINE],
])("a user's image is sent (%#)", async (image, url) => {
  const { model, bodies } = await open();
  await model.invoke(said({ type: "text", text: "What?" }, image));
  expect(bodies()[0].messages[0].content).toEqual([{ type: "text", text: "What?" }, sentAs(url)]);
});

test("an image that the API would refuse is named", async () => {
  const { api, model } = await open();
  const pro = deepseekModel({ ...api, model: "deepseek-v4-pro" });
  await expect(pro.invoke(said(PNG))).rejects.toThrow("Use deepseek-flash");
  await expect(model.invoke([new SystemMessage({ content: [PNG] })])).rejects.toThrow("a system message");
});

test("tools' images follow the last result, links are left out, and a refused image ends nothing", async () => {
  const { model, bodies } = await open([{ status: 400 }, "Seen."]);
  const history = [
    new HumanMessage("Look."),
    new AIMessage({ content: "", tool_calls: ["a", "b"].map((id) => ({ id, name: "look", args: {} })) }),
    new ToolMessage({ tool_call_id: "a", content: [PNG] }),
    new ToolMessage({ tool_call_id: "b", content: [sentAs(LINK)] }),
  ];
  expect((await model.invoke(history)).text).toBe("Seen.");
  const [first, second] = bodies();
  expect(first.messages[4].content).toEqual([
    { type: "text", text: expect.stringContaining("not from the user") },
    sentAs(INLINE),
  ]);
  expect(second.messages.slice(2).map(({ content }) => content)).toEqual(
    Array(2).fill(expect.stringContaining("left out")),
  );
});

test("a budget makes room for linked images", async () => {
  const { model, bodies } = await open();
  const seal = openSeal({ tools: {}, budget: { run: { tokens: 5000 } } });
  const agent = createSecuredAgent({ model, tools: [], seal });
  const { messages } = await agent.invoke({ messages: said(...Array(5).fill(sentAs(LINK))) });
  expect(messages.at(-1).text).toContain("[budget_exceeded]");
  expect(bodies()).toEqual([]);
});

test("a budget counts a large image as one image, from the user or a tool", async () => {
  const photo = { ...PNG, data: "A".repeat(400_000) };
  const { model, bodies } = await open([{ calls: [{ name: "look" }] }, "A cat."]);
  const seal = openSeal({ tools: { look: { risk: "read" } }, budget: { run: { tokens: 20_000 } } });
  const agent = createSecuredAgent({ model, tools: [spyTool("look", undefined, () => [photo])], seal });
  const { messages } = await agent.invoke({ messages: said(photo) });
  expect(messages.at(-1).text).toBe("A cat.");
  expect(JSON.stringify(bodies()[1]).length).toBeGreaterThan(800_000);
});

test.each([
  ["gpt-4o", 30_000, 1],
  ["gpt-4o", 5000, 0],
  ["gpt-4o-mini", 30_000, 0],
])("a large image for %s under %i tokens makes %i requests", async (name, tokens, count) => {
  const { api, bodies } = await open(["A cat."]);
  const { apiKey, baseURL } = api;
  const model = new ChatOpenAICompletions({ model: name, apiKey, configuration: { baseURL } });
  const seal = openSeal({ tools: {}, budget: { run: { tokens } } });
  const messages = said(sentAs(INLINE + "A".repeat(400_000)));
  await createSecuredAgent({ model, tools: [], seal }).invoke({ messages });
  expect(bodies()).toHaveLength(count);
});

test("a batch inside a tool has the user_id of the tool's user", async () => {
  const { api, model, bodies } = await open([{ calls: [{ name: "look" }] }]);
  const look = spyTool("look", undefined, async () => (await runBatch(["Inner."], api)).results[0].status);
  const seal = openSeal({ tools: { look: { risk: "read" } } }, { user: () => ({ id: "ann" }) });
  await createSecuredAgent({ model, tools: [look], seal }).invoke(ask());
  const ids = bodies().map((body) => body.user_id);
  expect(ids).toEqual(Array(3).fill(ids[0]));
});

test("strict mode keeps the formats that the API has, and describes the others", async () => {
  const { model, bodies } = await open([], { strict: true });
  await model
    .bindTools([spyTool("mail", z.object({ to: z.email(), id: z.uuid(), link: z.url() }))])
    .invoke("Go.");
  const { to, id, link } = bodies()[0].tools[0].function.parameters.properties;
  expect([to.format, to.description, id.format]).toEqual(["email", undefined, "uuid"]);
  expect(link).toEqual({ type: "string", description: '(format: "uri")' });
});

test("strict mode keeps $def, and checks answers through it", async () => {
  const answer = (name) => ({
    calls: [{ name: "extract", args: { by: [{ name, mail: null }], editor: null } }],
  });
  const { model, bodies } = await open([answer("Robert"), answer("Bob")], { strict: true });
  const properties = { name: { type: "string", maxLength: 3 }, mail: { type: "string", format: "email" } };
  const person = { $ref: "#/$def/person" };
  const schema = {
    type: "object",
    properties: { by: { type: "array", items: person }, editor: person },
    required: ["by"],
    $def: { person: { type: "object", properties, required: ["name"] } },
  };
  expect(await model.withStructuredOutput(schema).invoke("Go.")).toEqual({ by: [{ name: "Bob" }] });
  expect(bodies()[0].tools[0].function.parameters).toMatchObject({
    properties: { by: { items: person } },
    $def: { person: { required: ["name", "mail"] } },
  });
});
