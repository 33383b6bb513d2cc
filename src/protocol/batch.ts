// Requests of one operation that are made together travel as one, since HTTP costs more than most operations do.
// A batch is only a short cut. Whatever it does not answer is sent again alone, and so gets its own error.
import type { Operation } from "./operations.js";

/** Small enough that the service works on one batch while the agent reads the last. */
export const MAX_BATCH = 16;

type Batch = Operation<{ bodies: unknown[] }, { replies: unknown[] }>;

export function batchOf({ path, access, body, reply, handle }: Operation): Batch {
  return {
    path: `${path}/batch`,
    summary: `Make up to ${MAX_BATCH} requests to /v1/${path}. One that fails has null for its reply`,
    access,
    body: (s) => s.z.object({ bodies: s.z.array(body(s)).min(1).max(MAX_BATCH) }),
    reply: (s) => s.z.object({ replies: s.z.array(reply(s).nullable()) }),
    requestsIn: ({ bodies }) => bodies.length,
    handle: async (core, agent, { bodies }) => ({
      replies: await Promise.all(bodies.map((each) => handle(core, agent, each).catch(() => null))),
    }),
  };
}
