import { createSeal } from "callseal";
import { expect, test } from "vitest";

test("a list of decimals that adds up to the limit fits it", () => {
  const limits = [{ sum: "amounts", max: 0.3, per: "thread" }];
  const seal = createSeal({ policy: { tools: { pay: { risk: "write", limits } } } });
  expect(seal.check("pay", { amounts: [0.1, 0.2] }).verdict).toBe("agent");
  expect(seal.check("pay", { amounts: [0.1, 0.2001] }).reason).toBe("limit_exceeded");
});
