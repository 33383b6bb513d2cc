// Every private name of LangChain's that callseal rests on. A missing one would otherwise read as "no checkpointer"
// or "no stream", and switch a promise off. So each accessor throws when LangChain is not as it expects.
import type { BaseMessage, ToolMessage } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import type { Runnable } from "@langchain/core/runnables";
import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import {
  type BaseCheckpointSaver,
  type BaseStore,
  type Command,
  interrupt,
  isGraphInterrupt,
  type LangGraphRunnableConfig,
} from "@langchain/langgraph";
import { CallsealError } from "../errors.js";

/** Undefined when a tool node is called outside any graph. */
export type Config = LangGraphRunnableConfig | undefined;

const CHECKPOINTER = "__pregel_checkpointer";
const SCRATCHPAD = "__pregel_scratchpad";
const TASK_ID = "__pregel_task_id";
const RUN_TASK = "__pregel_call";
const SEND = "__pregel_send";
const STREAM = "__pregel_stream";
const RESUMING = "__pregel_resuming";
const RESUME_MAP = "__pregel_resume_map";
const SIGNALS = "__pregel_abort_signals";
const CHILD_CONFIG = Symbol.for("lc:child_config");
const SENT_CALL = "lg_tool_call";
const SOURCE = "lc_source";
const SUMMARY = "summarization";

export function incompatible(missing: string): CallsealError {
  return new CallsealError(
    "incompatible_langchain",
    `callseal cannot guard this version of LangChain, which lacks ${missing}. ` +
      "Upgrade callseal, or go back to the LangChain that you had.",
  );
}

/** Goes by LangGraph's public names, so that it holds when the private ones change. */
function isInGraph(config: Config): config is LangGraphRunnableConfig & { configurable: object } {
  return Boolean(config?.configurable?.checkpoint_ns && config.configurable.checkpoint_map);
}

/** LangGraph gives every task this key, even when it has no value for it. */
function ofTask<Value>(config: Config, key: string): Value | undefined {
  if (isInGraph(config) && !(key in config.configurable)) throw incompatible(`"${key}" in a task's config`);
  return config?.configurable?.[key];
}

// A graph's task

export const checkpointerOf = (config: Config): BaseCheckpointSaver | undefined =>
  ofTask<BaseCheckpointSaver>(config, CHECKPOINTER) || undefined;

export const taskIdOf = (config: Config): string | undefined => ofTask(config, TASK_ID);

/** Only the first step of a resume is told that it is one. */
export const isResuming = (config: Config): boolean => Boolean(config?.configurable?.[RESUMING]);

/** Lists `node:task` for each graph around the task, the outermost first, with `|` between them. */
export const namespaceOf = (config: Config): string | undefined => config?.configurable?.checkpoint_ns;

/** The namespace without its task ids, which differ in each fork. */
export const nodesOf = (namespace: string): string => namespace.replace(/:[^|]*/g, "");

/** For the task's graph and each graph around it, the checkpoint that it stands at and the node that it is running. */
export function checkpointsAround(config: Config): { namespace: string; id: string; node: string }[] {
  const own = namespaceOf(config) ?? "";
  return Object.entries<string>(config?.configurable?.checkpoint_map ?? {})
    .filter(([namespace]) => own.startsWith(namespace))
    .map(([namespace, id]) => ({
      namespace,
      id,
      node: /[^|:]+/.exec(own.slice(namespace.length))?.[0] ?? "",
    }));
}

/** Tells apart the tasks that one step starts. */
export function pathOf(config: Config): unknown {
  const path = config?.metadata?.langgraph_path;
  if (path === undefined && config?.metadata?.langgraph_node) throw incompatible("a task's langgraph_path");
  return path;
}

const isSignals = (value: unknown): boolean => "externalAbortSignal" in Object(value);

/** Objects that live exactly as long as a part of a run, since LangGraph has no place to keep state for one. */
export const lifetimeOf = {
  /** The outermost `invoke`, with all of its subgraphs. Its first step has none, so a renamed one shows by its shape. */
  invocation(config: Config): object | undefined {
    const signals = config?.configurable?.[SIGNALS];
    if (signals ? !isSignals(signals) : Object.values(config?.configurable ?? {}).some(isSignals))
      throw incompatible(`"${SIGNALS}" in a task's config`);
    return signals?.externalAbortSignal;
  },
  /** The same, but a graph inside a tool has its own. */
  run: (config: Config): object | undefined => config?.writer,
  /** One task, with its retries. It counts the task's interrupts. */
  task: (config: Config): object | undefined => ofTask(config, SCRATCHPAD),
  attempt: (config: Config): object | undefined => config?.executionInfo,
};

