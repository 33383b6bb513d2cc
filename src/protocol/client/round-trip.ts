import type { Dispatcher } from "undici";

export interface Reply {
  status: number;
  text: string;
  retryAfterMs: number;
}

const decoder = new TextDecoder();

/**
 * One request and its whole reply, within `timeoutMs`.
 * undici's own `request` makes a stream of each body, and heeds no signal until it has connected.
 */
export function roundTrip(
  dispatcher: Dispatcher,
  request: Dispatcher.DispatchOptions,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let head = { status: 0, retryAfterMs: 0 };
    let started: Dispatcher.DispatchController | undefined;
    let stopped: Error | undefined;

    function end(): void {
      clearTimeout(timer);
      signal?.removeEventListener("abort", stop);
    }
    function stop(): void {
      stopped = new Error("it did not answer in time");
      end();
      reject(stopped);
      started?.abort(stopped);
    }
    const timer = setTimeout(stop, timeoutMs);
    signal?.addEventListener("abort", stop);

    dispatcher.dispatch(request, {
      onRequestStart(controller) {
        started = controller;
        if (stopped) controller.abort(stopped);
      },
      onResponseStart(_controller, status, headers) {
        head = { status, retryAfterMs: Number(headers["retry-after"] ?? 0) * 1000 };
      },
      onResponseData: (_controller, chunk) => void chunks.push(chunk),
      onResponseEnd() {
        end();
        resolve({ ...head, text: decoder.decode(Buffer.concat(chunks)) });
      },
      onResponseError(_controller, error) {
        end();
        reject(error);
      },
    });
  });
}
