// An agent that works until it is killed. It first takes up the threads that the last one left.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { ASK, codeOf, lastReply, payingAgent } from "./payer.js";

const LANES = 4;

async function work({ folder, options, round, threads }) {
  const note = (file, line) => appendFileSync(join(folder, file), `${line}\n`);
  const checkpointer = SqliteSaver.fromConnString(join(folder, "checkpoints.db"));
  async function effect(thread) {
    await sleep(3);
    note("effects", thread);
    await sleep(3);
  }
  const witness = {
    name: "witness",
    async wrapToolCall(request, handler) {
      const reply = await handler(request);
      const { thread_id: thread } = request.runtime.configurable;
      if (codeOf(reply) === "ok") note("received", `${thread} ${reply.name} ${round} ${performance.now()}`);
      return reply;
    },
  };
  const calls = ["look", "pay"];
  const agent = payingAgent(effect, { ...options, calls, checkpointer, middleware: [witness] });
  async function lane() {
    for (let thread = threads.shift(); thread; thread = threads.shift()) {
      note("started", thread);
      const config = { configurable: { thread_id: thread }, durability: "sync" };
      const input = (await checkpointer.getTuple(config)) ? null : ASK;
      note("answers", `${thread} ${codeOf(lastReply(await agent.invoke(input, config)))}`);
      if (input) process.send("answered");
    }
  }
  await Promise.all(Array.from({ length: LANES }, lane));
  await agent.seal.close();
  process.disconnect();
}

process.once("message", work);
process.once("disconnect", () => process.exit());
process.send("ready");
