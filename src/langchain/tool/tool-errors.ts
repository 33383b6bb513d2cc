import { ToolMessage } from "@langchain/core/messages";
import { type AnyAgentMiddleware, MiddlewareError } from "langchain";
import { CallsealError } from "../../errors.js";
import { labelOf } from "../trust/provenance.js";

/** LangChain's middlewares that act only when a tool throws. */
const AWAIT_ERRORS = ["toolRetryMiddleware", "toolErrorMiddleware"];

/** The gate answers a tool's exception. This throws that answer, already masked, at a middleware that awaits one. */
export function seeingToolErrors(middleware: AnyAgentMiddleware): AnyAgentMiddleware {
  const { name, wrapToolCall } = middleware;
  if (!wrapToolCall || !AWAIT_ERRORS.includes(name)) return middleware;
  return {
    ...middleware,
    wrapToolCall: (request, handler) =>
      wrapToolCall(request, async (passed) => {
        const reply = await handler(passed);
        if (!ToolMessage.isInstance(reply) || labelOf(reply)?.code !== "tool_error") return reply;
        throw new Error(reply.text.replace(/^\[tool_error\] (?:\w*Error: )?/, ""));
      }),
  };
}

/**
 * Older versions of LangChain wrap a model's error as it passes the gate, which hides its class and status from a
 * middleware that retries. This unwraps it for the last of `others` that calls the model.
 */
export function seeingModelErrors(others: AnyAgentMiddleware[]): AnyAgentMiddleware[] {
  const last = others.findLast(({ wrapModelCall }) => wrapModelCall);
  const wrapModelCall = last?.wrapModelCall;
  if (!last || !wrapModelCall) return others;
  const unwrapping: AnyAgentMiddleware = {
    ...last,
    wrapModelCall: (request, handler) =>
      wrapModelCall.call(last, request, async (passed) => {
        try {
          return await handler(passed);
        } catch (error) {
          const cause = Object(error).constructor?.name === MiddlewareError.name && Object(error).cause;
          throw cause && !(cause instanceof CallsealError) ? cause : error;
        }
      }),
  };
  return others.map((each) => (each === last ? unwrapping : each));
}
