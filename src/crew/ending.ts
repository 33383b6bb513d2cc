// Whether an agent's work ended in an answer, and if not, why.
import type { AIMessage, BaseMessage } from "@langchain/core/messages";
import { CallsealError, ReplyError } from "../errors.js";
import { ranOutOfRoom } from "../gate/budget/failures.js";
import { blocksOf, finishReasons, meansCutShort } from "../langchain/model/raw-calls.js";

/** OpenAI's and DeepSeek's, Anthropic's, Bedrock's, then Gemini's. */
const FILTERED =
  /^(?:content_filter|refusal|content_filtered|guardrail_intervened|(?:image_)?(?:safety|recitation|prohibited_content)|blocklist|spii|language|model_armor)$/i;
/** The provider stopped for a reason of its own, before the model had ended its turn. */
const INTERRUPTED =
  /^(?:pause_turn|error|failed|cancelled|model_length|(?:image_)?other|malformed_\w+|unexpected_tool_call|too_many_tool_calls)$/i;
/** What LangChain's call limits and retries say in the model's place. They carry no other sign. */
const GAVE_UP =
  /^(?:Model call limits exceeded|Model call failed after \d+ attempt|(?:'[\w-]+' t|T)ool call limit reached)/;
const MAX_CAUSES = 20;

export const stepLimitText = (limit: number): string =>
  `[step_limit] The agent had no answer after ${limit} steps.`;

function providerFault(reply: AIMessage): string | undefined {
  const { response_metadata: metadata, additional_kwargs: more } = reply;
  const reasons = [Object(Object(metadata).incomplete_details).reason, ...finishReasons(reply)].map(String);
  const refused = more.refusal || blocksOf(reply).some(({ type }) => type === "refusal");
  const filter = refused ? "refusal" : reasons.find((reason) => FILTERED.test(reason));
  if (filter) return `[filtered] The provider withheld the reply, or part of it (${filter}).`;
  const cut = reasons.find((reason) => meansCutShort(reason) || INTERRUPTED.test(reason));
  return cut && `[cut_off] The reply ended before it was whole (${cut}).`;
}

/** Why an agent's last message is no answer, if it is none. */
export function faultInReply(last: BaseMessage): string | undefined {
  // A budget or the step limit wrote it.
  if (Object(last.response_metadata).callseal?.code !== undefined) return last.text;
  if (last.type === "ai") {
    const fault = providerFault(last as AIMessage);
    if (fault) return fault;
    if (GAVE_UP.test(last.text)) return `[stopped] ${last.text}`;
    if ((last as AIMessage).tool_calls?.length) return "[stopped] The agent's last calls did not run.";
  } else if (last.type !== "tool") return "[stopped] A middleware ended the task before the model answered.";
  return last.text.trim() ? undefined : "[empty_reply] The reply had no text.";
}

function faultIn(error: Error): string | undefined {
  const { name, message, aiMessage, toolName, errors, finishReason } = Object(error);
  if (name === "ModelRefusalError") return "[filtered] The model refused to answer.";
  if (ranOutOfRoom(error)) return "[cut_off] The reply reached its output limit.";
  if (error.constructor.name === "ContentFilterFinishReasonError")
    return "[filtered] The provider withheld the reply.";
  if (FILTERED.test(finishReason)) return `[filtered] The provider withheld the reply (${finishReason}).`;
  // LangChain's StructuredOutputParsingError, which has no name of its own.
  if (toolName && Array.isArray(errors))
    return (aiMessage && providerFault(aiMessage)) ?? `[invalid_response] ${message}`;
  if (error instanceof ReplyError)
    return `[${finishReason === "length" ? "cut_off" : error.fault}] ${message}`;
  const isUnreadable = error instanceof CallsealError && error.code === "invalid_json";
  return isUnreadable ? `[invalid_response] ${message}` : undefined;
}

/** Some replies that are no answer arrive as errors, which each middleware wraps. Any other error fails the run. */
export function faultInError(thrown: unknown): string | undefined {
  let error = thrown;
  for (let depth = 0; error instanceof Error && depth < MAX_CAUSES; depth++, error = error.cause) {
    const fault = faultIn(error);
    if (fault) return fault;
  }
  return undefined;
}
