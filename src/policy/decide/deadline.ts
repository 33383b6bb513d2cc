import { type Context, createContext, Script } from "node:vm";

const MATCH_DEADLINE_MS = 250;

let watcher: { script: Script; context: Context } | undefined;

/**
 * The result of `test`, or undefined if it takes too long or overflows the stack. A script's timeout is the
 * only way to interrupt a regular expression or a parser on this thread. Nested calls share the outer deadline.
 */
export function withDeadline<Result>(test: () => Result, timeout = MATCH_DEADLINE_MS): Result | undefined {
  watcher ??= { script: new Script("test()"), context: createContext() };
  const { script, context } = watcher;
  if (context.test) return test();
  context.test = test;
  try {
    return script.runInContext(context, { timeout });
  } catch {
    return undefined;
  } finally {
    context.test = undefined;
  }
}
