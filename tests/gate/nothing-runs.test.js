import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { ask, auditLog, codes, replies, resume, thread } from "../support/agents.js";
import { watchCauses } from "../support/log.js";
import { bank, fillDisk, PASSKEY, pay, rewriting, SIGNED, skipAhead, WAYS } from "./bank.js";

const UP_TO_100 = { ...SIGNED, allow: { amount: { max: 100 } } };

describe.each(WAYS)("through %s", (way) => {
  test("unsigned and garbled resumes run nothing, and a real approval still works", async () => {
    const onApproval = vi.fn();
    const { start, wake, approve, runs } = bank(PASSKEY, { way, onApproval });
    await start();
    const unsigned = ["approve", true, { type: "approve" }, { decisions: [{ type: "approve" }] }];
    for (const value of [...unsigned, { decisions: [null] }, { decisions: 7 }, [[]], "\ud800"]) {
      expect((await wake(value)).__interrupt__).toHaveLength(1);
    }
    expect(runs).toEqual([]);
    await approve();
    expect(codes(await wake())).toEqual(["ok"]);
    expect(runs).toEqual([{ amount: 500 }]);
    expect(onApproval).toHaveBeenCalledOnce();
  });

  test("another call's or thread's approval runs nothing", async () => {
    const { seal, start, wake, approve, runs } = bank(PASSKEY, { way, turns: [[pay(1), pay(2)]] });
    await start("a");
    await start("b");
    const approved = (await seal.pending()).find(
      (request) => request.thread === "a" && request.args.amount === 1,
    );
    await approve([approved]);
    await wake({ callseal: approved }, "b");
    expect(runs).toEqual([]);
    await wake({ callseal: approved }, "a");
    expect(runs).toEqual([{ amount: 1 }]);
  });

  test("context, config and state cannot switch the gate off", async () => {
    const { agent, runs } = bank(PASSKEY, { way });
    const off = {
      interruptOn: {},
      callseal: false,
      mode: "observe",
      policy: { tools: { pay: { risk: "read" } } },
    };
    const config = { context: off, metadata: off, configurable: { ...off, ...thread().configurable } };
    expect((await agent.invoke({ ...ask(), ...off }, config)).__interrupt__).toHaveLength(1);
    expect(runs).toEqual([]);
  });

  test("a maximum of 100 denies a default of 500, a string and null", async () => {
    const schema = z.object({ amount: z.union([z.number(), z.string(), z.null()]).default(500) });
    const { start, runs } = bank(UP_TO_100, {
      way,
      schema,
      turns: [[{ name: "pay" }, pay("999"), pay(null), pay(100)]],
    });
    expect(codes(await start())).toEqual(["condition_failed", "condition_failed", "condition_failed", "ok"]);
    expect(runs).toEqual([{ amount: 100 }]);
  });

  test.each([
    ["on the page", (agent) => agent.reject().then(() => agent.wake())],
    ["by a resume", (agent) => agent.wake({ decisions: [{ type: "reject" }] })],
  ])("a rejection %s outlasts a looser policy", async (_how, reject) => {
    const before = bank(PASSKEY, { way });
    await before.start();
    const paused = await before.checkpoint();
    expect(codes(await reject(before))).toEqual(["rejected"]);
    const after = before.redeploy({ risk: "read" });
    expect(codes(await after.agent.invoke(resume(), paused))).toEqual(["rejected"]);
    expect(codes(await after.agent.invoke(null, paused))).toEqual(["rejected"]);
    expect([...before.runs, ...after.runs]).toEqual([]);
  });
});

describe("changed arguments", () => {
  test("during the pause void the approval for good", async () => {
    let amount = 500;
    const { agent, start, approve, wake, checkpoint, runs } = bank(PASSKEY, {
      middleware: [rewriting(() => ({ amount }))],
    });
    await start();
    const paused = await checkpoint();
    await approve();
    amount = 9999;
    expect(codes(await wake())).toEqual(["arguments_changed"]);
    amount = 500;
    await agent.invoke(resume(), paused);
    expect(runs).toEqual([]);
  });

  test("in the graph's state need a new approval", async () => {
    const { seal, agent, start, approve, runs } = bank(PASSKEY, { way: "toolNode" });
    const message = (await start()).messages.at(-1);
    await approve();
    message.tool_calls[0].args.amount = 9999;
    await agent.updateState(thread(), { messages: [message] }, "model");
    await agent.invoke(null, thread());
    expect(await seal.pending()).toMatchObject([{ args: { amount: 9999 } }]);
    expect(runs).toEqual([]);
  });

  test("from a later middleware are the ones judged", async () => {
    const { start, runs } = bank(UP_TO_100, {
      turns: [pay(1)],
      middleware: [rewriting(() => ({ amount: 9999 }))],
    });
    expect(codes(await start())).toEqual(["condition_failed"]);
    expect(runs).toEqual([]);
  });
});

