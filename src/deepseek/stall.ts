import { CallsealError } from "../errors.js";

/** A busy server sends only keep-alives. They stretch the wait by this factor, and no further. */
const KEEP_ALIVE_FACTOR = 10;

/** One fetch, which fails when its headers, or the next part of its body, take longer than `stallMs`. */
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
  const body = new ReadableStream<Uint8Array>({
    async pull(controller): Promise<void> {
      const start = performance.now();
      const { done, value } = await within(
        reader.read(),
        Math.min(stallMs, stallMs * KEEP_ALIVE_FACTOR - idleMs),
      );
      if (done) return controller.close();
      const idle = decoder.decode(value).replaceAll(": keep-alive", "").trim() === "";
      idleMs = idle ? idleMs + performance.now() - start : 0;
      controller.enqueue(value);
    },
    cancel: (reason) => reader.cancel(reason),
  });
  return new Response(body, response);
}
