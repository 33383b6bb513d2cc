import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import type { LangGraphRunnableConfig } from "@langchain/langgraph";
import { type AgentMiddleware, createMiddleware } from "langchain";
import { stablePrefix } from "../deepseek/cache/compress.js";
import { deepseekModel } from "../deepseek/model/model.js";
import { namespaceOf } from "../langchain/internals.js";
import { sealBehind } from "../langchain/seal-context.js";
import { enterModelStep } from "../langchain/step.js";
import type { Seal } from "../seal.js";
import { createSecuredAgent, type SealSource } from "../secured-agent.js";
import { INSTRUCTION_ID } from "./briefing.js";
import { type CrewAgent, invalid } from "./options.js";

const MODES = {
  fast: { thinking: false, steps: 6 },
  stable: { thinking: true, steps: 30 },
} as const;
const DEEPSEEK = "deepseek:";

export interface Member {
  seal: Seal;
  /** Runs the agent as a subgraph of the calling node, and gives its last message. */
  work(messages: BaseMessage[], config: LangGraphRunnableConfig): Promise<BaseMessage>;
}

/** Whether a budget or the step limit wrote this message in the model's place. */
export function isStop(message: BaseMessage): boolean {
  return Object(message.response_metadata).callseal?.code !== undefined;
}

function stepLimit(limit: number): AgentMiddleware {
  return createMiddleware({
    name: "callseal-step-limit",
    wrapModelCall: (request, handler) => {
      const { messages } = request.state;
      const own = messages.slice(messages.findLastIndex(({ id }) => id === INSTRUCTION_ID));
      if (own.filter(({ type }) => type === "ai").length < limit) return handler(request);
      return new AIMessage({
        content: `[step_limit] The agent had no answer after ${limit} steps.`,
        response_metadata: { callseal: { code: "step_limit" } },
      });
    },
  });
}

/**
 * The gate doubts a subgraph's human messages once the thread is marked. An outermost crew knows that no model
 * wrote these. It says so each time a node starts, so that a resume in another process knows too.
 */
function vouchFor(seal: Seal, messages: BaseMessage[], config: LangGraphRunnableConfig): void {
  const { thread } = enterModelStep(config, messages);
  if (namespaceOf(config)?.includes("|") || thread === undefined) return;
  const trust = sealBehind(seal.middleware())?.gate.trust;
  for (const message of messages) if (message.type === "human") trust?.noteEarlyRequest(thread, message);
}

export function createMember(name: string, agent: CrewAgent, source: SealSource): Member {
  const { role, goal, backstory, tools = [], model, mode = "stable", maxSteps = MODES[mode].steps } = agent;
  if (model === undefined) throw invalid(`"${name}" needs a model, of its own or the crew's.`);
  const isDeepseek = typeof model === "string" && model.startsWith(DEEPSEEK);
  const secured = createSecuredAgent({
    ...source,
    model: isDeepseek
      ? deepseekModel({ model: model.slice(DEEPSEEK.length), thinking: MODES[mode].thinking })
      : model,
    tools,
    systemPrompt: [`Your role: ${role}`, `Your goal: ${goal}`, backstory].filter(Boolean).join("\n\n"),
    middleware: [stepLimit(maxSteps), ...(mode === "stable" ? [stablePrefix()] : [])],
  });
  return {
    seal: secured.seal,
    async work(messages, config): Promise<BaseMessage> {
      vouchFor(secured.seal, messages, config);
      const state = await secured.invoke({ messages }, {
        ...config,
        recursionLimit: 2 * maxSteps + 5,
      } as never);
      return state.messages.at(-1) as BaseMessage;
    },
  };
}
