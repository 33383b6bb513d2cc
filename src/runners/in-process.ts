import { CutShortError } from "./runner.js";

export class TimeoutError extends CutShortError {
  override readonly name = "TimeoutError";
  /** What the work had printed by then. */
  readonly output: string;

  constructor(timeoutMs: number, output = "") {
    super(`The tool took over ${timeoutMs} ms.`);
    this.output = output;
  }
}

/** Runs a closure until it ends, times out or is aborted. A closure cannot be killed: it is told, and left. */
export function runInProcess<Result>(
  work: (signal: AbortSignal) => Promise<Result>,
  timeoutMs: number,
  outer: AbortSignal | undefined,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    outer?.throwIfAborted();
    const controller = new AbortController();
    const forwardAbort = (): void => stop(outer?.reason);
    const timer = setTimeout(() => stop(new TimeoutError(timeoutMs)), timeoutMs);
    outer?.addEventListener("abort", forwardAbort);

    function end<Value>(settle: (value: Value) => void, value: Value): void {
      clearTimeout(timer);
      outer?.removeEventListener("abort", forwardAbort);
      settle(value);
    }
    function stop(reason: unknown): void {
      end(reject, reason);
      controller.abort(reason);
    }
    work(controller.signal).then(
      (result) => end(resolve, result),
      (error: unknown) => end(reject, error),
    );
  });
}
