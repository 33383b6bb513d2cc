import { Command, interrupt } from "@langchain/langgraph";
import { createMiddleware } from "langchain";
import { expect } from "vitest";
import { BARE, openSeal, replies, WAYS_IN } from "../support/agents.js";

export const AGENT = "createSecuredAgent";
export const BOTH = [AGENT, "toolNode"];
export const TRUSTED = { risk: "read", trustedOutput: true };
export const UNCONFINED = { risk: "write" };
export const KEY = "a made-up key";

export const other = (hooks) => [createMiddleware({ name: "other", ...hooks })];
export const texts = (state) => replies(state).map(({ text }) => text);
export const named = (messages) => ({ name: messages.at(-1).text });
export const resumeAdding = (message) => new Command({ resume: "wake", update: { messages: [message] } });
export const review = (answers = []) =>
  other({
    async wrapToolCall(request, handler) {
      const reply = await handler(request);
      answers.push(interrupt("review"));
      return reply;
    },
  });

export function sealed(way, tools, sealOptions) {
  const seal = openSeal({ tools }, sealOptions);
  return { seal, make: (options) => WAYS_IN[way]({ seal, ...options }) };
}

/** `play` gets a maker of agents, and must give the same with and without a seal. */
export async function asBare(way, tools, play, sealOptions) {
  const bare = await play(BARE[way]);
  const { seal, make } = sealed(way, tools, sealOptions);
  expect(await play(make, seal)).toEqual(bare);
}

/** Runs one job at a time. As in the common limiters, each starts in the async context of the one before it. */
export function newQueue() {
  const waiting = [];
  const queue = {
    pending: 0,
    get size() {
      return waiting.length;
    },
    add: (job) =>
      new Promise((resolve) => {
        waiting.push(() => resolve(Promise.resolve(job()).finally(next)));
        if (queue.pending === 0) next();
      }),
  };
  function next() {
    queue.pending = Math.min(waiting.length, 1);
    waiting.shift()?.();
  }
  return queue;
}
