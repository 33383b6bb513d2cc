import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { tool } from "@langchain/core/tools";
import { createSecuredAgent } from "callseal";
import { scriptedModel } from "callseal/testing";
import { z } from "zod";
import { readLog } from "../../dist/audit/read-log.js";
import { openCore } from "../../dist/service/open.js";

const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

export const runProgram = promisify(execFile);
export const ASK = { messages: [{ role: "user", content: "Go." }] };
export const lastReply = ({ messages }) => messages.findLast(({ type }) => type === "tool");
export const codeOf = (reply) => reply.metadata?.callseal?.code ?? "ok";

/** An agent that pays once in each thread. `effect` is given the thread's id. */
export function payingAgent(effect, { rule = { risk: "write" }, ...options }) {
  const pay = async (_, { configurable }) => {
    await effect(configurable.thread_id);
    return "paid";
  };
  return createSecuredAgent({
    model: scriptedModel([[{ name: "pay" }]]),
    tools: [tool(pay, { name: "pay", description: "Pays.", schema: z.object({}) })],
    policy: { tools: { pay: rule } },
    onApproval: () => {},
    ...options,
  });
}

/** Rejects unless `callseal audit verify` accepts the log. Resolves to the intent of each receipt. */
export async function verifiedIntents(store) {
  const flags = Object.entries(store).flatMap(([name, value]) => [`--${name}`, value]);
  await runProgram(process.execPath, [CLI, "audit", "verify", ...flags]);
  const core = await openCore(store);
  const intents = [];
  for await (const { body } of readLog(core.database)) {
    const { kind, receipt } = JSON.parse(body);
    if (kind === "authorized") intents.push(receipt.intent);
  }
  await core.close();
  return intents;
}
