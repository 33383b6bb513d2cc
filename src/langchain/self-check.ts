// On a LangChain that callseal's tests have not run on, one small agent tries out all that callseal assumes of it.

import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { type AIMessage, AIMessageChunk, type BaseMessage } from "@langchain/core/messages";
import { ChatGenerationChunk, type ChatResult } from "@langchain/core/outputs";
import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import { tool } from "@langchain/core/tools";
import { ConsoleCallbackHandler } from "@langchain/core/tracers/console";
import { LangChainTracer } from "@langchain/core/tracers/tracer_langchain";
import { Command, getCurrentTaskInput, InMemoryStore, interrupt, MemorySaver } from "@langchain/langgraph";
import { createAgent, createMiddleware, summarizationMiddleware, toolStrategy } from "langchain";
import { processWide } from "../builds.js";
import { installed, isBundled } from "../built-file.js";
import { CallsealError, messageOf } from "../errors.js";
import { outsideRun } from "../lazy.js";
import { keepModelNames, modelBehind } from "./budget/message.js";
import * as internals from "./internals.js";
import { aroundNodes, setOwner } from "./model/model-hooks.js";
import { rawCalls } from "./model/raw-calls.js";
import { keepStreamedText, restoreStreamed } from "./model/stream-text.js";
import { watchMemory, watchStores } from "./trust/memory.js";

const PACKAGES = ["langchain", "@langchain/core", "@langchain/langgraph"];
/** The oldest that package.json admits, and the lock file's. */
const TESTED = ["1.5.2 1.2.2 1.4.6", "1.6.7 1.5.1 1.7.5"];

const NAME = "callseal_check";
const DOUBTFUL_TEXT = '{"a":1,"a":2}';

function isTested(): boolean {
  try {
    // A bundle has its own LangChain, whatever is installed beside it.
    if (isBundled()) return false;
    return TESTED.includes(PACKAGES.map((name) => installed()(`${name}/package.json`).version).join(" "));
  } catch {
    return false;
  }
}

function need(holds: unknown, what: string): void {
  if (!holds) throw internals.incompatible(what);
}

/** Streams one call to the tool, with text that parsing loses. */
class ProbeModel extends BaseChatModel {
  _llmType(): string {
    return NAME;
  }

  override bindTools(): this {
    return this;
  }

  override getLsParams(): ReturnType<BaseChatModel["getLsParams"]> {
    return { ls_model_type: "chat", ls_model_name: NAME };
  }

  override async *_streamResponseChunks(): AsyncGenerator<ChatGenerationChunk> {
    const tool_call_chunks = [{ index: 0, id: NAME, name: NAME, args: DOUBTFUL_TEXT }];
    yield new ChatGenerationChunk({
      text: "",
      message: new AIMessageChunk({ content: "", tool_call_chunks }),
    });
  }

  async _generate(): Promise<ChatResult> {
    return { generations: [{ text: NAME, message: new AIMessageChunk(NAME) }] };
  }
}

/** LangChain adds no tracer or logger from the environment to a run that has one of that name. */
function silentHandlers(): [LangChainTracer, object] {
  const nothing = async (): Promise<void> => {};
  const tracer = new LangChainTracer({ client: { createRun: nothing, updateRun: nothing } as never });
  return [tracer, { name: ConsoleCallbackHandler.prototype.name }];
}

function checkTask(config: internals.Config): void {
  need(internals.checkpointerOf(config), "a task's checkpointer");
  need(internals.taskIdOf(config), "a task's id");
  need(internals.nodesOf(internals.namespaceOf(config) ?? "") === "tools", "a task's namespace");
  need(internals.pathOf(config), "a task's path");
  for (const [part, objectOf] of Object.entries(internals.lifetimeOf)) {
    need(objectOf(config), `an object that lasts for one ${part}`);
  }
  internals.shareTaskInput(config, config);
  need(internals.sentCallIn(getCurrentTaskInput(config)), "a task of its own for each call");

  const found = new Set<string>();
  const noting =
    (name: string) =>
    <Outlet>(outlet: Outlet): Outlet => {
      found.add(name);
      return outlet;
    };
  const outlets = {
    checkpointer: noting("checkpointer"),
    stream: noting("stream"),
    runTask: noting("runTask"),
  };
  internals.wrapOutlets(config, outlets);
  for (const name of Object.keys(outlets)) need(found.has(name), `the ${name} that an inner graph inherits`);
  internals.withAmbientConfig({ ...config }, () => {});
}

