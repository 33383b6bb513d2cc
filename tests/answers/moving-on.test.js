import { END, MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { toolsCondition } from "@langchain/langgraph/prebuilt";
import { scriptedModel, testApprover } from "callseal/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { ask, codes, resume, spyTool, thread } from "../support/agents.js";
import { openService } from "../support/service.js";
import { as, desk, nextRequest, refund, user } from "./desk.js";

const turns = [(messages) => (messages.at(-1).text === "Never mind." ? "Fine." : refund())];

test.each(["embedded", "shared"])("never mind withdraws that thread's request alone (%s)", async (kind) => {
  const { seal, agent, runs } = desk({ turns, service: kind === "shared" ? await openService() : undefined });
  await agent.invoke(ask(), thread());
  const { id, url } = await nextRequest(seal);
  await agent.invoke(ask(), thread("other"));
  const { config } = await agent.graph.getState(thread());
  await agent.invoke(ask("Never mind."), thread());
  expect(await seal.pending()).toMatchObject([{ thread: "other" }]);
  expect(await seal.wait(id)).toMatchObject({ status: "withdrawn" });
  const view = await (await fetch(new URL(`../api/requests/${id}`, url))).json();
  expect(view).toMatchObject({ status: "rejected", withdrawn: true });
  expect(codes(await agent.invoke(null, config))).toEqual(["rejected"]);
  expect(runs).toEqual([]);
});

test("a run that waits ends when its thread moves on, and does not resume it", async () => {
  const { seal, agent } = desk({ turns, way: "toolNode" });
  const invoke = vi.fn((...given) => agent.invoke(...given));
  const waiting = seal.run({ invoke }, ask(), thread());
  await vi.waitFor(() => expect(invoke).toHaveResolved(), 20_000);
  await seal.run(agent, ask("Never mind."), thread());
  expect((await waiting).__interrupt__).toHaveLength(1);
  expect(invoke).toHaveBeenCalledOnce();
});

test("a run that was aborted before it began leaves the request open", async () => {
  const { seal, agent } = desk({ turns });
  await agent.invoke(ask(), thread());
  const config = { ...thread(), signal: AbortSignal.abort() };
  await expect(seal.run(agent, ask("Never mind."), config)).rejects.toThrow("abort");
  expect((await agent.graph.getState(thread())).next).toEqual(["tools"]);
  expect(await seal.pending()).toHaveLength(1);
});

test("a hand-built graph's request is withdrawn through forModel", async () => {
  const [{ seal }, model] = [desk(), scriptedModel(turns)];
  const graph = new StateGraph(MessagesAnnotation)
    .addNode("model", async ({ messages }) => ({ messages: [await model.invoke(seal.forModel(messages))] }))
    .addNode("tools", seal.toolNode([spyTool("refund")]))
    .addEdge(START, "model")
    .addConditionalEdges("model", toolsCondition, ["tools", END])
    .addEdge("tools", "model")
    .compile({ checkpointer: new MemorySaver() });
  await graph.invoke(ask(), thread());
  const { id } = await nextRequest(seal);
  await graph.invoke(ask("Never mind."), thread());
  expect(await seal.wait(id)).toMatchObject({ status: "withdrawn" });
});

test("the same script again shows the same link and carries on, as does an early resume", async () => {
  const written = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => written.mockRestore());
  const options = { turns, user, checkpointer: new MemorySaver(), onApproval: undefined };
  const first = desk(options);
  await first.agent.invoke(ask(), as("ada"));
  const { id } = await nextRequest(first.seal);
  const links = () => written.mock.calls.filter(([text]) => String(text).includes(id)).length;
  await first.agent.invoke(resume(), as("ada"));
  expect(links()).toBe(2);
  await first.seal.close();

  const { seal, agent, runs } = desk({ ...options, home: first.seal.home });
  const running = seal.run(agent, ask(), as("ada"));
  await vi.waitFor(() => expect(links()).toBe(3), 20_000);
  await (await testApprover(seal)).approve(id);
  expect((await running).messages.map(({ type }) => type)).toEqual(["human", "ai", "tool", "ai"]);
  expect(runs).toHaveLength(1);
});

test("a script whose checkpoints were lost leaves one request, not two", async () => {
  const first = desk();
  await first.agent.invoke(ask(), thread());
  const old = await nextRequest(first.seal);
  const { seal, agent } = desk({ home: first.seal.home });
  await agent.invoke(ask(), thread());
  expect(await seal.pending()).toHaveLength(1);
  expect(await seal.wait(old.id)).toMatchObject({ status: "withdrawn" });
});
