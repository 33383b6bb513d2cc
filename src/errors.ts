export type CallsealErrorCode =
  | "invalid_option"
  | "invalid_policy"
  | "invalid_key_file"
  | "invalid_request"
  | "invalid_json"
  | "invalid_trace"
  | "unauthorized"
  | "forbidden"
  | "too_large"
  | "rate_limited"
  | "budget_exceeded"
  | "service_unavailable"
  | "runner_unavailable"
  | "path_refused"
  | "url_refused"
  | "secret_refused"
  | "not_found"
  | "conflict"
  | "verification_failed"
  | "store_unavailable"
  | "gate_bypassed"
  | "incompatible_langchain"
  | "closed";

/** Every error that callseal throws. `code` is stable; `message` is for people. */
export class CallsealError extends Error {
  override readonly name = "CallsealError";
  readonly code: CallsealErrorCode;

  constructor(code: CallsealErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function invalidOption(message: string): CallsealError {
  return new CallsealError("invalid_option", message);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export type ReplyFault = "cut_off" | "empty_reply" | "invalid_response";

/** The provider took the request, and its reply is no answer. */
export class ReplyError extends CallsealError {
  readonly fault: ReplyFault;
  readonly finishReason: string | undefined;

  constructor(fault: ReplyFault, message: string, options?: ErrorOptions & { finishReason?: string }) {
    super(fault === "cut_off" ? "service_unavailable" : "invalid_request", message, options);
    this.fault = fault;
    this.finishReason = options?.finishReason;
  }
}

/** The HTTP status with which the service's answer caused `error`, or 0 if it had another cause. */
export function serviceStatusOf(error: unknown): number {
  return Object(Object(error).cause).status ?? 0;
}
