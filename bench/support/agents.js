// Agents with and without a seal. callseal loads only when a seal is asked for, so a peer's process never holds it.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage } from "@langchain/core/messages";
import { END, MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { createAgent } from "langchain";
import { scratchFolder } from "./measure.js";

// LangGraph adds an abort listener for each parallel task, with or without a seal.
setMaxListeners(1000);

/** Like `scriptedModel`, with what a provider's client adds: usage, and each call's `text` to parse. */
export class StandInModel extends BaseChatModel {
  model = "stand-in";
  maxTokens = 4096;

  constructor(turns) {
    super({});
    this.turns = turns;
  }

  /** So large that a deep agent never summarizes, which would restart the script. */
  get profile() {
    return { maxInputTokens: 1e8 };
  }

  _llmType() {
    return this.model;
  }

  bindTools() {
    return this;
  }

  async _generate(messages) {
    const sinceUser = messages.slice(messages.findLastIndex(({ type }) => type === "human"));
    const turn = this.turns[sinceUser.filter(({ type }) => type === "ai").length] ?? "Done.";
    const move = typeof turn === "function" ? turn(messages) : turn;
    const [content, calls] = typeof move === "string" ? [move, []] : ["", [move].flat()];
    const [sent, tool_calls, invalid_tool_calls] = [[], [], []];
    for (const { name, args, text = JSON.stringify(args) } of calls) {
      const id = `call_${messages.length}_${tool_calls.length + invalid_tool_calls.length}`;
      try {
        tool_calls.push({ type: "tool_call", id, name, args: JSON.parse(text) });
        sent.push({ id, type: "function", function: { name, arguments: text } });
      } catch ({ message: error }) {
        invalid_tool_calls.push({ type: "invalid_tool_call", id, name, args: text, error });
      }
    }
    const input_tokens = 250 * messages.length;
    const message = new AIMessage({
      content,
      tool_calls,
      invalid_tool_calls,
      additional_kwargs: { tool_calls: sent },
      response_metadata: { model_name: this.model },
      usage_metadata: { input_tokens, output_tokens: 40, total_tokens: input_tokens + 40 },
    });
    return { generations: [{ text: content, message }] };
  }
}

export async function openSeal(options, atEnd) {
  const { createSeal } = await import("../../dist/index.js");
  const seal = createSeal({ home: scratchFolder(), onApproval: () => {}, ...options });
  atEnd(() => seal.close());
  return seal;
}

function afterModel({ messages }) {
  const { tool_calls, invalid_tool_calls } = messages.at(-1);
  return tool_calls.length + invalid_tool_calls.length > 0 ? "tools" : END;
}

const BUILDERS = {
  middleware: ({ seal, middleware = [], ...options }) =>
    createAgent({ ...options, middleware: seal ? [seal.middleware()] : middleware }),
  "tool node": ({ seal, model, tools, checkpointer }) =>
    new StateGraph(MessagesAnnotation)
      .addNode("model", async ({ messages }) => ({
        messages: [await model.invoke(seal?.forModel(messages) ?? messages)],
      }))
      .addNode("tools", seal?.toolNode(tools) ?? new ToolNode(tools))
      .addEdge(START, "model")
      .addConditionalEdges("model", afterModel, ["tools", END])
      .addEdge("tools", "model")
      .compile({ checkpointer }),
  "deep agent": async ({ seal, ...options }) =>
    seal
      ? (await import("../../dist/deepagents/index.js")).createSecuredDeepAgent({ seal, ...options })
      : (await import("deepagents")).createDeepAgent(options),
};
export const WAYS = Object.keys(BUILDERS);

/** Gives a function that plays `turns` in a new thread, and resolves to the last state. */
export async function conversation({
  way = "middleware",
  turns,
  request = "Go.",
  resume,
  durability,
  checkpointer = new MemorySaver(),
  ...options
}) {
  const agent = await BUILDERS[way]({ model: new StandInModel(turns), checkpointer, ...options });
  return async (thread_id = randomUUID()) => {
    const config = { configurable: { thread_id }, recursionLimit: 1e4, durability };
    let state = await agent.invoke({ messages: request }, config);
    while (resume && state.__interrupt__) state = await agent.invoke(await resume(state), config);
    await checkpointer.deleteThread(thread_id);
    return state;
  };
}

/** The tools' replies. There must be `count` of them, and no error. */
export function repliesIn({ messages }, count) {
  const replies = messages.filter(({ type }) => type === "tool");
  assert.ifError(replies.find(({ status }) => status === "error")?.text);
  assert.equal(replies.length, count);
  return replies.map(({ text }) => text);
}
