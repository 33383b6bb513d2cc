// Every request to a model from one node of a sealed agent, whichever middleware makes it: known secrets are
// masked, and the budget is kept. A refusal is thrown at the caller and also noted here, because a caller may catch
// it and carry on. LangChain's summarizer would keep the error's text in place of the history.

import { PassThrough } from "node:stream";
import {
  AIMessage,
  type BaseMessage,
  coerceMessageLikeToMessage,
  ToolMessage,
} from "@langchain/core/messages";
import type { ChatGeneration, LLMResult } from "@langchain/core/outputs";
import { isGraphBubbleUp } from "@langchain/langgraph";
import type { AgentMiddleware } from "langchain";
import { CallsealError } from "../../errors.js";
import type { Account } from "../../gate/budget/meter.js";
import { describeShortfall } from "../../gate/budget/report.js";
import { runningTool } from "../../gate/run/caller.js";
import { AsyncSlot } from "../../platform/async-slot.js";
import type { Shortfall } from "../../service/ledger/budgets.js";
import { stopMessage } from "../budget/message.js";
import { type Answer, chargeUnseen, withinBudget } from "../budget/request.js";
import { builtModel, type Config, isSummarizerNode, nodeKind, sentCallIn, sourceOf } from "../internals.js";
import type { SealContext } from "../seal-context.js";
import { messageMasker } from "../secrets/model-secrets.js";
import { enterModelStep, enterStep, inTaskOf, type Step, spenderOf } from "../step.js";
import { hashedUser, userOf } from "../user.js";
import { reasonForNoReply } from "./ask-again.js";
import {
  aroundNodes,
  type ChatRequest,
  type NodeRun,
  ownerOf,
  type RequestOwner,
  type RunNode,
  setOwner,
  watchClassOf,
} from "./model-hooks.js";
import { finishReasons } from "./raw-calls.js";

/** The budget had no room, or could not be asked. */
type Refusal = { stop: Shortfall; cut: AIMessage | undefined } | { error: unknown };

type Ended<Value = unknown> = { value: Value } | { error: unknown };

/** Set while a request is under way. A model that passes it on to another has still made only one. */
const sending = new AsyncSlot<TaskRequests>();

function answerIn(result: LLMResult): Answer<LLMResult> {
  const answer: Answer<LLMResult> = { result, messages: [], reasons: [] };
  for (const [first] of result.generations as ChatGeneration[][]) {
    if (!first) continue;
    const [message, info] = [first.message as AIMessage, first.generationInfo];
    answer.messages.push(message);
    // Streaming leaves the finish reason beside the message.
    answer.reasons.push(...finishReasons(message), info?.finish_reason, info?.finishReason);
  }
  return answer;
}

class TaskRequests implements RequestOwner {
  readonly seals: SealContext[] = [];
  refusal: Refusal | undefined;
  /** The latest reply's finish reasons. A new list for each request. */
  reasons: unknown[] = [];
  readonly #enter: () => Step;
  readonly #runsTools: boolean;
  readonly #caller = runningTool();

  constructor(enter: () => Step, runsTools: boolean) {
    this.#enter = enter;
    this.#runsTools = runsTools;
  }

  /** A tool's own requests are its own business: it may have been given a secret for them. */
  ownsPresentCode(): boolean {
    return sending.getStore() !== this && !(this.#runsTools && runningTool() !== this.#caller);
  }

  accounts(): Account[] {
    const spender = spenderOf(this.#enter());
    const all: Account[] = [];
    for (const { gate } of this.seals)
      for (const account of gate.meter.accounts(spender))
        if (!all.some(({ meter }) => meter === account.meter)) all.push(account);
    return all;
  }

  #masked(request: ChatRequest): ChatRequest {
    let { prompts } = request;
    for (const { vault } of this.seals) {
      if (vault.known.length === 0) continue;
      prompts = prompts.map((each) =>
        each.map((message) => vault.knownRedactor.deep(coerceMessageLikeToMessage(message))),
      );
    }
    return { ...request, prompts };
  }

  /** Tells a model that keeps its users' caches apart whose request this is. */
  async #withUser(request: ChatRequest): Promise<ChatRequest> {
    for (const seal of this.seals) {
      const { user } = await userOf(seal, this.#enter());
      if (user) return { ...request, options: { ...request.options, hashedUser: hashedUser(user) } };
    }
    return request;
  }

  async #send<Result>(
    request: ChatRequest,
    send: (request: ChatRequest) => Promise<Answer<Result>>,
  ): Promise<Result> {
    const fromModel = new Set<unknown>();
    this.reasons = [];
    try {
      const named = Object(request.model).callKeys?.includes("hashedUser")
        ? await this.#withUser(request)
        : request;
      const { reply, stop } = await withinBudget(this.accounts(), this.#masked(named), (bounded) =>
        sending
          .run(this, () => send(bounded))
          .catch((error: unknown) => {
            fromModel.add(error);
            throw error;
          }),
      );
      if (!stop && reply) {
        this.reasons = reply.reasons;
        return reply.result;
      }
      this.refusal = { stop: stop as Shortfall, cut: reply?.messages[0] };
    } catch (error) {
      if (fromModel.has(error)) throw error;
      this.refusal = { error };
    }
    throw "stop" in this.refusal
      ? new CallsealError("budget_exceeded", describeShortfall(this.refusal.stop))
      : new Error("callseal kept this request from the model.", { cause: this.refusal.error });
  }

  generate(request: ChatRequest, send: (request: ChatRequest) => Promise<LLMResult>): Promise<LLMResult> {
    return this.#send(request, async (bounded) => answerIn(await send(bounded)));
  }

