import type { BaseMessage } from "@langchain/core/messages";

export interface ThinkingOptions {
  /** Default true. `"auto"` decides by risk, latency, task size and tool count. */
  thinking?: boolean | "auto";
  /** Default `"high"`. */
  effort?: "low" | "high" | "max";
  /** With `"low"`, `thinking: "auto"` thinks only when a tool is risky. Default `"normal"`. */
  latency?: "low" | "normal";
}

export interface Route {
  enabled: boolean;
  reason: string;
}

export interface OfferedTool {
  name: string;
  risky: boolean;
}

const LARGE_TASK_CHARS = 1000;
const MANY_TOOLS = 6;

/**
 * A change of mode costs the cached prefix. So this looks only at the tools, whose change costs it anyway,
 * and at the longest user message, which only grows: a conversation starts to think at most once.
 */
export function routeThinking(
  { thinking = true, latency }: ThinkingOptions,
  messages: readonly BaseMessage[],
  tools: readonly OfferedTool[],
): Route {
  if (thinking !== "auto") return { enabled: thinking, reason: `thinking is ${thinking ? "on" : "off"}` };
  const risky = tools.find((tool) => tool.risky);
  if (risky) return { enabled: true, reason: `the tool "${risky.name}" is risky` };
  if (latency === "low") return { enabled: false, reason: "low latency was asked for" };
  if (messages.some((message) => message.type === "human" && message.text.length >= LARGE_TASK_CHARS)) {
    return { enabled: true, reason: `the task has ${LARGE_TASK_CHARS} characters or more` };
  }
  if (tools.length >= MANY_TOOLS) return { enabled: true, reason: `there are ${tools.length} tools` };
  return { enabled: false, reason: "the task is small, with few tools and no risky one" };
}
