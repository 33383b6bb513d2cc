// The adapter reports every failure alike. Whether the server may have acted on the call is in the error's cause.

export type Failure =
  /** The session or process was gone before the call, so the tool did not run. */
  | "unsent"
  /** The connection ended while the call was out. */
  | "closed"
  /** The call was sent and never answered. */
  | "lost"
  | "other";

const NEVER_CONNECTED = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"];

export function failureOf(error: unknown): Failure {
  const { cause } = Object(error);
  const { code, message, status: given, cause: network } = Object(cause);
  // A number is a JSON-RPC error: the server's own answer, whatever its words.
  if (typeof code === "number") return "other";
  if (code === "NOT_CONNECTED" || message === "Not connected") return "unsent";
  if (code === "CONNECTION_CLOSED") return "closed";
  // The older SSE transport gives the status only in its message.
  const status = given ?? Number(/^Error POSTing to endpoint \(HTTP (\d+)\)/.exec(message)?.[1]);
  // The specification says 404. Servers that follow the SDK's examples say 400.
  if (status === 404 || (status === 400 && /session|not initialized/i.test(message))) return "unsent";
  const brokeOff = cause instanceof TypeError && network && !NEVER_CONNECTED.includes(Object(network).code);
  return code === "REQUEST_TIMEOUT" || status >= 500 || brokeOff ? "lost" : "other";
}
