// A tool node never sees the model being called, so this listens to every model in the process.
import { CallbackManager } from "@langchain/core/callbacks/manager";
import type { BaseMessage } from "@langchain/core/messages";
import type { ChatGeneration } from "@langchain/core/outputs";
import { LRUCache } from "lru-cache";
import { isInstance, processWide, wrapOnce } from "../../builds.js";
import { beforeEachStep } from "../graph-steps.js";

const MAX_NOTES_BY_ID = 2000;

/** Follows one request to a model. */
export interface ModelRun {
  onEvent?(event: object): void;
  /** Nothing else has seen the reply yet. */
  onReply(generation: ChatGeneration): void;
}

type Listener = (metadata: Record<string, unknown>) => ModelRun;

const listeners = processWide("model-listeners", () => new Map<string, Listener>());

function watch(prototype: CallbackManager): void {
  wrapOnce(prototype, ({ handleChatModelStart }) => ({
    async handleChatModelStart(this: CallbackManager, ...args) {
      const managers = await handleChatModelStart.apply(this, args);
      for (const manager of managers) {
        const runs = Array.from(listeners.values(), (listener) => listener(this.metadata));
        wrapOnce(manager, ({ handleChatModelStreamEvent, handleLLMEnd }) => ({
          handleChatModelStreamEvent(event) {
            for (const run of runs) run.onEvent?.(event);
            return handleChatModelStreamEvent.call(manager, event);
          },
          handleLLMEnd(output, ...rest) {
            for (const generation of output.generations.flat() as ChatGeneration[]) {
              if (generation?.message) for (const run of runs) run.onReply(generation);
            }
            return handleLLMEnd.call(manager, output, ...rest);
          },
        }));
      }
      return managers;
    },
  }));
}

/** After a hot reload, `listener` replaces the old one of that `name`. */
export function listenToModels(name: string, listener: Listener): void {
  listeners.set(name, listener);
  watch(CallbackManager.prototype);
  beforeEachStep("models", ({ callbacks }) => {
    if (isInstance(callbacks, CallbackManager)) watch(Object.getPrototypeOf(callbacks));
  });
}

/** What a listener knows about replies. It is kept beside them, since a reply may belong to a graph with no seal. */
export class ReplyNotes<Note extends {}> {
  readonly #byMessage = new WeakMap<BaseMessage, Note | undefined>();
  /** For a copy of a recent reply, such as one that comes back from a checkpoint. */
  readonly #byId = new LRUCache<string, Note>({ max: MAX_NOTES_BY_ID });

  set(message: BaseMessage, given: Note | undefined): void {
    // A model's cache hands out the same message again, with nothing streamed.
    const note = given ?? this.#byMessage.get(message);
    this.#byMessage.set(message, note);
    if (message.id) this.#byId.set(message.id, note);
  }

  get(message: BaseMessage): Note | undefined {
    return this.#byMessage.has(message) ? this.#byMessage.get(message) : this.#byId.get(message.id ?? "");
  }

  delete(message: BaseMessage): void {
    this.#byMessage.delete(message);
    this.#byId.delete(message.id ?? "");
  }
}
