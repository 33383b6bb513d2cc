// A tool node never sees the model being called, so this listens to every model in the process.
import { CallbackManagerForLLMRun } from "@langchain/core/callbacks/manager";
import type { ChatGeneration } from "@langchain/core/outputs";
import { buildsOf } from "../../builds.js";

export interface ModelRunListener {
  onEvent?(run: CallbackManagerForLLMRun, event: object): void;
  /** May change the reply, which nothing else has seen yet. */
  onReply(run: CallbackManagerForLLMRun, generation: ChatGeneration): void;
}

const listeners = new Set<ModelRunListener>();
const watched = new WeakSet<object>();

function watch({ prototype }: typeof CallbackManagerForLLMRun): void {
  if (watched.has(prototype)) return;
  watched.add(prototype);
  const { handleChatModelStreamEvent, handleLLMEnd } = prototype;
  prototype.handleChatModelStreamEvent = function (event) {
    for (const listener of listeners) listener.onEvent?.(this, event);
    return handleChatModelStreamEvent.call(this, event);
  };
  prototype.handleLLMEnd = function (output, ...rest) {
    for (const generation of output.generations.flat()) {
      for (const listener of listeners) listener.onReply(this, generation as ChatGeneration);
    }
    return handleLLMEnd.call(this, output, ...rest);
  };
}

export function listenToModels(listener: ModelRunListener): void {
  listeners.add(listener);
  for (const build of buildsOf(CallbackManagerForLLMRun, "@langchain/core/callbacks/manager")) watch(build);
}
