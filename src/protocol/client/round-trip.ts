import type { Dispatcher } from "undici";

export interface Reply {
  status: number;
  text: string;
  retryAfterMs: number;
}

const MAX_REPLY_BYTES = 64 * 2 ** 20;
const decoder = new TextDecoder();

/**
 * One request and its whole reply, within `timeoutMs`. While it is out, `out` holds a function that stops it.
 * undici's own `request` makes a stream of each body, and heeds no signal until it has connected.
 */
export function roundTrip(
  dispatcher: Dispatcher,
  request: Dispatcher.DispatchOptions,
  timeoutMs: number,
  out: Set<() => void>,
  signal?: AbortSignal,
): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let head = { status: 0, retryAfterMs: 0 };
    let size = 0;
    let abort: ((reason: Error) => void) | undefined;
    let stopped: Error | undefined;

    function end(): void {
      clearTimeout(timer);
      signal?.removeEventListener("abort", stop);
      out.delete(stop);
    }
    function fail(error: Error): void {
      end();
      reject(error);
    }
    function stop(): void {
      stopped = new Error("it did not answer in time");
      fail(stopped);
      abort?.(stopped);
    }
    const timer = setTimeout(stop, timeoutMs);
    signal?.addEventListener("abort", stop);
    out.add(stop);

    // The older form of handler, which is the one that the dispatcher in Node 20 and 22 understands too.
    const handler: Dispatcher.DispatchHandler = {
      onConnect(given) {
        abort = given;
        if (stopped) abort(stopped);
      },
      onHeaders(status, headers) {
        const at = headers.findIndex((name, index) => index % 2 === 0 && /^retry-after$/i.test(String(name)));
        head = { status, retryAfterMs: at < 0 ? 0 : Number(String(headers[at + 1])) * 1000 };
        return true;
      },
      onData(chunk) {
        size += chunk.length;
        if (size > MAX_REPLY_BYTES) abort?.(new Error(`its reply is over ${MAX_REPLY_BYTES} bytes`));
        else chunks.push(chunk);
        return true;
      },
      onComplete() {
        end();
        resolve({ ...head, text: decoder.decode(Buffer.concat(chunks)) });
      },
      onError: fail,
    };
    try {
      dispatcher.dispatch(request, handler);
    } catch (error) {
      fail(error as Error);
    }
  });
}
