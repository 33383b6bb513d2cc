// A subagent is an agent that runs inside a tool. This is how its calls find that tool's, whatever their config says.
import { AsyncLocalStorage } from "node:async_hooks";
import type { ToolSpending } from "../budget/meter.js";
import type { Exposure } from "../decide/taint.js";

export interface RunningTool {
  exposure: Exposure;
  spending: ToolSpending;
}

// One store for both: before Node 24, each slows every promise in the process.
const running = new AsyncLocalStorage<RunningTool | undefined>();

export function runningTool(): RunningTool | undefined {
  return running.getStore();
}

/** The exposure of the guarded call whose tool is running the present code. */
export function currentCaller(): Exposure | undefined {
  return running.getStore()?.exposure;
}

export function callersSpending(): ToolSpending | undefined {
  return running.getStore()?.spending;
}

export function runAsCaller<Result>(tool: RunningTool | undefined, run: () => Result): Result {
  return running.run(tool, run);
}
