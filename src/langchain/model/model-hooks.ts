// Any middleware can call a model, before the gate, after it or in a node of its own, and no hook sees that. So two
// of LangChain's classes are wrapped: the graph builder, to learn which nodes are a sealed agent's, and the chat
// model, to hand over the requests that those nodes make. The wrappers only pass things on, so they outlive a reload.

import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import type { BaseMessage, BaseMessageLike } from "@langchain/core/messages";
import type { LLMResult } from "@langchain/core/outputs";
import { type LangGraphRunnableConfig, StateGraph } from "@langchain/langgraph";
import type { AgentMiddleware } from "langchain";
import { processWide, wrapOnce } from "../../builds.js";
import { installed } from "../../built-file.js";
import { ambientConfig, type Config, lifetimeOf, nodesIn, promptMessages } from "../internals.js";

export type Fields = Record<string, unknown>;

export interface ChatRequest {
  model: Fields;
  /** One, unless the caller asked for a batch. */
  prompts: BaseMessageLike[][];
  options: Fields;
}

/** Takes over the requests of one graph task. `send` is what LangChain would have done. */
export interface RequestOwner {
  ownsPresentCode(): boolean;
  generate(request: ChatRequest, send: (request: ChatRequest) => Promise<LLMResult>): Promise<LLMResult>;
  stream<Part>(
    request: ChatRequest,
    send: (request: ChatRequest) => AsyncIterable<Part>,
  ): AsyncIterable<Part>;
}

export interface NodeRun {
  name: string;
  state: { messages?: BaseMessage[] };
  config: LangGraphRunnableConfig;
}

/** Runs the node, on its own state unless given another. */
export type RunNode = (state?: NodeRun["state"]) => Promise<unknown>;

type AroundNode = (node: NodeRun, run: RunNode) => Promise<unknown>;

const AROUND_NODES = Symbol.for("callseal.around-nodes");
const owners = processWide("request-owners", () => new WeakMap<object, RequestOwner>());

export function ownerOf(config: Config): RequestOwner | undefined {
  try {
    return owners.get(lifetimeOf.task(config) ?? {});
  } catch {
    // On such a LangChain, `setOwner` stops a sealed agent. Other graphs carry on.
    return undefined;
  }
}

export function setOwner(config: Config, owner: RequestOwner): void {
  owners.set(lifetimeOf.task(config) ?? {}, owner);
}

function ownerFor(options: unknown): RequestOwner | undefined {
  const given = options as Config;
  const owner = ownerOf(given?.configurable?.checkpoint_ns ? given : ambientConfig());
  return owner?.ownsPresentCode() ? owner : undefined;
}

function watchModels(prototype: BaseChatModel): void {
  wrapOnce(prototype, ({ generate, _streamIterator, streamEvents }) => ({
    generate(this: BaseChatModel & Fields, prompts, given, callbacks) {
      const owner = ownerFor(given);
      if (!owner) return generate.call(this, prompts, given, callbacks);
      const options = Array.isArray(given) ? { stop: given } : { ...given };
      return owner.generate({ model: this, prompts, options }, (sent) =>
        generate.call(sent.model, sent.prompts, sent.options, callbacks),
      );
    },
    async *_streamIterator(this: BaseChatModel & Fields, input, given) {
      const owner = ownerFor(given);
      if (!owner) return yield* _streamIterator.call(this, input, given);
      const request = { model: this, prompts: [promptMessages(this, input)], options: { ...given } };
      yield* owner.stream(request, (sent) =>
        _streamIterator.call(sent.model, sent.prompts[0] ?? [], sent.options),
      );
    },
    streamEvents(this: BaseChatModel & Fields, ...args: unknown[]) {
      // With a version, the events are those of a run, whose request goes through the methods above.
      const owner = ["v1", "v2"].includes(Object(args[1]).version) ? undefined : ownerFor(args[1]);
      if (!owner) return Reflect.apply(streamEvents, this, args);
      const _streamChatModelEvents = (messages: BaseMessage[], options: Fields): AsyncIterable<unknown> =>
        owner.stream({ model: this, prompts: [messages], options }, (sent) =>
          Object(sent.model)._streamChatModelEvents(sent.prompts[0], sent.options),
        );
      return Reflect.apply(
        streamEvents,
        Object.assign(Object.create(this), { _streamChatModelEvents }),
        args,
      );
    },
  }));
}

/** For a model from a copy of LangChain that callseal cannot import. */
export function watchClassOf(model: Fields): void {
  if (model.bound) watchClassOf(model.bound as Fields);
  for (let at = Object.getPrototypeOf(model); at; at = Object.getPrototypeOf(at)) {
    if (Object.hasOwn(at, "_generateUncached")) watchModels(at);
  }
}

function watchGraphs(prototype: { compile(options?: { transformers?: object[] }): unknown }): void {
  wrapOnce(prototype, ({ compile }) => ({
    compile(...args) {
      for (const transformer of args[0]?.transformers ?? []) {
        const around: AroundNode | undefined = Object(transformer)[AROUND_NODES];
        if (!around) continue;
        for (const [name, node] of nodesIn(this)) {
          const invoke = node.invoke.bind(node);
          node.invoke = (state, config = {}) =>
            around({ name, state, config }, (given = state) => invoke(given, config));
        }
      }
      return compile.apply(this, args);
    },
  }));
}

/** An export of the CommonJS build, if the application has loaded that. */
function required(path: string, name: string): { prototype: never } | undefined {
  try {
    const { cache, resolve } = installed();
    return cache[resolve(path)]?.exports[name];
  } catch {
    return undefined;
  }
}

/**
 * Fields that make a middleware's agent run each of its nodes through `around`. A stream transformer is all that a
 * middleware can hand to the graph without adding a node or state, so one that changes nothing carries it.
 */
export function aroundNodes(around: AroundNode): Pick<AgentMiddleware, "streamTransformers"> {
  for (const each of [
    BaseChatModel,
    required("@langchain/core/language_models/chat_models", "BaseChatModel"),
  ])
    if (each) watchModels(each.prototype);
  for (const each of [StateGraph, required("@langchain/langgraph", "StateGraph")])
    if (each) watchGraphs(each.prototype as never);
  const transformer = () => ({ init: () => ({}), process: () => true });
  return { streamTransformers: [Object.assign(transformer, { [AROUND_NODES]: around })] };
}
