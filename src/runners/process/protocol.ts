// One line of JSON each way.
import { type Content, toContent } from "../content.js";
import { CrashError, type RunLimits } from "../runner.js";

/** The descriptor of the channel in the child, apart from anything that the module prints. */
export const CHANNEL_FD = 3;
/** Nothing is ever sent on this one. It closes when the parent dies. */
export const LIFELINE_FD = 4;

const MAX_REPLY_BYTES = 100_000_000;
const MAX_BLOCK_BYTES = 32_000_000;
/** JSON spells a control character in six bytes. */
const MAX_ESCAPE_BYTES = 6;

export interface Request extends Omit<RunLimits, "timeoutMs"> {
  args: Record<string, unknown>;
}

export type Reply = { content: Content } | { error: string; code?: string; status?: number };

/** What a module threw. It reads as the original did. */
class ModuleError extends Error {
  override toString(): string {
    return this.message;
  }
}

/** Room for all the text that is allowed, and for images. */
export function maxReplyBytes({ maxOutputBytes }: Pick<RunLimits, "maxOutputBytes">): number {
  return Math.min(maxOutputBytes * MAX_ESCAPE_BYTES + MAX_BLOCK_BYTES, MAX_REPLY_BYTES);
}

export function encodeRequest(args: Request["args"], limits: RunLimits): string {
  const { maxOutputBytes, workspaceRoot, protectedPaths } = limits;
  return `${JSON.stringify({ args, maxOutputBytes, workspaceRoot, protectedPaths } satisfies Request)}\n`;
}

/** Gives the module's result, or throws its error. */
export function decodeReply(line: string): Content {
  let reply: Record<string, unknown>;
  try {
    reply = Object(JSON.parse(line));
  } catch {
    throw new CrashError("The tool's process sent something that is not a reply.");
  }
  if ("content" in reply) return toContent(reply.content);
  throw Object.assign(new ModuleError(String(reply.error)), { code: reply.code, status: reply.status });
}

/** Makes a reader for a channel that carries one line at a time. It returns how much of a line it holds. */
export function lineReader(onLine: (line: string) => void): (chunk: string) => number {
  let held = "";
  return (chunk) => {
    held += chunk;
    if (!chunk.endsWith("\n")) return held.length;
    const line = held;
    held = "";
    onLine(line);
    return 0;
  };
}
