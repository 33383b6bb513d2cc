import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { AIMessage } from "@langchain/core/messages";
import { MessagesAnnotation, StateGraph } from "@langchain/langgraph";
import { createSeal } from "callseal";
import { tool } from "langchain";
import { expect, test } from "vitest";
import { z } from "zod";
import { scratchFolder } from "../support/scratch.js";

/** Every byte in the home after one call. */
async function storedAfter(args) {
  const home = scratchFolder();
  const seal = createSeal({ home, policy: { tools: { look: { risk: "read" } } } });
  const look = tool(async () => "ok", { name: "look", schema: z.looseObject({}) });
  const graph = new StateGraph(MessagesAnnotation)
    .addNode("tools", seal.toolNode([look]))
    .addEdge("__start__", "tools")
    .compile();
  const messages = [new AIMessage({ content: "", tool_calls: [{ id: "1", name: "look", args }] })];
  await graph.invoke({ messages }, { configurable: { thread_id: "one" } });
  await seal.close();
  return readdirSync(home, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"))
    .join("\n");
}

const SECRET = "Zq8xLm3kPw9";

test.each([
  [{ password: 84736251 }, "84736251"],
  [{ pin: "4821" }, '"4821"'],
  [{ payment: { cardNumber: "4111 1111 1111 1111" } }, "4111 1111"],
  [{ env: [{ name: "DB_PASSWORD", value: SECRET }] }, SECRET],
  [{ credentials: { value: SECRET } }, SECRET],
  [{ argv: ["login", "--password", SECRET] }, SECRET],
])("the log does not keep the secret in %j", async (args, secret) => {
  const stored = await storedAfter(args);
  expect(stored).toContain("characters left out");
  expect(stored).not.toContain(secret);
});

test("ordinary values in the same shapes are kept", async () => {
  const args = {
    amount: 84736251,
    argv: ["--branch", "main"],
    env: [{ name: "PORT", value: "8080" }],
    max_tokens: 4096,
  };
  expect(await storedAfter(args)).toContain(JSON.stringify(args));
});
