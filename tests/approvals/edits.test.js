import { testApprover } from "callseal/testing";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { ask, codes, openSeal, replies, resume, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { as, editTo, REFUND, refund, shop } from "./refunds.js";

const ada = { user: "ada" };
const [approve, reject] = [{ type: "approve" }, { type: "reject", message: "Archive it instead." }];

async function signAll(seal) {
  const approver = await testApprover(seal);
  for (const { id } of await seal.pending()) await approver.approve(id);
}

describe.each(["middleware", "toolNode"])("through %s", (name) => {
  const way = WAYS_IN[name];

  test("one decision reaches every call, with its message", async () => {
    const { wake } = await shop([refund(900), refund(90)], { way });
    const told = replies(await wake({ decisions: [reject] })).map(({ content }) => content);
    expect(told).toEqual([0, 1].map(() => expect.stringContaining("Archive it instead.")));
  });

  test("decisions go to the paused calls in order", async () => {
    const { seal, wake, amounts } = await shop([refund(5), refund(900), refund(800)], { way });
    await signAll(seal);
    expect(codes(await wake({ decisions: [approve, reject] }))).toEqual(["ok", "ok", "rejected"]);
    expect(amounts()).toEqual([5, 900]);
  });

  test("earlier decisions are not dealt out again once fewer calls are paused", async () => {
    const { seal, agent, wake, amounts } = await shop([refund(100), refund(200), refund(300)], { way });
    await wake({ decisions: [reject, approve, approve] });
    await wake({ decisions: [approve, editTo({ order: "A1", amount: 30 })] });
    const waiting = await seal.pending();
    expect(waiting.map(({ args }) => args.amount).sort()).toEqual([200, 30]);
    for (const { id } of waiting) await seal.confirm(id, ada);
    expect(codes(await seal.run(agent, null, as("ada")))).toEqual(["rejected", "ok", "ok"]);
    expect(amounts().sort()).toEqual([200, 30]);
  });

  test("decisions that do not match the calls stop them all", async () => {
    const { seal, wake } = await shop([refund(900), refund(800)], { way });
    await signAll(seal);
    const decisions = [approve, approve, editTo({ order: "A1", amount: 9 })];
    expect(codes(await wake({ decisions }))).toEqual(["rejected", "rejected"]);
  });

  test("a rejected call does not run when a subagent's call is paused beside it", async () => {
    const seal = openSeal({ tools: { refund: REFUND, delegate: { risk: "read" } } });
    const tool = spyTool("refund");
    const helper = WAYS_IN.middleware({ seal, tools: [tool], turns: [refund(700)], checkpointer: undefined });
    const delegate = spyTool("delegate", z.object({}), (_args, config) =>
      helper.invoke(ask(), config).then(() => "Done."),
    );
    const turns = [[refund(900), refund(800), { name: "delegate", args: {} }]];
    const agent = way({ seal, tools: [tool, delegate], turns });
    await agent.invoke(ask(), thread());
    expect(await seal.pending()).toHaveLength(3);
    await signAll(seal);
    await agent.invoke(resume({ decisions: [approve, reject, approve] }), thread());
    expect(tool.runs.map(({ amount }) => amount)).not.toContain(800);
  });

  test("decisions go in order to the calls of one subagent", async () => {
    const seal = openSeal({ tools: { refund: REFUND, delegate: { risk: "read" } } });
    const tool = spyTool("refund");
    const helper = way({ seal, tools: [tool], turns: [[refund(900), refund(800)]], checkpointer: undefined });
    const delegate = spyTool("delegate", z.object({}), (_args, config) =>
      helper.invoke(ask(), config).then(() => "Done."),
    );
    const agent = way({ seal, tools: [delegate], turns: [{ name: "delegate", args: {} }] });
    await agent.invoke(ask(), thread());
    await signAll(seal);
    await agent.invoke(resume({ decisions: [approve, reject] }), thread());
    expect(tool.runs).toMatchObject([{ amount: 900 }]);
  });

  test("after 900 is signed, an edit to 90 needs its own approval, and every replay has that one effect", async () => {
    const { seal, agent, id, wake, amounts } = await shop([refund(900)], { way });
    await signAll(seal);
    const again = await wake({ decisions: [editTo({ order: "A1", amount: 90 })] });
    const request = again.__interrupt__[0].value.callseal;
    expect(request).toMatchObject({ needs: "confirm", args: { order: "A1", amount: 90 } });
    expect(request.id).not.toBe(id);
    expect(amounts()).toEqual([]);

    // The resume's edit is replayed, and must not undo this one.
    await seal.confirm(request.id, { ...ada, edit: { amount: 80 } });
    expect(replies(await wake())[0].content).toContain("Refunded 80.");
    const history = [];
    for await (const past of (agent.graph ?? agent).getStateHistory(as("ada"))) history.push(past);
    const { config } = history.find(({ next }) => next.includes("tools"));
    const replayed = await agent.invoke(null, { ...config, context: { user: "ada" } });
    expect(replies(replayed)[0].content).toMatch(/amount is now 80.*Refunded 80/s);
    expect(amounts()).toEqual([80]);
  });
});

test.each([
  ["another tool", editTo({ order: "A1", amount: 9 }, "wire"), "edit_refused"],
  ["a fixed argument", editTo({ order: "B2", amount: 900 }), "edit_refused"],
  ["no fixed argument", editTo({ amount: 9 }), "edit_refused"],
  ["no arguments", { type: "edit" }, "edit_refused"],
  ["what the schema refuses", editTo({ order: "A1", amount: -1 }), "invalid_arguments"],
  ["what a rule denies", editTo({ order: "A1", amount: 9000 }), "condition_failed"],
])("a resume's edit to %s runs nothing, though the call was signed", async (_name, edit, code) => {
  const { seal, wake, amounts } = await shop([refund(900)]);
  await signAll(seal);
  expect(codes(await wake({ decisions: [edit] }))).toEqual([code]);
  expect(amounts()).toEqual([]);
});

test("a resume's edit that needs nobody runs, and its reply vouches for nothing", async () => {
  const policy = {
    risk: "write",
    editable: ["amount"],
    autoApprove: { amount: { max: 20 } },
    trustedOutput: true,
  };
  const { wake, amounts } = await shop([refund(900)], { policy });
  const edit = { type: "edit", edited_action: { name: "refund", args: { order: "A1", amount: "9" } } };
  expect(replies(await wake({ decisions: [edit] }))[0].metadata.callseal).toMatchObject({ steered: true });
  expect(amounts()).toEqual([9]);
});

test.each([
  ["an empty list", []],
  ["an image", [{ type: "image_url", image_url: { url: "data:image/png;base64,AA==" } }]],
])("the model is told of an edit when the result is %s", async (_name, result) => {
  const seal = openSeal({ tools: { refund: REFUND } });
  const agent = WAYS_IN.middleware({
    seal,
    tools: [spyTool("refund", undefined, () => result)],
    turns: [refund(90)],
  });
  await agent.invoke(ask(), thread());
  await seal.confirm((await seal.pending())[0].id, { edit: { amount: 60 } });
  const [{ content }] = replies(await agent.invoke(resume(), thread()));
  expect(content).toEqual([{ type: "text", text: expect.stringContaining("amount is now 60") }, ...result]);
});

test("a user's edit that needs a passkey waits for one", async () => {
  const { seal, id, wake, amounts } = await shop([refund(90)]);
  await seal.confirm(id, { ...ada, edit: { amount: 900 } });
  await wake();
  expect(await seal.pending()).toMatchObject([{ needs: "passkey", args: { amount: 900 } }]);
  expect(amounts()).toEqual([]);
  await signAll(seal);
  await wake();
  expect(amounts()).toEqual([900]);
});

test("when the schema changes the edited value, the editor is asked about the result", async () => {
  const schema = z.object({ order: z.string(), amount: z.number().transform((amount) => amount * 2) });
  const { seal, id, wake, amounts } = await shop([refund(50)], { schema });
  await seal.confirm(id, { ...ada, edit: { amount: 60 } });
  await wake();
  expect(await seal.pending()).toMatchObject([{ needs: "confirm", args: { amount: 120 } }]);
  expect(amounts()).toEqual([]);
});
