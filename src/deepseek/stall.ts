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

export interface Answer {
  head: Pick<Response, "ok" | "status" | "statusText" | "headers">;
  body: AsyncIterable<Uint8Array>;
}

const BRACE = "{".charCodeAt(0);

function isKeepAlive(part: Uint8Array = new Uint8Array()): boolean {
  return !part.includes(BRACE) && Buffer.from(part).toString().replaceAll(": keep-alive", "").trim() === "";
}

/**
 * One fetch, which fails when its headers, or the next part of its body, take longer than `stallMs`.
 * A success is given only once its output starts, so that a request which is closed before then can be sent again.
 */
export async function fetchUnlessStalled(
  input: string | URL,
  init: RequestInit,
  stallMs: number,
): Promise<Answer> {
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
  const reader = response.body?.getReader();
  let idleMs = 0;
  let hasOutput = false;
  async function next(): Promise<Uint8Array | undefined> {
    if (!reader) return undefined;
    const start = performance.now();
    const ms = Math.min(stallMs, stallMs * KEEP_ALIVE_FACTOR - idleMs);
    const { value } = await within(reader.read(), ms).catch((cause: unknown) => {
      signal.throwIfAborted();
      if (!hasOutput) throw new ClosedInQueue(cause);
      const message = `DeepSeek's reply broke off (${messageOf(cause)}).`;
      throw new ReplyError("cut_off", message, { cause });
    });
    const idle = isKeepAlive(value);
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
  async function* body(): AsyncGenerator<Uint8Array> {
    try {
      yield* early;
      for (let part = await next(); part; part = await next()) yield part;
    } finally {
      // Closes the connection if the reader left early.
      reader?.cancel().catch(() => {});
    }
  }
  return { head: response, body: body() };
}