/** Makes `getCurrentTaskInput()` give in the task of `to` what it gives in that of `from`. */
export function shareTaskInput(from: Config, to: Config): void {
  scratchpadOf(to).currentTaskInput = scratchpadOf(from).currentTaskInput;
}

/** `configurable` without what LangGraph and callseal add to it, through which the graph's state can be read. */
export function applicationsKeys(config: Config): Record<string, unknown> {
  const entries = Object.entries(config?.configurable ?? {});
  return Object.fromEntries(entries.filter(([key]) => !/^__(pregel|callseal)_/.test(key)));
}

/** How a checkpoint's pending writes name an interrupt, a resume value, and the task of a value meant for any. */
export const PENDING = {
  interrupt: "__interrupt__",
  resume: "__resume__",
  error: "__error__",
  anyTask: "00000000-0000-0000-0000-000000000000",
} as const;

/** The resume values that a task can take: its own, in order, and one that names no interrupt. */
export function resumeValuesOf(config: Config): { resume: unknown[]; nullResume: unknown } {
  const scratchpad = Object(lifetimeOf.task(config));
  if (!Array.isArray(scratchpad.resume) || !("nullResume" in scratchpad || "consumeNullResume" in scratchpad))
    throw incompatible("a task's resume values");
  return scratchpad;
}

/** The values of this invocation's resume, by the ids of the interrupts that it names. */
export const resumeMapOf = (config: Config): Record<string, unknown> =>
  config?.configurable?.[RESUME_MAP] ?? {};

export const isResumedById = (config: Config): boolean => Object.keys(resumeMapOf(config)).length > 0;

interface Scratchpad {
  resume: unknown[];
  nullResume: unknown;
  interruptCounter: number;
  subgraphCounter: number;
  /** Goes into the id of the next `task()`. */
  callCounter: number | string;
  currentTaskInput: unknown;
  consumeNullResume(): unknown;
}

function scratchpadOf(config: Config): Scratchpad {
  const scratchpad = resumeValuesOf(config);
  for (const name of ["interruptCounter", "subgraphCounter", "callCounter", "currentTaskInput"])
    if (!(name in scratchpad)) throw incompatible(`a task's ${name}`);
  return scratchpad as Scratchpad;
}

/** A config with the namespace that LangGraph would give to the task's next subgraph, which then has it to itself. */
export function reserveNamespace(config: LangGraphRunnableConfig): LangGraphRunnableConfig {
  const scratchpad = scratchpadOf(config);
  const earlier = scratchpad.subgraphCounter++;
  const checkpoint_ns = earlier > 0 ? `${namespaceOf(config)}|${earlier}` : namespaceOf(config);
  const own = { checkpoint_ns, [SCRATCHPAD]: { ...scratchpad, subgraphCounter: 0 } };
  return { ...config, configurable: { ...config.configurable, ...own } };
}

export interface InnerTask {
  id: string;
  namespace: string;
  /** What its `interrupt()`s give, in order. */
  answers: unknown[];
  /** Is told of all the answers that it has taken so far. */
  onTaken?(answers: unknown[]): void;
}

type Send = (writes: [string, unknown][]) => void;

/**
 * A config for a part of the task of `config`. `interrupt()`, `task()` and subgraphs take it for that of a task of its
 * own, but the graph does not know of it, and saves nothing for it.
 */
export function innerTask(config: LangGraphRunnableConfig, task: InnerTask): LangGraphRunnableConfig {
  const { id, namespace, answers, onTaken } = task;
  const outer = scratchpadOf(config);
  const scratchpad: Scratchpad = {
    ...outer,
    resume: answers,
    interruptCounter: -1,
    subgraphCounter: 0,
    callCounter: 0,
    consumeNullResume() {
      const { nullResume } = scratchpad;
      scratchpad.nullResume = undefined;
      return nullResume;
    },
  };
  const send: Send = (writes) => {
    for (const write of writes) {
      if (write[0] === PENDING.resume) onTaken?.([...(write[1] as unknown[])]);
      else ofTask<Send>(config, SEND)?.([write]);
    }
  };
  // The graph numbers a `task()` by the outer task's count. A part would then get a sibling's result after a resume.
  const runTask: RunTask = (...given) => {
    const { callCounter } = outer;
    outer.callCounter = `${id} ${scratchpad.callCounter}`;
    scratchpad.callCounter = Number(scratchpad.callCounter) + 1;
    try {
      return (ofTask(config, RUN_TASK) as RunTask)(...given);
    } finally {
      outer.callCounter = callCounter;
    }
  };
  const { executionInfo, configurable } = config;
  return {
    ...config,
    executionInfo: executionInfo && { ...executionInfo, taskId: id, checkpointNs: namespace },
    configurable: {
      ...configurable,
      checkpoint_ns: namespace,
      [TASK_ID]: id,
      [SCRATCHPAD]: scratchpad,
      [SEND]: send,
      [RUN_TASK]: runTask,
    },
  };
}

