import { CrashError } from "../runners/runner.js";

const LOST = ["CONNECTION_CLOSED", "REQUEST_TIMEOUT"];

/** A call that was sent and never answered may have had its effect. The adapter reports it as any other failure. */
export function asLostCall(error: unknown): CrashError | undefined {
  const { cause } = Object(error);
  const { code, status, cause: network } = Object(cause);
  const brokeOff = cause instanceof TypeError && network && Object(network).code !== "ECONNREFUSED";
  return LOST.includes(code) || status >= 500 || brokeOff
    ? new CrashError("The MCP server's answer was lost.")
    : undefined;
}
