import { type Context, createContext, Script } from "node:vm";

const DEADLINE_MS = 250;

let watcher: { script: Script; context: Context } | undefined;

/**
 * The result of `test`, or undefined if it takes too long. A script's timeout is the only way to
 * interrupt a regular expression on this thread. Nested calls share the outer deadline.
 */
export function withDeadline(test: () => boolean): boolean | undefined {
  watcher ??= { script: new Script("test()"), context: createContext() };
  const { script, context } = watcher;
  if (context.test) return test();
  context.test = test;
  try {
    return script.runInContext(context, { timeout: DEADLINE_MS });
  } catch {
    return undefined;
  } finally {
    context.test = undefined;
  }
}
