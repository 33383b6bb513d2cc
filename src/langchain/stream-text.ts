// Under `streamEvents` v3, LangChain parses a call and drops its text, so that a duplicate key leaves no trace.
import { CallbackManagerForLLMRun } from "@langchain/core/callbacks/manager";
import { plainArguments } from "../gate/repair/read.js";

interface BlockEvent {
  event: string;
  index: number;
  content?: { type?: string; args?: unknown; callseal_text?: string };
  delta?: { fields?: { args?: unknown } };
}

const textsByRun = new WeakMap<object, Map<number, string>>();
let watching = false;

function observe(run: object, { event, index, content, delta }: BlockEvent): void {
  // Each delta holds all of the text so far.
  const soFar = (delta?.fields ?? content)?.args;
  if (typeof soFar === "string") textsByRun.set(run, (textsByRun.get(run) ?? new Map()).set(index, soFar));
  if (event !== "content-block-finish" || content?.type !== "tool_call") return;
  const text = textsByRun.get(run)?.get(index);
  if (text && !plainArguments(text)) content.callseal_text = text;
}

/** Keeps doubtful text on its block. A tool node never sees the model being called, so this is process-wide. */
export function keepStreamedText(): void {
  const { prototype } = CallbackManagerForLLMRun;
  const handle = prototype.handleChatModelStreamEvent;
  if (watching) return;
  watching = true;
  prototype.handleChatModelStreamEvent = function (event) {
    observe(this, event as BlockEvent);
    return handle.call(this, event);
  };
}
