// `seal.run` and `seal.stream`: start a graph, and wake each paused call once a person has answered.
// Other interrupts are left to the caller.
import { isDeepStrictEqual } from "node:util";
import { type BaseMessage, type BaseMessageLike, coerceMessageLikeToMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import { IterableReadableStream } from "@langchain/core/utils/stream";
import {
  Command,
  type Interrupt,
  isCommand,
  type StateSnapshot,
  type StreamMode,
  type StreamOutputMap,
} from "@langchain/langgraph";
import { type AskHere, whileAsking } from "../gate/approve/terminal.js";
import type { ApprovalRequest } from "../gate/call.js";
import type { Authority, RecordedRequest } from "../protocol/authority.js";
import type { UserOption } from "./seal-context.js";

/** An agent or a compiled graph. */
export interface Invokable {
  invoke(input: never, config?: never): Promise<unknown>;
}

export interface Streamable {
  stream(input: never, config?: never): Promise<AsyncIterable<unknown>>;
}

/** The config of an agent's `stream`, without the keys that decide what its chunks are. */
export type StreamSettings<Agent extends Streamable> = Omit<
  Exclude<Parameters<Agent["stream"]>[1], undefined>,
  "streamMode" | "subgraphs" | "encoding"
>;

type StateOf<Agent> = Agent extends Invokable ? Awaited<ReturnType<Agent["invoke"]>> : unknown;

/** An agent's `stream` is generic in its mode, which `ReturnType` would lose. */
export type StreamOf<
  Agent,
  Mode extends StreamMode | StreamMode[] | undefined,
  Subgraphs extends boolean,
  Encoding extends "text/event-stream" | undefined,
> = IterableReadableStream<
  StreamOutputMap<
    Mode,
    Subgraphs,
    Partial<StateOf<Agent>>,
    StateOf<Agent>,
    string,
    unknown,
    unknown,
    Encoding
  >
>;

/** What a run needs of its seal. */
export interface RunContext {
  authority(): Promise<Authority>;
  user: UserOption | undefined;
  askHere?: AskHere;
}

/** A user's call that pauses again this often after it was answered is not this run's user's. */
const MAX_WAKES_OF_A_USERS = 2;
const MAX_WAKES = 100;

interface Paused {
  interrupt: string;
  request: ApprovalRequest;
}

function pausedIn(interrupts: readonly Interrupt[] = []): Paused[] {
  return interrupts.flatMap(({ id, value }) =>
    id && value?.callseal ? [{ interrupt: id, request: value.callseal }] : [],
  );
}

/** A task keeps its old interrupts after it has finished. */
function pausedAt(state: StateSnapshot | undefined): Paused[] {
  return pausedIn(state?.tasks?.flatMap((task) => (task.result === undefined ? task.interrupts : [])));
}

const wake = ({ interrupt }: Paused): Command => new Command({ resume: { [interrupt]: "wake" } });

/** Whether `input` is what began the thread's last turn. */
function repeats(input: unknown, values: Record<string, unknown>): boolean {
  const { messages, ...others } = Object(input);
  if (!Object.entries(others).every(([key, value]) => isDeepStrictEqual(value, values[key]))) return false;
  if (messages === undefined) return true;
  const said = ({ type, content }: BaseMessage): unknown => [type, content];
  try {
    const given = ([messages].flat() as BaseMessageLike[]).map(coerceMessageLikeToMessage);
    const held = values.messages as BaseMessage[];
    const end = held.findLastIndex(({ type }) => type === "human") + 1;
    return (
      given.length > 0 && isDeepStrictEqual(given.map(said), held.slice(end - given.length, end).map(said))
    );
  } catch {
    // The graph says what is wrong with its input.
    return false;
  }
}

class Run {
  /** Only the first invocation starts from a given checkpoint. LangGraph keeps no `context`, so each gets the user anew. */
  readonly laterConfig: RunnableConfig;
  readonly #seal: RunContext;
  readonly #agent: object;
  readonly #config: RunnableConfig;
  readonly #wakes = new Map<string, number>();

  constructor(seal: RunContext, agent: object, config: RunnableConfig) {
    const { checkpoint_id: _start, ...configurable } = config.configurable ?? {};
    this.laterConfig = { ...config, runId: undefined, configurable };
    this.#seal = seal;
    this.#agent = agent;
    this.#config = config;
  }

  /** Undefined for a graph with no checkpointer, whose calls wait in place. */
  async state(): Promise<StateSnapshot | undefined> {
    const { graph = this.#agent } = this.#agent as { graph?: object };
    const { checkpointer, config, getState } = Object(graph);
    const thread = this.#config.configurable?.thread_id ?? config?.configurable?.thread_id;
    if (!checkpointer?.getTuple || !getState || thread === undefined) return undefined;
    return getState.call(graph, { configurable: { ...this.laterConfig.configurable, thread_id: thread } });
  }

  /** On a paused thread, the same input again carries on from the pause, and any other ends it. */
  async firstInput(input: unknown): Promise<unknown> {
    if (input === null || input === undefined || isCommand(input)) return input;
    const state = await this.state();
    const paused = pausedAt(state);
    if (!state || !paused[0]) return input;
    if (!this.#config.configurable?.checkpoint_id && repeats(input, state.values)) {
      for (const each of paused) if (await this.#isOpen(each)) return wake(each);
    }
    // The graph will not take the input, so the thread stays at its pause.
    if (this.#config.signal?.aborted) return input;
    const [{ thread }, checkpoint] = [paused[0].request, state.config.configurable?.checkpoint_id];
    const authority = await this.#seal.authority();
    // An agent that the service now refuses is told so by its next call.
    await authority.whileOpen(() => authority.withdraw({ thread, checkpoint, which: "all" })).catch(() => {});
    return input;
  }

  /** Waits for the first answer, and gives the resume for it. Undefined when there is nothing for this run to wake. */
  async nextInput(paused: Paused[], stop?: AbortSignal): Promise<Command | undefined> {
    const wakesOf = ({ id }: ApprovalRequest): number => this.#wakes.get(id) ?? 0;
    const awaited = paused.filter(
      ({ request }) => wakesOf(request) < (request.user === undefined ? MAX_WAKES : MAX_WAKES_OF_A_USERS),
    );
    if (awaited.length === 0) return undefined;
    const authority = await this.#seal.authority();
    const done = new AbortController();
    const signal = AbortSignal.any(
      [done.signal, this.#config.signal, stop].filter((each) => each !== undefined),
    );
    const asking = this.#seal.askHere?.(
      awaited.map(({ request }) => request),
      signal,
    );
    const answered = await whileAsking(
      Promise.race(awaited.map((each) => authority.settled(each.request.id, signal).then(() => each))),
      asking,
    ).finally(() => done.abort());
    // The thread is another run's now, and a resume would repeat that run's step.
    if ((await this.#lookUp(answered))?.withdrawn) return undefined;
    this.#wakes.set(answered.request.id, wakesOf(answered.request) + 1);
    return wake(answered);
  }

  async #isOpen(paused: Paused): Promise<boolean> {
    const { status, intent } = (await this.#lookUp(paused)) ?? {};
    if (status !== "pending" && status !== "approved" && status !== "edited") return false;
    if (intent?.user === undefined) return true;
    const { configurable = {}, context } = Object(this.#config);
    try {
      return (await this.#seal.user?.({ configurable, context }))?.id === intent.user;
    } catch {
      return false;
    }
  }

  /** If the service cannot say, the gate decides when the call arrives. */
  async #lookUp({ request: { id } }: Paused): Promise<RecordedRequest | undefined> {
    const authority = await this.#seal.authority();
    return authority.whileOpen(() => authority.lookUp({ id })).catch(() => undefined);
  }
}

export async function runToEnd(
  seal: RunContext,
  agent: Invokable,
  input: unknown,
  config: RunnableConfig = {},
): Promise<unknown> {
  const run = new Run(seal, agent, config);
  let state = await agent.invoke((await run.firstInput(input)) as never, config as never);
  for (;;) {
    const resume = await run.nextInput(pausedIn(Object(state).__interrupt__));
    if (!resume) return state;
    state = await agent.invoke(resume as never, run.laterConfig as never);
  }
}

/** Most stream modes show no interrupt, so pauses are read from the thread's state, and chunks pass through unread. */
export async function streamToEnd(
  seal: RunContext,
  agent: Streamable,
  input: unknown,
  config: RunnableConfig = {},
): Promise<IterableReadableStream<unknown>> {
  const run = new Run(seal, agent, config);
  const cancelled = new AbortController();
  const signal = config.signal ? AbortSignal.any([config.signal, cancelled.signal]) : cancelled.signal;
  const open = async (given: unknown, settings: RunnableConfig): Promise<AsyncIterator<unknown>> =>
    (await agent.stream(given as never, { ...settings, signal } as never))[Symbol.asyncIterator]();
  let chunks = await open(await run.firstInput(input), config);
  return new IterableReadableStream({
    async pull(controller) {
      for (;;) {
        const { done, value } = await chunks.next();
        if (!done) return controller.enqueue(value);
        const resume = await run.nextInput(pausedAt(await run.state()), signal);
        if (!resume) return controller.close();
        chunks = await open(resume, run.laterConfig);
      }
    },
    cancel: (reason) => cancelled.abort(reason),
  });
}
