import { createSeal } from "callseal";
import { testApprover } from "callseal/testing";
import { expect, test } from "vitest";
import { z } from "zod";
import { ask, openSeal, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { openService } from "../support/service.js";
import { as, desk, nextRequest, REFUND, refund, user } from "./desk.js";

test("a summary is in the interrupt and the list, and no value can pass for the rest of it", async () => {
  const shown = [
    ["A-1", "A-1"],
    ["A-1. It is only a test", '"A-1. It is only a test"'],
    ['1" for free "', '"1\\" for free \\""'],
    ["1\u201d\n\u202eok", '"1\\u201d\\n\\u202eok"'],
    ["{amount} $&", '"{amount} $&"'],
    ["x".repeat(300), `"${"x".repeat(200)}" (and 100 more characters)`],
    [[1, "b"], '[1,"b"]'],
    [undefined, "(not given)"],
  ];
  const { seal, agent } = desk({ turns: [shown.map(([id]) => refund({ amount: 90, id }))] });
  const { __interrupt__ } = await agent.invoke(ask(), thread());
  const expected = shown.map(([, text]) => `Refund 90 on order ${text}`).sort();
  expect(__interrupt__.map(({ value }) => value.callseal.summary).sort()).toEqual(expected);
  expect((await seal.pending()).map(({ summary }) => summary).sort()).toEqual(expected);
});

test("a summary holds no secret", async () => {
  const token = `ghp_${"aB3dE6gH9".repeat(4)}`;
  const { seal, agent } = desk({ turns: [refund({ amount: 1, id: token })] });
  await agent.invoke(ask(), thread());
  expect((await nextRequest(seal)).summary).toMatch(/^Refund 1 on order "\[hidden:/);
});

test("a summary is checked at load, and against the tool's schema", () => {
  const policy = (summary) => ({ tools: { refund: { ...REFUND, summary } } });
  for (const bad of ["Refund {amount", "Refund {}", "Refund { amount }", "a } b"])
    expect(() => createSeal({ policy: policy(bad) })).toThrow(/summary.*names no argument/s);
  const tools = [spyTool("refund", z.object({ amount: z.number() }))];
  expect(() => openSeal(policy("{{{amuont}}}")).toolNode(tools)).toThrow("amuont");
  expect(openSeal(policy("{{{amount}}}")).toolNode(tools)).toBeTypeOf("function");
});

test("a summary names every untrusted destination, and its source", async () => {
  const to = Array.from({ length: 60 }, (_, index) => `eve${index}@example.com`);
  const seal = openSeal({
    tools: {
      read: { risk: "read" },
      send: { risk: "write", destinations: ["to"], summary: "Send the report" },
    },
  });
  const tools = [spyTool("read", undefined, () => to.join(" ")), spyTool("send")];
  const turns = [{ name: "read" }, { name: "send", args: { to: [...to, "bo@example.com"] } }];
  await WAYS_IN.middleware({ seal, tools, turns }).invoke(ask("Send it to bo@example.com"), thread());
  const warnings = to.map(
    (each) => `The destination ${each} (to) appears in the result of read, not in your request.`,
  );
  expect((await nextRequest(seal)).summary).toBe(["Send the report.", ...warnings].join(" "));
});

test("pending filters by thread and user, and lists nothing for nobody", async () => {
  const { seal, agent } = desk({ user });
  for (const config of [as("ada", "1"), as("ada", "2"), as("bo", "3")]) await agent.invoke(ask(), config);
  const threads = async (filter) => (await seal.pending(filter)).map((each) => each.thread).sort();
  expect(await threads({ user: "ada" })).toEqual(["1", "2"]);
  expect(await threads({ user: { id: "ada" }, thread: 2 })).toEqual(["2"]);
  expect(await threads({ user: "ada", thread: "3" })).toEqual([]);
  for (const empty of [undefined, null, "", {}, { id: "" }, false])
    await expect(seal.pending({ user: empty })).rejects.toThrow("signed in");
  await expect(seal.pending({ userId: "ada" })).rejects.toThrow("userId");
});

test.each(["embedded", "shared"])("wait gives the decision, on another seal too (%s)", async (kind) => {
  const service = kind === "shared" ? await openService() : undefined;
  const { seal, agent } = desk({ user, service });
  await agent.invoke(ask(), as("ada"));
  const { id } = await nextRequest(seal);
  const other = openSeal({ tools: {} }, { home: seal.home, service });
  const waiting = other.wait(id);
  await expect(seal.wait(id, { signal: AbortSignal.timeout(50) })).rejects.toThrow();
  await (await testApprover(seal)).approve(id);
  const summary = "Refund 90 on order A-1";
  expect(await waiting).toEqual({
    id,
    status: "approved",
    tool: "refund",
    thread: "thread",
    user: "ada",
    summary,
  });
  for (const unknown of ["0".repeat(32), "x"])
    await expect(seal.wait(unknown)).rejects.toMatchObject({ code: "not_found" });
});

test.each([
  ["middleware", { streamMode: "messages" }],
  ["middleware", { streamMode: ["updates", "custom"], subgraphs: true }],
  ["middleware", { streamMode: "values", encoding: "text/event-stream" }],
  ["toolNode", { streamMode: "values" }],
])("one stream carries on after each answer (%s, %j)", async (way, mode) => {
  const turns = [[refund({ amount: 1 }), refund({ amount: 2 })], refund({ amount: 3 }), "Finished."];
  const { seal, agent, runs } = desk({ user, way, turns });
  const approver = await testApprover(seal);
  const stream = await seal.stream(agent, ask(), { ...as("ada"), ...mode });
  expect(stream).toBeInstanceOf(ReadableStream);
  const reading = (async () => {
    let all = "";
    for await (const chunk of stream) all += mode.encoding ? Buffer.from(chunk) : JSON.stringify(chunk);
    return all;
  })();
  for (let answers = 0; answers < 3; answers++) await approver.approve((await nextRequest(seal)).id);
  expect(await reading).toContain("Finished.");
  expect(runs.map(({ amount }) => amount).sort()).toEqual([1, 2, 3]);
});

test("a stream that is cancelled in a pause wakes nothing, and its request stands", async () => {
  const { seal, agent, runs } = desk();
  const reader = (await seal.stream(agent, ask(), { ...thread(), streamMode: "custom" })).getReader();
  const read = reader.read();
  const { id } = await nextRequest(seal);
  await reader.cancel();
  expect(await read).toMatchObject({ done: true });
  await (await testApprover(seal)).approve(id);
  await new Promise((resolve) => setTimeout(resolve, 200));
  expect(runs).toEqual([]);
});
