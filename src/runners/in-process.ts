import { setMaxListeners } from "node:events";
import { CutShortError } from "./runner.js";

export class TimeoutError extends CutShortError {
  override readonly name = "TimeoutError";
  /** What the work had printed by then. */
  readonly output: string;

  constructor(timeoutMs: number, output = "") {
    super(`The tool took over ${timeoutMs} ms, which is its timeoutMs.`);
    this.output = output;
  }
}

interface Hooks {
  /** Asked when the time is up. The limit to go by after all, which may be longer. */
  extendedMs?(): number;
  /** Hears of work that did not stop when it was told to. The run ends once this has resolved. */
  onOverrun?(work: Promise<unknown>): Promise<void>;
}

/** Runs a closure until it ends, times out or is aborted. A closure cannot be killed: it is told, and left. */
export function runInProcess<Result>(
  work: (signal: AbortSignal) => Promise<Result>,
  timeoutMs: number,
  outer: AbortSignal | undefined,
  { extendedMs, onOverrun }: Hooks = {},
): Promise<Result> {
  return new Promise((resolve, reject) => {
    outer?.throwIfAborted();
    const controller = new AbortController();
    let ended = false;
    let timer = setTimeout(timeUp, timeoutMs, timeoutMs);
    const forwardAbort = (): void => stop(outer?.reason);
    // Parallel calls share `outer`, and Node warns of a leak at its eleventh listener.
    if (outer) setMaxListeners(0, outer);
    outer?.addEventListener("abort", forwardAbort);

    function stopWatching(): void {
      clearTimeout(timer);
      outer?.removeEventListener("abort", forwardAbort);
    }
    function timeUp(spentMs: number): void {
      const limitMs = extendedMs?.() ?? spentMs;
      if (limitMs > spentMs) timer = setTimeout(timeUp, limitMs - spentMs, limitMs);
      else stop(new TimeoutError(spentMs));
    }
    function stop(reason: unknown): void {
      stopWatching();
      controller.abort(reason);
      // Work that heeds its signal has ended by then.
      setImmediate(() =>
        ended || !onOverrun ? reject(reason) : onOverrun(working).finally(() => reject(reason)),
      );
    }
    function end<Value>(settle: (value: Value) => void, value: Value): void {
      ended = true;
      stopWatching();
      if (!controller.signal.aborted) settle(value);
    }
    const working = work(controller.signal);
    working.then(
      (result) => end(resolve, result),
      (error: unknown) => end(reject, error),
    );
  });
}
