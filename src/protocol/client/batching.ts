import { serviceStatusOf } from "../../errors.js";
import { MAX_BATCH } from "../batch.js";
import type { Exchange } from "./http.js";

/** Keeps a batch under the megabyte that proxies take by default. */
const MAX_BATCHED_CHARACTERS = 16_000;

export type Post = (body: unknown, how?: Pick<Exchange, "signal" | "startedAt" | "once">) => Promise<unknown>;

interface Waiting {
  body: unknown;
  resolve(reply: unknown): void;
  reject(error: unknown): void;
}

/**
 * Gathers the requests that are made in one turn of the event loop. A proxy can turn a path away in any manner, so
 * a batch is tried once. What it does not answer goes `alone`, in what is left of the deadline.
 */
export function batching(alone: Post, together: Post, deadlineMs: number): Post {
  const queue: Waiting[] = [];
  let isServed = true;

  async function repliesTo(batch: Waiting[], startedAt: number): Promise<unknown[]> {
    try {
      const bodies = batch.map(({ body }) => body);
      return Object(await together({ bodies }, { startedAt, once: true })).replies;
    } catch (error) {
      if (performance.now() - startedAt >= deadlineMs) throw error;
      // A 0.1.0 service has no such route.
      if (serviceStatusOf(error) === 404) isServed = false;
      return [];
    }
  }

  async function send(batch: Waiting[]): Promise<void> {
    const startedAt = performance.now();
    try {
      const replies = batch.length > 1 && isServed ? await repliesTo(batch, startedAt) : [];
      for (const [index, { body, resolve }] of batch.entries())
        resolve(replies[index] ?? alone(body, { startedAt }));
    } catch (error) {
      for (const { reject } of batch) reject(error);
    }
  }

  function flush(): void {
    while (queue.length > 0) void send(queue.splice(0, MAX_BATCH));
  }

  return (body) => {
    if (JSON.stringify(body).length > MAX_BATCHED_CHARACTERS) return alone(body);
    return new Promise((resolve, reject) => {
      if (queue.push({ body, resolve, reject }) === 1) setImmediate(flush);
    });
  };
}
