import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import type { LangGraphRunnableConfig } from "@langchain/langgraph";
import { type AgentMiddleware, createMiddleware } from "langchain";
import { withStablePrefix } from "../deepseek/cache/compress.js";
import { deepseekModel } from "../deepseek/model/model.js";
import { namespaceOf } from "../langchain/internals.js";
import { sealBehind } from "../langchain/seal-context.js";
import { enterModelStep } from "../langchain/step.js";
import type { Seal } from "../seal.js";
import { createSecuredAgent, type SealSource } from "../secured-agent.js";
import { INSTRUCTION_ID } from "./briefing.js";
import { faultInError, faultInReply, stepLimitText } from "./ending.js";
import { type CrewAgent, type CrewTask, invalid } from "./options.js";

const MODES = {
  fast: { thinking: false, steps: 6 },
  stable: { thinking: true, steps: 30 },
} as const;
const DEEPSEEK = "deepseek:";

/** The hooks that each take a step of the agent's graph. */
const NODE_HOOKS = ["beforeAgent", "beforeModel", "afterModel", "afterAgent"] as const;

export type Outcome = { unfinished: string } | { reply: BaseMessage; structuredResponse?: unknown };
type Assignment = Pick<CrewTask, "responseFormat"> & { name?: string };

export interface Member {
  seal: Seal;
  /** Runs the agent as a subgraph of the calling node. */
  work(messages: BaseMessage[], config: LangGraphRunnableConfig, task?: Assignment): Promise<Outcome>;
}

function stepLimit(limit: number): AgentMiddleware {
  return createMiddleware({
    name: "callseal-step-limit",
    wrapModelCall: (request, handler) => {
      const { messages } = request.state;
      const own = messages.slice(messages.findLastIndex(({ id }) => id === INSTRUCTION_ID) + 1);
      if (own.filter(({ type }) => type === "ai").length < limit) return handler(request);
      return new AIMessage({
        content: stepLimitText(limit),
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

function outcomeOf(
  state: { messages: BaseMessage[]; structuredResponse?: unknown },
  task: Assignment,
): Outcome {
  const { messages, structuredResponse } = state;
  const reply = messages.at(-1) as BaseMessage;
  const unfinished = faultInReply(reply);
  if (unfinished) return { unfinished };
  if (!task.responseFormat) return { reply };
  return structuredResponse === undefined
    ? { unfinished: "[invalid_response] The answer is not in the task's responseFormat." }
    : { reply, structuredResponse };
}

export function createMember(name: string, agent: CrewAgent, source: SealSource): Member {
  const { role, goal, backstory, tools = [], model, mode = "stable", maxSteps = MODES[mode].steps } = agent;
  if (model === undefined) throw invalid(`"${name}" needs a model, of its own or the crew's.`);
  const isDeepseek = typeof model === "string" && model.startsWith(DEEPSEEK);
  const middleware = [stepLimit(maxSteps), ...(agent.middleware ?? [])];
  const hooks = middleware.flatMap((each) => NODE_HOOKS.filter((hook) => each[hook])).length;
  const options = {
    model: isDeepseek
      ? deepseekModel({ model: model.slice(DEEPSEEK.length), thinking: MODES[mode].thinking })
      : model,
    tools,
    systemPrompt: [`Your role: ${role}`, `Your goal: ${goal}`, backstory].filter(Boolean).join("\n\n"),
    middleware: mode === "stable" ? withStablePrefix(middleware) : middleware,
  };
  const plain = createSecuredAgent({ ...source, ...options });
  const { seal } = plain;
  // LangChain fixes the format when it makes an agent.
  const byFormat = new Map<unknown, typeof plain>([[undefined, plain]]);
  function agentFor({ responseFormat }: Assignment): typeof plain {
    const made =
      byFormat.get(responseFormat) ?? createSecuredAgent({ seal, ...options, responseFormat } as never);
    byFormat.set(responseFormat, made as typeof plain);
    return made as typeof plain;
  }
  return {
    seal,
    async work(messages, config, task = {}): Promise<Outcome> {
      vouchFor(seal, messages, config);
      try {
        const state = await agentFor(task).invoke({ messages }, {
          ...config,
          metadata: { ...config.metadata, crew_agent: name, ...(task.name && { crew_task: task.name }) },
          recursionLimit: (2 + hooks) * (maxSteps + 1) + 3,
        } as never);
        return outcomeOf(state, task);
      } catch (error) {
        // A middleware that shortens the history hides steps from the step limit.
        const ranOn = Object(error).name === "GraphRecursionError";
        const unfinished = ranOn ? stepLimitText(maxSteps) : faultInError(error);
        if (!unfinished || config.signal?.aborted) throw error;
        return { unfinished: seal.redact(unfinished) };
      }
    },
  };
}
