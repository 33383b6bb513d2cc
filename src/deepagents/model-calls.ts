// deepagents reaches the model past the gate in two ways: it asks for summaries, and adds to the system message.
import type { AIMessage, BaseMessage } from "@langchain/core/messages";
import type { Runnable, RunnableConfig } from "@langchain/core/runnables";
import { getConfig } from "@langchain/langgraph";
import { createSummarizationMiddleware, StateBackend } from "deepagents";
import type { AgentMiddleware, AnyAgentMiddleware } from "langchain";
import { wasStopped } from "../langchain/budget/message.js";
import { intercepted } from "../langchain/budget/model.js";
import { withinBudget } from "../langchain/budget/request.js";
import { builtModel } from "../langchain/internals.js";
import type { SealContext } from "../langchain/seal-context.js";
import { secretsForModel } from "../langchain/secrets/model-secrets.js";
import { enterModelStep } from "../langchain/step.js";
import { standIn } from "../langchain/tool/with-policy.js";

type WrapModelCall = Required<AgentMiddleware>["wrapModelCall"];
type Request = Parameters<WrapModelCall>[0];

export const isSummarizer = ({ name }: AnyAgentMiddleware): boolean => name === "SummarizationMiddleware";

/** Carries a budget's message past the summarizer, which would keep it in place of the history. */
class OutOfBudget extends Error {
  readonly reply: AIMessage;

  constructor(reply: AIMessage) {
    super(reply.text);
    this.reply = reply;
  }
}

function guardedSummaries({ gate, vault }: SealContext, summarize: WrapModelCall): WrapModelCall {
  const withHandles = secretsForModel(vault);
  return async (request, handler) => {
    const step = enterModelStep(getConfig(), request.state.messages);
    const send = withinBudget<Request>(gate.meter, step, ({ model, messages, modelSettings }) =>
      (model as Runnable).invoke(messages, modelSettings),
    );
    const { model } = request;
    async function invoke(messages: BaseMessage[]): Promise<AIMessage> {
      const reply = await send({ ...request, messages, tools: [], responseFormat: undefined });
      if (wasStopped(reply)) throw new OutOfBudget(reply);
      return reply;
    }
    const { messages } = withHandles(request);
    try {
      return await summarize({ ...request, messages, model: standIn(model, { invoke }) }, (shorter) =>
        handler({ ...shorter, model }),
      );
    } catch (error) {
      if (error instanceof OutOfBudget) return error.reply;
      throw error;
    }
  };
}

/** `given`, with a summarizer that sees no secret and keeps the budget. By its name, it replaces deepagents' own. */
export function withGuardedSummaries(
  seal: SealContext,
  backend: unknown,
  given: readonly AnyAgentMiddleware[],
): AnyAgentMiddleware[] {
  const summarizer: AnyAgentMiddleware =
    given.findLast(isSummarizer) ??
    createSummarizationMiddleware({
      backend: (backend ?? ((runtime: never) => new StateBackend(runtime))) as never,
    });
  const { wrapModelCall } = summarizer as AgentMiddleware;
  const guarded = wrapModelCall
    ? { ...summarizer, wrapModelCall: guardedSummaries(seal, wrapModelCall) }
    : summarizer;
  return [...given.filter((each) => !isSummarizer(each)), guarded];
}

/** Memory and skills join the system message after the gate, so it is masked once more as it is sent. */
export function maskingLateText({ vault }: SealContext, gate: AgentMiddleware): AgentMiddleware {
  if (vault.known.length === 0) return gate;
  const masking = (bound: Runnable): Runnable =>
    standIn(bound, {
      invoke: ([system, ...others]: BaseMessage[], config: RunnableConfig) =>
        bound.invoke([vault.knownRedactor.deep(system), ...others], config),
    });
  const { wrapModelCall } = gate as Required<AgentMiddleware>;
  return {
    ...gate,
    wrapModelCall: (request, handler) =>
      wrapModelCall(request, async (judged) =>
        handler({ ...judged, model: intercepted(await builtModel(judged.model), masking) as never }),
      ),
  };
}
