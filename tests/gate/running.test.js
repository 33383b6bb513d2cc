import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { ask, auditLog, codes, resume, spyTool, WAYS_IN } from "../support/agents.js";
import { bank, heldBody, pay, SIGNED, WAYS } from "./bank.js";

describe("timeouts", () => {
  test.each([
    ["read", "timeout"],
    ["write", "outcome_unknown"],
  ])("a %s that takes too long is told to stop, and ends as %s", async (risk, code) => {
    const signals = [];
    const body = (_args, { signal }) => new Promise(() => signals.push(signal));
    const { start } = bank({ risk, timeoutMs: 20 }, { body });
    expect(codes(await start())).toEqual([code]);
    expect(signals.map(({ aborted }) => aborted)).toEqual([true]);
  });

  test("a side effect that timed out is not run again by a replay", async () => {
    const rule = { ...SIGNED, approval: "passkey", timeoutMs: 20 };
    const { agent, start, checkpoint, approve, wake, runs } = bank(rule, { body: heldBody().body });
    await start();
    const paused = await checkpoint();
    await approve();
    await wake();
    expect(codes(await agent.invoke(resume(), paused))).toEqual(["outcome_unknown"]);
    expect(runs).toHaveLength(1);
  });
});

describe("a thread's side effects", () => {
  const turns = [[pay(1), pay(2), pay(3)]];

  function overlapMeter() {
    let running = 0;
    const meter = { most: 0 };
    meter.body = async () => {
      meter.most = Math.max(meter.most, ++running);
      await sleep(15);
      running--;
    };
    return meter;
  }

  /** A body that returns only once `count` calls are running together. */
  function meeting(count) {
    const held = heldBody();
    let arrived = 0;
    return () => {
      if (++arrived === count) held.finish("met");
      return held.body();
    };
  }

  test.each(WAYS)("run one at a time, in order, through %s", async (way) => {
    const meter = overlapMeter();
    const { start, runs } = bank(SIGNED, { way, turns, body: meter.body });
    await start();
    expect(runs.map(({ amount }) => amount)).toEqual([1, 2, 3]);
    expect(meter.most).toBe(1);
  });

  test.each([{ risk: "read" }, { ...SIGNED, parallelSafe: true }])("overlap under %j", async (rule) => {
    const { start } = bank({ ...rule, timeoutMs: 5000 }, { turns, body: meeting(3) });
    expect(codes(await start())).toEqual(["ok", "ok", "ok"]);
  });

  test("do not wait for another thread's", async () => {
    const { start } = bank({ ...SIGNED, timeoutMs: 5000 }, { body: meeting(2) });
    expect((await Promise.all([start("a"), start("b")])).flatMap(codes)).toEqual(["ok", "ok"]);
  });

  test.each(WAYS)("do not deadlock a nested agent, through %s", async (way) => {
    const meter = overlapMeter();
    const inner = spyTool("pay", undefined, meter.body);
    const delegate = spyTool("delegate", undefined, async (_args, config) => {
      const nested = WAYS_IN[way]({ seal, tools: [inner], turns, checkpointer: undefined });
      return codes(await nested.invoke(ask(), config)).join();
    });
    const rule = { ...SIGNED, afterUntrusted: "allow" };
    const { seal, start } = bank(rule, {
      way,
      tools: [delegate],
      rules: { delegate: { ...rule, timeoutMs: 5000 } },
      turns: [[{ name: "delegate" }, { name: "delegate" }]],
    });
    expect(codes(await start())).toEqual(["ok", "ok"]);
    expect(inner.runs).toHaveLength(6);
    expect(meter.most).toBe(1);
  });
});

test.each(["read", "write"])(
  "closing waits for a running %s, records it, and starts no other",
  async (risk) => {
    const { body, started, finish } = heldBody();
    const { seal, start, runs } = bank({ risk, parallelSafe: false }, { body, turns: [[pay(1), pay(2)]] });
    const ended = start();
    await started;
    const closed = seal.close();
    await sleep(20);
    finish("paid");
    await closed;
    expect(codes(await ended)).toEqual(["ok", "gate_unavailable"]);
    expect(runs).toHaveLength(1);
    expect(await auditLog(seal)).toContainEqual(expect.objectContaining({ outcome: "ran" }));
  },
);
