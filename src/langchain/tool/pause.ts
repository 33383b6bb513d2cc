import { interrupt, isGraphInterrupt } from "@langchain/langgraph";
import type { ApprovalRequest, Pause } from "../../gate/call.js";
import { printable } from "../../visible.js";
import { type Config, checkpointerOf } from "../internals.js";
import { lasting } from "../step.js";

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

class GraphPause implements Pause {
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
      // Its message repeats the link, and other middleware may show an error's text to the model.
      // It stays a list in JSON, by which `streamEvents` tells a pause from a failure.
      const value = `${printable(request.tool)} awaits a person's approval.`;
      const message = JSON.stringify([{ id: "callseal", value }]);
      throw Object.assign(error as Error, { message, stack: message });
    }
    throw new Error(`The call was resumed more than ${MAX_ANSWERS} times.`);
  }
}

/** `taskOf` gives the call's name, which is known by the time that it pauses. */
export function pauseFor(config: Config, taskOf: () => string): Pause | undefined {
  if (!checkpointerOf(config)) return undefined;
  const own = (): Pause => {
    const byTask = lasting("task", config, () => new Map());
    const pause = byTask.get(taskOf()) ?? new GraphPause();
    byTask.set(taskOf(), pause);
    return pause;
  };
  return { takeAnswers: (limit) => own().takeAnswers(limit), suspend: (request) => own().suspend(request) };
}
