import { installed, isBundled } from "../../built-file.js";
import { CallsealError, messageOf, ReplyError } from "../../errors.js";
import { isMissingPackage, Lazy, outsideRun } from "../../lazy.js";
import { printable } from "../../visible.js";
import { type ConnectionOptions, resolveConnection } from "../connection.js";
import { deepseekFetch, type TransportOptions } from "../transport.js";
import type { WireChunk, WireRequest } from "./wire.js";

export type Send = (request: WireRequest, signal: AbortSignal | undefined) => AsyncIterable<WireChunk>;

function missingPeer(cause: unknown): CallsealError {
  const message = "DeepSeek models need one more package. Run: npm install @langchain/deepseek";
  return new CallsealError("invalid_option", message, { cause });
}

/** What a bundle holds is known only once it is loaded. */
function requirePeer(): void {
  try {
    if (!isBundled()) installed().resolve("@langchain/deepseek");
  } catch (cause) {
    throw missingPeer(cause);
  }
}

async function loadPeer(): Promise<typeof import("@langchain/deepseek")> {
  try {
    return await import(/* turbopackOptional: true */ "@langchain/deepseek");
  } catch (cause) {
    throw isMissingPackage(cause) ? missingPeer(cause) : cause;
  }
}

/** Streams completions through `@langchain/deepseek`, which is loaded by the first request. */
export function chatClient(options: ConnectionOptions & TransportOptions, beta: boolean): Send {
  requirePeer();
  const { apiKey, baseURL } = resolveConnection(options);
  const send = deepseekFetch(options);
  // The client's own headers would carry OpenAI's settings from the environment.
  const headers = { authorization: `Bearer ${apiKey}`, "content-type": "application/json" };
  const client = new Lazy(async () => {
    const { ChatDeepSeek } = await outsideRun(loadPeer);
    return new ChatDeepSeek({
      apiKey,
      maxRetries: 0,
      configuration: {
        baseURL: beta ? `${baseURL}/beta` : baseURL,
        // The client rewrites what its fetch throws, so the failure is passed on as the body's.
        fetch: (url, init) =>
          send(String(url), { ...init, headers }).catch(
            (error: unknown) => new Response(new ReadableStream({ pull: (body) => body.error(error) })),
          ),
      },
    });
  });
  return async function* (request, signal) {
    const body = { ...request, stream: true as const, stream_options: { include_usage: true } };
    const chunks: unknown = await (await client.get()).completionWithRetry(body as never, { signal });
    try {
      yield* chunks as AsyncIterable<WireChunk>;
    } catch (cause) {
      if (cause instanceof CallsealError || signal?.aborted) throw cause;
      const message = `DeepSeek's reply could not be read: ${printable(messageOf(cause).slice(0, 500))}`;
      throw new ReplyError("cut_off", message, { cause });
    }
    signal?.throwIfAborted();
  };
}
