import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { interrupt } from "@langchain/langgraph";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { codes, replies, resume, spyTool, thread } from "../support/agents.js";
import { bank, PASSKEY, pay, rewriting, SIGNED, WAYS } from "./bank.js";

const contents = (state) => replies(state).map(({ content }) => content);
const withFreshKey = z.object({ amount: z.number(), key: z.string().default(randomUUID) });

describe.each(WAYS)("through %s", (way) => {
  test("two resumes at once pay once, and both get the result", async () => {
    const { start, approve, wake, runs } = bank(PASSKEY, { way, body: () => sleep(60, "paid") });
    await start();
    await approve();
    const states = await Promise.all([wake(), wake()]);
    expect(states.map(contents)).toEqual([["paid"], ["paid"]]);
    expect(runs).toEqual([{ amount: 500 }]);
  });

  test("a resume from an old checkpoint gets the stored result", async () => {
    const { agent, start, approve, wake, checkpoint, runs } = bank(PASSKEY, { way });
    await start();
    const paused = await checkpoint();
    await approve();
    await wake();
    expect(contents(await agent.invoke(resume(), paused))).toEqual(["paid"]);
    expect(runs).toHaveLength(1);
  });

  test("replaying an old checkpoint with no input does not spend the approval again", async () => {
    const { agent, start, approve, wake, checkpoint, runs } = bank(PASSKEY, { way });
    await start();
    const paused = await checkpoint();
    await approve();
    await wake();
    await agent.invoke(null, paused);
    await wake();
    expect(runs).toHaveLength(1);
  });

  test("finished siblings do not rerun", async () => {
    const look = spyTool("look");
    const { start, approve, wake, runs } = bank(
      { ...SIGNED, autoApprove: { amount: { max: 100 } } },
      {
        way,
        tools: [look],
        rules: { look: { risk: "read" } },
        turns: [[{ name: "look" }, pay(5), pay(500)]],
      },
    );
    await start();
    await wake();
    await approve();
    expect(codes(await wake())).toEqual(["ok", "ok", "ok"]);
    expect(look.runs).toHaveLength(1);
    expect(runs).toEqual([{ amount: 5 }, { amount: 500 }]);
  });
});

describe.each([...WAYS.map((way) => ({ way })), { way: "middleware", version: "v1" }])(
  "the same call twice, with %j",
  (options) => {
    test.each([undefined, "same", ""])(
      "needs two approvals side by side, with the call id %j",
      async (id) => {
        const turns = [[pay(500, id), pay(500, id)]];
        const { seal, start, approve, wake, runs } = bank(PASSKEY, { ...options, turns });
        await start();
        const requests = await seal.pending();
        expect(requests).toHaveLength(2);
        await approve([requests[0]]);
        await wake();
        await wake();
        expect(runs).toHaveLength(1);
        await approve([requests[1]]);
        await wake();
        expect(runs).toHaveLength(2);
      },
    );

    test("needs two approvals in turn", async () => {
      const { start, approve, wake, runs } = bank(PASSKEY, { ...options, turns: [pay(), pay()] });
      await start();
      await approve();
      expect((await wake()).__interrupt__).toHaveLength(1);
      expect(runs).toHaveLength(1);
      await approve();
      expect(codes(await wake())).toEqual(["ok", "ok"]);
      expect(runs).toHaveLength(2);
    });
  },
);

describe("an error after the effect, and a retry", () => {
  function failingOnce() {
    let failures = 0;
    return {
      name: "flaky",
      async wrapToolCall(request, handler) {
        const reply = await handler(request);
        if (failures++ === 0) throw new Error("Lost the reply.");
        return reply;
      },
    };
  }

  test("pays an approved call once", async () => {
    const { agent, start, approve, wake, runs } = bank(PASSKEY, { middleware: [failingOnce()] });
    await start();
    await approve();
    await expect(wake()).rejects.toThrow("Lost the reply.");
    expect(contents(await agent.invoke(null, thread()))).toEqual(["paid"]);
    expect(runs).toHaveLength(1);
  });

  test("gives the stored result though the schema makes a fresh key", async () => {
    const { agent, start, runs } = bank(SIGNED, { schema: withFreshKey, middleware: [failingOnce()] });
    await expect(start()).rejects.toThrow("Lost the reply.");
    expect(contents(await agent.invoke(null, thread()))).toEqual(["paid"]);
    expect(runs).toHaveLength(1);
  });

  test("gives the tool's own error again", async () => {
    const body = () => Promise.reject(new Error("Declined."));
    const { agent, start, runs } = bank(SIGNED, { body, middleware: [failingOnce()] });
    await expect(start()).rejects.toThrow("Lost the reply.");
    expect(contents(await agent.invoke(null, thread()))).toEqual([expect.stringContaining("Declined.")]);
    expect(runs).toHaveLength(1);
  });

  test("does not pass the result off as that of other arguments", async () => {
    let amount = 1;
    const middleware = [failingOnce(), rewriting(() => ({ amount: amount++ }))];
    const { agent, start, runs } = bank(SIGNED, { middleware });
    await expect(start()).rejects.toThrow("Lost the reply.");
    expect(codes(await agent.invoke(null, thread()))).toEqual(["already_ran"]);
    expect(runs).toEqual([{ amount: 1 }]);
  });
});

test("a fresh key that the person was shown is the one that runs", async () => {
  const { seal, start, approve, wake, runs } = bank(PASSKEY, { schema: withFreshKey });
  await start();
  const [{ args }] = await seal.pending();
  await approve();
  await wake();
  expect(runs).toEqual([args]);
});

describe("a tool that pauses by itself", () => {
  const body = () => interrupt("Which account?");

  test("carries on with the arguments that were signed", async () => {
    const { start, wake, runs } = bank(SIGNED, { schema: withFreshKey, body });
    await start();
    expect(contents(await wake("savings"))).toEqual(["savings"]);
    expect(runs[1]).toEqual(runs[0]);
  });

  test("is entered by only one of two resumes at once", async () => {
    const { start, wake, runs } = bank(SIGNED, { body: () => sleep(40, body()) });
    await start();
    await Promise.all([wake("savings"), wake("savings")]);
    expect(runs).toHaveLength(2);
  });

  test.each([PASSKEY, { ...SIGNED, allow: { amount: { max: 1 } } }])(
    "stops under the tighter rule %j",
    async (rule) => {
      const before = bank(SIGNED, { body });
      await before.start();
      const after = before.redeploy(rule);
      expect(codes(await after.wake("savings"))).toEqual(["outcome_unknown"]);
      expect(after.runs).toEqual([]);
    },
  );
});