/** The id of the interrupt with which `task` would pause once its answers are used up. LangGraph does not export the formula. */
export function nextInterruptId(config: LangGraphRunnableConfig, task: InnerTask): string {
  const probe = innerTask(config, { ...task, onTaken: undefined });
  Object.assign(scratchpadOf(probe), { nullResume: undefined, interruptCounter: task.answers.length - 1 });
  try {
    withAmbientConfig(probe, () => interrupt(undefined));
  } catch (error) {
    const id = isGraphInterrupt(error) && error.interrupts[0]?.id;
    if (id) return id;
  }
  throw incompatible("an id on each interrupt");
}

/** An agent sends each call to a task of its own, beside the state. */
export const sentCallIn = (input: unknown): ToolCall | undefined => Object(input)[SENT_CALL];

export function withoutSentCall<State extends object>(input: State): State {
  const { [SENT_CALL]: _, ...state } = input as Record<string, unknown>;
  return state as State;
}

// What leaves a graph that runs inside a tool

export type RunTask = (
  task: (...input: unknown[]) => unknown,
  name: string,
  input: unknown[],
  options: unknown,
) => Promise<unknown>;

/** The routes by which an inner graph or `task()` reaches the outer graph's checkpoints and streams. */
export interface Outlets {
  checkpointer: object;
  stream: object;
  runTask: RunTask;
}

const isStream = (value: unknown): boolean =>
  typeof Object(value).push === "function" && Object(value).modes instanceof Set;

/** A copy of the config's `configurable`, with each outlet that it has passed through `wrap`. */
export function wrapOutlets(
  config: Config,
  wrap: { [Name in keyof Outlets]: (outlet: Outlets[Name]) => Outlets[Name] },
): Record<string, unknown> {
  const { [STREAM]: stream, ...others } = config?.configurable ?? {};
  // Only a run that streams its subgraphs has one, so a renamed stream shows by its shape.
  if (Object.values(others).some(isStream) || (stream && !isStream(stream)))
    throw incompatible(`"${STREAM}" in a task's config`);
  const [checkpointer, runTask] = [checkpointerOf(config), ofTask<RunTask>(config, RUN_TASK)];
  return {
    ...others,
    ...(checkpointer && { [CHECKPOINTER]: wrap.checkpointer(checkpointer) }),
    ...(stream && { [STREAM]: wrap.stream(stream) }),
    ...(runTask && { [RUN_TASK]: wrap.runTask(runTask) }),
  };
}

/** The methods by which a callback handler hears of a run. Tracers record its input before `handle…` is called. */
export const REPORTING_METHOD: RegExp = /^(handle|_createRunFor)/;

// The ambient config

export const ambientConfig = (): Config => AsyncLocalStorageProviderSingleton.getRunnableConfig();

/**
 * Runs `work` with `config` as what `getConfig()`, `interrupt()` and inner runnables find. LangChain's
 * `runWithConfig` would either start a new trace, which is slow, or leave no config at all.
 */
export function withAmbientConfig<Result>(config: LangGraphRunnableConfig, work: () => Result): Result {
  const storage = AsyncLocalStorageProviderSingleton.getInstance();
  const run = storage.getStore() ?? {};
  const extra = { ...run.extra, [CHILD_CONFIG]: config };
  return storage.run({ __proto__: Object.getPrototypeOf(run), ...run, extra }, () => {
    if (isInGraph(config) && ambientConfig() !== config) throw incompatible("the key of the ambient config");
    return work();
  });
}

/** The config in a `context` with which LangChain enters its AsyncLocalStorage. */
export const configIn = (context: unknown): Config => Object(context).extra?.[CHILD_CONFIG];

/** Each run puts a batching store of its own around the application's. */
export function applicationStore(store: BaseStore): BaseStore {
  const { lg_name: name, store: inner } = Object(store);
  if (name !== "AsyncBatchedStore") return store;
  if (!inner) throw incompatible("the store inside a run's batching store");
  return inner;
}

