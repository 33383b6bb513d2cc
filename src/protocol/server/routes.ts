// The table's operations, over HTTP.
import { Hono } from "hono";
import { chargeKey } from "../../service/http/api-key.js";
import { jsonBody } from "../../service/http/json-body.js";
import { limitBody } from "../../service/http/origin.js";
import type { Site } from "../../service/http/site.js";
import * as shapes from "../../service/shapes.js";
import { admit, ROUTES } from "../operations.js";
import { authenticator } from "./authenticate.js";

/** How soon a long poll notices that its key or delegation was revoked. */
const RECHECK_MS = 2000;

/** Runs `wait` with a signal that aborts after `ms`, when the caller leaves, or when `isStillAllowed` fails. */
async function longPoll<Reply>(
  request: Request,
  ms: number,
  isStillAllowed: () => Promise<unknown>,
  wait: (signal: AbortSignal) => Promise<Reply>,
): Promise<Reply> {
  const polling = new AbortController();
  const stop = (): void => polling.abort();
  const deadline = setTimeout(stop, ms);
  const recheck = setInterval(() => isStillAllowed().then((allowed) => allowed || stop(), stop), RECHECK_MS);
  request.signal.addEventListener("abort", stop);
  try {
    return await wait(polling.signal);
  } finally {
    clearTimeout(deadline);
    clearInterval(recheck);
  }
}

export function agentRoutes({ core, maxBodyBytes, url }: Site): Hono {
  const app = new Hono();
  const authenticate = authenticator(core);
  const limit = limitBody(maxBodyBytes);
  for (const operation of ROUTES) {
    const { path, access, longPollMs } = operation;
    const schema = operation.body(shapes);
    app.post(`/v1/${path}`, limit, async (context) => {
      const agent = await authenticate(context);
      admit(agent, access);
      const body = await jsonBody(context, schema);
      if (operation.requestsIn) chargeKey(context, operation.requestsIn(body) - 1);
      const handle = (signal?: AbortSignal): Promise<unknown> => operation.handle(core, agent, body, signal);
      const isStillAllowed = async (): Promise<unknown> => (await authenticate(context)).delegation;
      const reply = longPollMs ? longPoll(context.req.raw, longPollMs, isStillAllowed, handle) : handle();
      return context.json((await reply) as object);
    });
  }
  // Agents may reach the service at an inside address, so they ask where people should be sent.
  return app.get("/v1/site", (context) => context.json({ url }));
}
