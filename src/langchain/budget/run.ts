// Says which run a step belongs to. That is settled at an invocation's first step, so no later state can change it.
import { randomUUID } from "node:crypto";
import type { BaseMessage } from "@langchain/core/messages";
import { getConfig, type LangGraphRunnableConfig } from "@langchain/langgraph";
import type { ToolNodeFunction } from "../tool-node.js";

/** By the writer that LangGraph makes for each invocation. A resume has no name: the store knows its run. */
const runs = new WeakMap<object, string | undefined>();

function runOf(config: LangGraphRunnableConfig | undefined, mayBeNew: boolean): string | undefined {
  const invocation = config?.writer;
  if (!invocation) return undefined;
  if (!runs.has(invocation)) {
    runs.set(invocation, mayBeNew && !config.configurable?.__pregel_resuming ? randomUUID() : undefined);
  }
  return runs.get(invocation);
}

export function currentRun(): string | undefined {
  return runOf(getConfig(), false);
}

/** Only a resume's first node is told that it is one. A model that is answering a tool is also in mid-run. */
export function noteModelTurn(
  config: LangGraphRunnableConfig | undefined,
  answered: BaseMessage | undefined,
): void {
  runOf(config, answered?.type !== "tool");
}

/** The gate does not see a hand-built graph's model, so there a run begins with its first tool call. */
export function beginningRuns(node: ToolNodeFunction): ToolNodeFunction {
  return (input, config = getConfig()) => {
    const messages = (Array.isArray(input) ? input : input.messages) ?? [];
    noteModelTurn(config, messages[messages.findLastIndex(({ type }) => type === "ai") - 1]);
    return node(input, config);
  };
}
