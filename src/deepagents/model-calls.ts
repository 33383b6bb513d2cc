// deepagents' summarizer saves the history that it replaces to a file, which the agent can read.
import { createSummarizationMiddleware, StateBackend } from "deepagents";
import type { AgentMiddleware, AnyAgentMiddleware } from "langchain";
import type { SealContext } from "../langchain/seal-context.js";
import { secretsForModel } from "../langchain/secrets/model-secrets.js";

export const isSummarizer = ({ name }: AnyAgentMiddleware): boolean => name === "SummarizationMiddleware";

/** `given`, with a summarizer that saves no known secret. By its name, it replaces deepagents' own. */
export function withGuardedSummaries(
  { vault }: SealContext,
  backend: unknown,
  given: readonly AnyAgentMiddleware[],
): AnyAgentMiddleware[] {
  const summarizer: AgentMiddleware =
    given.findLast(isSummarizer) ??
    (createSummarizationMiddleware({
      backend: (backend ?? ((runtime: never) => new StateBackend(runtime))) as never,
    }) as AnyAgentMiddleware);
  const { wrapModelCall } = summarizer;
  const withHandles = secretsForModel(vault);
  const guarded: AgentMiddleware = wrapModelCall
    ? {
        ...summarizer,
        wrapModelCall: (request, handler) =>
          wrapModelCall({ ...request, messages: withHandles(request).messages }, handler),
      }
    : summarizer;
  return [...given.filter((each) => !isSummarizer(each)), guarded];
}
