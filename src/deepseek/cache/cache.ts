import type { CallbackHandlerMethods } from "@langchain/core/callbacks/base";
import type { AIMessage, BaseMessage, ToolMessage } from "@langchain/core/messages";
import { LRUCache } from "lru-cache";
import { type CacheBreak, type CacheRequest, firstBreak, type Part, partsOf } from "./parts.js";

export interface CachePrediction {
  /** Estimated tokens that the cache should hold. */
  hitTokens: number;
  missTokens: number;
  /** Why this request does not extend its conversation's last one. */
  broke?: CacheBreak;
}

export interface CacheCompiler {
  /** Predicts the hit of a request, and remembers it as sent. */
  predict(request: CacheRequest, conversation?: string): CachePrediction;
}

const sum = (parts: Part[]): number => parts.reduce((total, { tokens }) => total + tokens, 0);

/** Follows DeepSeek's rule: a hit ends where an earlier request's input or output ended. */
export function cacheCompiler(): CacheCompiler {
  const ends = new LRUCache<string, true>({ max: 20_000 });
  const latest = new LRUCache<string, Part[]>({ maxSize: 200_000, sizeCalculation: ({ length }) => length });
  return {
    predict(request, conversation = "") {
      const parts = partsOf(request);
      let cached = parts.findLastIndex(({ hash }) => ends.get(hash)) + 1;
      // The turn that follows a known input is taken to be its output.
      if (cached > 0 && parts[cached]?.name === "assistant") cached++;
      const broke = firstBreak(latest.get(conversation) ?? [], parts);
      ends.set((parts.at(-1) as Part).hash, true);
      latest.set(conversation, parts);
      const hitTokens = sum(parts.slice(0, cached));
      return { hitTokens, missTokens: sum(parts) - hitTokens, ...(broke && { broke }) };
    },
  };
}

const ROLES: Record<string, string> = { human: "user", ai: "assistant" };

function asSent(message: BaseMessage): { role: string; [field: string]: unknown } {
  const { type, content, additional_kwargs, tool_calls } = message as AIMessage;
  return {
    role: ROLES[type] ?? type,
    content,
    reasoning_content: additional_kwargs.reasoning_content,
    tool_calls: tool_calls?.map(({ id, name, args }) => ({ id, name, args })),
    tool_call_id: (message as ToolMessage).tool_call_id,
  };
}

/**
 * A callback that reports a prediction for each request, after every middleware has had its say.
 *
 * ```ts
 * await agent.invoke(input, { callbacks: [watchCache(({ broke }) => broke && console.warn(broke.message))] });
 * ```
 */
export function watchCache(report: (prediction: CachePrediction) => void): CallbackHandlerMethods {
  const compiler = cacheCompiler();
  const handler: CallbackHandlerMethods = {
    handleChatModelStart(_model, prompts, _run, _parent, extra, _tags, metadata) {
      const tools = Object(extra?.invocation_params).tools ?? Object(extra?.options).tools;
      const model = metadata?.ls_model_name as string | undefined;
      // A subagent shares its thread, but has a prompt of its own.
      const graph = String(metadata?.langgraph_checkpoint_ns).split("|").slice(0, -1);
      const conversation = JSON.stringify([metadata?.thread_id, graph]);
      for (const messages of prompts) {
        report(compiler.predict({ model, tools, messages: messages.map(asSent) }, conversation));
      }
    },
  };
  return Object.assign(handler, { awaitHandlers: true });
}
