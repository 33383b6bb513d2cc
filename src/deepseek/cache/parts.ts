// A request as the prompt cache sees it: a row of parts, and the first place where two rows differ.
import { createHash } from "node:crypto";

/** The fields of a chat request that the cache depends on. */
export interface CacheRequest {
  model?: string;
  tools?: readonly { function?: { name?: string } }[];
  messages: readonly { role: string }[];
}

export interface CacheBreak {
  part: "model" | "tool" | "system" | "message";
  /** The tool's name, for a tool. */
  tool?: string;
  /** The place in the request's messages, from 0, for the system text or a message. */
  index?: number;
  message: string;
}

/** Holds no text of the prompt. */
export interface Part {
  kind: CacheBreak["part"];
  /** The model's name, the tool's name or the message's role. */
  name: string;
  index?: number;
  /** Of this part and all before it. */
  hash: string;
  tokens: number;
}

export function partsOf({ model = "", tools = [], messages }: CacheRequest): Part[] {
  const running = createHash("sha256");
  const part = (kind: Part["kind"], name: string, value: unknown, index?: number): Part => {
    const text = JSON.stringify(value);
    const hash = running.update(text).copy().digest("base64");
    return { kind, name, index, hash, tokens: kind === "model" ? 0 : estimateTokens(text) };
  };
  return [
    part("model", model, model),
    ...tools.map((tool) => part("tool", tool.function?.name ?? "", tool)),
    ...messages.map((message, index) =>
      part(message.role === "system" ? "system" : "message", message.role, message, index),
    ),
  ];
}

function toolBreak(before: Part[], after: Part[], was: Part, now: Part | undefined): CacheBreak {
  const has = (parts: Part[], { name }: Part): boolean =>
    parts.some((part) => part.kind === "tool" && part.name === name);
  const said = ({ name }: Part, what: string): CacheBreak => ({
    part: "tool",
    tool: name,
    message: `The tool ${JSON.stringify(name)} ${what}.`,
  });
  if (now?.kind === "tool" && !has(before, now)) return said(now, "was added");
  if (!has(after, was)) return said(was, "was removed");
  return said(was, was.name === now?.name ? "changed its description or schema" : "moved");
}

/** Nothing, if `after` extends `before`. */
export function firstBreak(before: Part[], after: Part[]): CacheBreak | undefined {
  const place = before.findIndex(({ hash }, index) => hash !== after[index]?.hash);
  const [was, now] = [before[place], after[place]];
  if (!was) return undefined;
  if (was.kind === "model") return { part: "model", message: `The model changed to ${now?.name}.` };
  if (was.kind === "tool" || now?.kind === "tool") return toolBreak(before, after, was, now);
  const { index, name } = was;
  if (was.kind === "system" || now?.kind === "system") {
    return { part: "system", index, message: "The system text changed." };
  }
  return { part: "message", index, message: `Message ${index} (${name}) was changed or removed.` };
}

/** An estimate for planning, never for billing: DeepSeek gives about 0.3 tokens to an English letter. */
export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) * 0.3);
}
