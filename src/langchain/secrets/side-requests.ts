import type { AnyAgentMiddleware } from "langchain";
import type { Vault } from "../../content/secrets/vault.js";

/** LangChain's middlewares that send the conversation to a model of their own, past the gate. */
const ASK_A_MODEL = ["SummarizationMiddleware", "LLMToolSelector"];

/** Gives such a middleware the conversation with handles in place of known secrets. */
export function seeingHandles(
  { known, knownRedactor }: Vault,
  middleware: AnyAgentMiddleware,
): AnyAgentMiddleware {
  const { name, beforeModel, wrapModelCall } = middleware;
  if (known.length === 0 || !ASK_A_MODEL.includes(name)) return middleware;
  const masked = <Holder extends { messages: unknown[] }>(holder: Holder): Holder => ({
    ...holder,
    messages: holder.messages.map((message) => knownRedactor.deep(message)),
  });
  return {
    ...middleware,
    ...(typeof beforeModel === "function" && {
      beforeModel: (state, runtime) => beforeModel(masked(state), runtime),
    }),
    ...(wrapModelCall && { wrapModelCall: (request, handler) => wrapModelCall(masked(request), handler) }),
  };
}
