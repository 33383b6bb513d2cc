import { GraphInterrupt, interrupt, isGraphInterrupt } from "@langchain/langgraph";
import type { ApprovalRequest, Pause } from "../../gate/call.js";
import { printable } from "../../visible.js";
import { type SavedTasks, savedTasks, spendResumeValue } from "../checkpoints.js";
import { decisionsIn, objectionIn, type Turn } from "../decisions.js";
import {
  type Config,
  checkpointerOf,
  checkpointsAround,
  isResumedById,
  isResuming,
  resumeValuesOf,
  taskIdOf,
} from "../internals.js";
import { lasting, type Step } from "../step.js";

const MAX_ANSWERS = 10_000;

/** The value of the interrupt that a call pauses with. */
export interface ApprovalInterrupt {
  callseal: ApprovalRequest;
}

/** Agent Chat UI reads the snake_case keys, and clients of LangChain's own middleware the camelCase ones. */
function interruptValue(
  request: ApprovalRequest,
  { index, depth }: CallPlace,
): ApprovalInterrupt & Record<string, unknown> {
  const { tool, args, url, needs, editable } = request;
  const how =
    needs === "confirm" ? "Confirm this call in the application" : `Approve with your passkey at ${url}`;
  const actions = [{ name: tool, args, description: `${request.summary}\n\n${how} and then resume.` }];
  const decisions = editable ? ["approve", "edit", "reject"] : ["approve", "reject"];
  return {
    callseal: request,
    callIndex: index,
    ...(depth > 0 && { callDepth: depth }),
    action_requests: actions,
    review_configs: [{ action_name: tool, allowed_decisions: decisions }],
    actionRequests: actions,
    reviewConfigs: [{ actionName: tool, allowedDecisions: decisions }],
  };
}

/**
 * An interrupt's message repeats the link, and other middleware may show an error's text to the model.
 * It stays a list in JSON, by which `streamEvents` tells a pause from a failure.
 */
export function withMessage(error: unknown, value: string): Error {
  const message = JSON.stringify([{ id: "callseal", value }]);
  return Object.assign(error as Error, { message, stack: message });
}

/** Where a call stands in its turn. `index` is its place in the model's message. */
export interface CallPlace {
  index: number;
  /** How many graphs are around its own. */
  depth: number;
  turn?: Turn;
  /** The turn's tasks, if a tool node keeps them itself and the graph does not. */
  tasks?: SavedTasks;
}

export const depthOf = (config: Config): number => Math.max(0, checkpointsAround(config).length - 1);

/** On a resume, each of a turn's calls waits for this before it does anything, so that none has ended when the others look. */
export async function turnOf(step: Step, config: Config, place: CallPlace): Promise<Turn | undefined> {
  if (!checkpointerOf(config) || !taskIdOf(config)) return undefined;
  const { resume, nullResume } = resumeValuesOf(config);
  if (![...resume, nullResume].some((value) => decisionsIn(value).length > 1)) return undefined;
  const tasks = place.tasks ?? (await savedTasks(step, config));
  const paused = [...tasks]
    .filter(([, { outputs }]) => outputs.length === 0)
    .flatMap(([id, { interrupts }]) =>
      interrupts.flatMap(({ value }) =>
        Object(value).callseal ? [{ id, index: value.callIndex ?? 0, depth: value.callDepth ?? 0 }] : [],
      ),
    )
    .sort((a, b) => a.index - b.index);
  // A subagent's call has its place in another message, which says nothing of its order among these.
  if (paused.some(({ depth }) => depth !== depthOf(config))) return undefined;
  const rank = paused.findIndex(({ id }) => id === taskIdOf(config));
  const earlier = tasks.get(taskIdOf(config) ?? "")?.answers ?? [];
  return rank === -1 ? undefined : { rank, count: paused.length, earlier };
}

class GraphPause implements Pick<Pause, "takeAnswers" | "suspend"> {
  readonly #answers: unknown[] = [];
  readonly #place: CallPlace;

  constructor(place: CallPlace) {
    this.#place = place;
  }

  takeAnswers(limit = MAX_ANSWERS): ReturnType<Pause["takeAnswers"]> {
    const answers = this.#answers;
    try {
      // LangGraph replays every earlier answer first, and throws when it has none left.
      while (answers.length < limit) answers.push(interrupt(undefined));
    } catch (error) {
      if (!isGraphInterrupt(error)) throw error;
    }
    return { count: answers.length, objection: objectionIn(answers, this.#place.turn) };
  }

  suspend(request: ApprovalRequest): never {
    this.takeAnswers();
    try {
      interrupt(interruptValue(request, this.#place));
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
  place: CallPlace,
  request: ApprovalRequest | undefined,
): Promise<Error | undefined> {
  const tasks = place.tasks ?? (await savedTasks(step, config));
  const standing = tasks.get(taskIdOf(config) ?? "")?.interrupts ?? [];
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
    return new GraphPause(place).suspend(request);
  } catch (error) {
    return error as Error;
  }
}

/** `taskOf` gives the call's name, which is known by the time that it pauses. */
export function pauseFor(
  step: Step,
  config: Config,
  place: CallPlace,
  hasUser: boolean,
  taskOf: () => string,
): Pause | undefined {
  if (!checkpointerOf(config)) return undefined;
  const own = (): Pick<Pause, "takeAnswers" | "suspend"> => {
    // A value that names no interrupt is then an earlier wake-up's, which may have been another user's.
    if (hasUser && isResumedById(config)) resumeValuesOf(config).nullResume = undefined;
    const byTask = lasting("task", config, () => new Map());
    const pause = byTask.get(taskOf()) ?? new GraphPause(place);
    byTask.set(taskOf(), pause);
    return pause;
  };
  return {
    takeAnswers: (limit) => own().takeAnswers(limit),
    suspend: (request) => own().suspend(request),
    isResumed: isResuming(config),
    leaveUnanswered: (request) => leaveUnanswered(step, config, place, request),
  };
}
