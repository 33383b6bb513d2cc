import { PassThrough } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import { ask, codes, thread } from "../support/agents.js";
import { desk, REFUND, refund } from "./desk.js";

test.each([
  ["a checkpointer", undefined],
  ["none", false],
])("in a terminal, run asks for each confirmation (with %s)", async (_, checkpointer) => {
  const [keyboard, asked, { isTTY }] = [
    Object.assign(new PassThrough(), { isTTY: true }),
    [],
    process.stderr,
  ];
  process.stderr.isTTY = true;
  vi.spyOn(process, "stdin", "get").mockReturnValue(keyboard);
  vi.spyOn(process.stderr, "write").mockImplementation((text) => {
    asked.push(text.split("\n")[0]);
    return keyboard.write(text.includes("Refund 1 ") ? "y\n" : "\n");
  });
  onTestFinished(() => {
    process.stderr.isTTY = isTTY;
    vi.restoreAllMocks();
  });
  const rule = { ...REFUND, risk: "write", approval: "confirm" };
  const turns = [[1, 2].map((amount) => refund({ amount, id: "A" }))];
  const { seal, agent, runs } = desk({ rule, turns, checkpointer });
  expect(codes(await seal.run(agent, ask(), thread()))).toEqual(["ok", "rejected"]);
  expect(asked.sort()).toEqual(["Refund 1 on order A", "Refund 2 on order A"]);
  expect(runs).toEqual([{ amount: 1, id: "A" }]);
});
