import type { RunnableConfig } from "@langchain/core/runnables";
import { Command, type Interrupt } from "@langchain/langgraph";
import type { Authority } from "../protocol/authority.js";
import type { ApprovalInterrupt } from "./tool/pause.js";

/** An agent or a compiled graph. */
export interface Invokable {
  invoke(input: never, config?: never): Promise<unknown>;
}

/** For each of the gate's interrupts in `state`, its id and its request's. */
function awaitedRequests(state: unknown): [interrupt: string, request: string][] {
  const interrupts: Interrupt<Partial<ApprovalInterrupt> | undefined>[] = Object(state).__interrupt__ ?? [];
  return interrupts.flatMap(({ id, value }) => (id && value?.callseal ? [[id, value.callseal.id]] : []));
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
  let state = await agent.invoke(input as never, config as never);
  for (let awaited = awaitedRequests(state); awaited.length > 0; awaited = awaitedRequests(state)) {
    const service = await authority();
    const done = new AbortController();
    const signal = config.signal ? AbortSignal.any([config.signal, done.signal]) : done.signal;
    const first = Promise.race(
      awaited.map(([id, request]) => service.settled(request, signal).then(() => id)),
    );
    const resume = new Command({ resume: { [await first.finally(() => done.abort())]: "wake" } });
    state = await agent.invoke(resume as never, { ...config, runId: undefined, configurable } as never);
  }
  return state;
}
