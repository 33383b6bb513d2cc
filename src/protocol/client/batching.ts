import { MAX_BATCH } from "../batch.js";
import { wasRefused } from "./http.js";

/** Keeps a batch under the megabyte that proxies take by default. */
const MAX_BATCHED_CHARACTERS = 16_000;

interface Waiting {
  body: unknown;
  resolve(reply: unknown): void;
  reject(error: unknown): void;
}

/** Gathers the requests that are made in one turn of the event loop. One by itself goes by `alone`. */
export function batching(
  alone: (body: unknown) => Promise<unknown>,
  together: (bodies: unknown[]) => Promise<unknown[]>,
): (body: unknown) => Promise<unknown> {
  const queue: Waiting[] = [];
  let isServed = true;

  async function repliesTo(batch: Waiting[]): Promise<unknown[]> {
    try {
      return await together(batch.map(({ body }) => body));
    } catch (error) {
      if (!wasRefused(error)) throw error;
      // A 0.1.0 service has no such route.
      if (Object(Object(error).cause).status === 404) isServed = false;
      return [];
    }
  }

  async function send(batch: Waiting[]): Promise<void> {
    try {
      const replies = batch.length > 1 && isServed ? await repliesTo(batch) : [];
      for (const [index, { body, resolve }] of batch.entries()) resolve(replies[index] ?? alone(body));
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
