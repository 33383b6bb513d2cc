import type { RunnableConfig } from "@langchain/core/runnables";
import { Command, type Interrupt } from "@langchain/langgraph";
import type { Authority } from "../protocol/authority.js";
import type { ApprovalInterrupt } from "./tool/pause.js";

/** An agent or a compiled graph. */
export interface Invokable {
  invoke(input: never, config?: never): Promise<unknown>;
}

/** A user's call that pauses again this often after it was answered is not this run's user's. */
const MAX_WAKES = 2;

/** For each of the gate's interrupts in `state` that this run could end, its id and its request's. */
function awaitedRequests(state: unknown, wakes: Map<string, number>): [interrupt: string, request: string][] {
  const interrupts: Interrupt<Partial<ApprovalInterrupt> | undefined>[] = Object(state).__interrupt__ ?? [];
  return interrupts.flatMap(({ id, value }) => {
    const request = value?.callseal;
    if (!id || !request) return [];
    return request.user !== undefined && (wakes.get(request.id) ?? 0) >= MAX_WAKES ? [] : [[id, request.id]];
  });
}

/** Invokes, and wakes each paused call once a person has answered. Other interrupts are left to the caller. */
export async function runToEnd(
  authority: () => Promise<Authority>,
  agent: Invokable,
  input: unknown,
  config: RunnableConfig = {},
): Promise<unknown> {
  // Only the first invocation starts from the given checkpoint; a resume goes on from the newest.
  const { checkpoint_id: _start, ...configurable } = config.configurable ?? {};
  const wakes = new Map<string, number>();
  let state = await agent.invoke(input as never, config as never);
  for (
    let awaited = awaitedRequests(state, wakes);
    awaited.length > 0;
    awaited = awaitedRequests(state, wakes)
  ) {
    const service = await authority();
    const done = new AbortController();
    const signal = config.signal ? AbortSignal.any([config.signal, done.signal]) : done.signal;
    const first = Promise.race(
      awaited.map(([id, request]) => service.settled(request, signal).then(() => ({ id, request }))),
    );
    const { id, request } = await first.finally(() => done.abort());
    wakes.set(request, (wakes.get(request) ?? 0) + 1);
    const resume = new Command({ resume: { [id]: "wake" } });
    // LangGraph keeps no `context`, so each resume is given the whole config, and with it the user.
    state = await agent.invoke(resume as never, { ...config, runId: undefined, configurable } as never);
  }
  return state;
}
