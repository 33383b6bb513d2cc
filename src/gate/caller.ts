// A subagent is an agent that runs inside a tool. This is how its calls find that tool's, whatever their config says.
import { AsyncLocalStorage } from "node:async_hooks";
import type { Exposure } from "./exposure.js";

const running = new AsyncLocalStorage<Exposure>();

/** The exposure of the guarded call whose tool is running the present code. */
export function currentCaller(): Exposure | undefined {
  return running.getStore();
}

export function runAsCaller<Result>(exposure: Exposure, run: () => Result): Result {
  return running.run(exposure, run);
}
