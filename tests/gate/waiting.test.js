import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ask, auditLog, codes, thread } from "../support/agents.js";
import { bank, PASSKEY, pay, SIGNED, skipAhead, WAYS } from "./bank.js";

async function waitingInPlace(options, config) {
  let onApproval;
  const asked = new Promise((resolve) => {
    onApproval = resolve;
  });
  const agent = bank(PASSKEY, { ...options, checkpointer: undefined, onApproval });
  const ended = agent.start("thread", config);
  await asked;
  return { ...agent, ended };
}

describe("with no checkpointer, a call waits in place", () => {
  test.each(WAYS)("until it is signed, through %s", async (way) => {
    const { approve, ended, runs } = await waitingInPlace({ way });
    expect(runs).toEqual([]);
    await approve();
    expect(codes(await ended)).toEqual(["ok"]);
    expect(runs).toHaveLength(1);
  });

  test.each([
    ["rejected", ({ reject }) => reject()],
    ["approval_expired", () => skipAhead(3_600_001)],
    ["gate_unavailable", ({ seal }) => seal.close()],
  ])("until it ends as %s", async (code, end) => {
    const agent = await waitingInPlace();
    await end(agent);
    expect(codes(await agent.ended)).toEqual([code]);
    expect(agent.runs).toEqual([]);
  });

  test("until it is aborted, which withdraws the request and is recorded", async () => {
    const controller = new AbortController();
    const { seal, ended, runs } = await waitingInPlace({}, { signal: controller.signal });
    controller.abort();
    await expect(ended).rejects.toThrow(/abort/i);
    await expect.poll(() => seal.pending(), { timeout: 10_000 }).toEqual([]);
    expect(runs).toEqual([]);
    expect((await auditLog(seal)).at(-1)).toMatchObject({ outcome: "refused", reason: "aborted" });
  });

  test("without holding up the thread's other side effects", async () => {
    const rule = { ...SIGNED, autoApprove: { amount: { max: 100 } } };
    const { start, approve, runs } = bank(rule, { checkpointer: undefined, turns: [[pay(500), pay(1)]] });
    const ended = start();
    await expect.poll(() => runs, { timeout: 10_000 }).toEqual([{ amount: 1 }]);
    await approve();
    expect(codes(await ended)).toEqual(["ok", "ok"]);
  });
});

test("a failing onApproval loses no request: its link is printed", async () => {
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => write.mockRestore());
  const { seal, start } = bank(PASSKEY, { onApproval: () => Promise.reject(new Error("Chat is down.")) });
  expect((await start()).__interrupt__).toHaveLength(1);
  const [{ url }] = await seal.pending();
  expect(write.mock.calls.join()).toContain(url);
});

test.each(WAYS)("no link or assertion reaches the model through %s", async (way) => {
  const seen = [];
  const watching = (move) => (messages) => {
    seen.push(JSON.stringify(messages));
    return move;
  };
  const requests = [];
  const onApproval = (request) => (requests.push(request) === 1 ? approve([request]) : reject([request]));
  const turns = [pay(1), pay(2), "Done."].map(watching);
  const { seal, agent, approve, reject } = bank(PASSKEY, { way, turns, onApproval });
  expect(codes(await seal.run(agent, ask(), thread()))).toEqual(["ok", "rejected"]);
  const { approval, challenge } = (await auditLog(seal)).find(({ kind }) => kind === "approved");
  const withheld = [
    ...requests.map(({ id }) => id),
    "localhost",
    challenge,
    approval.assertion.response.signature,
  ];
  expect(seen).toHaveLength(3);
  for (const text of withheld) expect(seen.join()).not.toContain(text);
});
