// What a request that failed has used all the same.
import { NO_USAGE, type Usage } from "./prices.js";

const NEVER_CONNECTED = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"];
const MAX_CAUSES = 10;

const noted = new WeakMap<object, Usage | undefined>();

/** Gives `error` back. With no `usage`, it says that nobody can know. */
export function withUsage<Failure>(error: Failure, usage: Usage | undefined): Failure {
  noted.set(Object(error), usage);
  return error;
}

const outOfRoom = new WeakSet<object>();

/** Gives `error` back, noted as that of a reply which reached its output limit. */
export function asOutOfRoom<Failure>(error: Failure): Failure {
  outOfRoom.add(Object(error));
  return error;
}

/** OpenAI's client throws when a structured answer is cut off, and one of Google's when nothing is left. */
export const ranOutOfRoom = (error: unknown): boolean =>
  outOfRoom.has(Object(error)) ||
  Object(error).finishReason === "MAX_TOKENS" ||
  Object(error).constructor?.name === "LengthFinishReasonError";

/** Undefined when it cannot be known. A provider that was not reached, or answered with an error, generated nothing. */
export function usageDespite(error: unknown): Usage | undefined {
  let link = Object(error);
  for (let depth = 0; depth < MAX_CAUSES; depth++, link = Object(link.cause)) {
    if (noted.has(link)) return noted.get(link);
    if (Number(link.status) >= 400 || NEVER_CONNECTED.includes(link.code)) return NO_USAGE;
  }
  return undefined;
}