  /** The parts are a message's chunks, or its events. */
  async *stream<Part>(
    request: ChatRequest,
    send: (request: ChatRequest) => AsyncIterable<Part>,
  ): AsyncIterable<Part> {
    const parts = new PassThrough({ objectMode: true });
    const sent = this.#send(request, async (bounded) => {
      let whole: AIMessage | undefined;
      for await (const part of send(bounded)) {
        if (!parts.writable) return { result: undefined, messages: [], reasons: [] };
        parts.write(part);
        const { event, usage, reason } = Object(part);
        if (!event) whole = whole ? Object(whole).concat(part) : (part as AIMessage);
        else if (usage)
          whole = new AIMessage({
            content: "",
            usage_metadata: usage,
            response_metadata: { finish_reason: reason },
          });
      }
      return {
        result: undefined,
        messages: whole ? [whole] : [],
        reasons: whole ? finishReasons(whole) : [],
      };
    });
    sent.catch(() => {}).then(() => parts.end());
    yield* parts;
    await sent;
  }
}

function requestsOf(config: Config, seal: SealContext, create: () => TaskRequests): TaskRequests {
  const task = (ownerOf(config) as TaskRequests | undefined) ?? create();
  setOwner(config, task);
  if (!task.seals.some(({ gate }) => gate === seal.gate)) task.seals.push(seal);
  return task;
}

const holdsSummary = (update: unknown): boolean =>
  [Object(update).messages ?? []].flat().some((message: BaseMessage) => sourceOf(message) === "summary");

/** The summarizer cuts and joins the history before it asks, and a secret would no longer be found in that text. */
async function summarize({ vault }: SealContext, state: NodeRun["state"], run: RunNode): Promise<unknown> {
  const history = state.messages ?? [];
  const messages = messageMasker(vault)(history);
  const update = (await run({ ...state, messages })) as NodeRun["state"] | undefined;
  if (!Array.isArray(update?.messages)) return update;
  // What it keeps goes back into the state as it was.
  const originals = new Map(messages.map((copy, at) => [copy, history[at]]));
  return { ...update, messages: update.messages.map((each) => originals.get(each) ?? each) };
}

/** What a node gives in place of its own `outcome` once the budget has stopped the run. Undefined if that stands. */
function afterStop({ name, state }: NodeRun, stop: Shortfall, outcome: Ended): object | undefined {
  const kind = nodeKind(name);
  // The model's step, which comes next, ends the run.
  if (kind === "before") return { jumpTo: undefined };
  if (kind === "model") return { messages: [stopMessage(stop, undefined)] };
  if ("value" in outcome) return holdsSummary(outcome.value) ? { jumpTo: undefined } : undefined;
  const call = sentCallIn(state);
  if (!call || isGraphBubbleUp(outcome.error)) return undefined;
  const content = `[budget_exceeded] ${describeShortfall(stop)} This call may have run, but has no result.`;
  return {
    messages: [new ToolMessage({ status: "error", name: call.name, tool_call_id: call.id ?? "", content })],
  };
}

async function runNode(seal: SealContext, node: NodeRun, run: RunNode): Promise<unknown> {
  const { name, state, config } = node;
  const kind = nodeKind(name);
  const messages = state.messages ?? [];
  const enter = (): Step =>
    inTaskOf(config, (own) =>
      kind === "before" || kind === "model" ? enterModelStep(own, messages) : enterStep(own, messages, false),
    );
  const task = requestsOf(config, seal, () => new TaskRequests(enter, kind === "tools"));
  task.refusal = undefined;
  let outcome: Ended;
  try {
    outcome = { value: await (isSummarizerNode(name) ? summarize(seal, state, run) : run()) };
  } catch (error) {
    outcome = { error };
  }
  const refusal = task.refusal as Refusal | undefined;
  if (refusal && "error" in refusal) throw refusal.error;
  const instead = refusal && afterStop(node, refusal.stop, outcome);
  if (instead) return instead;
  if ("error" in outcome) throw outcome.error;
  return outcome.value;
}

/** The fields with which `seal`'s middleware guards the requests of all the others. */
export function guardingRequests(seal: SealContext): Pick<AgentMiddleware, "streamTransformers"> {
  return aroundNodes((node, run) => runNode(seal, node, run));
}

/** The agent's own request. When the budget refuses it, the reply is a message that says so. */
export async function askModel<Response>(
  seal: SealContext,
  step: Step,
  model: object,
  send: () => Response | Promise<Response>,
): Promise<{ response: Response | AIMessage; reasons: unknown[] }> {
  const built = await builtModel(model);
  watchClassOf(built);
  const task = requestsOf(step.config, seal, () => new TaskRequests(() => step, false));
  const { refusal: earlier, reasons: earlierReasons } = task;
  let outcome: Ended<Response>;
  try {
    outcome = { value: await send() };
  } catch (error) {
    outcome = { error };
  }
  const { refusal, reasons } = task;
  if (refusal && refusal !== earlier) {
    task.refusal = earlier;
    if ("error" in refusal) throw refusal.error;
    return { response: stopMessage(refusal.stop, refusal.cut), reasons: [] };
  }
  if ("error" in outcome) {
    const reason = reasonForNoReply(built, outcome.error);
    if (reason) return { response: new AIMessage(""), reasons: [reason] };
    throw outcome.error;
  }
  if (reasons !== earlierReasons) return { response: outcome.value, reasons };
  return {
    response: (await chargeUnseen(task.accounts(), built, outcome.value)) ?? outcome.value,
    reasons: [],
  };
}
