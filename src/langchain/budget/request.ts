// Puts a budget around the model's handler. It goes innermost, so that a request made again is charged again.
import { AIMessage } from "@langchain/core/messages";
import { convertToOpenAITool } from "@langchain/core/utils/function_calling";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { isInteropZodSchema } from "@langchain/core/utils/types";
import type { ModelRequest } from "langchain";
import { withUsage } from "../../gate/budget/failures.js";
import type { Meter } from "../../gate/budget/meter.js";
import { maxInputTokens } from "../../gate/budget/prices.js";
import { describeShortfall } from "../../gate/budget/report.js";
import { spend } from "../../gate/budget/request.js";
import type { Shortfall } from "../../service/ledger/budgets.js";
import { builtModel } from "../internals.js";
import { finishReasons } from "../model/raw-calls.js";
import { type Step, spenderOf } from "../step.js";
import { noteCharged, noteStop, sentParts, usageOf } from "./message.js";
import { abortable, capped, nameOf, outputLimitOf } from "./model.js";

type Handler<Request> = (request: Request) => Promise<AIMessage> | AIMessage;
type Priced = Omit<ModelRequest, "runtime">;

function inputBound({ systemMessage, messages, tools, responseFormat }: Priced): number {
  const formats = [responseFormat ?? []]
    .flat()
    .map((each) => (isInteropZodSchema(each) ? toJsonSchema(each) : each));
  return maxInputTokens([
    systemMessage?.content,
    ...messages.map(sentParts),
    ...tools.map((tool) => convertToOpenAITool(tool as never)),
    ...formats,
  ]);
}

/** With a structured response, the handler gives the model's message in a list, or in a command to try again. */
function messageOf(reply: AIMessage): AIMessage {
  return (Object(reply).update ?? reply).messages?.[0] ?? reply;
}

/** Keeps the words of a reply that was cut off, and none of its calls. */
function stopMessage(stop: Shortfall, cut: AIMessage | undefined): AIMessage {
  const message = new AIMessage({
    id: cut?.id,
    content: [cut?.text, `[budget_exceeded] ${describeShortfall(stop)}`].filter(Boolean).join("\n\n"),
    usage_metadata: cut?.usage_metadata,
  });
  noteCharged(message);
  noteStop(message, stop);
  return message;
}

/** A structured answer that does not fit its schema is thrown, and was paid for. */
async function replyOf<Request>(handler: Handler<Request>, request: Request): Promise<AIMessage> {
  try {
    return await handler(request);
  } catch (error) {
    const { aiMessage } = Object(error);
    throw AIMessage.isInstance(aiMessage) ? withUsage(error, usageOf(aiMessage)) : error;
  }
}

export function withinBudget<Request extends Priced>(
  meter: Meter,
  step: Step,
  handler: Handler<NoInfer<Request>>,
): Handler<Request> {
  return async (request) => {
    const model = await builtModel(request.model);
    const { reply, stop } = await spend(meter.accounts(spenderOf(step)), {
      model: nameOf(model),
      worstCase() {
        const input = inputBound(request);
        return { input, output: outputLimitOf(model, input, request.modelSettings) };
      },
      async send({ maxOutput, signal }) {
        let bounded = maxOutput
          ? { ...request, ...capped(model, request.modelSettings, maxOutput) }
          : request;
        if (signal) bounded = { ...bounded, model: abortable(await builtModel(bounded.model), signal) };
        const reply = await replyOf(handler, bounded);
        const message = messageOf(reply);
        const usage = usageOf(message);
        if (usage || maxOutput) noteCharged(message);
        return { reply, usage, hitLimit: finishReasons(message).includes("length") };
      },
    });
    return stop ? stopMessage(stop, reply) : (reply as AIMessage);
  };
}
