// An agent that works until it is killed. It first takes up the threads that the last one left.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { ASK, answerIn, codeOf, lastReply, payingAgent } from "./payer.js";

const LANES = 4;
const RULE = {
  risk: "write",
  editable: ["amount"],
  rules: [{ require: ({ user }) => answerIn(user.id) === "none", else: "confirm" }],
};

/** Answers each pause as the thread's user, and gives the last state. */
async function answering(agent, input, config) {
  let state = await agent.invoke(input, config);
  while (state.__interrupt__?.length) {
    const { id, user, args } = state.__interrupt__[0].value.callseal;
    const [answer, edit] = [answerIn(user), { amount: 90 }];
    const byResume = answer === "edit by resume" && args.amount === 900;
    if (!byResume) await agent.seal.confirm(id, { user, edit: answer === "edit" ? edit : undefined });
    const decision = byResume
      ? { type: "edit", editedAction: { name: "pay", args: edit } }
      : { type: "approve" };
    state = await agent.invoke(new Command({ resume: { decisions: [decision] } }), config);
  }
  return state;
}

async function work({ folder, options, threads }) {
  const note = (file, line) => appendFileSync(join(folder, file), `${line}\n`);
  const checkpointer = SqliteSaver.fromConnString(join(folder, "checkpoints.db"));
  async function effect(thread, amount) {
    await sleep(3);
    note("amounts", `${thread} ${amount}`);
    note("effects", thread);
    await sleep(3);
  }
  const witness = {
    name: "witness",
    async wrapToolCall(request, handler) {
      const reply = await handler(request);
      const { thread_id: thread } = request.runtime.configurable;
      if (codeOf(reply) === "ok") note("received", `${thread} ${reply.name}`);
      return reply;
    },
  };
  const calls = ["look", "pay"];
  const agent = payingAgent(effect, {
    ...options,
    calls,
    args: { amount: 900 },
    rule: RULE,
    user: ({ configurable }) => ({ id: configurable.thread_id }),
    checkpointer,
    middleware: [witness],
  });
  async function lane() {
    for (let thread = threads.shift(); thread; thread = threads.shift()) {
      note("started", thread);
      const config = { configurable: { thread_id: thread }, durability: "sync" };
      const input = (await checkpointer.getTuple(config)) ? null : ASK;
      note("answers", `${thread} ${codeOf(lastReply(await answering(agent, input, config)))}`);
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
