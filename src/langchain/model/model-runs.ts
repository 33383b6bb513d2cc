// A tool node never sees the model being called, so this listens to every model in the process.
import { CallbackManager } from "@langchain/core/callbacks/manager";
import type { BaseMessage } from "@langchain/core/messages";
import type { ChatGeneration } from "@langchain/core/outputs";
import { Runnable } from "@langchain/core/runnables";
import { LRUCache } from "lru-cache";
import { isInstance, processWide, wrapOnce } from "../../builds.js";
import { beforeEachStep } from "../graph-steps.js";
import { managerOf } from "../internals.js";

const MAX_NOTES_BY_ID = 2000;

/** Follows one request to a model. */
export interface ModelRun {
  /** The request is sent once this resolves. */
  ready?: Promise<void>;
  onEvent?(event: object): void;
  /** Nothing else has seen the reply yet. */
  onReply(generation: ChatGeneration): void;
}

/** `request` has the call's `options`, and the `invocation_params` that its client made of them. */
type Listener = (metadata: Record<string, unknown>, request?: Record<string, unknown>) => ModelRun;

const listeners = processWide("model-listeners", () => new Map<string, Listener>());

/** A run that has no handlers gets no manager, and its model would go unheard. */
function giveModelsAManager(Manager: typeof CallbackManager): void {
  wrapOnce(Manager, ({ configure }) => ({
    configure(...args) {
      const isChatModel =
        args[4]?.ls_model_type === "chat" || args[4]?.ls_integration === "langchain_chat_model";
      if (isChatModel) args[0] ??= [];
      return configure.apply(Manager, args);
    },
  }));
}

function watch(prototype: CallbackManager): void {
  giveModelsAManager(prototype.constructor as typeof CallbackManager);
  wrapOnce(prototype, ({ handleChatModelStart }) => ({
    async handleChatModelStart(this: CallbackManager, ...args) {
      const managers = await handleChatModelStart.apply(this, args);
      for (const manager of managers) {
        const runs = Array.from(listeners.values(), (listener) => listener(this.metadata, args[4]));
        for (const { ready } of runs) if (ready) await ready;
        wrapOnce(manager, ({ handleChatModelStreamEvent, handleLLMEnd }) => ({
          handleChatModelStreamEvent(event) {
            for (const run of runs) run.onEvent?.(event);
            return handleChatModelStreamEvent.call(manager, event);
          },
          handleLLMEnd(output, ...rest) {
            for (const generations of output.generations as ChatGeneration[][])
              for (const generation of generations ?? [])
                if (generation?.message) for (const run of runs) run.onReply(generation);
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

const copies = new WeakMap<object, Promise<void>>();

/** Listens to the copy of LangChain that `runnable` is from, such as the CommonJS build, before any step shows it. */
export async function listenToCopyOf(runnable: object): Promise<void> {
  if (runnable instanceof Runnable || !Runnable.isRunnable(runnable)) return;
  // Each copy has one such method, which all of its runnables inherit.
  const copy = Object(runnable).withListeners;
  const known =
    copies.get(copy) ?? managerOf(runnable).then((manager) => watch(Object.getPrototypeOf(manager)));
  copies.set(copy, known);
  return known;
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
