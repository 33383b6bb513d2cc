import { CallsealError, messageOf, ReplyError } from "../errors.js";
import { withUsage } from "../gate/budget/failures.js";
import { NO_USAGE } from "../gate/budget/prices.js";

/** A busy server sends only keep-alives. They stretch the wait by this factor, and no further. */
const KEEP_ALIVE_FACTOR = 10;

/** DeepSeek closes a request that has waited ten minutes in its queue. */
export class ClosedInQueue extends ReplyError {
  constructor(cause?: unknown) {
    super("cut_off", "DeepSeek's reply broke off before any output.", { cause });
  }
}

/**
 * One fetch, which fails when its headers, or the next part of its body, take longer than `stallMs`.
 * A success is given only once its output starts, so that a request which is closed before then can be sent again.
 */
export async function fetchUnlessStalled(
  input: string | URL,
  init: RequestInit,
  stallMs: number,
): Promise<Response> {
  const stall = new AbortController();
  async function within<Value>(work: Promise<Value>, ms: number): Promise<Value> {
    const timer = setTimeout(
      () => {
        stall.abort(
          new CallsealError("service_unavailable", `DeepSeek's reply stalled for ${stallMs} ms or more.`),
        );
      },
      Math.max(0, ms),
    );
    return work.finally(() => clearTimeout(timer));
  }
  const signal = AbortSignal.any(init.signal ? [init.signal, stall.signal] : [stall.signal]);
  const response = await within(fetch(input, { ...init, signal }), stallMs);
  if (!response.body) return response;

  const reader = response.body.getReader();
  const decoder = new TextDecoder();
  let idleMs = 0;
  let hasOutput = false;
  async function next(): Promise<Uint8Array | undefined> {
    const start = performance.now();
    const ms = Math.min(stallMs, stallMs * KEEP_ALIVE_FACTOR - idleMs);
    const { value } = await within(reader.read(), ms).catch((cause: unknown) => {
      signal.throwIfAborted();
      if (!hasOutput) throw new ClosedInQueue(cause);
      const message = `DeepSeek's reply broke off (${messageOf(cause)}).`;
      throw new ReplyError("cut_off", message, { cause });
    });
    const idle = decoder.decode(value).replaceAll(": keep-alive", "").trim() === "";
    idleMs = idle ? idleMs + performance.now() - start : 0;
    hasOutput ||= !idle;
    return value;
  }

  const early: Uint8Array[] = [];
  while (response.ok && !hasOutput) {
    const part = await next();
    // An orderly close means that inference never began. A broken connection may have cost anything.
    if (!part) throw withUsage(new ClosedInQueue(), NO_USAGE);
    early.push(part);
  }
  const body = new ReadableStream<Uint8Array>({
    async pull(controller): Promise<void> {
      const part = early.shift() ?? (await next());
      if (part) controller.enqueue(part);
      else controller.close();
    },
    cancel: (reason) => reader.cancel(reason),
  });
  return new Response(body, response);
}
