// A subagent is an agent that runs inside a tool. This is how its calls find that tool's, whatever their config says.
import { AsyncSlot } from "../../platform/async-slot.js";
import type { ToolSpending } from "../budget/meter.js";
import type { Call } from "../call.js";
import type { CallTaint } from "../decide/taint.js";

export interface RunningTool {
  call: Call;
  taint: CallTaint;
  spending: ToolSpending;
  /** A graph has taken a step inside it. */
  runsGraph?: boolean;
}

const running = new AsyncSlot<RunningTool | undefined>();

/** The guarded call whose tool is running the present code. */
export function runningTool(): RunningTool | undefined {
  return running.getStore();
}

export function currentCaller(): CallTaint | undefined {
  return running.getStore()?.taint;
}

export function runAsCaller<Result>(tool: RunningTool | undefined, run: () => Result): Result {
  return running.run(tool, run);
}
