import type { CallsealErrorCode } from "../../errors.js";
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

/** Whether an error says that the tool is unwell, rather than that this call was wrong, paused or aborted. */
export function isFault(call: ToolCall, error: unknown): boolean {
  if (call.isPause(error) || call.signal?.aborted) return false;
  const { code, status } = Object(error);
  const badRequest = status >= 400 && status < 500 && !BUSY_STATUSES.includes(status);
  return !badRequest && !MISTAKES.has(code);
}
