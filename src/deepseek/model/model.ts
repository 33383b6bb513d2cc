import type { CallbackManagerForLLMRun } from "@langchain/core/callbacks/manager";
import type {
  BaseLanguageModelInput,
  StructuredOutputMethodOptions,
} from "@langchain/core/language_models/base";
import { BaseChatModel, type BindToolsInput } from "@langchain/core/language_models/chat_models";
import type { ChatModelStreamEvent } from "@langchain/core/language_models/event";
import type { ModelProfile } from "@langchain/core/language_models/profile";
import type { AIMessageChunk, BaseMessage } from "@langchain/core/messages";
import { ChatGenerationChunk, type ChatResult } from "@langchain/core/outputs";
import type { Runnable } from "@langchain/core/runnables";
import { withUsage } from "../../gate/budget/failures.js";
import { NO_USAGE } from "../../gate/budget/prices.js";
import { runningTool } from "../../gate/run/caller.js";
import { attachedPolicy } from "../../langchain/tool/with-policy.js";
import { hashedUser } from "../../langchain/user.js";
import { estimateTokens } from "../cache/parts.js";
import { chatClient, type Send } from "./client.js";
import { allowanceFor, exchange } from "./exchange.js";
import { takesImages } from "./images.js";
import { checkModelOptions, type DeepseekModelOptions } from "./options.js";
import { messageChunk, streamEvents, wholeMessage } from "./output.js";
import { type DeepseekCallOptions, planRequest, wireTool } from "./plan.js";
import { structuredOutput } from "./structured.js";
import type { WireChunk } from "./wire.js";

type IsRisky = (tool: { name: string }) => boolean;

const declaresRisk: IsRisky = (tool) => !["read", "network"].includes(attachedPolicy(tool)?.risk ?? "read");

export class DeepseekModel extends BaseChatModel<DeepseekCallOptions> {
  readonly model: string;
  readonly maxTokens: number | undefined;
  readonly #options: DeepseekModelOptions;
  readonly #send: Send;
  readonly #isRisky: IsRisky;

  constructor(options: DeepseekModelOptions, send: Send, isRisky: IsRisky) {
    // What the base class is given, it shows to tracers.
    super({ callbacks: options.callbacks, tags: options.tags, metadata: options.metadata });
    this.model = options.model ?? "deepseek-flash";
    this.maxTokens = options.maxTokens;
    this.#options = options;
    this.#send = send;
    this.#isRisky = isRisky;
  }

  /** The same model, for an agent whose policy knows the risk of its tools. */
  withRisks(isRisky: IsRisky): DeepseekModel {
    return new DeepseekModel(this.#options, this.#send, (tool) => declaresRisk(tool) || isRisky(tool));
  }

  /** Names its runs. The default is the class's name, which a bundler may change. */
  static override lc_name(): string {
    return "DeepseekModel";
  }

  _llmType(): string {
    return "deepseek";
  }

  override get callKeys(): string[] {
    return [...super.callKeys, "maxTokens", "userId", "user_id", "hashedUser"];
  }

  /** For a budget: the call option `maxTokens` that leaves room for every attempt at a prompt of `input` tokens. */
  tokensWithRetries(input: number): number | undefined {
    return this.maxTokens && allowanceFor(input, this.maxTokens);
  }

  override get profile(): ModelProfile {
    return {
      maxInputTokens: 1_000_000,
      maxOutputTokens: 384_000,
      imageInputs: takesImages(this.model),
      reasoningOutput: true,
      toolCalling: true,
      structuredOutput: false,
    };
  }

  override getLsParams(options: this["ParsedCallOptions"]): ReturnType<BaseChatModel["getLsParams"]> {
    return { ...super.getLsParams(options), ls_provider: "deepseek", ls_model_name: this.model };
  }

  /** An estimate. The base class would download a tokenizer from another host. */
  override async getNumTokens(content: BaseMessage["content"]): Promise<number> {
    return estimateTokens(typeof content === "string" ? content : JSON.stringify(content));
  }

  override bindTools(
    tools: BindToolsInput[],
    options?: Partial<DeepseekCallOptions>,
  ): Runnable<BaseLanguageModelInput, AIMessageChunk, DeepseekCallOptions> {
    const named =
      this.#options.thinking === "auto" ? (tools.filter((tool) => "name" in tool) as { name: string }[]) : [];
    const riskyTools = named.filter(this.#isRisky).map(({ name }) => name);
    return this.withConfig({ tools: tools.map(wireTool), riskyTools, ...options });
  }

  // The overloads of the base class describe the result.
  override withStructuredOutput = ((schema: object, options?: StructuredOutputMethodOptions<boolean>) =>
    structuredOutput(this, schema, options)) as BaseChatModel["withStructuredOutput"];

  #ask(
    messages: BaseMessage[],
    options: DeepseekCallOptions,
    isLive = true,
  ): [AsyncIterable<WireChunk>, object] {
    try {
      // The gate does not see a request that a tool makes for itself.
      const call = { ...options, hashedUser: options.hashedUser ?? hashedUser(runningTool()?.call.user) };
      const plan = planRequest({ ...this.#options, model: this.model }, messages, call);
      return [
        exchange(this.#send, plan, options.signal, isLive),
        { model_name: this.model, thinking: plan.route },
      ];
    } catch (error) {
      throw withUsage(error, NO_USAGE);
    }
  }

  override async *_streamResponseChunks(
    messages: BaseMessage[],
    options: this["ParsedCallOptions"],
    run?: CallbackManagerForLLMRun,
  ): AsyncGenerator<ChatGenerationChunk> {
    const [chunks, metadata] = this.#ask(messages, options);
    for await (const wire of chunks) {
      const message = messageChunk(wire, metadata);
      const chunk = new ChatGenerationChunk({ message, text: message.text });
      yield chunk;
      await run?.handleLLMNewToken(chunk.text, undefined, undefined, undefined, undefined, { chunk });
    }
  }

  override _streamChatModelEvents(
    messages: BaseMessage[],
    options: this["ParsedCallOptions"],
  ): AsyncGenerator<ChatModelStreamEvent> {
    return streamEvents(...this.#ask(messages, options));
  }

  async _generate(messages: BaseMessage[], options: this["ParsedCallOptions"]): Promise<ChatResult> {
    const message = await wholeMessage(...this.#ask(messages, options, false));
    return { generations: [{ message, text: message.text }] };
  }
}

/**
 * A chat model that keeps DeepSeek's rules for thinking and tool loops.
 *
 * ```ts
 * const model = deepseekModel({ model: "deepseek-v4-pro", thinking: "auto" });
 * ```
 */
export function deepseekModel(options: DeepseekModelOptions = {}): DeepseekModel {
  checkModelOptions(options);
  return new DeepseekModel({ ...options }, chatClient(options, options.strict === true), declaresRisk);
}
