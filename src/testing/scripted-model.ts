import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import type { ChatResult } from "@langchain/core/outputs";

export interface ScriptedCall {
  name: string;
  args?: Record<string, unknown>;
  id?: string;
}

type Move = string | ScriptedCall | ScriptedCall[];
/** An answer in words, a tool call, parallel tool calls, or a function from the history to one of those. */
export type ScriptedTurn = Move | ((messages: BaseMessage[]) => Move);

class ScriptedModel extends BaseChatModel {
  readonly #turns: readonly ScriptedTurn[];

  constructor(turns: readonly ScriptedTurn[]) {
    super({});
    this.#turns = turns;
  }

  _llmType(): string {
    return "scripted";
  }

  override bindTools(): this {
    return this;
  }

  async _generate(messages: BaseMessage[]): Promise<ChatResult> {
    const sinceUser = messages.slice(messages.findLastIndex(({ type }) => type === "human") + 1);
    const turn = this.#turns[sinceUser.filter(({ type }) => type === "ai").length] ?? "Done.";
    const move = typeof turn === "function" ? turn(messages) : turn;
    const text = typeof move === "string" ? move : "";
    const tool_calls = (typeof move === "string" ? [] : [move].flat()).map(
      ({ name, args = {}, id }, position) => ({
        type: "tool_call" as const,
        name,
        args: structuredClone(args),
        id: id ?? `call_${messages.length}_${position}`,
      }),
    );
    return { generations: [{ text, message: new AIMessage({ content: text, tool_calls }) }] };
  }
}

/**
 * A stand-in model that plays `turns` after each user message, then says "Done.".
 * It finds its place from the history, so a resume in another process carries on correctly.
 */
export function scriptedModel(turns: readonly ScriptedTurn[]): BaseChatModel {
  return new ScriptedModel(turns);
}
