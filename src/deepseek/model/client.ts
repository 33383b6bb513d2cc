import { CallsealError, messageOf, ReplyError } from "../../errors.js";
import { printable } from "../../visible.js";
import { type ApiOptions, connect } from "../plain-api.js";
import { chunksIn } from "./events.js";
import type { WireChunk, WireRequest } from "./wire.js";

export interface Sending {
  signal: AbortSignal | undefined;
  /** Somebody watches the text come, piece by piece. */
  isLive: boolean;
  /** Is told of each attempt that may have been billed, gave no output, and was repeated. */
  onLost(): void;
}

export type Send = (request: WireRequest, sending: Sending) => AsyncIterable<WireChunk>;

/** Every request asks for a stream, since only a stream tells a long reply from one that has stalled. */
export function chatClient(options: ApiOptions, beta: boolean): Send {
  const send = connect(options);
  const path = `${beta ? "/beta" : ""}/chat/completions`;
  return async function* (request, { signal, isLive, onLost }) {
    const streamed = { ...request, stream: true, stream_options: { include_usage: true } };
    const { body } = await send(path, streamed, signal, onLost);
    try {
      yield* chunksIn(body, !isLive);
    } catch (cause) {
      if (cause instanceof CallsealError || signal?.aborted) throw cause;
      const message = `DeepSeek's reply could not be read: ${printable(messageOf(cause).slice(0, 500))}`;
      throw new ReplyError("cut_off", message, { cause });
    }
    signal?.throwIfAborted();
  };
}
