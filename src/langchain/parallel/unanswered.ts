// A resume starts every paused call of a turn again. When people answer them one by one, the gate would judge each
// call, and the graph save it, once for every answer. So the calls that nobody has answered stay as they are.
// That can only keep a call paused. Whatever runs still passes the whole gate.
import { GraphInterrupt, getCurrentTaskInput } from "@langchain/langgraph";
import type { Gate } from "../../gate/gate.js";
import { type SavedTask, type SavedTasks, savedTasks, skipRewrite } from "../checkpoints.js";
import { objects } from "../decisions.js";
import {
  type Config,
  checkpointerOf,
  resumeMapOf,
  resumeValuesOf,
  sentCallIn,
  taskIdOf,
} from "../internals.js";
import type { Step } from "../step.js";
import { withMessage } from "../tool/pause.js";

const found = new WeakMap<SavedTasks, Promise<Set<SavedTask>>>();

async function unansweredAmong(gate: Gate, tasks: SavedTasks, named: string[]): Promise<Set<SavedTask>> {
  const paused = [...tasks.values()].filter(
    ({ interrupts, outputs }) => interrupts.length > 0 && outputs.length === 0,
  );
  const ids = new Set(paused.flatMap(({ interrupts }) => interrupts.map(({ id }) => id)));
  // LangGraph also takes the id of a task's first interrupt, so one that is not here could be any call's.
  if (paused.length < 2 || !named.every((id) => ids.has(id))) return new Set();
  const waits = async ({ interrupts, isOutdated }: SavedTask): Promise<boolean> => {
    if (isOutdated) return false;
    for (const { id = "", value } of interrupts) {
      const request: unknown = value?.callseal?.id;
      if (named.includes(id) || typeof request !== "string" || !(await gate.isPending(request))) return false;
    }
    return true;
  };
  const waiting = await Promise.all(paused.map(waits));
  // A wake-up that follows no answer is for them all: each is judged again, and shows its link again.
  return new Set(waiting.every(Boolean) ? [] : paused.filter((_, index) => waiting[index]));
}

/** An agent gives each call a task. Reading its checkpoint pays only if the model made several. */
function isOneOfSeveralTasks({ messages }: Step, config: Config): boolean {
  const { tool_calls: calls = [] } = Object(messages.findLast(({ type }) => type === "ai"));
  return calls.length > 1 && Boolean(checkpointerOf(config) && sentCallIn(getCurrentTaskInput(config)));
}

/** Throws the call's interrupt again if the resume is for others. `own` is given for a tool node's calls. */
export async function stayPausedIfUnanswered(
  gate: Gate,
  step: Step,
  config: Config,
  own: SavedTasks | undefined,
): Promise<void> {
  if (!own && !isOneOfSeveralTasks(step, config)) return;
  if (objects(resumeValuesOf(config).nullResume)) return;
  const tasks = own ?? (await savedTasks(step, config));
  const task = tasks.get(taskIdOf(config) ?? "");
  if (!task) return;
  if (!found.has(tasks)) found.set(tasks, unansweredAmong(gate, tasks, Object.keys(resumeMapOf(config))));
  if (!(await found.get(tasks))?.has(task)) return;
  if (!own) skipRewrite(step, config, task.interrupts);
  const pause = Object.assign(new GraphInterrupt(), { interrupts: task.interrupts });
  throw withMessage(pause, "The call awaits a person's approval.");
}
