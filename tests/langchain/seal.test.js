import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { createSeal, createSecuredAgent, withPolicy } from "callseal";
import { scriptedModel, testApprover } from "callseal/testing";
import { createAgent } from "langchain";
import { expect, test } from "vitest";
import { ask, codes, openSeal, spyTool, thread } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";
import { act, PASSKEY, READ, WRITE, wayIn } from "./way.js";

const model = scriptedModel(act({}));

test.each([
  ["an object of options", () => createSeal("policy.yaml")],
  ['no option "polcy". Did you mean "policy"?', () => createSeal({ polcy: {} })],
  ['"policy" must be', () => createSeal({ policy: null })],
  ['"home" must be', () => createSeal({ home: "" })],
  ['"onApproval" must be', () => createSeal({ onApproval: true })],
  ["[seal.middleware()]", () => createAgent({ model, middleware: [createSeal().middleware] })],
  ["[seal.middleware()]", () => createAgent({ model, middleware: [createSeal()] })],
  ["a list of tools", () => createSeal().toolNode(spyTool("act"))],
  ['"seal" must come from createSeal', () => createSecuredAgent({ model, seal: { policy: {} } })],
  ['give "policy" to createSeal', () => createSecuredAgent({ model, seal: createSeal(), policy: {} })],
])("a bad option is named: %s", (words, make) => {
  expect(make).toThrow(
    expect.objectContaining({ code: "invalid_option", message: expect.stringContaining(words) }),
  );
});

test("nothing is opened until a call needs it", async () => {
  const home = join(scratchFolder(), "home");
  const agent = createSecuredAgent({
    model,
    tools: [spyTool("act")],
    policy: { tools: { act: WRITE } },
    home,
  });
  agent.seal.toolNode([]);
  expect(agent.seal.check("act", {}).verdict).toBe("agent");
  await createSeal({ home }).close();
  expect(existsSync(home)).toBe(false);
  expect(codes(await agent.invoke(ask()))).toEqual(["ok"]);
  expect(existsSync(home)).toBe(true);
  await agent.seal.close();
});

test("check reads a tool's attached policy", () => {
  const seal = openSeal();
  expect(seal.check(withPolicy(spyTool("act"), PASSKEY), {}).verdict).toBe("passkey");
  expect(seal.check("act", {})).toMatchObject({ verdict: "deny", reason: "no_policy" });
});

test("a closed seal denies", async () => {
  const { seal, agent } = wayIn("middleware").sealed(READ, spyTool("act"));
  await seal.close();
  expect(codes(await agent.invoke(ask(), thread()))).toEqual(["gate_unavailable"]);
  await expect(seal.pending()).rejects.toMatchObject({ code: "closed" });
});

test("the test approver names a request that does not exist", async () => {
  const approver = await testApprover(openSeal());
  await expect(approver.approve("missing")).rejects.toMatchObject({ code: "not_found" });
});

test("a TypeScript consumer compiles with no casts", () => {
  const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
  const tsc = [path("../../node_modules/typescript/bin/tsc"), "-p", path("consumer")];
  expect(spawnSync(process.execPath, tsc, { encoding: "utf8" })).toMatchObject({ stdout: "", status: 0 });
});
