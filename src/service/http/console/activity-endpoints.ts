// What administrators and auditors read of the log: calls, counts of them, and a thread's proof.
import { z } from "zod";
import { MAX_NAME_LENGTHS } from "../../../audit/shapes.js";
import { exportTrace } from "../../../audit/trace.js";
import { STATES } from "../../activity/rows.js";
import type { CallState } from "../../activity/views.js";
import { jsonBody } from "../json-body.js";
import { type Endpoint, guarded } from "./endpoint.js";

const name = z.string().max(MAX_NAME_LENGTHS.thread);
/** Up to the last moment that a `Date` can hold. */
const time = z.int().min(0).max(8.64e15);
const filter = z
  .strictObject({
    from: time,
    to: time,
    agent: name,
    thread: name,
    user: name,
    tool: name,
    state: z.enum(Object.keys(STATES) as CallState[]),
    approver: name,
  })
  .partial();
const paged = filter.extend({ before: z.string().max(100).optional() });
const proof = z.strictObject({ agent: name, thread: name });

export const ACTIVITY_ENDPOINTS: Endpoint[] = [
  guarded(
    { path: "activity", summary: "One page of calls, newest first", access: "reader", body: paged },
    async ({ core }, _member, context) => core.activity.page(await jsonBody(context, paged)),
  ),
  guarded(
    {
      path: "activity/summary",
      summary: "Calls, prompts and refusals over time, and what asks most",
      access: "reader",
      body: filter,
    },
    async ({ core }, _member, context) => core.activity.summary(await jsonBody(context, filter)),
  ),
  guarded(
    { path: "activity/proof", summary: "A thread's signed trace", access: "reader", body: proof },
    async ({ core }, _member, context) => {
      const { agent, thread } = await jsonBody(context, proof);
      return exportTrace(core, thread, agent);
    },
  ),
];
