import { AIMessage, type BaseMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { CallsealError, ReplyError } from "../../errors.js";
import type { Reading } from "../../gate/repair/read.js";
import { malformed, type Target } from "../../gate/repair/repair.js";
import { meansOutOfRoom } from "../budget/message.js";
import { isStructuredAnswer } from "../internals.js";
import { blocksOf } from "./raw-calls.js";
import { settleCalls } from "./repair.js";

const MAX_REPEATS = 2;
const HELD_BACK =
  "[not_run] This call did not run, because another in the same reply was malformed. Emit it again.";

/** A structured answer arrives wrapped, with the model's message first among its messages. */
export function messageIn(response: unknown): AIMessage | undefined {
  const candidates = [response, ...((response as { messages?: unknown[] }).messages ?? [])];
  return candidates.find((candidate) => AIMessage.isInstance(candidate));
}

/** LangChain takes a structured answer from its own parse, so a repair would never reach it. */
function problemWith(reading: Reading | undefined, name: string): string | undefined {
  if (!reading || "problem" in reading) return reading?.problem;
  return isStructuredAnswer({ name }) && reading.rules.length > 0 ? "The text is not JSON." : undefined;
}

const isThought = ({ type = "" }: { type?: string }): boolean => /reasoning|thinking/.test(type);

const MALFORMED = "MALFORMED_FUNCTION_CALL";
const NO_CONTENT = "no_content";

/** @langchain/google-genai throws where other clients give an empty reply. When it streams, it drops the reason. */
export function reasonForNoReply(model: object, error: unknown): string | undefined {
  const { finishReason, message } = Object(error);
  if (finishReason === MALFORMED || meansOutOfRoom(finishReason)) return finishReason;
  const isGemini = Object(model)._llmType?.() === "googlegenerativeai";
  return isGemini && /^Received empty response/.test(message) ? NO_CONTENT : undefined;
}

/** What makes a reply with no calls useless. One that is merely empty is how some models end their turn. */
function faultOf(message: AIMessage, reasons: unknown[]): string | undefined {
  if (reasons.includes(MALFORMED)) return "its tool call was malformed";
  if (reasons.includes(NO_CONTENT)) return "it had no content";
  const blocks = blocksOf(message);
  if (message.text.trim() || blocks.some((block) => block.type !== "text" && !isThought(block)))
    return undefined;
  if (reasons.some(meansOutOfRoom))
    return "it reached the output limit before any answer, so think more briefly";
  const { model_provider, model_name, model } = message.response_metadata;
  const hasThought = message.additional_kwargs.reasoning_content || blocks.some(isThought);
  return hasThought && /deepseek/i.test(`${model_provider} ${model_name} ${model}`)
    ? "it had reasoning, but no answer and no tool call"
    : undefined;
}

/**
 * Asks until the reply is of use and its calls can be read, a few times at most. `ask` gets the messages to add to its request.
 * The last reply stands even if it is broken: the gate then refuses the call, which answers it.
 */
export async function askUntilWhole<Response>(
  targetOf: (name: string) => Target,
  ask: (corrections: BaseMessage[]) => Promise<{ response: Response; reasons: unknown[] }>,
): Promise<Response> {
  const corrections: BaseMessage[] = [];
  for (let repeats = 0; ; repeats++) {
    const { response, reasons } = await ask(corrections);
    const message = messageIn(response);
    // A structured answer that comes back unwrapped did not fit its schema, and LangChain itself asks again.
    if (!message || (message === response && message.tool_calls?.some(isStructuredAnswer))) return response;
    const readings = settleCalls(message, targetOf);
    const calls = message.tool_calls ?? [];
    const fault = calls.length === 0 && faultOf(message, reasons);
    if (fault) {
      if (repeats === MAX_REPEATS) {
        throw new ReplyError(
          reasons.includes(MALFORMED) ? "invalid_response" : "empty_reply",
          `The model gave no usable reply in ${repeats + 1} attempts: ${fault}.`,
          reasons.some(meansOutOfRoom) ? { finishReason: "length" } : {},
        );
      }
      corrections.push(new HumanMessage(`Your reply was discarded and nothing ran: ${fault}. Reply again.`));
      continue;
    }
    const problems = calls.map(({ name }, index) => problemWith(readings[index], name));
    if (!problems.some(Boolean)) return response;
    if (repeats === MAX_REPEATS) {
      if (message === response && !calls.some(isStructuredAnswer)) return response;
      throw new CallsealError(
        "invalid_json",
        `The model's structured answer is unreadable. ${problems.find(Boolean)}`,
      );
    }
    const replies = calls.map(({ id = "", name }, index) => {
      const refusal = problems[index] && malformed(problems[index]);
      const content = refusal ? `[${refusal.code}] ${refusal.message}` : HELD_BACK;
      return new ToolMessage({ status: "error", name, tool_call_id: id, content });
    });
    corrections.push(message, ...replies);
  }
}
