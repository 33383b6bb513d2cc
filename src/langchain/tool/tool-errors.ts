import { ToolMessage } from "@langchain/core/messages";
import type { AnyAgentMiddleware } from "langchain";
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
