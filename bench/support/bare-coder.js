// The coding agent's peer: it streams, keeps its thread in SQLite and has the same three tools, with no guard.
import { exec } from "node:child_process";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { ChatDeepSeek } from "@langchain/deepseek";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { createAgent, tool } from "langchain";
import { z } from "zod";

const edit = async ({ path, old_string, new_string }) => {
  await writeFile(path, (await readFile(path, "utf8")).replace(old_string, new_string));
  return "Edited.";
};
const text = z.string();
const agent = createAgent({
  model: new ChatDeepSeek({
    model: "deepseek-flash",
    configuration: { baseURL: process.env.DEEPSEEK_BASE_URL },
    modelKwargs: { thinking: { type: "disabled" } },
  }),
  tools: [
    tool(({ path }) => readFile(path, "utf8"), { name: "read_file", schema: z.object({ path: text }) }),
    tool(edit, { name: "edit_file", schema: z.object({ path: text, old_string: text, new_string: text }) }),
    tool(async ({ command }) => (await promisify(exec)(command)).stdout, {
      name: "execute",
      schema: z.object({ command: text }),
    }),
  ],
  checkpointer: SqliteSaver.fromConnString(join(process.env.CALLSEAL_HOME, "threads.db")),
});
const config = { configurable: { thread_id: "1" }, recursionLimit: 2000, streamMode: "messages" };
for await (const [message] of await agent.stream({ messages: "Go." }, config))
  process.stdout.write(message.text);
