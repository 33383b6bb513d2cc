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
export async function runInProcess<Result>(
  work: (signal: AbortSignal) => Promise<Result>,
  timeoutMs: number,
  outer: AbortSignal | undefined,
): Promise<Result> {
  outer?.throwIfAborted();
  const controller = new AbortController();
  let stop = (_reason: unknown): void => {};
  const stopped = new Promise<never>((_resolve, reject) => {
    stop = (reason) => {
      reject(reason);
      controller.abort(reason);
    };
  });
  const forwardAbort = (): void => stop(outer?.reason);
  outer?.addEventListener("abort", forwardAbort);
  const timer = setTimeout(() => stop(new TimeoutError(timeoutMs)), timeoutMs);
  try {
    return await Promise.race([stopped, work(controller.signal)]);
  } finally {
    clearTimeout(timer);
    outer?.removeEventListener("abort", forwardAbort);
  }
}
