// What the model, FIM, balance and batch share: one JSON request.

import { json } from "node:stream/consumers";
import { z } from "zod";
import { text } from "../check-options.js";
import { CallsealError, type CallsealErrorCode, messageOf } from "../errors.js";
import { type ConnectionOptions, resolveConnection } from "./connection.js";
import type { Answer } from "./stall.js";
import { deepseekFetch, TRANSPORT_OPTIONS, type TransportOptions } from "./transport.js";
import { usageOf } from "./usage.js";

export interface ApiOptions extends ConnectionOptions, TransportOptions {
  signal?: AbortSignal;
}

export const API_OPTIONS = z.strictObject({
  ...TRANSPORT_OPTIONS.shape,
  apiKey: z.string().optional(),
  baseURL: z.string().optional(),
  signal: z.instanceof(AbortSignal, { error: "an AbortSignal" }).optional(),
});

export const MODEL = text().default("deepseek-flash");

const COUNT = z.int().nonnegative();
export const USAGE = z
  .object({ prompt_tokens: COUNT, completion_tokens: COUNT, prompt_cache_hit_tokens: COUNT.default(0) })
  .transform(usageOf);

/** For data, such as a reply or a batch's items. */
export function checked<Value>(
  schema: z.ZodType<Value>,
  value: unknown,
  what: string,
  code: CallsealErrorCode = "invalid_option",
): Value {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const [{ path, message }] = error.issues as [z.core.$ZodIssue];
  throw new CallsealError(code, `${what}${path.length ? `, at "${path.join(".")}"` : ""}: ${message}.`);
}

export type Send = (
  path: string,
  body?: object,
  signal?: AbortSignal,
  onLost?: () => void,
) => Promise<Answer>;

export function connect(options: ApiOptions): Send {
  const { apiKey, baseURL } = resolveConnection(options);
  const send = deepseekFetch(options);
  const headers = { authorization: `Bearer ${apiKey}`, "content-type": "application/json" };
  return (path, body, signal, onLost) =>
    send(
      baseURL + path,
      { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), signal },
      onLost,
    );
}

export async function readReply<Value>({ body }: Answer, schema: z.ZodType<Value>): Promise<Value> {
  const reply = await json(body).catch((error: unknown) => {
    throw new CallsealError("service_unavailable", `DeepSeek's reply could not be read: ${messageOf(error)}`);
  });
  return checked(schema, reply, "DeepSeek's reply", "service_unavailable");
}