async function checkMemory(config: internals.Config, store: InMemoryStore): Promise<void> {
  need(
    config?.store && internals.applicationStore(config.store) === store,
    "a way to the application's store",
  );
  let uses = 0;
  const ledger = {
    mark: async () => {},
    useMemory: async ({ read, written }: { read: string[]; written: string[] }) => {
      uses += read.length + written.length;
      return false;
    },
  };
  await config?.store?.put([NAME], NAME, {});
  await config?.store?.get([NAME], NAME);
  await watchMemory(ledger, config, NAME);
  need(uses === 2, "a way to see what a graph reads from its store");
}

function checkMessages(messages: BaseMessage[]): void {
  const [summary, reply] = [messages[0] as BaseMessage, messages.at(-1) as AIMessage];
  need(internals.sourceOf(summary) === "summary", "a label on its summarizer's message");
  need(modelBehind(reply) === NAME, "a way to see which model replied");
  restoreStreamed(reply);
  need(rawCalls(reply)[0]?.text === DOUBTFUL_TEXT, "a way to see the text of a streamed call");
  internals.setFields(reply, { name: NAME });
  need(Object(reply.toJSON()).kwargs?.name === NAME, "a way to change a message in place");
}

async function checkValues(model: ProbeModel, tracer: LangChainTracer): Promise<void> {
  need(internals.writesOf(new Command({ update: { a: 1 } }))[0]?.[0] === "a", "a way to read a Command");
  const [answer] = toolStrategy({ type: "object", properties: {} });
  need(answer && internals.isStructuredAnswer(answer), "the name of a structured answer's tool");
  need(await internals.builtModel(model), "a way to a model's settings");
  // Whichever method records a run's input must be one that callseal masks.
  const recorders = ["handleChainStart", "_createRunForChainStart"];
  const isMasked = (name: string): boolean => name in tracer && internals.REPORTING_METHOD.test(name);
  need(recorders.every(isMasked), "the methods by which a tracer records a run");
}

async function tryOut(): Promise<void> {
  watchStores();
  keepStreamedText();
  keepModelNames();
  const [model, store, handlers] = [new ProbeModel({}), new InMemoryStore(), silentHandlers()];
  let checked: Promise<void> | undefined;
  const resuming: boolean[] = [];
  const checkCall = async (messages: BaseMessage[], config: internals.Config): Promise<void> => {
    checkTask(config);
    checkMessages(messages);
    await checkMemory(config, store);
    if (config) internals.nextInterruptId(config, { id: NAME, namespace: NAME, answers: [] });
  };
  const asking = new Set<string>();
  const probe = createMiddleware({
    name: NAME,
    ...aroundNodes(({ name, config }, run) => {
      setOwner(config, {
        ownsPresentCode: () => true,
        generate(request, send) {
          asking.add(internals.nodeKind(name));
          return send(request);
        },
        stream: (request, send) => send(request),
      });
      return run();
    }),
    async wrapToolCall(request, handler) {
      resuming.push(internals.isResuming(internals.ambientConfig()));
      checked ??= checkCall(request.state.messages, internals.ambientConfig());
      await checked.catch(() => {});
      interrupt(NAME);
      return handler(request);
    },
  });
  const agent = createAgent({
    model,
    tools: [tool(() => "", { name: NAME, schema: { type: "object" }, returnDirect: true })],
    middleware: [summarizationMiddleware({ model, trigger: { messages: 2 }, keep: { messages: 1 } }), probe],
    checkpointer: new MemorySaver(),
    store,
  });
  const messages = ["user", "assistant", "user"].map((role) => ({ role, content: NAME }));
  const config = { configurable: { thread_id: NAME }, callbacks: handlers };
  // These are the options that `streamEvents` v3 passes on. Calling it would print a deprecation warning in the application.
  const asEvents = { ...config, version: "v3", streamMode: "messages" as const, subgraphs: true };
  try {
    for await (const _event of await agent.stream({ messages }, asEvents));
  } finally {
    await checked;
  }
  need(checked, "a hook around each tool call");
  need(asking.has("before") && asking.has("model"), "a way to see each middleware's requests to a model");
  await agent.invoke(new Command({ resume: NAME }), config);
  need(resuming.join() === "false,true", "a way to tell a resume");
  await checkValues(model, handlers[0]);
}

async function check(): Promise<void> {
  if (isTested()) return;
  try {
    await outsideRun(() => AsyncLocalStorageProviderSingleton.getInstance().run(undefined, tryOut));
  } catch (error) {
    if (error instanceof CallsealError) throw error;
    throw internals.incompatible(`something that a small agent needs (${messageOf(error)})`);
  }
}

const checks = processWide("self-checks", () => new WeakMap<object, Promise<void>>());

/** Rejects, with the cause, if LangChain is not as callseal expects. The check runs once in a process. */
export function checkLangChain(): Promise<void> {
  const checked = checks.get(createAgent) ?? check();
  checks.set(createAgent, checked);
  return checked;
}
