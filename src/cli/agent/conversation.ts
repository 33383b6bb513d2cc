import {
  AIMessage,
  type BaseMessage,
  HumanMessage,
  type ToolCall,
  ToolMessage,
} from "@langchain/core/messages";
import { Command, type Interrupt, type Pregel } from "@langchain/langgraph";
import type { ApprovalInterrupt } from "../../langchain/tool/pause.js";
import type { Seal } from "../../seal.js";
import type { CallView } from "./calls.js";
import type { Screen } from "./screen.js";
import { SUMMARY_STEP } from "./summary.js";

const MAX_STEPS = 2000;
const CANCELLED = "The user stopped this call. It may have run in part. Do not repeat it unless asked to.";

type Pause = Interrupt<ApprovalInterrupt>;
// biome-ignore lint/suspicious/noExplicitAny: any compiled graph whose state has messages
type Graph = Pick<Pregel<any, any>, "stream" | "getState">;

interface ThreadState {
  messages: BaseMessage[];
  /** The calls of the model's last message, if nothing but their results came after it. */
  calls: ToolCall[];
  results: ToolMessage[];
  pauses: Pause[];
}

/** One thread: runs its turns, and shows them as they stream. */
export class Conversation {
  readonly #parts: { graph: Graph; seal: Seal; thread: string; screen: Screen; view: CallView };
  readonly #notes: string[] = [];

  constructor(parts: { graph: Graph; seal: Seal; thread: string; screen: Screen; view: CallView }) {
    this.#parts = parts;
  }

  async state(): Promise<ThreadState> {
    const { graph, thread } = this.#parts;
    const { values, tasks } = await graph.getState({ configurable: { thread_id: thread } });
    const messages: BaseMessage[] = values.messages ?? [];
    const at = messages.findLastIndex((message) => !ToolMessage.isInstance(message));
    const last = messages[at];
    return {
      messages,
      calls: (AIMessage.isInstance(last) && last.tool_calls) || [],
      results: messages.slice(at + 1) as ToolMessage[],
      pauses: tasks.flatMap((task) => (task.result ? [] : task.interrupts)),
    };
  }

  /** Carries on from a pause. */
  async resume(signal: AbortSignal): Promise<void> {
    await this.#begin();
    await this.#run(null, signal);
  }

  /** Goes back to the model after a failed request. */
  async retry(signal: AbortSignal): Promise<void> {
    await this.#run({ messages: [] }, signal);
  }

  /** The model reads it before the user's next message. */
  note(text: string): void {
    this.#notes.push(text);
  }

  /** A new message withdraws whatever a cancelled turn left waiting. */
  async say(text: string, signal: AbortSignal): Promise<void> {
    const pauses = await this.#begin();
    if (pauses.length > 0) {
      const resume = Object.fromEntries(pauses.map(({ id }) => [id, "reject"]));
      await this.#stream(new Command({ resume }), signal, ["tools"]);
    }
    // Providers refuse a history in which a call has no result.
    const { calls, results } = await this.state();
    const answers = calls.map(
      ({ id = "", name }) =>
        results.find((result) => result.tool_call_id === id) ??
        new ToolMessage({ name, tool_call_id: id, status: "error", content: CANCELLED }),
    );
    this.#parts.view.begin([], []);
    await this.#run(
      { messages: [...answers, new HumanMessage([...this.#notes.splice(0), text].join("\n\n"))] },
      signal,
    );
  }

  async #begin(): Promise<Pause[]> {
    const { calls, results, pauses } = await this.state();
    this.#parts.view.begin(
      calls.filter(({ id }) => !results.some((result) => result.tool_call_id === id)),
      pauses.flatMap(({ value }) => value?.callseal ?? []),
    );
    return pauses;
  }

  async #run(input: unknown, signal: AbortSignal): Promise<void> {
    const invoke = (next: unknown, _config?: object): Promise<unknown> => this.#stream(next, signal);
    await this.#parts.seal.run({ invoke }, input, { signal });
  }

  /** Gives the interrupts as `invoke` would, so that `seal.run` can wait on them. */
  async #stream(input: unknown, signal: AbortSignal, interruptAfter?: string[]): Promise<object> {
    const { graph, thread, screen, view } = this.#parts;
    const pauses: Pause[] = [];
    const events = await graph.stream(input, {
      configurable: { thread_id: thread },
      streamMode: ["messages", "updates"],
      recursionLimit: MAX_STEPS,
      durability: "sync",
      interruptAfter,
      signal,
    });
    for await (const [mode, event] of events) {
      if (mode === "messages") {
        if (event[0].type === "ai") screen.prose(event[0].text);
        continue;
      }
      const { __interrupt__ = [], [`${SUMMARY_STEP}.before_model`]: _kept, ...updates } = Object(event);
      pauses.push(...__interrupt__);
      for (const message of Object.values(updates)
        .flat()
        .flatMap((update) => Object(update).messages ?? [])) {
        if (ToolMessage.isInstance(message)) view.answered(message);
        else if (AIMessage.isInstance(message)) view.made(message.tool_calls ?? []);
      }
    }
    for (const { value } of pauses) if (value) await view.paused(value.callseal);
    return { __interrupt__: pauses };
  }
}
