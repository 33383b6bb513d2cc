// One message each way: JSON, or a reply that is plain text as it stands.
import { type Content, toContent } from "../content.js";
import { CrashError, type RunLimits } from "../runner.js";

/** The descriptor of the channel in the child, apart from anything that the module prints. */
export const CHANNEL_FD = 3;
/** Nothing is ever sent on this one. It closes when the parent dies. */
export const LIFELINE_FD = 4;

/** Ends a message. JSON never holds it unescaped. */
export const END = "\0";
/** Starts a reply that is the result's own text. JSON never starts so. */
const PLAIN = "=";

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
  return `${JSON.stringify({ args, maxOutputBytes, workspaceRoot, protectedPaths } satisfies Request)}${END}`;
}

export function decodeRequest(message: string): Request {
  return JSON.parse(message.slice(0, -END.length));
}

/** Escaping a long text and reading it back would cost more than sending it. */
export function encodeReply(reply: Reply): string {
  const text = "content" in reply && reply.content;
  const isPlain = typeof text === "string" && !text.includes(END) && text.isWellFormed();
  return `${isPlain ? PLAIN + text : JSON.stringify(reply)}${END}`;
}

/** Gives the module's result, or throws its error. */
export function decodeReply(message: string): Content {
  if (message.startsWith(PLAIN)) return message.slice(PLAIN.length, -END.length);
  let reply: Record<string, unknown>;
  try {
    reply = Object(JSON.parse(message.slice(0, -END.length)));
  } catch {
    throw new CrashError("The tool's process sent something that is not a reply.");
  }
  if ("content" in reply) return toContent(reply.content);
  throw Object.assign(new ModuleError(String(reply.error)), { code: reply.code, status: reply.status });
}

/** Makes a reader for a channel that carries one message at a time. It returns how much of one it holds. */
export function messageReader(onMessage: (message: string) => void): (chunk: string) => number {
  let held = "";
  return (chunk) => {
    held += chunk;
    if (!chunk.endsWith(END)) return held.length;
    const message = held;
    held = "";
    onMessage(message);
    return 0;
  };
}