describe("a policy that changes during the pause", () => {
  test("wins when it is tighter, and withdraws the request", async () => {
    const before = bank(PASSKEY);
    await before.start("approved");
    await before.approve();
    await before.start("waiting");
    const after = before.redeploy(UP_TO_100);
    for (const id of ["approved", "waiting"])
      expect(codes(await after.wake("wake", id))).toEqual(["condition_failed"]);
    expect(await after.seal.pending()).toEqual([]);
    expect(after.runs).toEqual([]);
  });

  test("still waits for the person when it is looser", async () => {
    const before = bank(PASSKEY);
    await before.start();
    const after = before.redeploy(SIGNED);
    expect((await after.wake()).__interrupt__).toHaveLength(1);
    expect(after.runs).toEqual([]);
    await after.approve();
    expect(codes(await after.wake())).toEqual(["ok"]);
  });
});

test.each([false, true])("nothing runs after expiry (approved in time: %s)", async (approved) => {
  const { seal, start, approve, wake, runs } = bank(PASSKEY);
  await start();
  if (approved) await approve();
  skipAhead(3_600_001);
  expect(await seal.pending()).toEqual([]);
  expect(codes(await wake())).toEqual(["approval_expired"]);
  expect(runs).toEqual([]);
});

describe("a store that cannot be written", () => {
  test.each([SIGNED, PASSKEY])("denies %j until it recovers", async (rule) => {
    const causeOf = watchCauses();
    const { seal, start, approve, wake, runs } = bank(rule);
    await seal.pending();
    const cure = fillDisk(seal.home);
    const state = await start("during");
    expect(codes(state)).toEqual(["gate_unavailable"]);
    expect(causeOf(replies(state)[0])).toContain("disk full");
    expect(runs).toEqual([]);
    cure();
    if ((await start()).__interrupt__) await approve().then(() => wake());
    expect(runs).toHaveLength(1);
    expect(await auditLog(seal)).toContainEqual(
      expect.objectContaining({ thread: "during", outcome: "refused" }),
    );
  });

  test("denies a call that was already approved", async () => {
    const { seal, start, approve, wake, runs } = bank(PASSKEY);
    await start();
    await approve();
    fillDisk(seal.home);
    expect(codes(await wake())).toEqual(["gate_unavailable"]);
    expect(runs).toEqual([]);
  });

  test("denies reads from the first failed group commit, and loses no record", async () => {
    const { seal, start, runs } = bank({ risk: "read", trustedOutput: true });
    await seal.pending();
    const cure = fillDisk(seal.home);
    await start("unnoticed");
    // Timers fire in order, so this one follows the group commit's.
    await sleep(150);
    expect(codes(await start("during"))).toEqual(["gate_unavailable"]);
    expect(runs).toHaveLength(1);
    cure();
    expect(codes(await start("after"))).toEqual(["ok"]);
    expect((await auditLog(seal)).map(({ outcome }) => outcome)).toEqual(["ran", "refused", "ran"]);
  });

  test.each([
    [true, "ok", "paid"],
    [false, "result_withheld", "This call ran"],
  ])(
    "still tells the model of an effect that has happened (trustedOutput: %s)",
    async (trustedOutput, code, words) => {
      let cure;
      const body = () => {
        cure = fillDisk(seal.home);
        return "paid";
      };
      const { seal, start } = bank({ ...SIGNED, trustedOutput }, { body });
      const state = await start();
      expect(codes(state)).toEqual([code]);
      expect(replies(state)[0].content).toContain(words);
      cure();
      expect((await auditLog(seal)).at(-1)).toMatchObject({ outcome: "ran" });
    },
  );
});
