// Everything that a LangChain tool can return, behind the gate's `Output`.
import { ToolMessage } from "@langchain/core/messages";
import { Command, isCommand as looksLikeCommand, MemorySaver, ParentCommand } from "@langchain/langgraph";
import type { CallSecrets } from "../../content/secrets/call-secrets.js";
import type { Output } from "../../gate/call.js";
import { isPlainObject } from "../../gate/check/arguments.js";
import { toContent } from "../../runners/content.js";
import { type IsEarlier, maskedCommand, maskedMessage } from "../secrets/masked-result.js";
import { mapBlocks, mapReplyText } from "./blocks.js";

type Change = (text: string) => string;

// The checkpointers' serializer, so that whatever a checkpoint can hold, the ledger can too.
const { serde } = new MemorySaver();

/** Older versions of LangGraph take any JSON with the right `lg_name` for a `Command`, even a web page's. */
const isCommand = (value: unknown): value is Command => looksLikeCommand(value) && !isPlainObject(value);

function copyMessage(message: ToolMessage, changes: Partial<ToolMessage>): ToolMessage {
  const { id, name, content, status, artifact, metadata, tool_call_id } = message;
  const { additional_kwargs, response_metadata } = message;
  const fields = { id, name, content, status, artifact, metadata, tool_call_id };
  return new ToolMessage({ ...fields, additional_kwargs, response_metadata, ...changes });
}

export function copyCommand({ graph, update, resume, goto }: Command, changes: object = {}): Command {
  return new Command({ graph, update, resume, goto, ...changes });
}

function mapContent(content: unknown, change: Change): unknown {
  if (typeof content === "string") return change(content);
  if (ToolMessage.isInstance(content)) {
    return copyMessage(content, { content: mapReplyText(content, change) });
  }
  return Array.isArray(content) ? mapBlocks(content, change) : content;
}

/** In a state update only the tool messages are text for the model. The rest is the application's data. */
function mapReplies(update: unknown, change: Change, isEarlier: IsEarlier, depth = 3): unknown {
  if (isEarlier(update)) return update;
  if (ToolMessage.isInstance(update)) return mapContent(update, change);
  if (isPlainObject(update) && (update.role ?? update.type) === "tool" && "content" in update) {
    return { ...update, content: mapContent(update.content, change) };
  }
  if (depth === 0) return update;
  if (Array.isArray(update)) return update.map((item) => mapReplies(item, change, isEarlier, depth - 1));
  if (!isPlainObject(update)) return update;
  return Object.fromEntries(
    Object.entries(update).map(([key, item]) => [key, mapReplies(item, change, isEarlier, depth - 1)]),
  );
}

export class ToolOutput implements Output {
  /** Text, content blocks, a `ToolMessage` or a `Command`. */
  readonly content: unknown;
  readonly artifact: unknown;
  /** The content is a `Command` that a graph inside the tool threw to its parent. */
  readonly thrown: boolean;
  readonly #isEarlier: IsEarlier;

  constructor(content: unknown, artifact?: unknown, thrown = false, isEarlier: IsEarlier = () => false) {
    this.#isEarlier = isEarlier;
    this.content = ToolMessage.isInstance(content) || isCommand(content) ? content : toContent(content);
    this.artifact = artifact;
    this.thrown = thrown;
  }

  static async decode(encoded: string, toolCallId?: string): Promise<ToolOutput> {
    if (encoded.startsWith('"')) return new ToolOutput(JSON.parse(encoded));
    const { content, command, artifact, thrown } = await serde.loadsTyped("json", encoded);
    if (command) return new ToolOutput(copyCommand(command), artifact, thrown);
    const answersOtherCall = ToolMessage.isInstance(content) && toolCallId !== undefined;
    const changes = { id: undefined, tool_call_id: toolCallId };
    return new ToolOutput(answersOtherCall ? copyMessage(content, changes) : content, artifact);
  }

  get failed(): boolean {
    return ToolMessage.isInstance(this.content) && this.content.status === "error";
  }

  get reusable(): boolean {
    return !isCommand(this.content);
  }

  mapText(change: Change): ToolOutput {
    const { content } = this;
    const changed = isCommand(content)
      ? copyCommand(content, { update: mapReplies(content.update, change, this.#isEarlier) })
      : mapContent(content, change);
    return new ToolOutput(changed, this.artifact, this.thrown, this.#isEarlier);
  }

  withTextBlock(text: string): ToolOutput {
    if (!Array.isArray(this.content)) return this;
    const blocks = [{ type: "text", text }, ...this.content];
    return new ToolOutput(blocks, this.artifact, this.thrown, this.#isEarlier);
  }

  redacted(secrets: CallSecrets): ToolOutput {
    const { content } = this;
    let masked: unknown;
    if (isCommand(content)) masked = maskedCommand(content, secrets, this.#isEarlier);
    else
      masked = ToolMessage.isInstance(content)
        ? maskedMessage(content, secrets)
        : secrets.redactor.deep(content);
    return new ToolOutput(masked, secrets.dataRedactor.deep(this.artifact), this.thrown, this.#isEarlier);
  }

  holdsSecret(secrets: CallSecrets): boolean {
    const { content, artifact } = this;
    if (artifact === undefined && !isCommand(content) && !ToolMessage.isInstance(content)) return false;
    const parts = [content, artifact];
    return secrets.detector.deep(parts) !== parts;
  }

  async encode(): Promise<string | undefined> {
    const { content, artifact, thrown } = this;
    if (typeof content === "string" && artifact === undefined) return JSON.stringify(content);
    const fields = isCommand(content)
      ? {
          command: {
            graph: content.graph,
            update: content.update,
            resume: content.resume,
            goto: content.goto,
          },
        }
      : { content };
    try {
      return new TextDecoder().decode((await serde.dumpsTyped({ ...fields, artifact, thrown }))[1]);
    } catch {
      return undefined;
    }
  }

  /** The content, or the throw that it came from. */
  deliver(): unknown {
    if (this.thrown) throw new ParentCommand(this.content as Command);
    return this.content;
  }
}
