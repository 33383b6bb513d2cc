import type { CallsealErrorCode } from "../../errors.js";
import { CutShortError } from "../../runners/runner.js";
import type { ToolCall } from "../call.js";

const BAD_FILE_NAMES = ["ENOENT", "ENOTDIR", "EISDIR", "EEXIST", "ELOOP", "ENAMETOOLONG", "EACCES"];
const REFUSALS: CallsealErrorCode[] = [
  "invalid_option",
  "invalid_request",
  "path_refused",
  "url_refused",
  "secret_refused",
  "not_found",
  "too_large",
  "conflict",
];
const MISTAKES: ReadonlySet<unknown> = new Set([...BAD_FILE_NAMES, ...REFUSALS]);
const BUSY_STATUSES = [408, 429];

const UNREACHABLE =
  /^(ECONN\w+|ETIMEDOUT|E(HOST|NET)(UNREACH|DOWN)|EPIPE|EAI_AGAIN|UND_ERR_(SOCKET|\w+_TIMEOUT))$/;
const MAX_CAUSES = 5;

/** Whether a call may be worth trying again: it was not paused or aborted, and its error does not blame it. */
export function isFault(call: ToolCall, error: unknown): boolean {
  if (call.isPause(error) || call.signal?.aborted) return false;
  const { code, status } = Object(error);
  const badRequest = status >= 400 && status < 500 && !BUSY_STATUSES.includes(status);
  return !badRequest && !MISTAKES.has(code);
}

/** Whether an error shows that the tool is down. Most do not: `new Error("No such order")` is an ordinary answer. */
export function isOutage(call: ToolCall, error: unknown): boolean {
  if (!isFault(call, error)) return false;
  for (let depth = 0, cause = error; cause && depth < MAX_CAUSES; depth++, cause = Object(cause).cause) {
    const { code, status } = Object(cause);
    if (cause instanceof CutShortError || (typeof code === "string" && UNREACHABLE.test(code))) return true;
    if (status >= 500 || BUSY_STATUSES.includes(status)) return true;
  }
  return false;
}
