import type { Context, MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { CallsealError } from "../../errors.js";
import { missingBody } from "./json-body.js";

export function limitBody(maxSize: number): MiddlewareHandler {
  const countBytes = bodyLimit({
    maxSize,
    onError: () => {
      throw new CallsealError("too_large", `The body is over ${maxSize} bytes.`);
    },
  });

  async function readCounting(context: Context): Promise<void> {
    try {
      // Counting copies the request, which fails for the look-alikes that Node's adapters make.
      const { url, method, headers, body, signal } = context.req.raw;
      if (body) context.req.raw = new Request(url, { method, headers, body, signal, duplex: "half" });
      await countBytes(context, async () => {});
    } catch (error) {
      throw error instanceof CallsealError ? error : missingBody();
    }
  }

  // Counting turns the body into a stream, which costs more than the rest of a request. A stated length needs none.
  return (context, next) => {
    const isBounded =
      Number(context.req.header("content-length")) <= maxSize && !context.req.header("transfer-encoding");
    // Two routes may answer one request, and the first has then counted and read it.
    return isBounded || context.req.bodyCache.text ? next() : readCounting(context).then(next);
  };
}

export function onlyReads({ req }: Context): boolean {
  return req.method === "GET" || req.method === "HEAD";
}

/** For what the service's own pages call: other sites' forms and scripts are refused, and nothing is cached. */
export function ownPagesOnly(origin: string): MiddlewareHandler {
  return async (context, next) => {
    context.header("cache-control", "no-store");
    context.header("x-content-type-options", "nosniff");
    const sender = context.req.header("origin") ?? (onlyReads(context) ? origin : undefined);
    if (sender !== origin) throw new CallsealError("forbidden", `Open this page at ${origin}.`);
    await next();
  };
}
