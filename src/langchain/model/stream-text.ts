// Streaming drops evidence from the finished message: the finish reason, or under `streamEvents` v3 each call's
// text, so that a duplicate key leaves no trace. This puts back what casts doubt on a call.
import type { AIMessage } from "@langchain/core/messages";
import type { ChatGeneration } from "@langchain/core/outputs";
import { plainArguments } from "../../gate/repair/read.js";
import { listenToModels, type ModelRunListener } from "./model-runs.js";
import { blocksOf, meansCutShort } from "./raw-calls.js";

interface Block {
  id?: string;
  args?: unknown;
}

interface BlockEvent {
  index?: number;
  content?: Block;
  delta?: Block & { fields?: Block };
}

type Texts = Map<number, { id: string | undefined; text: string }>;

const textsByRun = new WeakMap<object, Texts>();

function observe(run: object, { index, content, delta }: BlockEvent): void {
  if (index === undefined) return;
  const texts: Texts = textsByRun.get(run) ?? new Map();
  const block = texts.get(index) ?? { id: undefined, text: "" };
  textsByRun.set(run, texts.set(index, block));
  // `fields` and `content` hold all of the text so far. A delta's own `args` are its next piece.
  const whole = delta?.fields ?? content;
  block.id = whole?.id || delta?.id || block.id;
  if (typeof whole?.args === "string") block.text = whole.args;
  else if (typeof delta?.args === "string") block.text += delta.args;
}

function restore(run: object, { message, generationInfo }: ChatGeneration): void {
  if (!(message as AIMessage | undefined)?.tool_calls?.length) return;
  if (meansCutShort(generationInfo?.finish_reason)) {
    message.response_metadata = {
      ...message.response_metadata,
      finish_reason: generationInfo?.finish_reason,
    };
    message.lc_kwargs.response_metadata = message.response_metadata;
  }
  const texts = [...(textsByRun.get(run)?.values() ?? [])];
  for (const block of blocksOf(message as AIMessage)) {
    const position = texts.findIndex(({ id }) => id === block.id);
    const text = position === -1 ? undefined : texts.splice(position, 1)[0]?.text;
    if (block.type === "tool_call" && text && !plainArguments(text)) block.callseal_text = text;
  }
}

const keeper: ModelRunListener = { onEvent: observe, onReply: restore };

export function keepStreamedText(): void {
  listenToModels(keeper);
}
