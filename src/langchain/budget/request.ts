// Puts a budget around one request, as it leaves for the provider.
import { randomUUID } from "node:crypto";
import { AIMessage, coerceMessageLikeToMessage } from "@langchain/core/messages";
import { convertToOpenAITool } from "@langchain/core/utils/function_calling";
import { ranOutOfRoom, usageDespite } from "../../gate/budget/failures.js";
import type { Account } from "../../gate/budget/meter.js";
import { totalUsage, type Usage } from "../../gate/budget/prices.js";
import { type Sent, spend } from "../../gate/budget/request.js";
import { chargePast } from "../../gate/budget/unreserved.js";
import type { ChatRequest, Fields } from "../model/model-hooks.js";
import { maxPromptTokens } from "./input.js";
import { isCharged, meansOutOfRoom, noteCharged, stopMessage, usageOf } from "./message.js";
import { capped, nameOf, type OutputLimits, outputLimitsOf } from "./model.js";

export interface Answer<Result> {
  result: Result;
  /** One for each prompt. */
  messages: AIMessage[];
  /** Why they ended, in any provider's words. */
  reasons: unknown[];
}

function inputBound({ model, prompts, options }: ChatRequest): number {
  const tools = ((options.tools ?? []) as never[]).map((tool) => convertToOpenAITool(tool));
  // An agent gives its answer's schema under each provider's name for it.
  const format = options.response_format ?? options.outputConfig ?? options.responseSchema ?? options.format;
  const bounds = prompts.map((messages) =>
    maxPromptTokens(nameOf(model), messages.map(coerceMessageLikeToMessage), [...tools, format]),
  );
  return bounds.reduce((sum, bound) => sum + bound, 0);
}

function abortable(request: ChatRequest, signal: AbortSignal | undefined): ChatRequest {
  if (!signal) return request;
  const own = request.options.signal as AbortSignal | undefined;
  return {
    ...request,
    options: { ...request.options, signal: own ? AbortSignal.any([own, signal]) : signal },
  };
}

export async function withinBudget<Result>(
  accounts: readonly Account[],
  request: ChatRequest,
  send: (request: ChatRequest) => Promise<Answer<Result>>,
): Promise<Sent<Answer<Result>>> {
  const count = request.prompts.length;
  let limits: OutputLimits | undefined;
  let cutOff: unknown;
  const sent = await spend<Answer<Result>>(accounts, {
    model: nameOf(request.model),
    worstCase() {
      const input = inputBound(request);
      limits ??= outputLimitsOf(request, input);
      return { input, output: limits.most * count, leastOutput: limits.least * count };
    },
    async send({ maxOutput, signal }) {
      const bounded = limits && maxOutput ? capped(request, limits, Math.floor(maxOutput / count)) : request;
      try {
        const reply = await send(abortable(bounded, signal));
        const usages = reply.messages.map(usageOf);
        const usage = usages.length > 0 && usages.every(Boolean) ? totalUsage(usages as Usage[]) : undefined;
        if (usage || maxOutput) reply.messages.forEach(noteCharged);
        return { reply, usage, hitLimit: reply.reasons.some(meansOutOfRoom) };
      } catch (error) {
        if (!ranOutOfRoom(error)) throw error;
        cutOff = error;
        return { usage: usageDespite(error), hitLimit: true };
      }
    },
  });
  // The limit that it ran into was the model's own.
  if (!sent.reply && !sent.stop) throw cutOff;
  return sent;
}

/** A model that goes round LangChain's chat model class is charged afterwards. Gives the message that ends the run. */
export async function chargeUnseen(
  accounts: readonly Account[],
  model: Fields,
  reply: unknown,
): Promise<AIMessage | undefined> {
  if (!AIMessage.isInstance(reply) || isCharged(reply)) return undefined;
  const usage = usageOf(reply);
  if (!usage) return undefined;
  noteCharged(reply);
  const stop = await chargePast(accounts, [
    { id: randomUUID(), model: nameOf(model), usage, isBound: false, fromEarlierRun: false },
  ]);
  return stop && stopMessage(stop, reply);
}
