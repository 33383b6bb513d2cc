// Streaming drops evidence from the finished message: the finish reason, or under `streamEvents` v3 each call's
// text, so that a duplicate key leaves no trace. This keeps what casts doubt on a call, for the gate.
import type { AIMessage, AIMessageChunk } from "@langchain/core/messages";
import type { ChatGeneration } from "@langchain/core/outputs";
import { processWide } from "../../builds.js";
import { plainArguments } from "../../gate/repair/read.js";
import { ambientConfig, checkpointerOf, setFields } from "../internals.js";
import { listenToModels, type ModelRun, ReplyNotes } from "./model-runs.js";
import { blocksOf, finishReasons, meansCallsComplete, meansCutShort, rawCalls } from "./raw-calls.js";

interface Block {
  id?: string;
  args?: unknown;
}

interface BlockEvent {
  index?: number;
  content?: Block;
  delta?: Block & { fields?: Block };
}

type Texts = Map<number, { id: string | undefined; text: string | undefined }>;

interface Doubts {
  finishReason: unknown;
  /** The text behind each of the message's call blocks, where it is not plain JSON. */
  calls: { id: string | undefined; text: string | undefined }[];
  /** The text in its chunks, which a graph drops when it takes the message into its state. */
  chunks: Block[] | undefined;
}

const doubtsByReply = processWide("streamed-doubts", () => new ReplyNotes<Doubts>());
const toolNodeTools = processWide("tool-node-tools", () => new Set<string>());

const callBlocks = (message: AIMessage): ReturnType<typeof blocksOf> =>
  blocksOf(message).filter(({ type }) => type === "tool_call");

/** Ids may repeat, so each entry is handed out once, in order. */
function takeText(entries: Doubts["calls"], id: string | undefined): string | undefined {
  const position = entries.findIndex((entry) => entry.id === id);
  return position === -1 ? undefined : entries.splice(position, 1)[0]?.text;
}

function observe(texts: Texts, { index, content, delta }: BlockEvent): void {
  if (index === undefined) return;
  const block = texts.get(index) ?? { id: undefined, text: undefined };
  texts.set(index, block);
  // `fields` and `content` hold all of the text so far. A delta's own `args` are its next piece.
  const whole = delta?.fields ?? content;
  block.id = whole?.id || delta?.id || block.id;
  if (typeof whole?.args === "string") block.text = whole.args;
  else if (typeof delta?.args === "string") block.text = (block.text ?? "") + delta.args;
}

function doubtsAbout({ message: given, generationInfo }: ChatGeneration, texts: Texts): Doubts | undefined {
  const message = given as AIMessageChunk;
  const reason = generationInfo?.finish_reason;
  const isComplete = finishReasons(message).some(meansCallsComplete);
  const isDoubtful = (text: string | undefined): boolean =>
    text === "" ? !isComplete : text !== undefined && !plainArguments(text);
  const written = message.tool_call_chunks?.length ? rawCalls(message).filter(({ invalid }) => !invalid) : [];
  // Only the finish reason tells a call with no arguments from one that was cut off at its start.
  const clearsEmptyCall =
    !isComplete && meansCallsComplete(reason) && written.some(({ text }) => text === "");
  const finishReason = meansCutShort(reason) || clearsEmptyCall ? reason : undefined;
  const streamed = [...texts.values()];
  const calls = callBlocks(message).map(({ id }) => {
    const text = takeText(streamed, id);
    return { id, text: isDoubtful(text) ? text : undefined };
  });
  const losesText = !message.additional_kwargs.tool_calls && written.some(({ text }) => isDoubtful(text));
  const chunks = losesText ? written.map(({ call, text }) => ({ id: call.id, args: text })) : undefined;
  const hasDoubts = finishReason || chunks || calls.some(({ text }) => text !== undefined);
  return hasDoubts ? { finishReason, calls, chunks } : undefined;
}

/** Only its finish reason shows that an answer in words was cut off or filtered. */
function oddEnding({ generationInfo }: ChatGeneration): Doubts | undefined {
  const finishReason = generationInfo?.finish_reason ?? generationInfo?.finishReason;
  const isOdd = finishReason && !/^stop$/i.test(finishReason);
  return isOdd ? { finishReason, calls: [], chunks: undefined } : undefined;
}

/** Writes on a reply what streaming dropped from it, so that its checkpoint has that too. */
export function restoreStreamed(message: AIMessage): void {
  const doubts = doubtsByReply.get(message);
  if (!doubts) return;
  doubtsByReply.delete(message);
  if (doubts.finishReason) {
    setFields(message, {
      response_metadata: { ...message.response_metadata, finish_reason: doubts.finishReason },
    });
  }
  if (doubts.chunks) {
    setFields(message, {
      response_metadata: { callseal_calls: doubts.chunks, ...message.response_metadata },
    });
  }
  const calls = [...doubts.calls];
  for (const block of callBlocks(message)) {
    const text = takeText(calls, block.id);
    if (text !== undefined) block.callseal_text = text;
  }
}

/**
 * A graph can stop between its model and its tool node, and go on in another process. Nothing tells which graph
 * holds a tool node, so a broken call to one of a tool node's tools has to take its evidence into the checkpoint.
 */
function mayReachToolNodeElsewhere({ tool_calls = [] }: AIMessage): boolean {
  return tool_calls.some(({ name }) => toolNodeTools.has(name)) && Boolean(checkpointerOf(ambientConfig()));
}

function followRun(): ModelRun {
  const texts: Texts = new Map();
  return {
    onEvent: (event) => observe(texts, event),
    onReply(generation) {
      const message = generation.message as AIMessage;
      const doubts = message.tool_calls?.length ? doubtsAbout(generation, texts) : oddEnding(generation);
      doubtsByReply.set(message, doubts);
      if (doubts && mayReachToolNodeElsewhere(message)) restoreStreamed(message);
    },
  };
}

/** A tool node passes its `tools`. Middleware need not, as it sees each reply before any checkpoint does. */
export function keepStreamedText(tools: readonly { name: string }[] = []): void {
  for (const { name } of tools) toolNodeTools.add(name);
  listenToModels("streamed-text", followRun);
}
