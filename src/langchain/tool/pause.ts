import { GraphInterrupt, interrupt, isGraphInterrupt } from "@langchain/langgraph";
import type { ApprovalRequest, Pause } from "../../gate/call.js";
import { printable } from "../../visible.js";
import { spendResumeValue, standingInterrupts } from "../checkpoints.js";
import { type Config, checkpointerOf, isResumedById, isResuming, resumeValuesOf } from "../internals.js";
import { lasting, type Step } from "../step.js";

const MAX_ANSWERS = 10_000;

/** The value of the interrupt that a call pauses with. */
export interface ApprovalInterrupt {
  callseal: ApprovalRequest;
}

/** Agent Chat UI reads the snake_case keys, and clients of LangChain's own middleware the camelCase ones. */
function interruptValue(request: ApprovalRequest): ApprovalInterrupt & Record<string, unknown> {
  const { tool, args, url } = request;
  const actions = [{ name: tool, args, description: `Approve with your passkey at ${url} and then resume.` }];
  const decisions = ["approve", "reject"];
  return {
    callseal: request,
    action_requests: actions,
    review_configs: [{ action_name: tool, allowed_decisions: decisions }],
    actionRequests: actions,
    reviewConfigs: [{ actionName: tool, allowedDecisions: decisions }],
  };
}

function isRejection(answer: unknown): boolean {
  const { type, decisions } = Object(answer) as { type?: unknown; decisions?: unknown };
  return (
    answer === "reject" ||
    type === "reject" ||
    [decisions].flat().some((one) => Object(one).type === "reject")
  );
}

/**
 * An interrupt's message repeats the link, and other middleware may show an error's text to the model.
 * It stays a list in JSON, by which `streamEvents` tells a pause from a failure.
 */
function withMessage(error: unknown, value: string): Error {
  const message = JSON.stringify([{ id: "callseal", value }]);
  return Object.assign(error as Error, { message, stack: message });
}

class GraphPause implements Pick<Pause, "takeAnswers" | "suspend"> {
  readonly #answers: unknown[] = [];

  takeAnswers(limit = MAX_ANSWERS): ReturnType<Pause["takeAnswers"]> {
    const answers = this.#answers;
    try {
      // LangGraph replays every earlier answer first, and throws when it has none left.
      while (answers.length < limit) answers.push(interrupt(undefined));
    } catch (error) {
      if (!isGraphInterrupt(error)) throw error;
    }
    return { count: answers.length, rejected: answers.some(isRejection) };
  }

  suspend(request: ApprovalRequest): never {
    this.takeAnswers();
    try {
      interrupt(interruptValue(request));
    } catch (error) {
      throw withMessage(error, `${printable(request.tool)} awaits a person's approval.`);
    }
    throw new Error(`The call was resumed more than ${MAX_ANSWERS} times.`);
  }
}

/** No value is taken, so none joins the task's own, which LangGraph would replay to the call's user. */
async function leaveUnanswered(
  step: Step,
  config: Config,
  request: ApprovalRequest | undefined,
): Promise<Error | undefined> {
  const standing = await standingInterrupts(config);
  if (standing.length === 0 && !request) return undefined;
  const values = resumeValuesOf(config);
  const { nullResume } = values;
  values.nullResume = undefined;
  if (nullResume !== undefined) await spendResumeValue(step, config, nullResume);
  if (standing.length > 0 || !request)
    return withMessage(new GraphInterrupt(standing), "The call awaits its own user.");
  // A fork of the paused checkpoint has no interrupt yet, and no earlier answers.
  values.resume.length = 0;
  try {
    return new GraphPause().suspend(request);
  } catch (error) {
    return error as Error;
  }
}

/** `taskOf` gives the call's name, which is known by the time that it pauses. */
export function pauseFor(
  step: Step,
  config: Config,
  hasUser: boolean,
  taskOf: () => string,
): Pause | undefined {
  if (!checkpointerOf(config)) return undefined;
  const own = (): Pick<Pause, "takeAnswers" | "suspend"> => {
    // A value that names no interrupt is then an earlier wake-up's, which may have been another user's.
    if (hasUser && isResumedById(config)) resumeValuesOf(config).nullResume = undefined;
    const byTask = lasting("task", config, () => new Map());
    const pause = byTask.get(taskOf()) ?? new GraphPause();
    byTask.set(taskOf(), pause);
    return pause;
  };
  return {
    takeAnswers: (limit) => own().takeAnswers(limit),
    suspend: (request) => own().suspend(request),
    isResumed: isResuming(config),
    leaveUnanswered: (request) => leaveUnanswered(step, config, request),
  };
}
