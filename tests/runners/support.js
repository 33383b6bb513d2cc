import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { isolatedTool } from "callseal";
import { z } from "zod";
import { ask, replies, thread, WAYS_IN } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";

export const ACTOR = new URL("./modules/actor.js", import.meta.url);

export function actor(policy, module = ACTOR) {
  const schema = z.object({ does: z.string().optional(), value: z.any().optional() });
  return isolatedTool({ name: "act", description: "Acts.", schema, module, policy });
}

/** Has an agent call `tool` with each of `turns`, where a list is one parallel turn. Gives the replies. */
export async function callTool(
  seal,
  tool,
  turns,
  { way = "middleware", signal, id = crypto.randomUUID() } = {},
) {
  const toCall = (args) => (Array.isArray(args) ? args.map(toCall) : { name: tool.name, args });
  const agent = WAYS_IN[way]({ seal, tools: [tool], turns: turns.map(toCall) });
  const state = await seal.run(agent, ask(), { ...thread(id), signal, recursionLimit: 100 });
  return replies(state).map(({ content, metadata }) => ({ content, code: metadata?.callseal?.code ?? "ok" }));
}

export function folderWith(files) {
  const folder = scratchFolder();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

/** A killed process that nobody has reaped yet is not running. */
export function isRunning(pid) {
  try {
    return !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
