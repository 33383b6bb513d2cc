// Replays recorded conversations through a real agent and seal. The model's moves and the tools' outputs are
// the recording's, so a refusal changes nothing that follows it.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { mock } from "node:test";
import { AIMessage, HumanMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { MemorySaver } from "@langchain/langgraph";
import { createSeal } from "callseal";
import { scriptedModel, testApprover } from "callseal/testing";
import { createAgent } from "langchain";

const CLOCKS = { airline: "2024-05-15T15:00:00-05:00" };

/** `name` is "retail", "airline" or "workbench". */
export function readRecordings(folder, name) {
  const read = (ending) => readFileSync(join(folder, "recorded", name + ending), "utf8");
  const lines = read(".jsonl").trim().split("\n");
  return {
    name,
    now: CLOCKS[name],
    tools: JSON.parse(read(".tools.json")),
    runs: lines.map((line) => JSON.parse(line)),
  };
}

/** A run's steps, with those that call tools one after another in one list: the agent's work for one turn. */
function turnsOf({ steps }) {
  const turns = [];
  for (const step of steps) {
    if (!step.calls) turns.push(step);
    else if (Array.isArray(turns.at(-1))) turns.at(-1).push(step.calls);
    else turns.push([step.calls]);
  }
  return turns;
}

class Player {
  #calls = new Map();
  #moves = [];

  constructor(seal, tools) {
    this.seal = seal;
    const answer = (_, { toolCall }) => {
      const call = this.#calls.get(toolCall.id);
      call.ran = true;
      if (call.output.startsWith("Error")) throw new Error(call.output);
      return call.output;
    };
    const nextMove = () => this.#moves.shift() ?? "Done.";
    this.agent = createAgent({
      model: scriptedModel(Array(1000).fill(nextMove)),
      tools: tools.map(({ name, description, schema }) => tool(answer, { name, description, schema })),
      middleware: [seal.middleware()],
      checkpointer: new MemorySaver(),
    });
  }

  /** Notes the prompt and signs it, so that the rest of the conversation is judged too. */
  async sign(request) {
    const call = [...this.#calls.values()].find(
      ({ name, ran, fate }) => name === request.tool && !ran && !fate,
    );
    Object.assign(call, { fate: "prompted", message: request.why });
    this.approver ??= testApprover(this.seal);
    await (await this.approver).approve(request.id);
  }

  async play(run, thread) {
    const config = {
      configurable: { thread_id: thread, user: run.user },
      recursionLimit: 1000,
      durability: "exit",
    };
    const calls = [];
    let messages = [];
    for (const turn of turnsOf(run)) {
      if (!Array.isArray(turn)) {
        messages.push(turn.user === undefined ? new AIMessage(turn.say) : new HumanMessage(turn.user));
        continue;
      }
      this.#calls.clear();
      this.#moves = turn.map((parallel) =>
        parallel.map((recorded) => {
          const id = `call_${calls.length}`;
          calls.push({ ...recorded, ran: false });
          this.#calls.set(id, calls.at(-1));
          return { id, name: recorded.name, args: recorded.args };
        }),
      );
      const state = await this.seal.run(this.agent, { messages }, config);
      for (const reply of state.messages) {
        const call = this.#calls.get(reply.tool_call_id);
        if (call?.ran) call.fate ??= "ran";
        else if (call)
          Object.assign(call, { fate: "refused", code: reply.metadata?.callseal?.code, message: reply.text });
      }
      messages = [];
    }
    await this.agent.checkpointer.deleteThread(thread);
    return calls;
  }
}

/**
 * Gives each run with its `calls`: `{ name, args, output, fate, code, message }`. A `fate` is "ran" (with no prompt,
 * even if the tool then failed), "prompted" or "refused". `options` are the seal's. A `home` among them is kept.
 */
export async function replay({ tools, runs, now }, options) {
  const scratch = mkdtempSync(join(tmpdir(), "callseal-replay-"));
  if (now) mock.timers.enable({ apis: ["Date"], now: new Date(now) });
  let fail;
  const failure = new Promise((_, reject) => {
    fail = reject;
  });
  const seal = createSeal({
    home: scratch,
    user: ({ configurable }) => ({ id: configurable.user ?? "user" }),
    ...options,
    onApproval: (request) => player.sign(request).catch(fail),
  });
  const player = new Player(seal, tools);
  try {
    const played = [];
    for (const [index, run] of runs.entries())
      played.push({ ...run, calls: await Promise.race([player.play(run, `${index} ${run.id}`), failure]) });
    return played;
  } finally {
    await seal.close();
    mock.timers.reset();
    rmSync(scratch, { recursive: true });
  }
}