/** A callback manager of the copy of LangChain that `runnable` is from. Only a run gives one, so this makes an empty run. */
export function managerOf(runnable: object): Promise<object> {
  const { _callWithConfig: run } = Object(runnable);
  if (!run) throw incompatible("a runnable's _callWithConfig");
  const child = async (_input: unknown, _config: unknown, parent: { getChild(): object }) =>
    parent.getChild();
  return run.call(runnable, child, {}, { callbacks: [], runName: "callseal" });
}

// Tools

const givingUp = new WeakMap<object, boolean>();

/**
 * `tool()` wraps its function in one that gives up when its signal aborts, so the function's real end would never
 * show. Given no signal the wrapper waits, and the function still gets the ambient config's.
 */
export function givesUpOnAbort(tool: object): boolean {
  const { func } = tool as { func?: unknown };
  if (typeof func !== "function") return false;
  if (!givingUp.has(func)) givingUp.set(func, /addEventListener[\s\S]+runWithConfig/.test(String(func)));
  return givingUp.get(func) === true;
}

// An agent's graph

/** The nodes of a graph that is about to be compiled. */
export function nodesIn(builder: object): [string, Runnable][] {
  return Object.entries(Object(builder).nodes as Record<string, { runnable?: Runnable }>).map(
    ([name, { runnable }]) => {
      if (!runnable) throw incompatible("the runnable of a graph's node");
      return [name, runnable];
    },
  );
}

/** Where one of an agent's nodes stands, in relation to the model. */
export function nodeKind(name: string): "before" | "model" | "tools" | "after" {
  if (name === "model_request") return "model";
  if (name === "tools") return "tools";
  return /\.before_(?:agent|model)$/.test(name) ? "before" : "after";
}

export const isSummarizerNode = (name: string): boolean => name === "SummarizationMiddleware.before_model";

// Messages, commands and models

/** The messages that `model` makes of any input that it takes. */
export function promptMessages(model: object, input: unknown): BaseMessage[] {
  const convert = Object(model.constructor)._convertInputToPromptValue;
  if (!convert) throw incompatible("a model's _convertInputToPromptValue");
  return convert(input).toChatMessages();
}

/** Who wrote a message in place of the user or a tool: LangChain's summarizer, its reviewer, or other code. */
export function sourceOf({
  additional_kwargs: fields,
}: BaseMessage): "summary" | "reviewer" | "other" | undefined {
  const source = fields?.[SOURCE];
  if (source === undefined) {
    for (const name in fields)
      if (fields[name] === SUMMARY && name.startsWith("lc_")) throw incompatible(`"${SOURCE}" on a summary`);
    return undefined;
  }
  return source === SUMMARY ? "summary" : source === "hitl_interrupt_decision" ? "reviewer" : "other";
}

/** Older versions leave the reviewer's reply unlabelled, so only its stock words tell it from a tool's. */
export const isStockRejection = ({ name, tool_call_id: id }: ToolMessage, text: string): boolean =>
  text === `User rejected the tool call for \`${name}\` with id ${id}`;

/** The `additional_kwargs` of a message that `source` wrote in the user's place. */
export const writtenBy = (source: string): Record<string, unknown> => ({ [SOURCE]: source });

/** Changes a message in place, which suits any reducer. A checkpoint is made from its constructor's arguments. */
export function setFields(message: BaseMessage, fields: object): void {
  if (!message.lc_kwargs) throw incompatible("a message's lc_kwargs");
  Object.assign(message, fields);
  Object.assign(message.lc_kwargs, fields);
  if ("content" in fields && message.lc_kwargs.contentBlocks) message.lc_kwargs.contentBlocks = undefined;
}

/** LangChain asks for a structured answer with a tool of such a name, and answers the call itself. */
export const isStructuredAnswer = ({ name }: { name: string }): boolean => name.startsWith("extract-");

export function writesOf(command: Command): [string, unknown][] {
  if (!command._updateAsTuples) throw incompatible("a Command's _updateAsTuples");
  return command.update ? command._updateAsTuples() : [];
}

/** A model that was given by name is built on demand. */
export async function builtModel(model: object): Promise<Record<string, unknown>> {
  if (!("_configurableFields" in model)) return model as Record<string, unknown>;
  if (!("_getModelInstance" in model)) throw incompatible("a named model's _getModelInstance");
  return (model._getModelInstance as () => Promise<Record<string, unknown>>)();
}

/** The name that a model was given, from the metadata of its run. Not every model says. */
export const modelNameIn = ({ ls_model_name: name }: Record<string, unknown>): string | undefined =>
  typeof name === "string" && name ? name : undefined;
