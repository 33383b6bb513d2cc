import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { tool } from "@langchain/core/tools";
import { Command, END, MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { createSeal, createSecuredAgent } from "callseal";
import { scriptedModel } from "callseal/testing";
import { createAgent } from "langchain";
import { onTestFinished } from "vitest";
import { z } from "zod";
import { scratchFolder } from "./scratch.js";

export const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** A quiet seal with a home of its own, closed when the test ends. */
export function openSeal(policy, options = {}) {
  const home = options.home ?? join(scratchFolder(), "home");
  const seal = createSeal({ policy, onApproval: () => {}, ...options, home });
  onTestFinished(() => seal.close().catch(() => {}));
  return seal;
}

/** A tool that notes the arguments of each run in its `runs`. */
export function spyTool(name, schema = z.looseObject({}), body = () => "ok", fields = {}) {
  const runs = [];
  const spy = tool(
    (args, config) => {
      runs.push(args);
      return body(args, config);
    },
    { name, description: name, schema, ...fields },
  );
  return Object.assign(spy, { runs });
}

/** Each way to put a seal between a model and its tools. They take `{ seal, tools, turns, checkpointer }`. */
export const WAYS_IN = {
  middleware: ({ seal, turns, middleware = [], ...options }) =>
    createAgent({
      model: scriptedModel(turns),
      checkpointer: new MemorySaver(),
      ...options,
      middleware: [seal.middleware(), ...middleware],
    }),
  createSecuredAgent: ({ turns, ...options }) =>
    createSecuredAgent({ model: scriptedModel(turns), checkpointer: new MemorySaver(), ...options }),
  toolNode: ({ seal, tools, turns, model = scriptedModel(turns), ...options }) =>
    new StateGraph(MessagesAnnotation)
      .addNode("model", async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
      .addNode("tools", seal.toolNode(tools))
      .addEdge(START, "model")
      .addConditionalEdges("model", toolsCondition, ["tools", END])
      .addEdge("tools", "model")
      .compile({ checkpointer: new MemorySaver(), ...options }),
};

export const ask = (content = "Go.") => ({ messages: [{ role: "user", content }] });
export const thread = (id = "thread") => ({ configurable: { thread_id: id } });
export const resume = (value = "wake") => new Command({ resume: value });

export const replies = (state) => state.messages.filter((message) => message.type === "tool");
/** The code of each reply, with "ok" for one that is not a refusal. */
export const codes = (state) => replies(state).map((reply) => reply.metadata?.callseal?.code ?? "ok");

/** Closes the seal and reads its audit log as a user would. */
export async function auditLog(seal) {
  await seal.close();
  const lines = execFileSync(process.execPath, [CLI, "audit", "show", "--home", seal.home], {
    maxBuffer: 2 ** 28,
  });
  return String(lines).split("\n").filter(Boolean).map(JSON.parse);
}

/** For each way in, the same agent with no seal: LangChain's own behaviour, to compare with. */
export const BARE = {
  middleware: ({ turns, ...options }) =>
    createAgent({ model: scriptedModel(turns), checkpointer: new MemorySaver(), ...options }),
  createSecuredAgent: (options) => BARE.middleware(options),
  toolNode: (options) => WAYS_IN.toolNode({ ...options, seal: { toolNode: (tools) => new ToolNode(tools) } }),
};
