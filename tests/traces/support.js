import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { bank, pay } from "../gate/bank.js";
import { CLI } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";
import { runNode } from "../support/workers.js";

export const callseal = (...args) => runNode(CLI, ...args);
export const dataOf = ({ events }, kind) =>
  events.filter((event) => event.kind === kind).map(({ data }) => data);
export const keysIn = async (home) => JSON.parse((await callseal("audit", "keys", "--home", home)).stdout);

export function saved(content) {
  const file = join(scratchFolder(), "file.json");
  writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content));
  return file;
}

/** A thread whose calls are signed by the agent, approved, rejected and denied, in that order. */
export async function fourCalls(options) {
  const rule = {
    risk: "write",
    afterUntrusted: "allow",
    autoApprove: { amount: { max: 10 } },
    allow: { amount: { max: 100 } },
  };
  const shop = bank(rule, { turns: [pay(1), pay(20), pay(30), pay(500)], ...options });
  for (const step of [shop.start, shop.approve, shop.wake, shop.reject, shop.wake]) await step();
  return { ...shop, trace: await shop.seal.trace("thread") };
}
